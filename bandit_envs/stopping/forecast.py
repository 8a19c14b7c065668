"""How many more observations a verdict may take."""

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.mixture import GAUSSIAN, Units

_LADDERS_COST = 4.2  # the evidence that two ladders lose against a test that knows the gap


def more_samples(units: Units, seen: StatArrays, level: float, leader: int, blocking: Bools, epsilon: float) -> Floats:
    """The cheapest counts at which a normal approximation of the rule would hold, if the means stayed as they are."""
    more, rivals = np.zeros(len(blocking)), np.flatnonzero(blocking)
    gaps = (seen.means[leader] - seen.means[rivals] + epsilon) / units.width
    if not len(rivals) or gaps.min() < 1e-12:
        more[[leader, *rivals[gaps < 1e-12]]] = np.inf if len(rivals) else 0
        return more
    variances = np.ones(len(blocking)) if units.model == GAUSSIAN else seen.variances / units.width**2
    floor = 0 if units.model == GAUSSIAN else gaps / 4  # even a constant arm must rule out a rare surprise
    ours, theirs = np.maximum(variances[leader], floor), np.maximum(variances[rivals], floor)
    allowed = gaps**2 / (2 * (level + _LADDERS_COST))  # the variance of each difference
    plans: list[tuple[float, Floats]] = []
    for size in np.maximum((ours / allowed).max() * np.geomspace(1.02, 200, 60), seen.counts[leader]):
        needed = np.maximum(
            theirs / (allowed - ours / size), _a_little_more(seen.counts[rivals]) * (size < 1.05 * seen.counts[leader])
        )
        plans.append((size - seen.counts[leader], np.maximum(needed - seen.counts[rivals], 0)))
    more[leader], more[rivals] = min(plans, key=lambda plan: plan[0] + plan[1].sum())
    return np.ceil(more)


def _a_little_more(counts: Ints) -> Floats:
    return 1.05 * counts + 1
