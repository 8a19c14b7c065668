"""All that has happened in a study so far."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from bandit_envs.evaluation.live.given_items import GivenItems
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.warning_types import BanditWarning


class StudyWarning(BanditWarning):
    """The study goes on, but it is held up, or its guarantee is weaker than was asked for.

    Example:
        >>> import warnings
        >>> from bandit_envs.evaluation import Study
        >>> study = Study(["a", "b"], bounds=(0, 1))
        >>> with warnings.catch_warnings(record=True, action="always") as caught:
        ...     study.retry(study.ask())
        >>> caught[0].category.__name__
        'StudyWarning'
    """


class Request(NamedTuple):
    """One evaluation to make. `Study.ask` gives it, and `Study.tell` takes it back with its reward.

    Attributes:
        arm: The name of the arm to evaluate.
        pull: Which of that arm's evaluations this is, counted from 0. With items, it is the item's place in the
            study's order, and `Study.item` gives the item.

    Example:
        >>> from bandit_envs.evaluation import Study
        >>> Study(["a", "b"], bounds=(0, 1)).ask()
        Request(arm='a', pull=0)
    """

    arm: str
    pull: int


class Ending(NamedTuple):
    """An agent's answer, with what it claims for it."""

    answer: str | list[str]
    claim: str
    stops_itself: bool  # or it plans for the whole budget


@dataclass
class History:
    arms: list[str] = field(default_factory=list)  # every arm that it ever had, in order
    revisions: list[Settings] = field(default_factory=list)  # none in a log of version 1
    rewards: dict[Request, float] = field(default_factory=dict)
    asked: dict[Request, None] = field(default_factory=dict)
    redrawn: set[Request] = field(default_factory=set)
    ending: Ending | None = None  # under the last revision
    began_unrecorded: bool = False  # whether some rewards are from a log of version 1, which kept no requests
    items: dict[str, str] = field(default_factory=dict)  # each shared item's key and label, in the order of scoring
    stages: dict[Request, int] = field(default_factory=dict)  # the arms added before each reward was told, if any were

    @property
    def added(self) -> int:
        """The rewards know it too, should the settings have been deleted."""
        return max([0, *self.stages.values(), *(each.added for each in self.revisions)])

    def carried(self, arms: Iterable[str]) -> list[int]:
        """Each arm's rewards up to its first missing one, as they stood when the last arm was added."""
        added = self.added
        earlier = {request for request in self.rewards if self.stages.get(request, 0) < added}
        return [next(pull for pull in count() if (name, pull) not in earlier) for name in arms]

    @property
    def open_requests(self) -> list[Request]:
        return [request for request in self.asked if request not in self.rewards]

    def check_items(self, given: GivenItems | None) -> None:
        """A pull means an item only under the stored order, so the items can neither change, come nor go."""
        if given is None:
            if self.items:
                raise ValueError(
                    f"its study scores the arms on {len(self.items):,} shared items; give the same as items, "
                    "or choose another log"
                )
        elif self.items:
            given.check_same_as(self.items)
        elif self.revisions or self.rewards:
            raise ValueError("its study has no items, so its rewards belong to none; to give items, choose another log")

    def continued_by(self, settings: Settings) -> Settings:
        """The settings with the arms in their stored order. It refuses those that contradict the rewards."""
        given = set(settings.arms)
        for name, _ in self.rewards:
            if name not in given:
                hint = "give the added arms too" if self.added else "is this another study's log?"
                raise ValueError(f"{name!r} is not one of the arms; {hint}")
        ordered = tuple(name for name in dict.fromkeys([*self.arms, *settings.arms]) if name in given)
        settings = replace(settings, arms=ordered, added=self.added)
        if not self.rewards or not self.revisions:
            return settings
        last = self.revisions[-1]
        if settings.minimize != last.minimize:
            better = "lower" if last.minimize else "higher"
            raise ValueError(
                f"its study has minimize={last.minimize}, so {better} is better; give "
                "the same. If the log is wrong, delete its rows whose event is 'settings'"
            )
        if changes := settings.changes_from(last):
            warnings.warn(
                f"the log's study had other settings: now {', '.join(changes)}. This is another test on the same "
                "rewards, and the chances of error of all such tests add up",
                StudyWarning,
                stacklevel=4,
            )
        return settings

    def count_tests(self, settings: Settings) -> int:
        """The different tests that were made of these rewards, counting one with these settings."""
        return len({each.as_a_test() for each in [*self.revisions, settings]})
