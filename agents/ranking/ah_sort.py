"""Sorting on the adaptive Hoeffding boundary. The AH paper names this application; the algorithm is this project's.

Each arm's interval holds at all times with probability 1 - delta / n_arms. Pull the widest intervals that overlap
another by more than epsilon, and answer with the order of the means once there are none.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.ranking.sorting import answer_order, sort_by_mean
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, batch, pull_each_once
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.stopping import boundaries
from bandit_envs.stopping.boundaries import ConfidenceRadius, radii, radius

_GROWTH = 0.005


class Sorter(NamedTuple):
    radii: ConfidenceRadius
    epsilon: float
    adaptive: bool
    ranked: Ints
    overlaps: Bools

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0 and len(self.ranked) > 1:
            return pull_each_once(move)
        sort_by_mean(self.ranked, seen.means)
        floor, ceiling, fewest = np.inf, -np.inf, total + 1
        for arm in self.ranked:
            width = radius(self.radii, max(seen.counts[arm], 1))
            self.overlaps[arm] = seen.means[arm] + width > floor + self.epsilon
            floor = min(floor, seen.means[arm] - width)
        for arm in self.ranked[::-1]:
            width = radius(self.radii, max(seen.counts[arm], 1))
            self.overlaps[arm] |= seen.means[arm] - width < ceiling - self.epsilon
            ceiling = max(ceiling, seen.means[arm] + width)
            if self.overlaps[arm]:
                fewest = min(fewest, seen.counts[arm])
        if fewest > total:
            return answer_order(move, self.ranked)
        entries, target = 0, fewest + batch(fewest, _GROWTH)
        for arm in self.ranked:
            if (self.overlaps[arm] or not self.adaptive) and seen.counts[arm] < target:
                entries = add_pull(move, entries, arm, target - seen.counts[arm])
        return entries


@dataclass
class AHSort(Compiled):
    """Sample until the arms' AH intervals are in order. `adaptive=false` keeps pulling all arms, as a baseline."""

    adaptive: bool = True
    questions = ("ranking",)
    guarantee = PROVED

    def __post_init__(self) -> None:
        self.adaptive = checks.flag("adaptive", self.adaptive)

    def build(self, problem: Problem, rng: Generator) -> Sorter:
        n_arms = problem.n_arms
        widths = radii(boundaries.ah(problem.delta / (2 * n_arms)), 2 * problem.sigma)
        return Sorter(widths, problem.epsilon, self.adaptive, rng.permutation(n_arms), np.zeros(n_arms, bool))
