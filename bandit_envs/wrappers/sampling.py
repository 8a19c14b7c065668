"""The base class of the wrappers that choose the pulls themselves, several in a step, and its two adapters."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker
from numpy.random import Generator

from bandit_envs.arrays import Bools, Ints
from bandit_envs.episodes.actions import BUDGET_USED, WAIT
from bandit_envs.episodes.runs import Sampler, next_pulls, run_game
from bandit_envs.game.problem import prices_of
from bandit_envs.inputs import checks
from bandit_envs.jit.holder import Holder, hold
from bandit_envs.questions.registry import QUESTIONS, WRAPPED_IDS
from bandit_envs.wrappers.base import ONLY_ROW, BanditWrapper, SingleAdapter, VectorAdapter
from bandit_envs.wrappers.estimates import LIMIT
from bandit_envs.wrappers.stack import EitherEnv, layers
from bandit_envs.wrappers.stopping import check_own_actions

_MARK = "bandit_envs_id"  # Saved models hold this attribute of their observation space, so its name must stay.


class _SingleSampling(SingleAdapter):
    wrapper: "SamplingWrapper"
    _owed = 0.0  # The first step is paid this for the run at the reset.
    _held: tuple[Generator, Holder[Generator]] | None = None  # Unpacking the generator would take a fifth of a step.

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_held": None}

    def __init__(self, wrapper: "SamplingWrapper") -> None:
        super().__init__(wrapper)
        *inside, _ = layers(wrapper.env)
        # Any other wrapper inside has to see each pull as a step.
        self._may_skip_steps = all(type(layer) in (OrderEnforcing, PassiveEnvChecker) for layer in inside)

    def step(self, action: Any) -> Any:
        game = self._base.episode.game
        if game is None or game.is_over:
            raise gym.error.ResetNeeded("no episode is under way: call reset() first")
        return super().step(action)

    def _restart(self) -> None:
        super()._restart()
        self._owed = self._run()[1]

    def _pull_or_stop(self, action: int) -> Any:
        observation, reward, terminated, truncated, info = self._run()
        paid, self._owed = self._owed + reward, 0.0
        is_spent = self._left() == 0
        if terminated or truncated or not (is_spent or self.wrapper._ends()[0]):
            return observation, paid, terminated, truncated, info
        if self._reviews:
            self._update_review()
        return self._end(paid)

    def _left(self) -> int:
        return int(self._base.problem.budget - self._base.episode.counters[BUDGET_USED])

    def _run(self) -> Any:
        """Return a run as one step. Its observation is left to the wrapper."""
        episode = self._base.episode
        game = episode.game
        if not (self._may_skip_steps and getattr(game, "compiles", False) and game.cells is None):
            return self._run_by_steps()
        if self._held is None or self._held[0] is not game.rng:
            self._held = (game.rng, hold(game.rng))
        before = None if game.problem.prices is None else game.spent
        units = int(run_game(self.wrapper._sampler, game.arms, game.tally, self._left(), self._held[1]))
        episode.counters[BUDGET_USED] += units
        game.progress.total += units
        charge = units if before is None else game.spent - before
        return None, 0.0 - game.problem.cost * charge, False, False, {}

    def _run_by_steps(self) -> Any:
        arms, times = np.zeros((2, 1), np.int64)
        tally = self._base.episode.tally
        counts, means = tally.counts[None], tally.means[None]
        paid, terminated, truncated = 0.0, False, False
        info: dict[str, Any] = {}
        self._base.batch_size = lambda _: int(times[0])
        try:
            while not (terminated or truncated):
                next_pulls(self.wrapper._sampler, ONLY_ROW, counts, means, np.array([self._left()]), arms, times)
                if arms[0] == WAIT:
                    break
                _, reward, terminated, truncated, info = self.wrapper.env.step(int(arms[0]))
                paid += float(reward)
        finally:
            self._base.batch_size = None
        return None, paid, terminated, truncated, info


class _VectorSampling(VectorAdapter):
    wrapper: "SamplingWrapper"

    def __init__(self, wrapper: "SamplingWrapper") -> None:
        super().__init__(wrapper)
        self._owed = np.zeros(self.num_envs)

    def note_restart(self, rows: Ints) -> None:
        super().note_restart(rows)
        charges = self._base.games.charges_of_a_run(self.wrapper._sampler, rows, self._base.np_random)
        self._owed[rows] = self._base.problem.cost * charges[rows]

    def _pull_or_stop(self, actions: Ints) -> Any:
        owed, self._owed = self._owed, np.zeros(self.num_envs)
        self._base.sampler = self.wrapper._sampler
        try:
            observations, rewards, *others = super()._pull_or_stop(actions)
        finally:
            self._base.sampler = None
        return observations, rewards - owed, *others

    def _end_episodes(self, stops: Bools, events: Ints) -> None:
        super()._end_episodes(self.wrapper._ends() & (events != WAIT), events)


class SamplingWrapper(BanditWrapper):
    """Each step, and each reset, makes the run of pulls that `_sampler` asks for.

    A subclass sets the sampler up for these in `_begin` and `_restart`, and has the hooks `_ends`, `_stop` and
    `_observations`.
    """

    _adapters = (_SingleSampling, _VectorSampling)
    _sampler: Sampler

    def __init__(self, env: EitherEnv, growth: float, n_features: int) -> None:
        super().__init__(env, growth=growth)
        name = type(self).__name__
        check_own_actions(env, name)
        if not self._base.pulls_singly:
            raise ValueError(f"{name} sizes its own batches, by its growth: leave GeometricBatches out")
        if self.problem.max_spend is not None and np.ptp(prices_of(self.problem)):
            raise ValueError(f"{name} plans its runs by their pulls, so at unequal prices give budget for max_spend")
        self.growth = checks.number("growth", growth, 0, 1)
        self.observation_space = gym.spaces.Box(-LIMIT, LIMIT, (n_features,), np.float32)
        setattr(self.observation_space, _MARK, self._known_as())

    def _known_as(self) -> str:
        """Return the id that gives this env, or else the call that does."""
        name = type(self).__name__
        base_id = QUESTIONS[self.problem.question].env_id
        for each in WRAPPED_IDS.values():
            if (each.wrapper, each.base_id, each.growth) == (name, base_id, self.growth):
                return each.env_id
        return f"{name}({base_id}, growth={self.growth:g})"

    def _inner_actions(self, actions: Any) -> Ints:
        self._begin(actions)
        return np.zeros(self._n_rows, np.int64)

    def _begin(self, actions: Any) -> None:
        """Set the sampler up for the runs that these actions ask for."""
        raise NotImplementedError

    def _ends(self) -> Bools:
        """Return whether each episode ends, now that its run is over. One whose budget is spent ends anyway."""
        raise NotImplementedError


def known_as(observation_space: Any) -> str | None:
    """Return the env that this space is from, if it says so. A model keeps its space, even in a saved file."""
    return getattr(observation_space, _MARK, None)
