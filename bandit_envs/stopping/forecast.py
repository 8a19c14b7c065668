"""The forecast says how many more observations a verdict may take."""

import numpy as np

from bandit_envs.arrays import Bools, Floats
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.mixture import GAUSSIAN, STUDENT, Units

_MIXTURES_COST = 4.2  # Two mixtures lose this much evidence against a test that knows the gap.
_TIE = 1e-12
_A_LITTLE_MORE = 1.05


def more_samples(units: Units, seen: StatArrays, level: float, leader: int, blocking: Bools, epsilon: float) -> Floats:
    """Return the cheapest counts at which a normal approximation of the rule would hold, if the means stayed as they
    are.
    """
    more = np.zeros(len(blocking))
    rivals = np.flatnonzero(blocking)
    if not len(rivals):
        return more
    gaps = (seen.means[leader] - seen.means[rivals] + epsilon) / units.width
    if gaps.min() < _TIE:
        more[[leader, *rivals[gaps < _TIE]]] = np.inf
        return more
    if units.model == GAUSSIAN:
        ours = theirs = np.ones(len(rivals))
    else:
        variances = seen.variances / units.width**2
        floor = 0 * gaps if units.model == STUDENT else gaps / 4  # Within bounds, a rare surprise must be ruled out.
        ours = np.maximum(variances[leader], floor)
        theirs = np.maximum(variances[rivals], floor)
    allowed = gaps**2 / (2 * (level + _MIXTURES_COST))  # This is the variance of each difference.
    plans: list[tuple[float, Floats]] = []
    for size in np.maximum((ours / allowed).max() * np.geomspace(1.02, 200, 60), seen.counts[leader]):
        needed = theirs / (allowed - ours / size)
        if size < _A_LITTLE_MORE * seen.counts[leader]:  # The rule does not hold yet, so somebody needs more.
            needed = np.maximum(needed, _A_LITTLE_MORE * seen.counts[rivals] + 1)
        plans.append((size - seen.counts[leader], np.maximum(needed - seen.counts[rivals], 0)))
    more[leader], more[rivals] = min(plans, key=lambda plan: plan[0] + plan[1].sum())
    return np.ceil(more)
