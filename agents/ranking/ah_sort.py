"""Sorting on the adaptive Hoeffding boundary. The AH paper names this application; the algorithm is this project's.

Each arm's confidence sequence holds with probability 1 - delta / n_arms. Pull the widest intervals that overlap
another by more than epsilon, and answer with the order of the means once there are none.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.ranking.pair_race import answer_order, sort_by_mean
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, batch, pull_each_once
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.options import switch
from bandit_envs.jit import kernel
from bandit_envs.stopping import boundaries
from bandit_envs.stopping.boundaries import ConfidenceRadius, radii, radius

_GROWTH = 0.005


class AHSortState(NamedTuple):
    radii: ConfidenceRadius
    epsilon: float
    adaptive: bool
    ranked: Ints
    overlaps: Bools

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0 and len(self.ranked) > 1:
            return pull_each_once(move)
        sort_by_mean(self.ranked, seen.means)
        fewest = _mark_overlaps(self, seen, total)
        if fewest > total:
            return answer_order(move, self.ranked)
        target = fewest + batch(fewest, _GROWTH)
        entries = 0
        for arm in self.ranked:
            if (self.overlaps[arm] or not self.adaptive) and seen.counts[arm] < target:
                entries = add_pull(move, entries, arm, target - seen.counts[arm])
        return entries


@kernel
def _mark_overlaps(state: AHSortState, seen: StatArrays, total: int) -> int:
    """Mark the arms whose intervals overlap another. Return their lowest count, or more than `total` if none do."""
    floor = np.inf  # This is the lowest lower limit among the arms ranked higher.
    for arm in state.ranked:
        width = radius(state.radii, max(seen.counts[arm], 1))
        state.overlaps[arm] = seen.means[arm] + width > floor + state.epsilon
        floor = min(floor, seen.means[arm] - width)
    ceiling = -np.inf  # This is the highest upper limit among the arms ranked lower.
    fewest = total + 1
    for arm in state.ranked[::-1]:
        width = radius(state.radii, max(seen.counts[arm], 1))
        state.overlaps[arm] |= seen.means[arm] - width < ceiling - state.epsilon
        ceiling = max(ceiling, seen.means[arm] + width)
        if state.overlaps[arm]:
            fewest = min(fewest, seen.counts[arm])
    return fewest


@dataclass
class AHSort(Compiled):
    """Sample until the arms' AH intervals are in order. `adaptive=false` keeps pulling all arms, as a baseline."""

    adaptive: bool = switch("Pull only the arms whose intervals overlap another.", True)
    questions = ("ranking",)
    guarantee = PROVED

    def build(self, problem: Problem, rng: Generator) -> AHSortState:
        n_arms = problem.n_arms
        return AHSortState(
            radii=radii(boundaries.ah(problem.delta / (2 * n_arms)), 2 * known_sigma(problem)),
            epsilon=problem.epsilon,
            adaptive=self.adaptive,
            ranked=rng.permutation(n_arms),
            overlaps=np.zeros(n_arms, bool),
        )
