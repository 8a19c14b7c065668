"""Bets on an arm's total over a table, whose items are drawn with unequal chances. docs/proofs.md has the proof.

Scores lie from 0 to 1. A *floor* bets that the total of y = score is high, and a *ceiling* that of y = 1 - score. The
total to beat is named afterwards, so early cells count against a bar that is known only later. A forecast sets the
chances and the stakes, and a wrong one costs only cells.
"""

import math
from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.cells import Cells, Prefixes
from bandit_envs.jit import lazy_kernel
from bandit_envs.stopping.certificate import TIE

EMPTY, OPEN, CLOSED = range(3)  # A cell is open from its draw until its score is told or lost.
_DOUBT = 0.01  # No forecast is trusted to be nearer than this to 0 or 1.
_LARGEST_GAP = 0.9  # A plan aims at no more than this share of the forecast total.
_LEAST_GAP = 1e-9
_NEWTON_STEPS = 3
_RUIN = 1e-100  # A wealth this low is not followed further, since numbers near underflow are slow.


class Plan(NamedTuple):
    """One plan serves all of an arm's draws in a batch. `bases` has an entry for each item that may be drawn."""

    stake: float
    bases: Floats


class Bet(NamedTuple):
    """This is a plan as it applies to one draw."""

    stake: float
    base: float
    weighted_bases: float  # It is the sum of weight times base, over the items that could have been drawn.


class Draw(NamedTuple):
    """This is a cell, with all that is needed to score the bets on it. Without bets, it is only counted."""

    arm: int
    item: int
    weight: float = 0.0
    total_weight: float = 0.0  # The item had the chance `weight` / `total_weight`.
    ceiling: Bet | None = None
    floor: Bet | None = None

    @property
    def is_chosen(self) -> bool:
        """Otherwise the cell came in some other way, such as in the common order."""
        return self.weight > 0


def hedged(forecasts: Floats) -> Floats:
    """Keep forecasts of y away from 0 and 1, so that they can serve for a plan, and as weights."""
    return _DOUBT + (1 - 2 * _DOUBT) * forecasts


def plan_bet(forecasts: Floats, weights: Floats, gap: float, variance: float) -> Plan:
    """Plan for y's total to exceed the total to beat by about `gap`, an estimate with this `variance`."""
    return Plan(*_plan(forecasts, weights, gap, variance))


@lazy_kernel()
def _plan(forecasts: Floats, weights: Floats, gap: float, variance: float) -> tuple[float, Floats]:
    """Find the stake at which the likeliest rival forecast, the `tilted` one, has a total that is lower by the gap."""
    total = 0.0
    scatter = 0.0
    for item in range(len(forecasts)):
        total += forecasts[item]
        scatter += forecasts[item] * (1 - forecasts[item]) / weights[item]
    gap = min(max((gap + math.sqrt(gap * gap + 3 * variance)) / 2, _LEAST_GAP), _LARGEST_GAP * total)
    stake = gap / scatter
    bases = np.empty(len(forecasts))
    for step in range(_NEWTON_STEPS + 1):
        excess = gap - total
        slope = 0.0
        for item in range(len(forecasts)):
            odds = stake / weights[item]
            root = math.sqrt((1 + odds) * (1 + odds) - 4 * odds * forecasts[item])
            tilted = 2 * forecasts[item] / (1 + odds + root)
            excess += tilted
            slope += odds * tilted * (1 - tilted) / root
            bases[item] = (1 - forecasts[item]) / (1 - tilted)
        if step < _NEWTON_STEPS:
            stake *= math.exp(min(max(excess / slope, -1.0), 1.0))
    return stake, bases


def draw_items(
    rng: Generator,
    arm: int,
    items: Ints,
    weights: Floats,
    count: int,
    *,
    ceiling: Plan | None = None,
    floor: Plan | None = None,
) -> list[Draw]:
    """Draw `count` of the `items` in turn, each in proportion to its weight. They must be all the arm's empty cells."""
    times = rng.standard_exponential(len(items)) / weights  # The order of these times is that of such draws.
    earliest = times.argpartition(count - 1)[:count]
    drawn = earliest[times[earliest].argsort()]

    def sums_before_each(values: Floats) -> list[float]:
        sums = [float(values.sum())]
        for value in values[drawn[:-1]].tolist():
            sums.append(sums[-1] - value)
        return sums

    def bets(plan: Plan | None) -> list[Bet | None]:
        if plan is None:
            return [None] * count
        terms = zip(plan.bases[drawn].tolist(), sums_before_each(weights * plan.bases), strict=True)
        return [Bet(plan.stake, *each) for each in terms]

    columns = items[drawn].tolist(), weights[drawn].tolist(), sums_before_each(weights), bets(ceiling), bets(floor)
    return [Draw(arm, *each) for each in zip(*columns, strict=True)]


class Wealths:
    """These are all arms' wealths on one side, each as a function of the total of y that is to be beaten."""

    def __init__(self, starts: Floats) -> None:
        self._starts = starts
        self._sums = [0.0] * len(starts)  # Each is the sum of y over the arm's cells so far.
        self._factors = Cells(len(starts))  # A factor a / (b + c * total) takes three entries.

    def extend(self, draw: Draw, bet: Bet | None, y: float) -> None:
        if bet is not None:
            payout = draw.total_weight * (bet.base + bet.stake * y / draw.weight)
            price = bet.weighted_bases - bet.stake * self._sums[draw.arm]
            self._factors.extend(draw.arm, np.array([payout, price, bet.stake]))
        self._sums[draw.arm] += y

    def highest(self, arms: Ints, total: float, goal: float = math.inf) -> Floats:
        """Return the most that each wealth has been, up to its first time at the `goal`. No y may sum past `total`."""
        return _highest(self._factors.prefixes(), self._starts, arms, total, goal)


@lazy_kernel()
def _highest(factors: Prefixes, starts: Floats, arms: Ints, total: float, goal: float) -> Floats:
    highest = np.empty(len(arms))
    for place in range(len(arms)):
        arm = arms[place]
        wealth = most = starts[arm]
        for at in range(factors.starts[arm], factors.starts[arm] + factors.counts[arm], 3):
            if most >= goal or wealth < _RUIN:
                break
            wealth *= factors.values[at] / (factors.values[at + 1] + factors.values[at + 2] * total)
            most = max(most, wealth)
        highest[place] = most
    return highest


class Ledger:
    """It keeps the draws and their scores, and says what they show. Scores may come late, in any order, or never.

    An arm's bets are scored in the order of its draws, up to its first open cell.
    """

    def __init__(self, n_arms: int, n_items: int, ceilings_start: Floats | None = None) -> None:
        self.n_items = n_items
        self.tolerance = TIE * n_items  # Totals this close tie.
        self.cells = np.zeros((n_arms, n_items), np.int8)
        self.drawn = np.zeros(n_arms, np.int64)
        self.open_counts = np.zeros(n_arms, np.int64)
        self.counts = np.zeros(n_arms, np.int64)  # These and the totals are of the scores that came back.
        self.totals = np.zeros(n_arms)
        self.ceilings = Wealths(np.ones(n_arms) if ceilings_start is None else ceilings_start)
        self.floors = Wealths(np.ones(n_arms))
        self._unscored: dict[int, deque[Draw]] = defaultdict(deque)  # Each begins with its arm's first open cell.
        self._early: dict[tuple[int, int], float] = {}  # These scores wait for an earlier cell of their arm.

    def empty_items(self, arm: int) -> Ints:
        return np.flatnonzero(self.cells[arm] == EMPTY)

    @property
    def awaited(self) -> list[tuple[int, int]]:
        """This has the first open cell of each arm that has one."""
        return [(arm, draws[0].item) for arm, draws in self._unscored.items() if draws]

    @property
    def has_open_cells(self) -> bool:
        return bool(self.open_counts.any())

    @property
    def held_up(self) -> int:
        """This many scores wait behind an open cell."""
        return len(self._early)

    def enter(self, draw: Draw) -> None:
        self.cells[draw.arm, draw.item] = OPEN
        self.drawn[draw.arm] += 1
        self.open_counts[draw.arm] += 1
        self._unscored[draw.arm].append(draw)

    def tell(self, arm: int, item: int, score: float) -> None:
        """Close an open cell. A lost score is NaN, and counts against both sides."""
        self.cells[arm, item] = CLOSED
        self.open_counts[arm] -= 1
        if not math.isnan(score):
            self.counts[arm] += 1
            self.totals[arm] += score
        self._early[arm, item] = score
        draws = self._unscored[arm]
        while draws and (arm, draws[0].item) in self._early:
            draw = draws.popleft()
            score = self._early.pop((arm, draw.item))
            self.ceilings.extend(draw, draw.ceiling, 0.0 if math.isnan(score) else 1 - score)
            self.floors.extend(draw, draw.floor, 0.0 if math.isnan(score) else score)

    def shows_at_most(self, arms: Ints, bar: float, risk: float) -> Bools:
        """Return which of these arms' totals are shown to be at most `bar`, each at this risk for all bars at once."""
        return self._shows(self.ceilings, arms, self.counts[arms] - self.totals[arms], self.n_items - bar, risk)

    def shows_at_least(self, arms: Ints, bar: float, risk: float) -> Bools:
        """Return which of these arms' totals are shown to be at least `bar`."""
        return self._shows(self.floors, arms, self.totals[arms], bar, risk)

    def _shows(self, wealths: Wealths, arms: Ints, counted: Floats, total: float, risk: float) -> Bools:
        is_shown: Bools = counted >= total - self.tolerance
        is_open = ~is_shown
        is_shown[is_open] = wealths.highest(arms[is_open], total, 1 / risk) >= 1 / risk
        return is_shown
