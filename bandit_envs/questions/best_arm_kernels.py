"""These are the best arm's regret and z-scores, since NumPy is slow on the few short rows of an env's step.

They stand apart from `best_arm.py` so that importing the questions loads no numba.
"""

import math

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.jit import lazy_kernel


def shortfalls(means: Floats, picks: Ints) -> Floats:
    regrets = np.empty(len(means))
    _fill(means, picks, regrets)
    return regrets


@lazy_kernel()
def _fill(means: Floats, picks: Ints, regrets: Floats) -> None:
    for row in range(len(means)):
        best = -np.inf
        for arm in range(means.shape[1]):
            best = max(best, means[row, arm])
        regrets[row] = best - means[row, picks[row, 0]]


@lazy_kernel()
def leads_in_errors(means: Floats, squared_errors: Floats, picks: Ints, epsilon: float) -> tuple[Floats, Bools]:
    """Return the z-score of each row's pick against each arm, and which arm it is."""
    z = np.empty(means.shape)
    is_leader = np.empty(means.shape, np.bool_)
    for row in range(len(means)):
        leader = picks[row, 0]
        for arm in range(means.shape[1]):
            error = math.sqrt(squared_errors[row, leader] + squared_errors[row, arm])
            z[row, arm] = (means[row, leader] - means[row, arm] + epsilon) / error
            is_leader[row, arm] = arm == leader
    return z, is_leader
