"""An `info` that fits the fixed-shape buffers of libraries such as Tianshou."""

from typing import Any

import gymnasium as gym
import numpy as np

from bandit_envs.game.simulated import OUTCOMES
from bandit_envs.wrappers.base import BanditWrapper

_UNDER_WAY = -1


class NumericInfo(BanditWrapper):
    """Every `info` has the keys of the last one, and holds only numbers.

    `outcome` is -1 until the end, then 0 for undecided, 1 for wrong or 2 for correct. The rest are 0 until the end.

    Args:
        env: One of this package's single environments, which may be wrapped.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import NumericInfo
        >>> NumericInfo(gym.make("BestArm-v0")).reset(seed=0)[1]["outcome"]
        -1
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._in_numbers(info)

    def step(self, action: Any) -> Any:
        *rest, info = self.env.step(action)
        return *rest, self._in_numbers(info)

    def _in_numbers(self, info: dict[str, Any]) -> dict[str, Any]:
        if "outcome" in info:
            return info | {"outcome": OUTCOMES.index(info["outcome"])}
        hidden = np.zeros(self.problem.n_arms)
        return info | {"outcome": _UNDER_WAY, "is_success": False, "regret": 0.0, "samples": 0, "true_means": hidden}
