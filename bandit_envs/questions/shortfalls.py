"""This kernel gives the best arm's regret, since NumPy is slow on the few short rows that end in a vector env's step.

It stands apart from `best_arm.py` so that importing the questions loads no numba.
"""

import numpy as np

from bandit_envs.arrays import Floats, Ints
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
