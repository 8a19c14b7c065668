"""Cutting planes find the fewest pulls with which some arms can be shown to be above others."""

from collections.abc import Callable

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import known_sigma
from bandit_envs.lower_bounds.bound import BoundSetting, bisect

_TOLERANCE = 1e-4
_MOST_STEPS = 50  # Each step's value is a valid bound.
_GRID_POINTS = 400
_LEAST_SHARE = 1e-9  # This is a share of an arm's scale. With no pulls at all, its pairs would have no meeting point.


def pulls_for_pairs(setting: BoundSetting, levels: Floats, prices: Floats, is_pair: Bools, margin: float) -> Floats:
    """Return the cheapest pulls of each arm at each level, where one pull of all its arms costs `prices`.

    Where `is_pair[a, b]`, the answer would be wrong if an arm at level b were more than `margin` above one at level a.
    """
    highs, lows = np.nonzero(is_pair)
    low, high = setting.support
    if not len(highs) or margin >= high - low:
        return np.zeros(len(levels))
    if (levels[highs] + margin - levels[lows]).min() <= setting.rounding:
        return np.full(len(levels), np.inf)

    def nearest(pulls: Floats) -> Floats:
        of_highs, of_lows = _evidence_of_a_pull(setting, levels, highs, lows, pulls, margin)
        worst = _worst_of_each_level(pulls[highs] * of_highs + pulls[lows] * of_lows, highs, lows)
        cuts = np.zeros((len(worst), len(levels)))
        cuts[np.arange(len(worst)), highs[worst]] = of_highs[worst]
        cuts[np.arange(len(worst)), lows[worst]] = of_lows[worst]
        return cuts

    return by_cutting_planes(nearest, prices, _scales(setting, levels, highs, lows, margin))


def by_cutting_planes(nearest: Callable[[Floats], Floats], prices: Floats, scales: Floats) -> Floats:
    """Return the cheapest pulls that tell an instance from all its alternatives. `scales` are a rough guess at them.

    Given pulls, `nearest` has a row for some alternatives, the hardest among them. A row has the share of the needed
    evidence that one pull of each arm gives.
    """
    from scipy.optimize import linprog

    costs = prices * scales
    shares = np.ones(len(scales))
    cuts = np.zeros((0, len(scales)))
    for _ in range(_MOST_STEPS):
        pulls = np.maximum(shares, _LEAST_SHARE) * scales
        new_cuts = nearest(pulls)
        if len(cuts) and (new_cuts @ pulls).min() >= 1 - _TOLERANCE:
            break
        cuts = np.vstack([cuts, new_cuts * scales])
        shares = linprog(costs / costs.max(), A_ub=-cuts, b_ub=-np.ones(len(cuts))).x
    return shares * scales


def _scales(setting: BoundSetting, levels: Floats, highs: Ints, lows: Ints, margin: float) -> Floats:
    """Estimate the pulls at each level. They can differ by many orders of magnitude, which a solver cannot take."""
    even = np.ones(len(levels))
    pulls = 1 / np.add(*_evidence_of_a_pull(setting, levels, highs, lows, even, margin))
    scales = np.full(len(levels), pulls.min())
    np.maximum.at(scales, highs, pulls)
    np.maximum.at(scales, lows, pulls)
    return scales


def _evidence_of_a_pull(
    setting: BoundSetting, levels: Floats, highs: Ints, lows: Ints, pulls: Floats, margin: float
) -> tuple[Floats, Floats]:
    """Return the evidence of one pull of each arm of each pair, against the nearest means that swap them.

    It is given as a share of the evidence that is needed.
    """

    def divergences(meeting: Floats) -> tuple[Floats, Floats]:
        of_highs = setting.of_arms(highs).divergence(levels[highs], meeting)
        return of_highs, setting.of_arms(lows).divergence(levels[lows], meeting + margin)

    def is_past(meeting: Floats) -> Bools:
        """Return whether the evidence rises there. The slope of a divergence is the difference over the variance."""
        raised = meeting + margin
        sigma = known_sigma(setting.problem)
        high_slopes = pulls[highs] * (meeting - levels[highs]) * setting.family.variance(raised, sigma)
        low_slopes = pulls[lows] * (raised - levels[lows]) * setting.family.variance(meeting, sigma)
        return high_slopes + low_slopes > 0

    low, high = setting.support
    ends = np.maximum(levels[lows] - margin, low), np.minimum(levels[highs], high - margin)
    if setting.deviations is None:
        meeting = bisect(is_past, *ends)
    else:  # The evidence need not be convex, and any meeting point gives a valid bound.
        grid = np.linspace(*ends, _GRID_POINTS)
        of_highs, of_lows = divergences(grid)
        meeting = grid[(pulls[highs] * of_highs + pulls[lows] * of_lows).argmin(axis=0), np.arange(len(highs))]
    of_highs, of_lows = divergences(meeting)
    return of_highs / setting.evidence, of_lows / setting.evidence


def _worst_of_each_level(slack: Floats, highs: Ints, lows: Ints) -> Ints:
    order = np.argsort(slack)
    firsts = [np.unique(ends[order], return_index=True)[1] for ends in (highs, lows)]
    return order[np.union1d(*firsts)]
