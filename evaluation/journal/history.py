"""All that has happened in a study so far, and how a study may go on from that."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple, Self

from bandit_envs.evaluation.journal.items import GivenItems
from bandit_envs.evaluation.journal.past import KeptPast
from bandit_envs.evaluation.journal.settings import DUELS, Settings
from bandit_envs.game.guarantee import TABLE
from bandit_envs.stopping.item_bets import Draw
from bandit_envs.warning_types import BanditWarning

_SAME_OR_ANOTHER = "give the same settings as before, or choose another log"


class StudyWarning(BanditWarning):
    """The study goes on, but it is held up, or its guarantee is weaker than was asked for."""


class Request(NamedTuple):
    """One evaluation to make. `Study.ask` gives it, and `Study.tell` takes it back with its reward.

    Attributes:
        arm: The name of the arm to evaluate.
        pull: Which of that arm's evaluations this is, counted from 0. With items, it is the item's place in the
            study's order, and `Study.item` gives the item. With `by="duels"`, it is the duel's number, and the request
            also has `first` and `second`: the two arms, in the order in which to show them.

    Example:
        >>> from bandit_envs import Study
        >>> sorted(Study(["a", "b"], bounds=(0, 1)).ask(2))
        [Request(arm='a', pull=0), Request(arm='b', pull=0)]
    """

    arm: str
    pull: int


class DuelRequest(Request):
    """Its `arm` is shown first, and its `pull` is the duel's number. Those two tell it from any other request."""

    second: str

    def __new__(cls, arm: str, pull: int, second: str) -> Self:
        request = super().__new__(cls, arm, pull)
        request.second = second
        return request

    def __getnewargs__(self) -> tuple[str, int, str]:
        return self.arm, self.pull, self.second

    def __repr__(self) -> str:
        return f"Request(first={self.arm!r}, second={self.second!r}, pull={self.pull})"

    @property
    def first(self) -> str:
        return self.arm


class Ending(NamedTuple):
    """This is an agent's answer, with what it claims for it."""

    answer: str | list[str]
    claim: str
    stops_itself: bool  # Otherwise it plans for the whole budget.
    is_second_test: bool = False  # The stopping rule then gave it, in place of an agent that could not be replayed.


class Round(NamedTuple):
    """This is a round's plan."""

    number: int
    champion: str
    calls: list[str]  # These are the arms, in the order in which they are asked for.


@dataclass
class History:
    arms: list[str] = field(default_factory=list)  # These are all that it ever had, in order.
    revisions: list[Settings] = field(default_factory=list)  # A log of version 1 has none.
    rewards: dict[Request, float] = field(default_factory=dict)
    asked: dict[Request, None] = field(default_factory=dict)
    redrawn: set[Request] = field(default_factory=set)
    repeats: dict[Request, int] = field(default_factory=dict)  # With prices, it has the calls after a first one.
    ending: Ending | None = None  # It belongs to the last revision.
    began_unrecorded: bool = False  # This says that some rewards are from version 1, which kept no requests.
    items: dict[str, str] = field(default_factory=dict)  # It has each item's label by its key, in the order of scoring.
    stages: dict[Request, int] = field(default_factory=dict)  # It has the arms added before each result came.
    lost: dict[Request, int] = field(default_factory=dict)  # It has the study's `retries` at the time of each loss.
    rounds: list[Round] = field(default_factory=list)
    has_duels: bool = False  # Each round is then a duel, whose calls are the arms in the order of showing.
    draws: list[dict[int, Draw]] = field(default_factory=list)  # It has each revision's draws, by their numbers.
    chosen: set[Request] = field(default_factory=set)  # A race chose these cells, so they are no random sample.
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

    def draws_under(self, settings: Settings) -> list[Draw]:
        """Return the draws of this very test, in order. Another test's bets would not go with its first leg."""
        draws: dict[int, Draw] = {}
        for revision, own in zip(self.revisions, self.draws, strict=True):
            draws |= {} if settings.changes_from(revision) else own
        if missing := set(range(len(draws))) - draws.keys():
            raise ValueError(f"the log lacks the row of draw {min(missing)}")
        return [draws[number] for number in range(len(draws))]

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
        self._check_duels(settings)
        settings = self._with_arms_in_order(settings)
        if not self.has_begun:
            return settings
        if self.rounds and not settings.runs_in_rounds:
            raise ValueError(f"its study runs in rounds, which {settings.agent} cannot go on with; {_SAME_OR_ANOTHER}")
        if settings.runs_in_rounds and not self.rounds:
            raise ValueError(f"its rewards were not drawn in rounds, which this study needs; {_SAME_OR_ANOTHER}")
        if not self.revisions:
            return replace(settings, reserve=0.0, agent_version=1)
        last = self.revisions[-1]
        settings = replace(settings, retries=max(settings.retries, last.retries), reserve=last.reserve)
        settings = settings.steered_as(last)
        if self.rounds:
            settings = replace(settings, seed=last.seed)
        if self.rounds or (self.rewards and not settings.changes_from(last)):
            settings = replace(settings, agent_version=last.agent_version)
        if self.rewards or settings.by != last.by:
            self._check_changes(last, settings)
        return settings

    def with_past(self, settings: Settings, given: Any, labels: list[str]) -> Settings:
        """Add the past that was given, or else the log's. One that has steered a request stays, whatever is given."""
        kept = self.revisions[-1].past if self.revisions else None
        if given is None:
            return replace(settings, past=kept)
        read = partial(KeptPast.read, given, labels=labels, bounds=settings.bounds, clip=settings.clip)
        if not self.has_begun:
            return replace(settings, past=read(settings.arms))
        if kept is None:
            raise ValueError("the log's study began without a past, and cannot take one now; choose another log")
        with suppress(ValueError):  # The earlier file may be gone by now.
            if read(settings.arms[: len(settings.arms) - settings.added]) != kept:
                message = "past has changed since the log's study began, which goes on with the past that it had then"
                warnings.warn(message, StudyWarning, stacklevel=4)
        return replace(settings, past=kept)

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
        settings = replace(settings.with_arms_in(ordered), added=self.added, seen_items=seen_before)
        return settings.after_additions(additions, max((pull + 1 for _, pull in self.requests), default=0))

    def check_direction(self, settings: Settings) -> None:
        last = self.revisions[-1]
        if self.rewards and settings.minimize != last.minimize:
            better = "lower" if last.minimize else "higher"
            raise ValueError(
                f"its study has minimize={last.minimize}, so {better} is better; give "
                "the same. If the log is wrong, delete its rows whose event is 'settings'"
            )

    def _check_duels(self, settings: Settings) -> None:
        if self.has_begun and self.has_duels != (settings.by == DUELS):
            held = "duels, which find_winner goes on with" if self.has_duels else "rewards, and no duels"
            raise ValueError(f"it holds {held}; choose another log")
        arms = self.revisions[-1].arms if self.revisions else self.arms
        if self.has_duels and (absent := set(arms) - set(settings.arms)):
            raise ValueError(f"its duels are also of {min(absent)!r}; give the same arms, or choose another log")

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

    def assumptions(self, settings: Settings | None, added: int) -> tuple[str, ...]:
        """Say what a verdict assumes of how the requests were served. `added` arms began stages of their own."""
        is_table = bool(self.items) if settings is None else settings.target == TABLE
        one_draw = " (where a score is random, the table holds that one draw)" if is_table else ""
        clauses = [f"each request is evaluated once{one_draw}"]
        if added and (self.items or (settings and settings.n_items)):
            clauses.append("an added arm was chosen without a look at the order of the items not yet asked for")
        elif added:
            clauses.append("an added arm's rewards were all drawn after it was chosen")
        if self.began_unrecorded:
            clauses.append("no result was lost while the log had version 1, which kept no requests")
        if settings is not None and (tests := self.count_tests(settings)) > 1:
            clauses.append(
                f"the choice among the {tests} settings tried on these rewards did not depend on the rewards "
                "(or else their chances of error add up)"
            )
        return tuple(clauses)

    def count_tests(self, settings: Settings) -> int:
        """Count the different tests that were made of these rewards, with one by these settings."""
        return len({tuple(each.terms_of_the_test().values()) for each in [*self.revisions, settings]})


def warn_of_second_test(changes: dict[str, str]) -> None:
    warnings.warn(
        f"the log's study had other settings: now {', '.join(changes.values())}. This is another test on the same "
        "rewards, and the chances of error of all such tests add up",
        StudyWarning,
        stacklevel=6,
    )


def conditions_of(redrawn: int, untested_additions: int, *, on_items: bool) -> tuple[str, ...]:
    """Name the doubts that a run raises. An addition is untested if the items that came before it were not recorded."""
    requests = "1 request that was" if redrawn == 1 else f"{redrawn:,} requests that were"
    conditions = [f"the {requests} drawn again {harmless_loss(on_items=on_items)}"] if redrawn else []
    if untested_additions and on_items:
        conditions.append(
            "which arm was added owed nothing to the items or the scores seen (tuning it on them breaks this)"
        )
    return tuple(conditions)


def harmless_loss(*, on_items: bool) -> str:
    """To ask for a cell again is harmless if its score is fixed. A sampled score is drawn again, like any reward."""
    unrelated = "went missing for no reason to do with the reward"
    return f"would score the same every time, or {unrelated}" if on_items else unrelated


def what_is_measured(settings: Settings) -> tuple[str, ...]:
    """Say how a study's options define an arm's reward, in a sentence for each."""
    sentences = []
    if settings.retries:
        retries = "1 retry" if settings.retries == 1 else f"{settings.retries:,} retries"
        sentences.append(f"It is about calls with up to {retries}")
    if bounds := settings.clipped_to:
        sentences.append(f"It is about rewards that are clipped to lie from {bounds[0]:.15g} to {bounds[1]:.15g}")
    return tuple(sentences)
