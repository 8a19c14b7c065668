"""The native vector env as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Callable
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from bandit_envs.inputs.keywords import EnvKeywords, spelled_out
from bandit_envs.questions.registry import question_of
from bandit_envs.wrappers.stack import attribute_of

__all__ = ["BanditVecEnv"]


class SharedCopies(VecEnv):
    """A `VecEnv` whose copies are rows of one object, which has `action_masks`.

    `VecEnv` gives its subclasses seeds, options and indices through protected members alone, so these are used here.
    """

    _owner: Any

    def step_async(self, actions: Any) -> None:
        """Take the actions for the next `step_wait`.

        Args:
            actions: One for each copy.
        """
        self._actions = actions

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute, once for each of the chosen copies, which all share it.

        Args:
            attr_name: The attribute's name.
            indices: One copy's number, several, or None for all.
        """
        return [attribute_of(self._owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute, which all copies share.

        Args:
            attr_name: The attribute's name.
            value: Its new value.
            indices: Ignored.
        """
        setattr(self._owner, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Call a method that gives a row for each copy, such as `action_masks`, and return the chosen rows.

        Args:
            method_name: The method's name.
            *arguments: Its positional arguments.
            indices: One copy's number, several, or None for all.
            **keywords: Its keyword arguments.
        """
        rows = attribute_of(self._owner, method_name)(*arguments, **keywords)
        return list(rows) if indices is None else [rows[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        """False for each of the chosen copies, since none has a wrapper of its own.

        Args:
            wrapper_class: The wrapper to look for.
            indices: One copy's number, several, or None for all.
        """
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Do nothing, since the copies hold no resource."""


class BanditVecEnv(SharedCopies):
    """Many copies of an environment as a Stable-Baselines3 `VecEnv`, stepped together in one process.

    A copy that ends starts again in the same step. MaskablePPO finds its action masks. It needs the `learn` extra.

    Args:
        env_id: The environment's id, such as BestArm-v0.
        num_envs: The number of copies.
        render_mode: "ansi" or "rgb_array", for `get_images`.
        max_episode_steps: Truncates an episode after this many steps.
        wrap: From the vector env to that env inside its wrappers.
        **arguments: The environment's, such as `n_arms`, `means` and `budget`.

    Example:
        >>> from bandit_envs.agents.learned.vec_env import BanditVecEnv
        >>> envs = BanditVecEnv("BestArm-v0", 2, n_arms=3)
        >>> envs.seed(0)
        [0, 1]
        >>> observations = envs.reset()
        >>> observations, rewards, dones, infos = envs.step([0, 2])
        >>> observations["counts"].tolist()
        [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """

    @spelled_out
    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        wrap: Callable[[Any], Any] | None = None,
        **arguments: Unpack[EnvKeywords],
    ) -> None:
        envs = gym.make_vec(
            question_of(env_id).env_id,
            num_envs,
            autoreset_mode="SameStep",
            render_mode=render_mode,
            max_episode_steps=max_episode_steps,
            **arguments,
        )
        self._owner = wrap(envs) if wrap else envs
        super().__init__(num_envs, self._owner.single_observation_space, self._owner.single_action_space)

    def reset(self) -> Any:
        """Start every copy again, with any seed and options set since the last reset. Returns the observations."""
        observations, _ = self._owner.reset(seed=self._seeds[0])
        for row, options in enumerate(self._options):
            if options:
                observations, _ = self._owner.reset(options={**options, "reset_mask": np.arange(self.num_envs) == row})
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_wait(self) -> Any:
        """Play the actions of `step_async`. Returns the observations, rewards, dones and infos."""
        observations, rewards, terminated, truncated, info = self._owner.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        dones = terminated | truncated
        for row in np.flatnonzero(dones):
            last = info["final_info"] if terminated[row] else {}
            infos[row] = {key: values[row] for key, values in last.items() if not key.startswith("_")}
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["TimeLimit.truncated"] = not terminated[row]
        return observations, rewards.astype(np.float32), dones, infos

    def get_images(self) -> Any:
        """Each copy's rendering, or None without a `render_mode`."""
        return self._owner.render()
