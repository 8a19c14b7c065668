"""Calling a user's policy, and checking what it returns."""

import inspect
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.policies.stacks import Stack
from bandit_envs.arrays import Ints


class Asker:
    """For one batch of episodes."""

    def __init__(self, act: Callable[..., Any], rngs: list[Generator], *, recurrent: bool) -> None:
        self._act = act
        self._rngs = rngs
        self._recurrent = recurrent
        self._parameters = _open_parameters(act)
        self._state: Any = None
        self._is_first = True

    def actions(self, stack: Stack, rows: Ints) -> NDArray[Any]:
        """For these episodes. A recurrent state has no known layout, so its policy goes on seeing all of them."""
        shown = np.arange(len(self._rngs)) if self._recurrent else rows
        observations = stack.observations(shown)
        extras: dict[str, Any] = {}
        if "action_masks" in self._parameters:
            extras["action_masks"] = stack.masks(shown)
        if "rngs" in self._parameters:
            extras["rngs"] = [self._rngs[row] for row in shown]
        elif "deterministic" in self._parameters:  # it would draw from a generator that no seed of ours reaches
            extras["deterministic"] = True
        returned = self._act_with_state(observations, extras) if self._recurrent else self._act(observations, **extras)
        actions = _shaped(returned, len(shown), stack.action_space)
        return _checked(actions[rows] if self._recurrent else actions, stack.action_space)

    def _act_with_state(self, observations: Any, extras: dict[str, Any]) -> Any:
        returned = self._act(observations, self._state, np.full(len(self._rngs), self._is_first), **extras)
        if not isinstance(returned, tuple) or len(returned) != 2:
            raise ValueError(f"a recurrent policy must return (actions, state), not a {type(returned).__name__}")
        actions, self._state = returned
        self._is_first = False
        return actions


def _open_parameters(act: Callable[..., Any]) -> set[str]:
    """These are the policy's parameters to which its user has given no value."""
    if isinstance(act, partial):
        return _open_parameters(act.func) - act.keywords.keys()
    module: Any = inspect.unwrap(act)
    is_module = hasattr(module, "forward") and hasattr(module, "children")  # torch's hide the signature of `forward`
    try:
        parameters = inspect.signature(module.forward if is_module else act).parameters
    except ValueError:  # compiled code may have no signature
        return set()
    passes_them_on = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    inner = list(module.children()) if is_module and passes_them_on else []
    return set(parameters).union(*map(_open_parameters, inner if len(inner) == 1 else []))  # as in torch.compile


def _shaped(returned: Any, count: int, space: spaces.Space[Any]) -> NDArray[Any]:
    if isinstance(returned, tuple):
        raise ValueError("the policy returned a tuple; return the actions alone, or give recurrent=True for a state")
    actions = np.asarray(returned)
    if actions.dtype.kind not in "iuf":
        raise ValueError(f"the policy must return numbers, not {reprlib.repr(returned)}")
    shape = (count, *(space.shape or ()))
    if actions.shape != shape:
        raise ValueError(
            f"the policy must return an action for each observation, in shape {shape}, not {actions.shape}"
        )
    return actions


def _checked(actions: NDArray[Any], space: spaces.Space[Any]) -> NDArray[Any]:
    """Of a space other than Discrete, the user's ActionWrapper makes what it likes."""
    if np.isnan(actions).any():
        raise ValueError("the policy returned NaN as an action")
    if not isinstance(space, spaces.Discrete):
        return actions
    last = space.start + space.n - 1
    is_outside = (actions < space.start) | (actions > last) | (actions != np.floor(actions))
    if is_outside.any():
        raise ValueError(
            f"the policy returned the action {actions[is_outside][0]}, "
            f"and under its wrappers the actions are the integers {space.start} to {last}"
        )
    return actions.astype(np.int64)
