"""Pulls in batches that grow, which makes an episode's length logarithmic in its samples."""

from typing import Any

import numpy as np

from bandit_envs.inputs import checks
from bandit_envs.wrappers.base import BanditWrapper
from bandit_envs.wrappers.stack import EitherEnv


class GeometricBatches(BanditWrapper):
    """A pull adds a share to its arm's samples, and at least one, as far as the budget allows.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.
        growth: That share, from 0 to 1.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import GeometricBatches
        >>> env = GeometricBatches(gym.make("MeanSign-v0"), growth=1.0)
        >>> _ = env.reset(seed=0)
        >>> [int(env.step(0)[0]["counts"][0]) for _ in range(5)]
        [1, 2, 4, 8, 16]
    """

    def __init__(self, env: EitherEnv, growth: float = 0.1) -> None:
        super().__init__(env, growth=growth)
        self.growth = checks.number("growth", growth, 0, 1)
        # The env itself sizes the pulls, so that this wrapper works at any depth among the others.
        self._base.batch_size = self._sizes if self.growth else None

    def _sizes(self, counts: Any) -> Any:
        return batch_sizes(counts, self.growth)


def batch_sizes(counts: Any, growth: float) -> Any:
    """Return the size of the next pull of arms with these counts, given as one number or as an array."""
    return np.maximum(growth * counts, 1).astype(np.int64)
