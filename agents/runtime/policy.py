"""Any agent as a policy in Stable-Baselines3's convention, for Gymnasium loops and `evaluate_policy`."""

import copy
import math
from typing import Any

import numpy as np

from bandit_envs.agents.agent import Agent
from bandit_envs.agents.registry import checked_agent, make_agent
from bandit_envs.agents.runtime.plain_env import check_keys, check_shown, plain_problem, wrapped_core
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.moves import Answer, read_pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS, Stats
from bandit_envs.questions.registry import QUESTIONS


class Memory:
    """One episode of an agent, whose moves are unrolled into single actions."""

    def __init__(self, agent: Agent, problem: Problem, rng: np.random.Generator) -> None:
        self.agent, self.problem = agent, problem
        agent.reset(problem, rng)
        self._actions: Ints = np.zeros(0, np.int64)
        self._times: Ints = np.zeros(0, np.int64)
        self._sums: Floats = np.zeros(0)
        self._entry, self._made, self._sum_before = 0, 0, 0.0
        self._expected: Floats | None = None  # the counts, if the last action did what it means

    def next_action(self, counts: Floats, means: Floats, variances: Floats) -> int:
        if self._expected is not None and not np.array_equal(counts, self._expected):
            raise ValueError(
                "the counts do not follow from the policy's last action: each action must be stepped once, "
                "with no wrapper that alters actions or observations"
            )
        action = self._unroll(counts, means, variances)
        self._expected = counts.copy()
        if action < self.problem.n_arms and counts.sum() < self.problem.budget:
            self._expected[action] += 1
        return action

    def _unroll(self, counts: Floats, means: Floats, variances: Floats) -> int:
        while True:
            if self._entry == len(self._actions):
                self._plan(Stats(counts.astype(np.int64), means, variances, int(counts.sum()), self._sums))
            action = int(self._actions[self._entry])
            sum_now = counts[action] * means[action] if action < self.problem.n_arms else 0.0
            if self._made == 0:
                self._sum_before = sum_now
            if self._made < self._times[self._entry]:
                self._made += 1
                return action
            if action < self.problem.n_arms:
                self._check_digits(counts[action], means[action])
            drawn = sum_now - self._sum_before
            self._sums[self._entry] = round(drawn) if FAMILIES[self.problem.family].is_binary else drawn
            self._entry, self._made = self._entry + 1, 0

    def _check_digits(self, count: float, mean: float) -> None:
        """A move's rewards are worked out from the means, whose rounding grows with the count."""
        if count * math.ulp(mean) > self.problem.sigma and not getattr(self.agent, "memoryless", False):
            raise ValueError(
                f"as_policy cannot work out single rewards from a mean of {mean:g} after {count:,.0f} pulls: "
                "subtract the rewards' offset, or play the agent with evaluate"
            )

    def _plan(self, stats: Stats) -> None:
        move, problem = self.agent.act(stats), self.problem
        if isinstance(move, Answer):
            encoding = QUESTIONS[problem.question].encoding
            self._actions = encoding.actions(problem, encoding.picks(problem, move.choice))
            self._times = np.ones_like(self._actions)
        else:
            self._actions, self._times = read_pull(move, problem.n_arms)
        self._entry, self._sums = 0, np.zeros(len(self._actions))


class Policy:
    def __init__(self, agent: Agent, env: Any, seed: int | None) -> None:
        self._agent = agent
        self._problem = plain_problem(env)
        self._core = wrapped_core(env)
        self._rng = np.random.default_rng(seed)
        self._last_state: tuple[Memory, ...] = ()
        self._start()  # so that an agent for another problem is refused here

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        """The action for one observation, or the actions for a batch, and the state to pass to the next call.

        An episode starts where `episode_start` says so, or where nothing has been pulled or chosen yet.
        """
        check_keys(observation)
        counts, means, variances = (np.array(observation[key], float, ndmin=2) for key in STATISTICS)
        if self._core is not None:
            check_shown(self._core, [counts[0], means[0], variances[0]])
        starts: Any = ~counts.any(axis=1) & ~np.atleast_2d(observation.get("chosen", 0)).any(axis=1)
        if episode_start is not None:
            starts |= np.asarray(episode_start, bool)
        memories = self._last_state if state is None else state
        if len(memories) != len(counts) and not starts.all():
            raise ValueError("the policy joined in mid-episode: pass the state from its last call, or reset the env")
        self._last_state = tuple(self._start() if start else memories[row] for row, start in enumerate(starts))
        actions = [
            each.next_action(counts[row], means[row], variances[row]) for row, each in enumerate(self._last_state)
        ]
        return np.array(actions) if np.ndim(observation["counts"]) == 2 else np.int64(actions[0]), self._last_state

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_core": None}  # a copy of the env is not the one that is played

    def _start(self) -> Memory:
        return Memory(copy.deepcopy(self._agent), self._problem, self._rng.spawn(1)[0])


def as_policy(agent: Agent | str, env: Any, seed: int | None = 0) -> Policy:
    """Wrap an agent for `env`: one of this package's environments, a vector env of it, or a `VecEnv`.

    A wrapper that changes what an action or an observation means is refused, here or as soon as it shows.
    """
    agent = make_agent(agent) if isinstance(agent, str) else checked_agent(agent, repr(agent))
    return Policy(agent, env, seed)
