"""Statistics in which each lost reward has its worst value for a claim. docs/live-proofs.md has the proof."""

import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.stats import StatArrays


def with_lost_rewards(
    told: StatArrays, lost: Ints, bounds: tuple[float, float], *, is_high: Bools | bool
) -> StatArrays:
    """Count each arm's `lost` rewards as pulls: at the high bound where `is_high`, and elsewhere at the low bound.

    The variance is the largest that any values of the lost rewards could give, since more of it weakens every proof.
    """
    low, high = bounds
    means = np.where(told.counts > 0, told.means, (low + high) / 2)
    lost_share = lost / np.maximum(told.counts + lost, 1)
    farthest = np.maximum(means - low, high - means)
    return StatArrays(
        counts=told.counts + lost,
        means=means + lost_share * (np.where(is_high, high, low) - means),
        variances=told.variances + lost_share * (farthest**2 - told.variances),
    )
