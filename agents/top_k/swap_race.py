"""The top k with a proved aggregate regret: pull the arms that hold the swap bound up the most."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, arrays_of
from bandit_envs.stopping.swaps import SwapBound, top_places

_ARMS_GROWTH = 1 / 4  # A round adds this share to the pulls of each arm in it.
_ROUNDS_GROWTH = 0.02  # A round adds about this share to all pulls.


@dataclass
class SwapRace(BuiltIn):
    """Sample until no swaps between the answer and the other arms could gain more than epsilon on average."""

    questions = ("top_k",)
    guarantee = PROVED

    def start(self, problem: Problem, rng: Generator) -> None:
        self._tie_order = rng.permutation(problem.n_arms)
        if problem.k < problem.n_arms:
            self.require_budget(problem.n_arms, "to try each arm once")
            self._bound = SwapBound(problem, self._tie_order)

    def act(self, stats: Stats) -> Move:
        problem = self.problem
        if problem.k == problem.n_arms:
            return Answer(self._tie_order)
        if stats.total == 0:
            return Pull(np.arange(problem.n_arms))
        swaps = self._bound.step(arrays_of(stats))
        if swaps.regret <= problem.epsilon:
            return Answer(swaps.picks)
        size = int(np.ceil(_ROUNDS_GROWTH * stats.total))
        urgencies = swaps.urgencies(stats.counts)[self._tie_order]
        arms = self._tie_order[top_places(urgencies, min(size, problem.n_arms))]
        times = np.ceil(_ARMS_GROWTH * stats.counts[arms]).astype(np.int64)
        enough = times.cumsum().searchsorted(size) + 1
        return Pull(arms[:enough], times[:enough])
