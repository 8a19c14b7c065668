"""The lower bound for the side of a threshold that each arm is on."""

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.lower_bounds.bisection import bisect
from bandit_envs.lower_bounds.yardstick import Bound, Yardstick, binary_divergence


def bound_for_sides(yardstick: Yardstick, means: Floats) -> Bound:
    problem = yardstick.problem
    lowest = problem.threshold - problem.epsilon
    highest = problem.threshold + problem.epsilon
    low, high = yardstick.support
    if lowest <= low or highest >= high:  # one side is always right
        return Bound(np.zeros(means.shape))
    for_above = yardstick.pulls_to_pass(means, lowest)
    for_below = yardstick.pulls_to_pass(means, highest)
    pulls = np.where(means > problem.threshold, for_above, for_below)
    is_free = (lowest < means) & (means < highest)
    if is_free.any():
        pulls[is_free] = _with_either_side_right(yardstick, for_above[is_free], for_below[is_free])
    return Bound(pulls)


def _with_either_side_right(yardstick: Yardstick, for_above: Floats, for_below: Floats) -> Floats:
    """A method may answer "above" with any chance, and is held to the dearer of its two answers."""
    delta = yardstick.problem.delta

    def price(chance: Floats, when_sure: Floats) -> Floats:
        return when_sure * binary_divergence(chance, delta) / yardstick.evidence

    chance = bisect(
        lambda chance: price(chance, for_above) > price(1 - chance, for_below),
        np.full(len(for_above), delta),
        np.full(len(for_above), 1 - delta),
    )
    return price(chance, for_above)
