"""The user's wrappers around stand-in envs: around one vector env if they take that, or else around each episode."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.policies.stand_ins import EpisodeOver, Exchange, StandInEnv, StandInGames
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.game.problem import Problem
from bandit_envs.wrappers import Bet, Shield
from bandit_envs.wrappers.base import find_wrapper
from bandit_envs.wrappers.sampling import SamplingWrapper
from bandit_envs.wrappers.stack import EitherEnv, action_masks_of, as_batch, layers, one_action_space

Wrap = Callable[[EitherEnv], EitherEnv]


class WrappedEpisodes(ABC):
    """These episodes step together. A step is begun with its actions and finished later, and the first is the reset."""

    can_be_copied = False

    def __init__(self, exchange: Exchange, wrapped: EitherEnv) -> None:
        self.exchange = exchange
        self.action_space = one_action_space(wrapped)
        self.observation_space = getattr(wrapped, "single_observation_space", wrapped.observation_space)
        gamblers = find_wrapper(wrapped, Bet)
        prover = gamblers or find_wrapper(wrapped, Shield)
        self.proof: Guarantee | None = prover and prover.guarantee
        self.has_memory = gamblers is not None  # A wealth depends on the order of the rewards.
        exchange.needs_proof = prover is not None

    @abstractmethod
    def finish_step(self) -> None:
        """Take the step that was begun. The envs wait on the exchange whenever pulls are due."""

    @abstractmethod
    def begin_step(self, rows: Ints, actions: NDArray[Any]) -> None: ...

    @abstractmethod
    def observations(self, rows: Ints) -> Any: ...

    @abstractmethod
    def masks(self, rows: Ints) -> Bools: ...


class _WrappedTogether(WrappedEpisodes):
    def __init__(self, exchange: Exchange, envs: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(exchange, envs)
        self._envs = envs
        are_ours = all(type(layer).__module__.startswith("bandit_envs.") for layer in layers(envs))
        # A step that has made some of its pulls cannot be started again.
        self.can_be_copied = are_ours and find_wrapper(envs, SamplingWrapper) is None
        self._step: Callable[[], tuple[Any, ...]] = envs.reset

    def finish_step(self) -> None:
        result = self._step()
        self._observations = result[0]
        for row in np.flatnonzero(_has_ended(result) & ~self.exchange.is_over).tolist():
            self.exchange.give_up(row)

    def begin_step(self, rows: Ints, actions: NDArray[Any]) -> None:
        for_all = actions[:1].repeat(self._envs.num_envs, axis=0)  # Any legal action serves an episode that is over.
        for_all[rows] = actions
        self._step = partial(self._envs.step, for_all)

    def observations(self, rows: Ints) -> Any:
        return rows_of(self._observations, rows)

    def masks(self, rows: Ints) -> Bools:
        return action_masks_of(self._envs)[rows]


class _WrappedSeparately(WrappedEpisodes):
    def __init__(self, exchange: Exchange, envs: list[EitherEnv]) -> None:
        super().__init__(exchange, envs[0])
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
                    self.exchange.give_up(row)

    def begin_step(self, rows: Ints, actions: NDArray[Any]) -> None:
        for row, action in zip(rows.tolist(), actions, strict=True):
            self._steps[row] = partial(self._envs[row].step, action)

    def observations(self, rows: Ints) -> Any:
        return as_batch(self._envs[0], [self._observations[row] for row in rows])

    def masks(self, rows: Ints) -> Bools:
        return np.array([action_masks_of(self._envs[row]) for row in rows])


def wrap_episodes(wrap: Wrap, exchange: Exchange, rngs: list[Generator], *, is_memoryless: bool) -> WrappedEpisodes:
    """Wrap all the episodes at once if `wrap` takes a vector env, which is several times faster.

    Only calling `wrap` can tell. A user's wrapper of single envs may refuse a vector env with any error, and a real
    mistake is raised again by the second attempt.
    """
    games = StandInGames(exchange, rngs)
    games.gives_up_on_repeats = is_memoryless
    games.envs.np_random = rngs[0]
    try:
        envs = wrap(games.envs)
    except Exception:
        return _WrappedSeparately(
            exchange, [_wrapped(wrap, StandInEnv(exchange, row, rng)) for row, rng in enumerate(rngs)]
        )
    _check_unchanged(envs, games.envs, exchange.problem)
    return _WrappedTogether(exchange, envs)


def rows_of(observations: Any, rows: Ints) -> Any:
    if isinstance(observations, dict):
        return {key: rows_of(values, rows) for key, values in observations.items()}
    if isinstance(observations, tuple):
        return tuple(rows_of(values, rows) for values in observations)
    return observations[rows]


def _wrapped(wrap: Wrap, env: StandInEnv) -> EitherEnv:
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
    """Read the result of `step` or `reset`. A wrapper such as TimeLimit can end an episode that has no answer."""
    return np.logical_or(*result[2:4]) if len(result) > 2 else np.False_
