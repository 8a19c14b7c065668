"""Any agent as a policy in Stable-Baselines3's convention, for Gymnasium loops and `evaluate_policy`."""

import copy
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from numpy.random import Generator
from numpy.typing import ArrayLike

from bandit_envs.agents.agent import Agent
from bandit_envs.agents.policies.models import ModelAgent, is_model
from bandit_envs.agents.registry import checked_agent, make_agent
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats
from bandit_envs.env import GameEnv
from bandit_envs.episodes.actions import action_space
from bandit_envs.game.cells import Cells
from bandit_envs.game.moves import Answer, read_pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS, Stats
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.sampling import known_as
from bandit_envs.wrappers.stack import layers, one_action_space, remaps_actions

AnyEnv = Any  # This is an env, a vector env or a `VecEnv`, which share no base class.
_FROM_MAKE = (OrderEnforcing, PassiveEnvChecker, TimeLimit)
_KEYS = set(STATISTICS)
_SLACK = 1e-3  # It is in units of the noise, and lets a cast to float32 pass.


class _UnrolledEpisode:
    """This class turns an agent's moves into single actions, and the env's observations into its statistics."""

    def __init__(self, agent: Agent, problem: Problem, rng: Generator) -> None:
        self.agent = agent
        self.problem = problem
        agent.reset(problem, rng)
        self._actions: list[int] = []
        self._times: list[int] = []
        self._sums: Floats = np.zeros(0)  # These are the sums of the rewards for each entry of the move.
        self._entry = 0
        self._times_taken = 0  # The current entry's action has been taken this often.
        self._sum_before = 0.0  # Its arm's rewards had this sum when the entry began.
        self._expected_counts: Floats | None = None  # The last action should lead to these.
        self._total = 0  # This is their sum.
        self._cells = problem.design.new_cells()
        self._arm_sums = np.zeros(problem.n_arms)  # The env last showed these sums of the cells.

    def next_action(self, counts: Floats, means: Floats, variances: Floats) -> int:
        if self._expected_counts is None:
            self._expected_counts, self._total = counts.copy(), int(counts.sum())
        if counts.tobytes() != self._expected_counts.tobytes():  # This is ten times as fast as `np.array_equal`.
            raise ValueError(
                "the counts do not follow from the policy's last action: each action must be stepped once, "
                "with no wrapper that alters actions or observations"
            )
        if self._cells is not None:
            self._keep_score(self._cells, counts, means)
        action = self._unroll(counts, means, variances)
        if action < self.problem.n_arms and self._total < self.problem.budget:
            self._expected_counts[action] += 1
            self._total += 1
        return action

    def _keep_score(self, cells: Cells, counts: Floats, means: Floats) -> None:
        """Record the last action's score, which is what its arm's sum has gained."""
        assert self.problem.bounds is not None
        for arm in np.flatnonzero(counts > cells.counts).tolist():
            arm_sum = counts[arm] * means[arm]
            score = self._rounded(arm_sum - self._arm_sums[arm])
            self._arm_sums[arm] = arm_sum
            cells.extend(arm, np.clip([score], *self.problem.bounds))

    def _unroll(self, counts: Floats, means: Floats, variances: Floats) -> int:
        while True:
            if self._entry == len(self._actions):
                self._ask_agent(counts, means, variances)
            action = self._actions[self._entry]
            is_pull = action < self.problem.n_arms
            arm_sum = counts.item(action) * means.item(action) if is_pull else 0.0
            if self._times_taken == 0:
                self._sum_before = arm_sum
            if self._times_taken < self._times[self._entry]:
                self._times_taken += 1
                return action
            if is_pull:
                self._check_digits(counts.item(action), means.item(action), variances.item(action))
            self._finish_entry(arm_sum - self._sum_before)

    def _ask_agent(self, counts: Floats, means: Floats, variances: Floats) -> None:
        problem = self.problem
        stats = Stats(counts.astype(np.int64), means.copy(), variances.copy(), self._total, self._sums, self._cells)
        move = self.agent.act(stats)
        if isinstance(move, Answer):
            encoding = QUESTIONS[problem.question].encoding
            actions = encoding.actions(problem, encoding.picks(problem, move.choice))
            times = np.ones_like(actions)
        else:
            actions, times = read_pull(move, problem.n_arms)
            if problem.design.table_cells:
                allowed = problem.design.allowed_times(stats.counts, actions, times, problem.budget)
                times = allowed if allowed.any() else times  # The env then ends it undecided.
        self._actions, self._times = actions.tolist(), times.tolist()
        self._entry = 0
        self._sums = np.zeros(len(self._actions))

    def _finish_entry(self, reward_sum: float) -> None:
        self._sums[self._entry] = self._rounded(reward_sum)
        self._entry += 1
        self._times_taken = 0

    def _rounded(self, reward_sum: float) -> float:
        return round(reward_sum) if FAMILIES[self.problem.family].is_binary else reward_sum

    def _check_digits(self, count: float, mean: float, variance: float) -> None:
        """Refuse a mean whose rounding, which grows with the count, would hide a single reward."""
        noise = self.problem.sigma or math.sqrt(variance) or math.inf
        if count * math.ulp(mean) > noise and not getattr(self.agent, "memoryless", False):
            raise ValueError(
                f"as_policy cannot work out single rewards from a mean of {mean:g} after {count:,.0f} pulls: "
                "subtract the rewards' offset, or play the agent with evaluate"
            )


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
        self._problem = _plain_problem(env)
        self._core = _wrapped_core(env)
        self._lone_env = env.unwrapped if isinstance(env.unwrapped, GameEnv) else None
        if hasattr(env.unwrapped, "patience"):  # An agent's long batch would look like a policy that is stuck.
            env.unwrapped.patience = 0
        self._rng = np.random.default_rng(seed)
        self._last_state: tuple[_UnrolledEpisode, ...] = ()  # It has an episode for each copy of the env.
        self._new_episode()  # This refuses an agent for another problem at once.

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
        _check_keys(observation)
        counts, means, variances = [np.asarray(observation[key], float) for key in STATISTICS]
        chosen = observation.get("chosen")
        is_batch = counts.ndim == 2
        if is_batch:
            rows = list(zip(counts, means, variances, strict=True))
            starts = list(map(_is_blank, counts, itertools.repeat(None) if chosen is None else chosen))
        else:
            rows, starts = [(counts, means, variances)], [_is_blank(counts, chosen)]
        if episode_start is not None:
            starts = np.logical_or(starts, episode_start).tolist()
        if self._core is not None:
            _check_shown(self._core, *rows[0])
        episodes = self._last_state if state is None else state
        if len(episodes) != len(rows) and not all(starts):
            raise ValueError("the policy joined in mid-episode: pass the state from its last call, or reset the env")
        if any(starts):
            episodes = tuple(self._new_episode() if start else episodes[row] for row, start in enumerate(starts))
        self._last_state = episodes
        if is_batch:
            return np.array([episode.next_action(*row) for episode, row in zip(episodes, rows, strict=True)]), episodes
        return np.int64(episodes[0].next_action(counts, means, variances)), episodes

    def __getstate__(self) -> dict[str, Any]:
        # A copy of the env would not be the one that is played.
        return {**self.__dict__, "_core": None, "_lone_env": None}

    def _new_episode(self) -> _UnrolledEpisode:
        # A shuffle changes what the problem says of each arm.
        problem = self._problem if self._lone_env is None else self._lone_env.problem
        return _UnrolledEpisode(copy.deepcopy(self._agent), problem, self._rng.spawn(1)[0])


def _is_blank(counts: Floats, chosen: Floats | None) -> bool:
    """Return whether an episode has pulled and chosen nothing yet."""
    return not np.count_nonzero(counts) and (chosen is None or not np.count_nonzero(chosen))


def as_policy(agent: Agent | str, env: AnyEnv, seed: int | None = 0) -> Policy:
    """Turn an agent into a policy with Stable-Baselines3's `predict`, for a Gymnasium loop or `evaluate_policy`.

    Each episode is played by a fresh copy of the agent, whose batches of pulls become single actions. A wrapper that
    changes what an action or an observation means is refused, here or as soon as it shows. Wrappers that log, limit
    time or change rewards are fine. The episodes match those of `evaluate` in distribution, but not seed for seed.

    Args:
        agent: An agent, a spec as for `make_agent`, or a model, which then plays the game behind its id.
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
    agent = ModelAgent(agent) if is_model(agent) else agent
    agent = make_agent(agent) if isinstance(agent, str) else checked_agent(agent, repr(agent))
    return Policy(agent, env, seed)


# An agent's guarantee holds only if the env does what the agent asks, and shows what the arms paid.


def _plain_problem(env: AnyEnv) -> Problem:
    """Return the problem of an env, a vector env or a `VecEnv`. Refuse any wrapper that is seen to change the game."""
    try:
        problems = _of_each_copy(env, "problem")
        pulls_singly = all(_of_each_copy(env, "pulls_singly"))
    except AttributeError:
        raise ValueError(f"as_policy needs one of this package's environments, not {env!r}") from None
    problem = problems[0]
    if any(each != problem for each in problems):
        raise ValueError("as_policy needs copies of one problem, and these differ in more than their means")
    if wrapped := known_as(getattr(env, "single_observation_space", env.observation_space)):
        raise ValueError(
            f"as_policy cannot play {wrapped}, which chooses the pulls itself; play the agent on "
            f"{QUESTIONS[problem.question].env_id}, or compare it with a model by evaluate"
        )
    if not pulls_singly:
        raise ValueError("as_policy cannot play under GeometricBatches: an agent sets its own batches, so leave it out")
    if one_action_space(env) != action_space(problem) or remaps_actions(env):
        raise ValueError("as_policy needs the env's own actions: leave out StopAction, Shield or what else alters them")
    _check_keys(getattr(env, "single_observation_space", env.observation_space))
    return problem


def _check_keys(observation: object) -> None:
    """Refuse an observation, or a space of them, that lacks the env's own statistics."""
    if not isinstance(observation, Mapping) or not observation.keys() >= _KEYS:
        raise ValueError("as_policy needs the environment's own observations, not a wrapper's")


def _wrapped_core(env: AnyEnv) -> AnyEnv | None:
    """Return the bare env if wrappers could alter what it shows, and if it is in this process."""
    *wrappers, core = layers(env)
    may_alter = any(type(each) not in _FROM_MAKE for each in wrappers)
    return core if may_alter and hasattr(type(core), "plain_observation") else None


def _check_shown(core: AnyEnv, counts: Floats, means: Floats, variances: Floats) -> None:
    """Compare the first copy's `STATISTICS` with the env's own, whenever its pulls have doubled."""
    is_power_of_two = int(counts.sum()).bit_count() == 1
    plain = core.plain_observation if is_power_of_two else None
    if plain is None:
        return
    own_counts, own_means, own_variances = (np.atleast_2d(plain[key])[0] for key in STATISTICS)
    if not np.array_equal(counts, own_counts):  # The policy is playing another env than it was made for.
        return
    sigma = core.scenario.scale
    same_means = np.allclose(means, own_means, rtol=0, atol=_SLACK * sigma)
    same_variances = np.allclose(variances, own_variances, rtol=_SLACK, atol=_SLACK * sigma**2)
    if not (same_means and same_variances):
        raise ValueError("as_policy needs the environment's own observations, and a wrapper alters their values")


def _of_each_copy(env: AnyEnv, name: str) -> list[Any]:
    base = env.unwrapped
    return list(base.get_attr(name)) if hasattr(base, "get_attr") else [getattr(base, name)]
