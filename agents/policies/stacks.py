"""The user's wrappers around remote envs: once around a vector env if they take one, or else around each episode."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.policies.relay import EpisodeOver, Relay
from bandit_envs.agents.policies.remote import RemoteEnv, RemoteGames
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.game.problem import Problem
from bandit_envs.wrappers import Shield
from bandit_envs.wrappers.base import find_wrapper
from bandit_envs.wrappers.stack import EitherEnv, action_masks_of, as_batch, layers, one_action_space

Wrap = Callable[[EitherEnv], EitherEnv]


class Stack(ABC):
    """Episodes that take their steps together. The first thing under way is their reset."""

    can_be_copied = False

    def __init__(self, relay: Relay, wrapped: EitherEnv) -> None:
        self.relay = relay
        self.action_space = one_action_space(wrapped)
        shield = find_wrapper(wrapped, Shield)
        self.proof: Guarantee | None = shield and shield.guarantee
        relay.needs_proof = shield is not None

    @abstractmethod
    def finish_step(self) -> None:
        """Take the step that was begun. The envs call the relay's `pause` whenever pulls are due."""

    @abstractmethod
    def begin_step(self, rows: Ints, actions: NDArray[Any]) -> None: ...

    @abstractmethod
    def observations(self, rows: Ints) -> Any: ...

    @abstractmethod
    def masks(self, rows: Ints) -> Bools: ...


class VectorStack(Stack):
    def __init__(self, relay: Relay, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(relay, envs)
        self._envs = envs
        self.can_be_copied = all(type(layer).__module__.startswith("bandit_envs.") for layer in layers(envs))
        self._step: Callable[[], tuple[Any, ...]] = envs.reset

    def finish_step(self) -> None:
        result = self._step()
        self._observations = result[0]
        for row in np.flatnonzero(_has_ended(result) & ~self.relay.is_over).tolist():
            self.relay.give_up(row)

    def begin_step(self, rows: Ints, actions: NDArray[Any]) -> None:
        for_all = actions[:1].repeat(self._envs.num_envs, axis=0)  # any legal action serves an episode that is over
        for_all[rows] = actions
        self._step = partial(self._envs.step, for_all)

    def observations(self, rows: Ints) -> Any:
        return rows_of(self._observations, rows)

    def masks(self, rows: Ints) -> Bools:
        return action_masks_of(self._envs)[rows]


class SingleStacks(Stack):
    def __init__(self, relay: Relay, envs: list[EitherEnv]) -> None:
        super().__init__(relay, envs[0])
        self._envs = envs
        self._steps: dict[int, Callable[[], tuple[Any, ...]]] = {row: env.reset for row, env in enumerate(envs)}
        self._observations: list[Any] = [None] * len(envs)

    def finish_step(self) -> None:
        """Each step ends before the next begins, so no episode's wrappers see what another's have entered."""
        steps, self._steps = self._steps, {}
        for row, step in steps.items():
            with suppress(EpisodeOver):
                result = step()
                self._observations[row] = result[0]
                if _has_ended(result):
                    self.relay.give_up(row)

    def begin_step(self, rows: Ints, actions: NDArray[Any]) -> None:
        for row, action in zip(rows.tolist(), actions, strict=True):
            self._steps[row] = partial(self._envs[row].step, action)

    def observations(self, rows: Ints) -> Any:
        return as_batch(self._envs[0], [self._observations[row] for row in rows])

    def masks(self, rows: Ints) -> Bools:
        return np.array([action_masks_of(self._envs[row]) for row in rows])


def stack_for(wrap: Wrap, relay: Relay, rngs: list[Generator], *, is_memoryless: bool) -> Stack:
    games = RemoteGames(relay, rngs)
    games.gives_up_on_repeats = is_memoryless
    games.front.np_random = rngs[0]
    try:
        envs = wrap(games.front)
    except Exception:  # as a wrapper of single envs raises. Any other mistake shows again, with this one as context.
        return SingleStacks(relay, [_wrapped(wrap, RemoteEnv(relay, row, rng)) for row, rng in enumerate(rngs)])
    _check_unchanged(envs, games.front, relay.problem)
    return VectorStack(relay, envs)


def rows_of(observations: Any, rows: Ints) -> Any:
    if isinstance(observations, dict):
        return {key: rows_of(values, rows) for key, values in observations.items()}
    if isinstance(observations, tuple):
        return tuple(rows_of(values, rows) for values in observations)
    return observations[rows]


def _wrapped(wrap: Wrap, env: RemoteEnv) -> EitherEnv:
    problem = env.problem
    wrapped = wrap(env)
    _check_unchanged(wrapped, env, problem)
    return wrapped


def _check_unchanged(wrapped: EitherEnv, env: EitherEnv, problem: Problem) -> None:
    if getattr(wrapped, "unwrapped", None) is not env:
        raise ValueError(f"wrap must return the env that it is given, inside any wrappers, not {wrapped!r}")
    for layer in layers(wrapped):
        own = vars(layer).get("problem", problem)
        if own is not problem and own != problem:
            raise ValueError("a wrapper changes the problem; give the problem's arguments to evaluate instead")
        if hasattr(layer, "obs_rms") and getattr(layer, "update_running_mean", False):
            raise ValueError(
                f"{type(layer).__name__} would show the policy other numbers than it was trained on; in wrap, give it "
                "the obs_rms of the training, and set its update_running_mean to False"
            )


def _has_ended(result: tuple[Any, ...]) -> Any:
    """Of what `step` or `reset` returned. A wrapper such as TimeLimit can end an episode that has no answer."""
    return np.logical_or(*result[2:4]) if len(result) > 2 else np.False_
