"""Functions that look through a stack of wrappers, whether they are ours, a library's or the user's."""

from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
from gymnasium.vector.utils import concatenate, create_empty_array

from bandit_envs.arrays import Bools

EitherEnv = Any  # This is an env or a vector env, which share no base class.


def layers(env: Any) -> Iterator[Any]:
    """Yield the layers in this process, from the outside in. In a vector of single envs, follow the first."""
    while env is not None:
        yield env
        parts = vars(env)  # Some wrappers forward getattr to the env inside.
        env = parts["envs"][0] if "envs" in parts else parts.get("env", parts.get("venv"))


def layer_with(env: Any, name: str) -> Any:
    """Return the outermost layer that has an attribute, or else the env. Gymnasium's wrappers pass none on."""
    return next((layer for layer in layers(env) if hasattr(layer, name)), env)


def attribute_of(env: Any, name: str) -> Any:
    return getattr(layer_with(env, name), name)


def action_masks_of(env: Any) -> Bools:
    masks: Bools = attribute_of(env, "action_masks")()
    return masks


def as_batch(env: Any, observations: Sequence[Any]) -> Any:
    """Stack a single env's observations as a vector env would."""
    batch: Any = create_empty_array(env.observation_space, len(observations))
    return concatenate(env.observation_space, observations, batch)


def one_action_space(env: Any) -> Any:
    """Return the action space of an env, or of one copy in a vector env."""
    return getattr(env, "single_action_space", env.action_space)


def remaps_actions(env: Any) -> bool:
    """Return whether some `ActionWrapper` turns an action into another one."""
    if any(isinstance(layer, gym.vector.VectorActionWrapper) for layer in layers(env)):
        return True
    return any(
        layer.action(action) != action
        for layer in layers(env)
        if isinstance(layer, gym.ActionWrapper)
        for action in range(getattr(layer.action_space, "n", 0))
    )
