"""A study whose evaluations are made by this package, with the user's functions."""

from collections.abc import Iterable
from typing import Any

from bandit_envs.evaluation.live.history import Request
from bandit_envs.evaluation.live.study import Study
from bandit_envs.evaluation.live.wording import listed

_ROUNDS_OF_PATIENCE = 32  # a call may take this many times as long as the others, before they wait for it


class CalledStudy(Study):
    _on_lost_results = ""  # its user has no way to tell them

    def __init__(self, arms: Iterable[str], *, concurrency: int, retries: int, **options: Any) -> None:
        self._retries = retries
        super().__init__(arms, **options)
        self._dispatcher.least_patience = max(self._dispatcher.least_patience, _ROUNDS_OF_PATIENCE * concurrency)

    def checked_reward(self, request: Request, value: Any) -> float:
        return self._state.checked(self._described(request), value)

    def _on_stall(self) -> None:
        """Quick calls run far ahead of one that merely waits for its thread, so the run warns only of a long wait."""

    def describe(self, request: Request) -> str:
        return self._described(request)

    @property
    def paid(self) -> int:
        return self._state.told.paid

    @property
    def is_over(self) -> bool:
        """Whether no further reward can change the outcome."""
        return self._state.is_over

    def progress(self) -> str:
        with self._lock:
            standing = self._state.standing()
        leaders = [self._state.settings.arms[arm] for arm in standing.leaders]
        return f"{standing.open_arms:,} open; in the lead: {listed(leaders)}"
