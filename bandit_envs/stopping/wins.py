"""The test on wins asks whether one arm is ahead of another more often than behind.

docs/live-proofs.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.stopping.mixture import STAKES, WEIGHTS

_CYCLE_SHARE = 0.1  # This share of delta goes to the claim that every arm is beaten.
_LOG_FACTORS = np.log1p([STAKES, -STAKES])  # The first row is for a win, and the second for a loss.


class WinLevels(NamedTuple):
    """These are the log wealths at which an arm settles another, and at which it is beaten by one."""

    settling: float
    beating: float


def win_levels(n_arms: int, delta: float) -> WinLevels:
    return WinLevels(
        settling=math.log(n_arms / ((1 - _CYCLE_SHARE) * delta)),
        beating=math.log(max(n_arms - 1, 1) / (_CYCLE_SHARE * delta)),
    )


def log_wealth_of_wins(wins: Ints, losses: Ints) -> Floats:
    """Return the log wealth from betting on a win each time, for each pair of counts. A tie changes nothing."""
    logs = np.multiply.outer(wins, _LOG_FACTORS[0]) + np.multiply.outer(losses, _LOG_FACTORS[1])
    top = logs.max(axis=-1)
    log_wealths: Floats = top + np.log(np.exp(logs - top[..., None]) @ WEIGHTS)
    return log_wealths
