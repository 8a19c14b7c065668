"""A live study of duels. A request names the arm that is shown first, and its `pull` is the duel's number."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from bandit_envs.agents.duels.duel_race import next_duel
from bandit_envs.agents.duels.ledger import OPEN, Ledger, enter, new_ledger
from bandit_envs.arrays import Ints
from bandit_envs.evaluation.execution.rollout import AGENT, GAME, stream
from bandit_envs.evaluation.journal.history import DuelRequest, History, Request, conditions_of, what_is_measured
from bandit_envs.evaluation.journal.settings import Settings
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.evaluation.study.from_logs import missing_results
from bandit_envs.evaluation.study.game import Schedule, StudyGame
from bandit_envs.evaluation.study.notes import note_on
from bandit_envs.evaluation.study.rewards import Key, ToldRewards
from bandit_envs.evaluation.study.rounds import whole_delta
from bandit_envs.evaluation.study.state import Standing, StudyState
from bandit_envs.evaluation.verdict.duel_verdict import DuelAdvice, DuelDecision
from bandit_envs.evaluation.verdict.duels import (
    FRESH_DUELS,
    DuelRecord,
    Kind,
    check_fit_for_duels,
    findings_on,
    order_of,
    verdict_on_duels,
)
from bandit_envs.evaluation.verdict.findings import RUNNING, UNDECIDED, Findings
from bandit_envs.evaluation.verdict.goal import AdviceOptions
from bandit_envs.evaluation.verdict.guarantees import Promise
from bandit_envs.evaluation.verdict.judging import bill_of
from bandit_envs.evaluation.verdict.verdict import Advice, Decision
from bandit_envs.game.pairs import LOST, SCORES
from bandit_envs.inputs import checks
from bandit_envs.jit import lazy_kernel
from bandit_envs.stopping.duels import PROVED_FOR_DUELS
from bandit_envs.stopping.wins import IS_BEATEN, SETTLES
from bandit_envs.tables.reading import counted

_OUTCOMES = {score: outcome for outcome, score in enumerate(SCORES)}
_COINS = 1024  # The seats are drawn for this many duels at a time.
_AS_ASKED = "each duel is shown to the judge in the order given"
_next_duel = lazy_kernel()(next_duel)


@lazy_kernel()
def _count(ledger: Ledger, first: int, second: int, outcome: int) -> None:
    own = ledger.outcomes[first, second].copy()
    own[outcome] += 1
    enter(ledger, first, second, own[0], own[1], own[2], own[3])


class DuelGame(StudyGame):
    """It is both the game and its schedule. A pair's duels count in the order of asking, up to an open one."""

    name = "duel-race"
    claim = PROVED_FOR_DUELS
    may_drift = True

    def __init__(self, settings: Settings, told: ToldRewards, history: History) -> None:
        super().__init__()
        size = len(settings.arms)
        self.used = 0
        self.duels: list[tuple[int, int]] = []  # Each has the arm that is shown first, and then the other.
        self.seats = np.zeros((size, size, LOST + 1), np.int64)
        self.ledger = new_ledger(size, settings.delta, settings.epsilon, stream(settings.seed, 0, GAME))
        self.tie_breaks = self.ledger.order.argsort() / size
        self._settings = settings
        self._told = told
        self._asked = np.zeros((size, size), np.int64)
        self._unscored: dict[tuple[int, int], deque[int]] = defaultdict(deque)  # These are each pair's numbers.
        self._news: set[int] = set()  # These arms were shown first in duels that have ended since the last look.
        self._queue: deque[Key] = deque()  # These duels are planned, and not yet handed out.
        self._coins = np.zeros(0, bool)
        self._largest_delta = max(each.delta for each in [*history.revisions, settings])
        self._reopen(history)

    @property
    def picks(self) -> Ints | None:
        return self.ledger.ending.copy() if self.is_over and not self.is_cycle else None

    @property
    def is_over(self) -> bool:
        return bool(self.ledger.ending[0] != OPEN)

    @property
    def is_cycle(self) -> bool:
        return bool(self.ledger.ending[0] == len(self.seats))

    @property
    def counts_losses(self) -> bool:
        return True

    @property
    def provisos(self) -> tuple[str, ...]:
        return whole_delta(self._largest_delta, self._settings)

    def schedule(self) -> Schedule:
        return self

    def hear_of(self, arm: int) -> None:
        self._news.add(arm)

    def advance(self) -> None:
        """Duels that end after the answer still count as observations, though the answer stands."""
        if self._news:
            for pair in [pair for pair in self._unscored if not self._news.isdisjoint(pair)]:
                self._score(pair)
            self._news.clear()

    # The rest is what the dispatcher needs of a schedule.

    @property
    def unused(self) -> int:
        return self._told.spent - self.used

    def awaited(self) -> list[Key]:
        longest = max(self._unscored.values(), key=len)
        return [(self.duels[longest[0]][0], longest[0])]

    def propose(self, count: int, is_open: Callable[[Key], bool], *, runs_ahead: bool) -> list[Key]:
        queue = self._queue
        while queue and (is_open(queue[0]) or self._told.knows(*queue[0])):
            queue.popleft()
        while len(queue) < count and (runs_ahead or not self._unscored):
            number = len(self.duels)
            leader, opponent = map(int, _next_duel(self.ledger, self._asked))
            first, second = (leader, opponent) if self._toss(number) else (opponent, leader)
            self._add(first, second)
            queue.append((first, number))
        return list(islice(queue, count))

    def rewind(self) -> None:
        """A proposal takes nothing from the queue, so there is nothing to put back."""

    def _toss(self, number: int) -> bool:
        block, place = divmod(number, _COINS)
        if place == 0 or not len(self._coins):
            self._coins = stream(self._settings.seed, block, AGENT).random(_COINS) < 0.5
        return bool(self._coins[place])

    def _add(self, first: int, second: int) -> None:
        self._unscored[min(first, second), max(first, second)].append(len(self.duels))
        self.duels.append((first, second))

    def _score(self, pair: tuple[int, int]) -> None:
        numbers = self._unscored[pair]
        while numbers:
            first, second = self.duels[numbers[0]]
            if not self._told.knows(first, numbers[0]):
                return
            outcome = _OUTCOMES.get(self._told.by_pull[first][numbers.popleft()], LOST)
            self.seats[first, second, outcome] += 1
            _count(self.ledger, first, second, outcome)
            self.used += 1
        del self._unscored[pair]

    def _reopen(self, history: History) -> None:
        places = {name: arm for arm, name in enumerate(self._settings.arms)}
        if strays := history.requests - {(each.champion, each.number) for each in history.rounds}:
            raise ValueError(f"the log's rows of duel {min(pull for _, pull in strays)} do not name its second arm")
        for each in history.rounds:
            first, second = (places[name] for name in each.calls)
            self._add(first, second)
            self._asked[[first, second], [second, first]] += 1
            self._score((min(first, second), max(first, second)))
        if history.ending is not None:  # Results may have come in another order then, and the logged answer stands.
            logged = places[str(history.ending.answer)]
            if self.ledger.is_shown[SETTLES, logged].all():
                self.ledger.ending[0] = logged


class DuelState(StudyState):
    game: DuelGame

    def checked(self, whose: str, reward: Any) -> float:
        try:
            if (score := checks.reward(whose, reward, None)) in _OUTCOMES:
                return score
        except ValueError:
            pass
        raise ValueError(
            f"the result of {whose} must be 1 if the first arm wins, 0.5 for a tie, or 0 if the second wins, "
            f"not {repr(reward)[:60]}"
        )

    def arms_called(self, arm: int, pull: int) -> tuple[int, ...]:
        return self.game.duels[pull]

    def request(self, arm: int, pull: int) -> Request:
        names = self.settings.arms
        return DuelRequest(names[arm], pull, names[self.game.duels[pull][1]])

    @property
    def promise(self) -> Promise:
        settings = self.settings
        return Promise(
            self.game.claim,
            assumptions=(FRESH_DUELS, _AS_ASKED, *self._history.assumptions(settings, 0)),
            conditions=conditions_of(len(self.redrawn), 0, on_items=False),
            provisos=(*what_is_measured(settings), *self.game.provisos),
        )

    def standing(self) -> Standing:
        order = order_of(self._record(), self.settings.epsilon)
        return Standing(order, order[:1], self.game.ledger.is_shown[IS_BEATEN].any(axis=1))

    def findings(self, *, is_done: bool) -> Findings:
        outcome = UNDECIDED if is_done else RUNNING
        findings = findings_on(self._record(), self.settings, self.game.name, self.promise, outcome)
        return replace(
            findings,
            note=note_on(self.settings, self.told, findings, is_spent=self.is_spent, lacks_money=self.lacks_money),
        )

    def decision(self, *, is_done: bool) -> Decision:
        return self.verdict(DuelDecision, is_done=is_done)

    def verdict(self, kind: type[Kind], *, is_done: bool, reading: str = "") -> Kind:
        findings = self.findings(is_done=is_done)
        verdict = verdict_on_duels(kind, self._record(), self.settings, findings, reading, self.settings.seed)
        bill = bill_of(self.ledger.spending, self.settings.arms)
        return replace(verdict, samples=self.told.paid, lost=self.told.lost, **bill)

    def _new_game(self, entrant: Entrant | None) -> StudyGame:
        return DuelGame(self.settings, self.told, self._history)

    def _record(self) -> DuelRecord:
        game = self.game
        return DuelRecord(
            names=list(self.settings.arms),
            seats=game.seats,
            has_seats=True,
            is_tested_by_seat=False,  # A fair coin chose the seats.
            is_shown=game.ledger.is_shown,
            winners=[] if game.picks is None else game.picks.tolist(),
            is_cycle=game.is_cycle,
        )


def advice_on_logged_duels(history: History, asked: AdviceOptions, stated: Iterable[str]) -> Advice:
    """The test holds at every epsilon at once, so a stated one makes no second test."""
    check_fit_for_duels(asked)
    if not history.revisions:
        raise ValueError("the log of duels lacks its settings; open it with find_winner, which writes them again")
    restated = {name: getattr(asked, name) for name in ("delta", "epsilon") if name in stated}
    state = DuelState(replace(history.revisions[-1], **restated), None, history)
    duels = counted(state.told.paid, "duel")
    reading = f"Read a study's log: {len(state.places):,} arms and {duels}.{missing_results(history)}"
    return state.verdict(DuelAdvice, is_done=state.is_over or state.is_spent, reading=reading)
