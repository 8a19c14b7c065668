"""Which requests are open, and how many more may be handed out."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Protocol

from bandit_envs.evaluation.live.study_game import Key
from bandit_envs.evaluation.live.told_rewards import ToldRewards

_BATCHES_OF_PATIENCE = 4


class Schedule(Protocol):
    """It says which evaluations its game needs next."""

    @property
    def used(self) -> int:
        """This many rewards have been used by the game."""

    @property
    def unused(self) -> int:
        """This many came in beyond those that the game waits for."""

    def awaited(self) -> list[Key]:
        """Return requests that hold the game up."""

    def propose(self, count: int, is_open: Callable[[Key], bool], *, runs_ahead: bool) -> list[Key]:
        """Return up to `count` new requests. With `runs_ahead`, they may go beyond what the game waits for."""

    def rewind(self) -> None:
        """Forget the requests that were proposed and not handed out."""


class Dispatcher:
    def __init__(self, schedule: Schedule, told: ToldRewards, unattended: Iterable[Key]) -> None:
        self.schedule = schedule
        self.least_patience = 100  # rewards
        self.open = dict.fromkeys(unattended)  # These were asked for and are neither told nor lost, in that order.
        self.unattended = dict(self.open)  # Nobody is known to be working on these, as after a restart.
        self.retried: dict[Key, None] = {}  # These are handed out again, before any other.
        self._told = told
        self._batch = 0  # These are the requests since the last reward.
        self._largest_batch = 0

    @property
    def under_way(self) -> int:
        return len(self.open) - len(self.unattended)

    @property
    def is_stalled(self) -> bool:
        """This says that so many rewards came in behind an open request that more could well be wasted."""
        patience = max(self.least_patience, self.schedule.used, _BATCHES_OF_PATIENCE * self._largest_batch)
        return self.schedule.unused > patience

    def propose(self, count: int, budget: int) -> list[Key]:
        """Return up to `count` requests. Either `hand_out` or the schedule's `rewind` must follow."""
        keys = list(islice(self.retried, count))
        room = min(count - len(keys), budget - self._told.spent - len(self.open))
        return keys + self.schedule.propose(max(room, 0), self.open.__contains__, runs_ahead=not self.is_stalled)

    def hand_out(self, keys: list[Key]) -> None:
        for key in keys:
            self.open[key] = None
            self.retried.pop(key, None)
        self._batch += len(keys)
        self._largest_batch = max(self._largest_batch, self._batch)

    def retry(self, key: Key) -> None:
        self.unattended.pop(key, None)
        self.retried[key] = None

    def abandon(self, key: Key) -> None:
        self.retried.pop(key, None)
        self.unattended[key] = None

    def close(self, key: Key) -> None:
        for requests in (self.open, self.unattended, self.retried):
            requests.pop(key, None)
        self._batch = 0
