"""An agent's play as the transitions of a wrapped env, for imitation and offline learning."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent
from bandit_envs.agents.runtime.loop import moves
from bandit_envs.arms.draws import SimulatedArms
from bandit_envs.env import BanditEnv
from bandit_envs.episodes.game import Game
from bandit_envs.evaluation.execution.rollout import AGENT, stream
from bandit_envs.evaluation.planning.options import DEFAULT_EPISODES, EPISODES, OVERWRITE
from bandit_envs.evaluation.planning.plan import entrants_of
from bandit_envs.evaluation.report.files import check_free, check_writable, replacing
from bandit_envs.inputs.arguments import SEED, FilePath
from bandit_envs.inputs.options import Options, check_keywords, option, options_of, spelled_out
from bandit_envs.wrappers import StopAction
from bandit_envs.wrappers.base import find_wrapper
from bandit_envs.wrappers.features import ScaledFeatures, place_of
from bandit_envs.wrappers.sampling import SamplingWrapper
from bandit_envs.wrappers.stack import action_masks_of, as_batch, layers

VERSION = 1  # This is the version of the file's format.
MOST_NUMBERS = 10**8  # This limits the observations of one recording.
_COLUMNS = ("observations", "actions", "rewards", "next_observations", "terminated", "truncated", "action_masks")


@dataclass(frozen=True, kw_only=True)
class RecordingOptions(Options):
    episodes: int = EPISODES.field(help="How many to play.")
    seed: int = SEED.field(help="It seeds the env's first reset, and the agent.")
    out: FilePath | None = option("An `.npz` file to save the steps in, which `numpy.load` opens.")
    overwrite: bool = OVERWRITE.field(help="Replace a file that is at `out` already.")


@spelled_out(RecordingOptions)
def record(
    agent: Agent | str, env: gym.Env[Any, Any], episodes: int = DEFAULT_EPISODES, **given: Any
) -> dict[str, Any]:
    """Play an agent in an env, and keep each step as the env's outermost wrapper shows it.

    The wrappers' rules hold. Under `StopAction` the agent's answer is a stop, which `Shield` turns into pulls until it
    is proved. Under `GeometricBatches` a step is taken only when the agent has used up that arm's last batch.

    Args:
        agent: An agent, its class or its spec.
        env: One of this package's single environments, which may be wrapped.

    Returns:
        An array with a row for each step under each of "observations", "actions", "rewards", "next_observations",
        "terminated", "truncated", "action_masks" and "episode". Observations that are dicts stay dicts, of such arrays.

    Raises:
        ValueError: If the agent cannot play the env, a wrapper hides what an action does, or `out` exists.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.evaluation import record
        >>> from bandit_envs.wrappers import ArmFeatures, StopAction
        >>> env = ArmFeatures(StopAction(gym.make("BestArm-v0", n_arms=2)))
        >>> transitions = record("uniform,pulls=2", env, episodes=1)
        >>> transitions["actions"].tolist(), transitions["observations"].shape
        ([0, 0, 1, 1, 2], (5, 2, 12))
    """
    if not isinstance(getattr(env, "unwrapped", None), BanditEnv):
        raise ValueError(f"record needs one of this package's single environments, from gym.make, not {env!r}")
    if sampling := find_wrapper(env, SamplingWrapper):
        raise ValueError(f"record cannot play an agent under {type(sampling).__name__}, which chooses the pulls itself")
    check_keywords(given, options_of(record))
    options = RecordingOptions(episodes=episodes, **given)
    episodes, seed, out = options.episodes, options.seed, options.out
    if out is not None:
        check_free(Path(out), options.overwrite)
    recorder = _Recorder(env)
    (entrant,) = entrants_of([agent])
    entrant.declare(recorder.base.problem)
    if out is not None:
        check_writable(Path(out))
    lengths = [
        recorder.play(entrant.agent, seed if episode == 0 else None, stream(seed, episode, AGENT))
        for episode in range(episodes)
    ]
    transitions = {
        name: as_batch(env, column) if name.endswith("observations") else np.array(column)
        for name, column in zip(_COLUMNS, zip(*recorder.steps, strict=True), strict=True)
    }
    transitions["episode"] = np.arange(episodes).repeat(lengths)
    if out is not None:
        with replacing(Path(out)) as draft, draft.open("wb") as file:
            np.savez_compressed(file, version=VERSION, **_flat(transitions))
    return transitions


class _Ended(Exception):
    """The env's episode has ended before the agent's."""


class _KeptArms:
    """The env's arms, whose rewards are drawn singly and kept until the agent asks for them."""

    def __init__(self, arms: SimulatedArms) -> None:
        self._arms = arms
        self.means = arms.means
        self.sigma = arms.sigma
        self.unseen: list[deque[float]] = [deque() for _ in arms.means]

    def sample(self, arm: int, pulls: int, times: int, rng: Generator) -> tuple[float, float]:
        rewards = [self._arms.sample(arm, pull, 1, rng)[0] for pull in range(pulls, pulls + times)]
        self.unseen[arm] += rewards
        return _summed(rewards)


class _Recorder:
    """The arms of a second game, which the agent plays. To get a reward, they step the env and record that step."""

    def __init__(self, env: Any) -> None:
        self.base: BanditEnv = env.unwrapped
        self.sigma = self.base.scenario.scale
        self.steps: list[tuple[Any, ...]] = []
        self._env = env
        self._has_stop = any(isinstance(layer, StopAction) for layer in layers(env))
        self._most_steps = MOST_NUMBERS // gym.spaces.flatdim(env.observation_space)

    def play(self, agent: Agent, seed: int | None, rng: Generator) -> int:
        """Play one episode, and return the number of its steps."""
        before = len(self.steps)
        self._observation, _ = self._env.reset(seed=seed)
        self._kept = _KeptArms(self.base.game.arms)
        self.base.game.arms = self._kept  # type: ignore[assignment]
        game = Game(self.base.problem, self, rng)
        agent.reset(game.problem, rng)
        with suppress(_Ended):
            for _ in moves(agent, game):
                pass
            self._end(game)
        return len(self.steps) - before

    def sample(self, arm: int, pulls: int, times: int, rng: Generator) -> tuple[float, float]:
        unseen = self._kept.unseen[arm]
        while len(unseen) < times:
            had = len(unseen)
            self._step(arm)
            if len(unseen) == had:
                raise ValueError("a wrapper changes what an action does; record can undo only an ActionWrapper")
        return _summed([unseen.popleft() for _ in range(times)])

    def _end(self, game: Game) -> None:
        """Step until the env ends too."""
        problem = game.problem
        if game.picks is None:  # The budget or the items ran out, which the env learns from one more pull.
            last = [int(game.tally.counts.argmax())]
        elif self._has_stop:
            last = [problem.n_arms]
        else:
            last = game.question.encoding.actions(problem, game.picks).tolist()
        for action in cycle(last):
            self._step(action)

    def _step(self, own_action: int) -> None:
        if len(self.steps) >= self._most_steps:
            raise ValueError(
                f"a recording holds at most {MOST_NUMBERS:,} numbers, which is {self._most_steps:,} of these steps; "
                "record fewer episodes, or shorten them with GeometricBatches or a budget"
            )
        action = _outer_action(self._env, own_action)
        masks = action_masks_of(self._env)
        observation, reward, terminated, truncated, _ = self._env.step(action)
        self.steps.append((self._observation, action, reward, observation, terminated, truncated, masks))
        self._observation = observation
        if terminated or truncated:
            raise _Ended


def _summed(rewards: list[float]) -> tuple[float, float]:
    """Return the sum of the rewards, and that of their squared deviations from their mean."""
    total = sum(rewards)
    return total, sum((reward - total / len(rewards)) ** 2 for reward in rewards)


def _flat(arrays: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested dicts by joining their keys, as in "observations/counts"."""
    flat: dict[str, Any] = {}
    for key, values in arrays.items():
        flat |= _flat(values, f"{prefix}{key}/") if isinstance(values, dict) else {prefix + key: values}
    return flat


def _outer_action(env: Any, action: int) -> int:
    """Return the action of the outermost wrapper that stands for this one now, as far as wrappers say what they do."""
    for layer in reversed(list(layers(env))):
        if isinstance(layer, ScaledFeatures):
            action = place_of(layer, action)
        elif isinstance(layer, gym.ActionWrapper):
            action = _undone(layer, action)
    return action


def _undone(wrapper: gym.ActionWrapper[Any, Any, Any], action: int) -> int:
    space = wrapper.action_space
    if isinstance(space, gym.spaces.Discrete):
        for outer in range(space.start, space.start + space.n):
            if wrapper.action(outer) == action:
                return outer
    raise ValueError(f"{type(wrapper).__name__} has no discrete action that stands for the action {action} inside it")
