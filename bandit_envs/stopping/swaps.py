"""The swap bound limits a set's aggregate regret under any sampler, and `SwapRule` stops once it is within epsilon.

Any answer differs from a true top set by some number of swaps. The bound pays a union bound over that many swaps, and
shares it among them. docs/proofs.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import highest_first
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.stopping.floors import Limits, limits_of
from bandit_envs.stopping.mixture import GAUSSIAN, units_of
from bandit_envs.stopping.order import TopKRule
from bandit_envs.stopping.rule import Review, StoppingRule

CHOSEN, OTHERS = range(2)  # These index the sides.
_STEPS_TO_DOUBLE = 4  # This many steps double a price.
_FIRST_STEP = 8
# This is a share of the largest count. Below the mixture's smallest bet, a floor would be infinite.
_LEAST_PRICE = 1e-5
_MOST_TRIES = 30
_LEAST_URGENCY = 1 / 4  # An arm is needed if it has this share of the most urgent arm's urgency.


class Side(NamedTuple):
    """A side is the chosen arms, or the others."""

    arms: Ints
    gains: Floats  # This is what swapping each arm could add to the regret.
    slopes: Floats
    suspects: Ints  # These are the places of the arms in the worst swaps, the worst first.
    excess: float  # This is the suspects' evidence, beyond what their union bound costs.


class Swaps(NamedTuple):
    """These are the swaps that would gain the most on an answer."""

    regret: float  # This is the bound, in the rewards' own units.
    sides: tuple[Side, Side]

    @property
    def picks(self) -> Ints:
        return self.sides[CHOSEN].arms

    def urgencies(self, counts: Ints) -> Floats:
        """Return how much a pull of each arm would lower the bound, roughly.

        Arms that are nearly suspects count too.
        """
        urgencies = np.zeros(len(counts))
        for side in self.sides:
            distances = np.maximum(side.gains[side.suspects[-1]] - side.gains, 0.0)
            weights = np.exp(-2 * side.slopes * distances)
            urgencies[side.arms] = weights / weights.sum()
        return urgencies / counts / counts


class SwapBound:
    """One object follows one episode with k < n_arms, and adapts each side's price of evidence as it goes.

    Every price gives a valid bound. All arms need a pull first. `tie_order` lists them in a random order.
    """

    def __init__(self, problem: Problem, tie_order: Ints) -> None:
        self._problem = problem
        self._units = units_of(problem)
        self._tie_order = tie_order
        self._steps = [_FIRST_STEP, _FIRST_STEP]
        outsiders = problem.n_arms - problem.k
        swaps = np.arange(1, min(problem.k, outsiders) + 1)
        # These count, in logarithms, the subsets that could be swapped out of each side.
        self._log_subsets = (_log_choose(outsiders, swaps), _log_choose(problem.k, swaps))
        self._log_risks = np.log(3 * swaps * (1 / swaps).sum()) - math.log(problem.delta)

    def at_prices(self, seen: StatArrays, prices: list[float], picks: Ints | None = None) -> Swaps:
        """Return the bound for these picks, or for the most promising ones."""
        floors, ceilings = (self._limits(seen, side, prices[side]) for side in (CHOSEN, OTHERS))
        if picks is None:
            is_chosen = np.zeros(self._problem.n_arms, bool)
            is_chosen[np.argpartition(-floors.values - ceilings.values, self._problem.k - 1)[: self._problem.k]] = True
        else:
            is_chosen = np.isin(self._tie_order, picks)
        places = (np.flatnonzero(is_chosen), np.flatnonzero(~is_chosen))
        gains = (-floors.values[places[CHOSEN]], ceilings.values[places[OTHERS]])
        worst = [top_places(each, len(self._log_risks)) for each in gains]
        totals = np.cumsum(gains[CHOSEN][worst[CHOSEN]] + gains[OTHERS][worst[OTHERS]]) + self._log_risks / min(prices)
        totals += self._log_subsets[CHOSEN] / prices[CHOSEN] + self._log_subsets[OTHERS] / prices[OTHERS]
        last = int(totals.argmax())

        def side_of(side: int, limits: Limits) -> Side:
            own = places[side]
            suspects = worst[side][: last + 1]
            excess = limits.evidence[own[suspects]].sum() - self._log_subsets[side][last]
            return Side(self._tie_order[own], gains[side], limits.slopes[own], suspects, excess)

        regret = max(totals[last], 0.0) * self._units.width / self._problem.k
        return Swaps(regret, (side_of(CHOSEN, floors), side_of(OTHERS, ceilings)))

    def step(self, seen: StatArrays, picks: Ints | None = None) -> Swaps:
        """Return the bound at the present prices, which then move one step towards the best."""
        least = math.ceil(_STEPS_TO_DOUBLE * math.log2(_LEAST_PRICE * seen.counts.max()))
        self._steps = [max(each, least) for each in self._steps]
        prices = [2 ** (each / _STEPS_TO_DOUBLE) for each in self._steps]
        swaps = self.at_prices(seen, prices, picks)
        for side in (CHOSEN, OTHERS):
            self._steps[side] += -1 if self._is_too_dear(swaps, prices, side) else 1
        return swaps

    def least(self, seen: StatArrays, picks: Ints | None = None) -> Swaps:
        """Return the lowest bound that is found by stepping until the prices repeat themselves."""
        tried: dict[tuple[int, ...], Swaps] = {}
        while (steps := tuple(self._steps)) not in tried and len(tried) < _MOST_TRIES:
            tried[steps] = self.step(seen, picks)
        return min(tried.values(), key=lambda swaps: swaps.regret)

    def _limits(self, seen: StatArrays, side: int, price: float) -> Limits:
        units = self._units
        if units.model == GAUSSIAN:
            border = np.partition(seen.means, -self._problem.k)[-self._problem.k]
            units = units._replace(origin=origin_near(border, units.width))
        level = self._log_subsets[side][0] + self._log_risks[0]
        return limits_of(units, seen, self._tie_order, level, price, above=side == OTHERS)

    def _is_too_dear(self, swaps: Swaps, prices: list[float], side: int) -> bool:
        """Return whether the bound falls with this side's price.

        The cheaper side pays the risk's share of the evidence.
        """
        own = swaps.sides[side]
        room = self._log_risks[len(own.suspects) - 1]
        if prices[side] > prices[1 - side]:
            room = 0.0
        elif prices[side] == prices[1 - side]:
            room = max(room - max(swaps.sides[1 - side].excess, 0.0), 0.0)
        return bool(own.excess > room or (own.slopes[own.suspects] < prices[side] / 2).all())


def top_places(values: Floats, count: int) -> Ints:
    """Return the places of the `count` highest values, the highest first."""
    places = np.argpartition(-values, count - 1)[:count]
    return places[np.argsort(-values[places], kind="stable")]


def _log_choose(total: int, sizes: Ints) -> Floats:
    logs: Floats = gammaln(total + 1) - gammaln(sizes + 1) - gammaln(total - sizes + 1)
    return logs


class SwapRule(StoppingRule):
    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        super().__init__(problem, episodes, late=late)
        if late:
            raise UnmetAssumption("the swap bound does not hold at counts that depend on rewards not yet seen")
        self._bounds: dict[int, SwapBound] = {}

    def restart(self, rows: Ints) -> None:
        for row in rows.tolist():
            self._bounds.pop(row, None)

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        problem = self.problem
        picks = highest_first(seen.counts, seen.means, tie_breaks)[:, : problem.k]
        if problem.k == problem.n_arms:
            return Review(picks, np.zeros(seen.counts.shape, bool))
        needed = seen.counts == 0
        for place in np.flatnonzero(~needed.any(axis=1)):
            if (row := int(rows[place])) not in self._bounds:
                self._bounds[row] = SwapBound(problem, tie_breaks[place].argsort())
            own = StatArrays(seen.counts[place], seen.means[place], seen.variances[place])
            swaps = self._bounds[row].least(own)
            picks[place] = swaps.picks
            if not swaps.regret <= problem.epsilon:
                urgencies = swaps.urgencies(own.counts)
                needed[place] = urgencies >= _LEAST_URGENCY * urgencies.max()
        return Review(picks, needed)

    def ruled_out(self, seen: StatArrays) -> Bools:
        """Go by the pair mixture, since the swap bound says nothing of single arms."""
        return TopKRule(self.problem).ruled_out(seen)
