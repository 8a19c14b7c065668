"""Any agent as a policy in Stable-Baselines3's convention, for Gymnasium loops and `evaluate_policy`."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandit_envs.agents.agent import Agent
from bandit_envs.agents.registry import checked_agent, make_agent
from bandit_envs.agents.runtime.plain_env import AnyEnv, check_keys, check_shown, plain_problem, wrapped_core
from bandit_envs.agents.runtime.unrolling import UnrolledEpisode
from bandit_envs.arrays import Bools, Floats
from bandit_envs.game.stats import STATISTICS

State = tuple[UnrolledEpisode, ...]  # one for each copy of the env


class Policy:
    """An agent that takes one action at a time. `as_policy` makes one.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.agents import as_policy
        >>> env = gym.make("MeanSign-v0")
        >>> action, state = as_policy("auto", env).predict(env.reset(seed=0)[0])
        >>> int(action)  # the pull
        0
    """

    def __init__(self, agent: Agent, env: AnyEnv, seed: int | None) -> None:
        self._agent = agent
        self._problem = plain_problem(env)
        self._core = wrapped_core(env)
        self._rng = np.random.default_rng(seed)
        self._last_state: State = ()
        self._new_episode()  # so that an agent for another problem is refused here

    def predict(
        self, observation: Any, state: Any = None, episode_start: ArrayLike | None = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        """Choose the action for one observation, or the actions for a batch.

        Each action must be stepped exactly once before the next call.

        Args:
            observation: The env's own observation, or a vector env's batch of them.
            state: What the last call returned. By default, the policy goes on from its own last call.
            episode_start: For each copy of the env, whether an episode starts here. One also starts wherever nothing
                has been pulled or chosen yet.
            deterministic: Ignored. The agent's chance comes from the seed of `as_policy`.

        Returns:
            The action, or an array of them for a batch, and the state to pass to the next call.

        Raises:
            ValueError: If the observation is not the env's own, does not follow from the last action, or is from the
                middle of an episode whose start the policy did not see.
        """
        check_keys(observation)
        counts, means, variances = (np.array(observation[key], float, ndmin=2) for key in STATISTICS)
        if self._core is not None:
            check_shown(self._core, counts[0], means[0], variances[0])
        starts = _starts(observation, counts, episode_start)
        episodes = self._last_state if state is None else state
        if len(episodes) != len(counts) and not starts.all():
            raise ValueError("the policy joined in mid-episode: pass the state from its last call, or reset the env")
        episodes = tuple(self._new_episode() if start else episodes[row] for row, start in enumerate(starts))
        self._last_state = episodes
        actions = [episode.next_action(counts[row], means[row], variances[row]) for row, episode in enumerate(episodes)]
        is_batch = np.ndim(observation["counts"]) == 2
        if is_batch:
            return np.array(actions), episodes
        return np.int64(actions[0]), episodes

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_core": None}  # a copy of the env is not the one that is played

    def _new_episode(self) -> UnrolledEpisode:
        return UnrolledEpisode(copy.deepcopy(self._agent), self._problem, self._rng.spawn(1)[0])


def _starts(observation: Mapping[str, ArrayLike], counts: Floats, episode_start: ArrayLike | None) -> Bools:
    """For each copy of the env, whether an episode starts here."""
    has_pulled = counts.any(axis=1)
    has_chosen = np.atleast_2d(observation.get("chosen", 0)).any(axis=1)
    starts = np.asarray(~has_pulled & ~has_chosen)
    if episode_start is not None:
        starts |= np.asarray(episode_start, bool)
    return starts


def as_policy(agent: Agent | str, env: AnyEnv, seed: int | None = 0) -> Policy:
    """Turn an agent into a policy with Stable-Baselines3's `predict`, for a Gymnasium loop or `evaluate_policy`.

    Each episode is played by a fresh copy of the agent, whose batches of pulls become single actions. A wrapper that
    changes what an action or an observation means is refused, here or as soon as it shows.

    Args:
        agent: An agent, or a spec as for `make_agent`.
        env: One of this package's environments, a vector env of it, or a `VecEnv`.
        seed: The seed of the agent's own chance. None takes a fresh one.

    Returns:
        A policy whose `predict(observation)` gives the action and a state.

    Raises:
        ValueError: If the agent cannot play the env's problem, or a wrapper changes the game.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.agents import as_policy
        >>> env = gym.make("BestArm-v0", means=[0.0, 2.0])
        >>> policy = as_policy("uniform,pulls=5", env)
        >>> observation, info = env.reset(seed=0)
        >>> terminated = False
        >>> while not terminated:
        ...     action, _ = policy.predict(observation)
        ...     observation, reward, terminated, truncated, info = env.step(action)
        >>> print(info["outcome"], info["samples"])
        correct 10
    """
    agent = make_agent(agent) if isinstance(agent, str) else checked_agent(agent, repr(agent))
    return Policy(agent, env, seed)
