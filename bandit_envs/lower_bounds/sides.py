"""This lower bound is for the side of a threshold that each arm is on."""

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.lower_bounds.bound import Bound, BoundSetting, binary_divergence, bisect


def bound_for_sides(setting: BoundSetting, means: Floats) -> Bound:
    problem = setting.problem
    lowest = problem.threshold - problem.epsilon
    highest = problem.threshold + problem.epsilon
    low, high = setting.support
    if lowest <= low or highest >= high:  # One side is always right.
        return Bound(np.zeros(means.shape))
    for_above = setting.pulls_to_pass(means, lowest)
    for_below = setting.pulls_to_pass(means, highest)
    pulls = np.where(means > problem.threshold, for_above, for_below)
    is_free = (lowest < means) & (means < highest)
    if is_free.any():
        pulls[is_free] = _with_either_side_right(setting, for_above[is_free], for_below[is_free])
    return Bound(pulls)


def _with_either_side_right(setting: BoundSetting, for_above: Floats, for_below: Floats) -> Floats:
    """A method may give the cheaper answer with any chance, and is held to the higher of the two prices."""
    delta = setting.problem.delta
    cheaper = np.minimum(for_above, for_below)
    ratio = cheaper / np.maximum(for_above, for_below)  # The dearer is infinite within rounding of its limit.
    chance = bisect(
        lambda chance: ratio * binary_divergence(chance, delta) > binary_divergence(1 - chance, delta),
        np.full(len(cheaper), delta),
        np.full(len(cheaper), 1 - delta),
    )
    return cheaper * binary_divergence(chance, delta) / setting.evidence
