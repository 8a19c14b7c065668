"""When `frozen-race` freezes its answer, and for which test. These are forecasts, on which no proof rests."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from bandit_envs.agents.beliefs import Beliefs
from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.arrays import Bools, Floats
from bandit_envs.stopping.frozen import highest_places

_CAUTION = 1.5  # The expected regret is counted this many times.
_BORDERS = np.arange(-2, 5) / 4  # These are shares of the way from the dividing value to the chosen arms' mean.
# An answer is frozen once its flaws would add no more than this share of the pulls so far to the test.
_BORDER_WASTE, _CEILING_WASTE = 0.2, 0.9
_BISECTIONS = 20
_LEAST_MARGIN = 1e-9  # A border stays this far inside the bounds, where the test's arithmetic is safe.
_REACH = 8.0  # An unbounded mean lies within this many deviations of its estimate.


class Border(NamedTuple):
    value: float
    gap: float
    boldness: Floats


class Plan(NamedTuple):
    """A plan is an answer and its test: that of the border or, without one, that of the ceiling."""

    is_chosen: Bools
    border: Border | None
    pulls: float  # The test is forecast to take these many.


class Outlook:
    """This is what the beliefs say of the best answer so far."""

    def __init__(self, beliefs: Beliefs, k: int, epsilon: float) -> None:
        self._beliefs = beliefs
        self._distinct, self._places = beliefs.distinct()
        self._k = k
        self._epsilon = epsilon
        self._means = beliefs.means
        self._deviations = beliefs.deviations
        self._is_chosen = np.zeros(len(self._means), bool)
        self._is_chosen[highest_places(self._means, k)] = True
        self.divide = self._dividing_value()

    def urgencies(self) -> Floats:
        return urgencies(self._distinct, self.divide)[self._places]

    def plan(self, level: float) -> Plan | None:
        """Return the cheaper test, or None if it would pay to explore further."""
        so_far = self._beliefs.counts.sum()
        by_border, least_pulls = self._border_plan(level)
        if self._beliefs.is_bounded and (rate := failure_rate(self._beliefs, self._is_chosen)) < self._epsilon:
            pulls = level / max(bernoulli_divergence(rate, self._epsilon), 1e-300)
            if by_border is None or pulls < 2 * by_border.pulls:
                is_ready = pulls - level / self._epsilon <= _CEILING_WASTE * so_far
                return Plan(self._is_chosen, None, pulls) if is_ready else None
        return by_border if by_border and by_border.pulls - least_pulls <= _BORDER_WASTE * so_far else None

    def _dividing_value(self) -> float:
        """Return the value above which k means are expected to lie."""
        low, high = 0.0, 1.0
        if not self._beliefs.is_bounded:
            reach = _REACH * self._deviations.max()
            low, high = self._means[~self._is_chosen].max() - reach, self._means[self._is_chosen].min() + reach
        weights = np.bincount(self._places)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_too_low = (weights * self._distinct.chances_above(middle)).sum() > self._k
            low, high = (middle, high) if is_too_low else (low, middle)
        return (low + high) / 2

    def _border_plan(self, level: float) -> tuple[Plan | None, float]:
        """Return the plan with the best border, and the pulls that it would take if the answer were flawless."""
        is_chosen, means, deviations = self._is_chosen, self._means, self._deviations
        is_bounded, tolerance = self._beliefs.is_bounded, self._k * self._epsilon
        clearance = (means - deviations)[is_chosen].min() - (means + deviations)[~is_chosen].max()
        gap = max(0.0, clearance - tolerance) / 2
        allowance = tolerance + gap
        best, least_pulls = None, math.inf
        if _CAUTION * sum(side.sum() for side in self._losses(self.divide, 0.0)) >= allowance:
            return best, least_pulls
        top = min(max(self.divide, means[is_chosen].mean()), 1 - self._epsilon / 8 if is_bounded else math.inf)
        swaps = min(self._k, len(means) - self._k)
        for border in (self.divide + (top - self.divide) * _BORDERS).tolist():
            if is_bounded and min(border, 1 - border) - gap / 2 < _LEAST_MARGIN:
                continue
            loss = sum(np.sort(side)[-swaps:].sum() for side in self._losses(border, gap))
            if (room := allowance - _CAUTION * loss) <= 0:
                continue
            leads = np.where(is_chosen, means - border, border - means) - gap / 2
            needed = level + ndtr(-leads / deviations).sum() / 4  # Arms on the wrong side cost evidence.
            leads = np.maximum(leads, 0)
            cost = (border * (1 - border) if is_bounded else 1) * (1 / (leads + 0.75 * deviations)).sum()
            if best is None or cost * needed / room < best.pulls:
                boldness = np.minimum(1, 0.75 * level / needed * (1 + 0.2 * (leads / deviations) ** 2))
                best = Plan(is_chosen, Border(border, gap, boldness), cost * needed / room)
                least_pulls = cost * level / allowance
        return best, least_pulls

    def _losses(self, border: float, gap: float) -> tuple[Floats, Floats]:
        """Return how far the chosen arms, and the others, are expected to lie on the wrong side of their borders."""
        above, below = self._distinct.excesses(border - gap / 2)
        if gap:
            _, below = self._distinct.excesses(border + gap / 2)
        return below[self._places[self._is_chosen]], above[self._places[~self._is_chosen]]


def urgencies(beliefs: Beliefs, divide: float) -> Floats:
    """Return about how much a pull of each arm would lower the expected regret."""
    return np.maximum(np.minimum(*beliefs.excesses(divide)) / (beliefs.counts + 2) ** 2, 1e-300)


def failure_rate(beliefs: Beliefs, is_chosen: Bools) -> float:
    counts = beliefs.counts[is_chosen]
    return float(((counts - beliefs.sums[is_chosen] + 0.7) / (counts + 1)).mean())
