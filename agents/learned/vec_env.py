"""The native vector env as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from bandit_envs.questions.registry import question_of

__all__ = ["BanditVecEnv"]


class SharedCopies(VecEnv):
    """A `VecEnv` whose copies are rows of one object, which has `action_masks`."""

    _owner: Any

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._owner, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        rows = getattr(self._owner, method_name)(*arguments, **keywords)
        return list(rows) if indices is None else [rows[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass


class BanditVecEnv(SharedCopies):
    """`num_envs` copies of an environment, with its arguments. MaskablePPO finds its action masks."""

    def __init__(self, env_id: str, num_envs: int = 1, **arguments: Any) -> None:
        self._owner = gym.make_vec(question_of(env_id).env_id, num_envs, autoreset_mode="SameStep", **arguments)
        super().__init__(num_envs, self._owner.single_observation_space, self._owner.single_action_space)

    def reset(self) -> Any:
        observations, _ = self._owner.reset(seed=self._seeds[0])
        for row, options in enumerate(self._options):
            if options:
                observations, _ = self._owner.reset(options={**options, "reset_mask": np.arange(self.num_envs) == row})
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self._owner.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(terminated | truncated):
            last = info["final_info"] if terminated[row] else {}
            infos[row] = {key: values[row] for key, values in last.items() if not key.startswith("_")}
            infos[row] |= {"terminal_observation": info["final_obs"][row], "TimeLimit.truncated": not terminated[row]}
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def get_images(self) -> Any:
        return self._owner.render()
