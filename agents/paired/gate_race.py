"""The regression gate: a race of two arms on shared items, in which the baseline's scores are known beforehand.

"Pass" names the new version, and is wrong only if that trails by more than epsilon. "Fail" names the baseline, and is
wrong only if the new version does not trail at all. docs/live-proofs.md has the proof.
"""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.paired.item_forecast import Belief, Forecast, Term, past_terms
from bandit_envs.agents.paired.item_race import ItemRace, OnChosenItems
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import PROVED_ON_ITEMS, TABLE
from bandit_envs.game.problem import Problem
from bandit_envs.stopping.certificate import mean_floor, rejects_mean_below
from bandit_envs.stopping.item_bets import CLOSED, Draw, draw_items, hedged, plan_bet

NEW, BASELINE = range(2)
_BATCH = 16
_DRAWS_PER_EXTRA = 8  # A batch has one more draw for each 8 so far.
_ABILITY_VARIANCE = 2.25
_LIKENESS = Belief(2.0, 2.25)  # This is the weight of the baseline's own score on an item.
_HALVINGS = 40


class Gate(OnChosenItems):
    """Score the new version alone, until it is shown to pass or to fail."""

    questions = ("best_arm",)
    uses_past = True
    baseline: Floats  # It has a reward for each item, in the problem's order. It must be set before the race begins.

    def __init__(self, name: str) -> None:
        self.name = name

    def start(self, problem: Problem, rng: Generator) -> None:
        """Unlike the other races on chosen items, it has a test for a population too."""
        self.guarantee = PROVED_ON_ITEMS[problem.target]
        self.tie_order = np.array([NEW, BASELINE])
        self.first_leg = None

    def new_race(self) -> ItemRace:
        self.race: GateRace = (TableGate if self.problem.target == TABLE else PopulationGate)(
            self.problem, self.baseline
        )
        return self.race


class GateRace(ItemRace):
    """Scores, leads and the margin are in units of the bounds' width, but for those that `lead` returns."""

    def __init__(self, problem: Problem, baseline: Floats) -> None:
        assert problem.bounds is not None
        low, high = problem.bounds
        self.baseline = (baseline - low) / (high - low)
        self.margin = problem.epsilon / (high - low)
        self.scores = np.full(len(baseline), np.nan)
        super().__init__(problem)

    @abstractmethod
    def shows_a_pass(self) -> bool: ...

    @abstractmethod
    def shows_a_failure(self) -> bool: ...

    @abstractmethod
    def lead_ends(self) -> tuple[float, float]:
        """Return the least and the most that the new version's lead can be, each at the risk delta."""

    def lead(self) -> tuple[float, float, float]:
        """Return an estimate of the lead, and then its two ends, all in the problem's units."""
        least, most = sorted(self.lead_ends())  # They can cross only where one of them has failed.
        totals = self.estimates()
        estimate = min(max((totals[NEW] - totals[BASELINE]) / len(self.baseline), least), most)
        estimate = float(estimate) if self.ledger.counts[NEW] else math.nan
        return self.width * estimate, self.width * least, self.width * most

    def tell(self, arm: int, item: int, reward: float) -> None:
        super().tell(arm, item, reward)
        self.scores[item] = (reward - self.low) / self.width

    def answer(self) -> Ints | None:
        return next((picks for picks in np.array([[NEW], [BASELINE]]) if self.proves(picks)), None)

    def proves(self, picks: Ints) -> bool:
        return self.shows_a_pass() if picks[0] == NEW else self.shows_a_failure()

    def unbeaten(self) -> Bools:
        return np.ones(2, bool)

    def _next_count(self, n_empty: int) -> int:
        return min(1 + self.ledger.drawn.item(NEW) // _DRAWS_PER_EXTRA, _BATCH, n_empty)


class TableGate(GateRace):
    """Every draw enters two bets: that the total reaches the baseline's less the margin, and that it is below it."""

    @property
    def _lines(self) -> tuple[float, float]:
        total = float(self.baseline.sum())
        return total - len(self.baseline) * self.margin, total

    def new_forecast(self) -> Forecast:
        n_items = len(self.baseline)
        middle = max(sum(self._lines), 0.0)
        ability = Belief(math.log((middle + 2) / (2 * n_items - middle + 2)), _ABILITY_VARIANCE)
        shared = [Term(self.baseline - self.baseline.mean(), _LIKENESS), *past_terms(self.problem)]
        return Forecast(2, n_items, arm=ability, item=Belief(0.0, 0.0), shared=shared)

    def choose(self, forecast: Forecast, rng: Generator) -> list[Draw]:
        items = self.ledger.empty_items(NEW)
        if not len(items):
            return []
        low, high = self._lines
        (total,), (variance,) = forecast.totals(self.ledger, np.array([NEW]))
        scores = forecast.scores(NEW, items)
        successes, failures = hedged(scores), hedged(1 - scores)
        hoped_for = successes if total >= (low + high) / 2 else failures
        weights = hoped_for * np.sqrt(1.1 - hoped_for)  # Items whose result is all but known prove less.
        ceiling = plan_bet(failures, weights, high - total, variance)
        floor = plan_bet(successes, weights, total - low, variance)
        return draw_items(rng, NEW, items, weights, self._next_count(len(items)), ceiling=ceiling, floor=floor)

    def shows_a_pass(self) -> bool:
        return self._is_at_least(self._lines[0])

    def shows_a_failure(self) -> bool:
        """The ledger counts a tie as "at most", and a tie must not fail."""
        return self._is_at_most(self._lines[1] - 2 * self.ledger.tolerance)

    def estimates(self) -> Floats:
        return np.array([super().estimates()[NEW], self.baseline.sum()])

    def lead_ends(self) -> tuple[float, float]:
        n_items = len(self.baseline)
        worst = self.ledger.totals.item(NEW)
        best = worst + n_items - self.ledger.counts.item(NEW)
        least, most = _furthest(self._is_at_least, worst, best), _furthest(self._is_at_most, best, worst)
        return (least - self._lines[1]) / n_items, (most - self._lines[1]) / n_items

    def _is_at_least(self, total: float) -> bool:
        return bool(self.ledger.shows_at_least(np.array([NEW]), total, self.problem.delta)[0])

    def _is_at_most(self, total: float) -> bool:
        return bool(self.ledger.shows_at_most(np.array([NEW]), total, self.problem.delta)[0])


class PopulationGate(GateRace):
    """Chosen items tell nothing of a population, so it bets on the differences in the items' common order."""

    def new_forecast(self) -> Forecast:
        return Forecast(2, len(self.baseline), arm=Belief(0.0, 0.0), item=Belief(0.0, 0.0), shared=[])

    def choose(self, forecast: Forecast, rng: Generator) -> list[Draw]:
        items = self.ledger.empty_items(NEW)
        return [Draw(NEW, item) for item in items[: self._next_count(len(items))].tolist()]

    def shows_a_pass(self) -> bool:
        return bool(rejects_mean_below(self._outcomes()[0], (1 - self.margin) / 2, self.problem.delta, 0))

    def shows_a_failure(self) -> bool:
        return bool(rejects_mean_below(self._outcomes()[1], 1 / 2, self.problem.delta, 0))

    def estimates(self) -> Floats:
        lead = np.nansum(self.scores - self.baseline) / max(self.ledger.counts.item(NEW), 1)
        return self.baseline.sum() + np.array([lead * len(self.baseline), 0.0])

    def lead_ends(self) -> tuple[float, float]:
        gains, losses = (mean_floor(each, self.problem.delta, 0, 0.0) for each in self._outcomes())
        return 2 * gains - 1, 1 - 2 * losses

    def _outcomes(self) -> tuple[Floats, Floats]:
        """Return the gains and the losses from 0 to 1, up to the first open cell. A lost score counts against each."""
        depth = np.append(self.ledger.cells[NEW] == CLOSED, False).argmin()
        scores, baseline = self.scores[:depth], self.baseline[:depth]
        return (1 + np.fmax(scores, 0) - baseline) / 2, (1 + baseline - np.fmin(scores, 1)) / 2


def _furthest(is_shown: Callable[[float], bool], shown: float, limit: float) -> float:
    """Return the total nearest to `limit` that is still shown, given that `shown` is."""
    for _ in range(_HALVINGS):
        middle = (shown + limit) / 2
        shown, limit = (middle, limit) if is_shown(middle) else (shown, middle)
    return shown
