"""An `info` that fits the fixed-shape buffers of libraries such as Tianshou."""

from typing import Any

import numpy as np

from bandit_envs.episodes.simulated import OUTCOMES
from bandit_envs.wrappers.base import BanditWrapper
from bandit_envs.wrappers.stack import EitherEnv

_UNDER_WAY = -1


class NumericInfo(BanditWrapper):
    """Every `info` has the keys of the last one, and holds only numbers.

    `outcome` is -1 until the end, then 0 for undecided, 1 for wrong or 2 for correct. The rest are 0 until the end.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import NumericInfo
        >>> NumericInfo(gym.make("BestArm-v0")).reset(seed=0)[1]["outcome"]
        -1
    """

    def __init__(self, env: EitherEnv) -> None:
        super().__init__(env)

    def _blank_info(self) -> dict[str, Any]:
        no_means = np.zeros(self.problem.n_arms)
        blank = {"outcome": _UNDER_WAY, "is_success": False, "regret": 0.0, "samples": 0, "true_means": no_means}
        return blank if self.problem.prices is None else blank | {"spent": 0.0}

    def _outcomes(self, outcomes: Any) -> list[Any]:
        return [OUTCOMES.index(outcome) for outcome in outcomes]
