"""All that has happened in a study so far."""

import warnings
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from bandit_envs.evaluation.live.given_items import GivenItems
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.warning_types import BanditWarning

_SAME_OR_ANOTHER = "give the same settings as before, or choose another log"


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
        >>> sorted(Study(["a", "b"], bounds=(0, 1)).ask(2))
        [Request(arm='a', pull=0), Request(arm='b', pull=0)]
    """

    arm: str
    pull: int


class Ending(NamedTuple):
    """An agent's answer, with what it claims for it."""

    answer: str | list[str]
    claim: str
    stops_itself: bool  # or it plans for the whole budget


class Round(NamedTuple):
    """This is a round's plan."""

    number: int
    champion: str
    calls: list[str]  # These are the arms, in the order in which they are asked for.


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
    stages: dict[Request, int] = field(default_factory=dict)  # the arms added before each result came, if any were
    lost: dict[Request, int] = field(default_factory=dict)  # It has the study's `retries` at the time of each loss.
    rounds: list[Round] = field(default_factory=list)
    scored_before: list[int] = field(default_factory=list)  # It has the rounds scored before each revision.

    @property
    def added(self) -> int:
        """The rewards know it too, should the settings have been deleted."""
        return max([0, *self.stages.values(), *(each.added for each in self.revisions)])

    @property
    def requests(self) -> set[Request]:
        return {*self.asked, *self.rewards, *self.lost}

    @property
    def has_begun(self) -> bool:
        return bool(self.asked or self.rewards or self.rounds)

    def has_answer(self, settings: Settings) -> bool:
        """Say whether it records an answer that stands under these settings."""
        if self.ending is None:
            return False
        last = self.revisions[-1]
        return settings.added == last.added and not settings.changes_from(last)

    def carried(self, settings: Settings) -> list[int]:
        """Count each arm's results up to its first missing one, as they stood when the last arm was added."""
        earlier = {request for request in (*self.rewards, *self.lost) if self.stages.get(request, 0) < settings.added}
        return [next(pull for pull in count() if (name, pull) not in earlier) for name in settings.arms]

    @property
    def open_requests(self) -> list[Request]:
        return [request for request in self.asked if request not in self.rewards and request not in self.lost]

    def revive_lost_cells(self, retries: int) -> None:
        """On shared items, whoever allows more retries than before asks for the lost cells again."""
        for request in [each for each, at_the_time in self.lost.items() if self.items and at_the_time < retries]:
            del self.lost[request]
            self.redrawn.add(request)
            self.asked[request] = None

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
        """Return the settings as they go on from this history. It refuses those that contradict its rewards."""
        settings = self._with_arms_in_order(settings)
        if not self.has_begun:
            return settings
        if self.rounds and not settings.runs_in_rounds:
            raise ValueError(f"its study runs in rounds, which {settings.agent} cannot go on with; {_SAME_OR_ANOTHER}")
        if settings.runs_in_rounds and not self.rounds:
            raise ValueError(f"its rewards were not drawn in rounds, which this study needs; {_SAME_OR_ANOTHER}")
        if not self.revisions:
            return replace(settings, reserve=0.0)
        last = self.revisions[-1]
        settings = replace(settings, retries=max(settings.retries, last.retries), reserve=last.reserve)
        if self.rounds:
            settings = replace(settings, seed=last.seed)
        if self.rewards or settings.by != last.by:
            self._check_changes(last, settings)
        return settings

    def _with_arms_in_order(self, settings: Settings) -> Settings:
        """New arms come last. In rounds and on shared items they are additions, as if by `add_arm`."""
        given = set(settings.arms)
        for name, _ in self.rewards:
            if name not in given:
                hint = "give the added arms too" if self.added else "is this another study's log?"
                raise ValueError(f"{name!r} is not one of the arms; {hint}")
        ordered = tuple(name for name in dict.fromkeys([*self.arms, *settings.arms]) if name in given)
        additions = len(given - set(self.arms)) if self.rounds or (self.items and self.has_begun) else 0
        seen_before = self.revisions[-1].seen_items if self.revisions else ()
        settings = replace(settings, arms=ordered, added=self.added, seen_items=seen_before)
        return settings.after_additions(additions, max((pull + 1 for _, pull in self.requests), default=0))

    def check_direction(self, settings: Settings) -> None:
        last = self.revisions[-1]
        if self.rewards and settings.minimize != last.minimize:
            better = "lower" if last.minimize else "higher"
            raise ValueError(
                f"its study has minimize={last.minimize}, so {better} is better; give "
                "the same. If the log is wrong, delete its rows whose event is 'settings'"
            )

    def _check_changes(self, last: Settings, settings: Settings) -> None:
        self.check_direction(settings)
        changes = settings.changes_from(last)
        if self.rounds and changes.keys() - {"arms"}:
            message = (
                f"its study runs in rounds, and cannot go on with {', '.join(changes.values())}; {_SAME_OR_ANOTHER}"
            )
            if "bounds" in changes:
                message += ". To count a reward outside the bounds as the nearest bound, give clip=True"
            raise ValueError(message)
        if changes:
            warn_of_second_test(changes)

    def count_tests(self, settings: Settings) -> int:
        """The different tests that were made of these rewards, counting one with these settings."""
        return len({each.as_a_test() for each in [*self.revisions, settings]})


def warn_of_second_test(changes: dict[str, str]) -> None:
    warnings.warn(
        f"the log's study had other settings: now {', '.join(changes.values())}. This is another test on the same "
        "rewards, and the chances of error of all such tests add up",
        StudyWarning,
        stacklevel=6,
    )
