"""The moves of a live game that come before a race which can go on from any counts."""

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent
from bandit_envs.agents.runtime.burn_in import LEAST_PULLS
from bandit_envs.arrays import Ints
from bandit_envs.evaluation.live.moments import as_judged, moments_of_lists
from bandit_envs.game.moves import Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats

_PULLS_PER_EXTRA = 20  # an arm that is too skewed gets one more pull for each 20 that it has had


class Opening:
    """It takes up the rewards that were `carried` into this game. Under unknown noise, it then waits for the skew rule.

    Of `prefixes`, it reads only what the game has played.
    """

    def __init__(self, race: Agent, prefixes: list[list[float]], carried: Ints) -> None:
        self._race = race
        self._prefixes = prefixes
        self._carried = carried

    def reset(self, problem: Problem, rng: Generator) -> None:
        is_unknown = problem.sigma is None
        self._first_pulls = np.maximum(self._carried, LEAST_PULLS if is_unknown else 1)
        self._untrusted = np.arange(problem.n_arms if is_unknown else 0)
        self._race.reset(as_judged(problem), rng)

    def act(self, stats: Stats) -> Move:
        if stats.total == 0:
            return Pull(np.arange(len(self._first_pulls)), self._first_pulls)
        if len(self._untrusted):
            played = [self._prefixes[arm][: stats.counts[arm]] for arm in self._untrusted]
            self._untrusted = self._untrusted[~moments_of_lists(played).meets_skew_rule]
        if len(self._untrusted):
            return Pull(self._untrusted, stats.counts[self._untrusted] // _PULLS_PER_EXTRA)
        return self._race.act(stats)
