"""What lies between a caller and the game: the wrappers of Gymnasium, of Stable-Baselines3, ours and the user's."""

from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
from gymnasium.vector.utils import concatenate, create_empty_array

from bandit_envs.arrays import Bools


def layers(env: Any) -> Iterator[Any]:
    """From the outside in, as far as this process can see. In a vector of single envs it follows the first."""
    while env is not None:
        yield env
        parts = vars(env)  # not getattr, which some wrappers forward
        env = parts["envs"][0] if "envs" in parts else parts.get("env", parts.get("venv"))


def layer_with(env: Any, name: str) -> Any:
    """The outermost layer that has an attribute, or else the env. Gymnasium's wrappers do not pass attributes on."""
    return next((layer for layer in layers(env) if hasattr(layer, name)), env)


def attribute_of(env: Any, name: str) -> Any:
    return getattr(layer_with(env, name), name)


def action_masks_of(env: Any) -> Bools:
    masks: Bools = attribute_of(env, "action_masks")()
    return masks


def as_batch(env: Any, observations: Sequence[Any]) -> Any:
    """A single env's observations, as a vector env would give them."""
    batch: Any = create_empty_array(env.observation_space, len(observations))
    return concatenate(env.observation_space, observations, batch)


def one_action_space(env: Any) -> Any:
    """Of an env, or of one copy in a vector env."""
    return getattr(env, "single_action_space", env.action_space)


def remaps_actions(env: Any) -> bool:
    """Whether some `ActionWrapper` turns an action into another one."""
    if any(isinstance(layer, gym.vector.VectorActionWrapper) for layer in layers(env)):
        return True
    return any(
        layer.action(action) != action
        for layer in layers(env)
        if isinstance(layer, gym.ActionWrapper)
        for action in range(getattr(layer.action_space, "n", 0))
    )
