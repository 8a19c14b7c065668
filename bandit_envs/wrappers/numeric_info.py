"""An `info` that fits the fixed-shape buffers of libraries such as Tianshou."""

from typing import Any

import numpy as np

from bandit_envs.game.simulated import OUTCOMES
from bandit_envs.wrappers.base import BanditVectorWrapper, BanditWrapper, EitherEnv

_UNDER_WAY = -1


class VectorNumericInfo(BanditVectorWrapper):
    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        observations, info = self.env.reset(seed=seed, options=options)
        return observations, self._in_numbers(info)

    def step(self, actions: Any) -> Any:
        *rest, info = self.env.step(actions)
        if "final_info" in info:  # the copies that ended have started again
            info["final_info"] = self._in_numbers(info["final_info"])
        return *rest, self._in_numbers(info)

    def _in_numbers(self, info: dict[str, Any]) -> dict[str, Any]:
        blanks = _blanks(self.problem.n_arms)
        numbers = {key: np.full((self.num_envs, *np.shape(blank)), blank) for key, blank in blanks.items()}
        if "outcome" in info:
            ended = info["_outcome"]
            outcomes = numbers["outcome"]
            outcomes[ended] = [OUTCOMES.index(outcome) for outcome in info["outcome"][ended]]
            numbers = {"outcome": outcomes}
        return info | numbers | {f"_{key}": np.ones(self.num_envs, bool) for key in blanks}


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

    _for_vectors = VectorNumericInfo

    def __init__(self, env: EitherEnv) -> None:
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
        return info | _blanks(self.problem.n_arms)


def _blanks(n_arms: int) -> dict[str, Any]:
    return {"outcome": _UNDER_WAY, "is_success": False, "regret": 0.0, "samples": 0, "true_means": np.zeros(n_arms)}
