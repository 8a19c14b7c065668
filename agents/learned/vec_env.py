"""The native vector env as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from bandit_envs.inputs.arguments import takes_env_arguments
from bandit_envs.questions.registry import checked_id
from bandit_envs.wrappers.stack import attribute_of, layer_with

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
            indices: None, or the numbers of all the copies.

        Raises:
            ValueError: If only some copies are chosen.
        """
        self._check_shared(attr_name, indices)
        setattr(self._owner, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Call a method once, for all copies, and return its result for each of the chosen ones.

        A result with a row for each copy, as that of `action_masks`, is split into those rows.

        Args:
            method_name: The method's name.
            *arguments: Its positional arguments.
            indices: One copy's number, several, or None for all.
            **keywords: Its keyword arguments.

        Raises:
            ValueError: For `reset` and `step`, or if only some copies are chosen and the result has no rows.
        """
        if method_name in ("reset", "step"):
            raise ValueError(f"the copies cannot {method_name} singly; call {method_name} on the VecEnv itself")
        of_wrappers: dict[str, Callable[..., list[Any]]] = {  # Every single env has these, and no vector env.
            "get_wrapper_attr": lambda name: self.get_attr(name, indices),
            "has_wrapper_attr": lambda name: [self.has_attr(name) for _ in self._get_indices(indices)],
            "set_wrapper_attr": lambda name, value: self._set_wrapper_attr(name, value, indices),
        }
        if method_name in of_wrappers:
            return of_wrappers[method_name](*arguments, **keywords)
        result = attribute_of(self._owner, method_name)(*arguments, **keywords)
        if self._has_rows(result):
            return [result[index] for index in self._get_indices(indices)]
        if not self._are_all(indices):
            raise ValueError(f"{method_name} has acted on all copies, since they are one object; leave indices out")
        return [result] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        """False for each of the chosen copies, since none has a wrapper of its own.

        Args:
            wrapper_class: The wrapper to look for.
            indices: One copy's number, several, or None for all.
        """
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Do nothing, since the copies hold no resource."""

    def _set_wrapper_attr(self, name: str, value: Any, indices: VecEnvIndices) -> list[bool]:
        self._check_shared(name, indices)
        setattr(layer_with(self._owner, name), name, value)
        return [True] * self.num_envs

    def _check_shared(self, name: str, indices: VecEnvIndices) -> None:
        if not self._are_all(indices):
            raise ValueError(f"the copies share {name}, so it cannot be set for only some; leave indices out")

    def _are_all(self, indices: VecEnvIndices) -> bool:
        return len(set(self._get_indices(indices))) == self.num_envs

    def _has_rows(self, value: Any) -> bool:
        is_sequence = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
        return is_sequence and len(value) == self.num_envs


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

    @takes_env_arguments
    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        wrap: Callable[[Any], Any] | None = None,
        **arguments: Any,
    ) -> None:
        envs = gym.make_vec(
            checked_id(env_id),
            num_envs,
            autoreset_mode="SameStep",
            render_mode=render_mode,
            max_episode_steps=max_episode_steps,
            **arguments,
        )
        try:
            self._owner = wrap(envs) if wrap else envs
        except ValueError as error:
            if "autoreset_mode" not in str(error):  # Gymnasium gives this refusal no type of its own.
                raise
            raise ValueError(
                "Gymnasium's vector wrappers of observations refuse copies that start again in the same step, as "
                "Stable-Baselines3 needs. For a flat observation use ScaledFeatures, to normalize use VecNormalize, "
                "or wrap single envs, with make_vec_env(env_id, wrapper_class=...)"
            ) from error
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
        infos = self._by_copy(info)
        dones = terminated | truncated
        for row in np.flatnonzero(dones).tolist():
            own = infos[row]
            own |= own.pop("final_info")
            own["terminal_observation"] = own.pop("final_obs")
            own["TimeLimit.truncated"] = not terminated[row]
        return observations, rewards.astype(np.float32), dones, infos

    def get_images(self) -> Any:
        """Each copy's rendering, or None without a `render_mode`."""
        return self._owner.render()

    def close(self) -> None:
        """Close the wrappers, which may have files to finish."""
        self._owner.close()

    def _by_copy(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        """A vector env's info holds arrays. Under "_key" it may say which copies have "key"."""
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for key, values in info.items():
            if key.startswith("_"):
                continue
            if isinstance(values, dict):
                values = self._by_copy(values)
            elif not self._has_rows(values):
                values = [values] * self.num_envs
            for row in np.flatnonzero(info.get(f"_{key}", np.ones(self.num_envs))).tolist():
                infos[row][key] = values[row]
        return infos
