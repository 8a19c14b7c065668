"""Optimal computing budget allocation (Chen and Lee, 2010), for unknown variances at a fixed budget."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import highest_mean
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, pull_each_once
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import whole
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, square, sum_of

_LEAST_GAP = 1e-6  # It is in units of the arm's deviation, and gives a tie a finite weight.


class OCBAState(NamedTuple):
    first: int
    budget: int
    tie_order: Ints
    weights: Floats

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            entries = pull_each_once(move)
            move.times[:] = self.first
            return entries
        leader = highest_mean(seen, self.tie_order, 0.0)
        if total == self.budget:
            return answer(move, leader)
        all_weights = _weigh(self.weights, seen, leader)
        # Without any noise, the arms take turns.
        pulls_per_weight = (total + 1) / all_weights if all_weights > 0 else 0.0
        neediest = leader
        most = -np.inf
        for arm in self.tie_order:
            shortage = self.weights[arm] * pulls_per_weight - seen.counts[arm]
            if shortage > most:
                neediest = arm
                most = shortage
        return add_pull(move, 0, neediest, 1)


@kernel
def _weigh(weights: Floats, seen: StatArrays, leader: int) -> float:
    """Fill in each arm's weight, and return their sum."""
    squares = 0.0
    for arm in range(len(weights)):
        weights[arm] = 0.0
        if arm != leader and seen.variances[arm] > 0:
            variance = _unbiased_variance(seen, arm)
            squared_gap = max(square(seen.means[leader] - seen.means[arm]), square(_LEAST_GAP) * variance)
            weights[arm] = variance / squared_gap
            squares += weights[arm] / squared_gap
    weights[leader] = math.sqrt(_unbiased_variance(seen, leader) * squares)
    return sum_of(weights)


@kernel
def _unbiased_variance(seen: StatArrays, arm: int) -> float:
    return seen.variances[arm] * seen.counts[arm] / (seen.counts[arm] - 1)


@dataclass
class OCBA(Compiled):
    """After `first` pulls of each arm, pull the one that is furthest below its share, about variance / gap ** 2."""

    first: int = option("The pulls of each arm that estimate its variance.", 10, whole(2))
    questions = ("best_arm",)
    guarantee = FIXED_BUDGET
    claims_delta = False

    def build(self, problem: Problem, rng: Generator) -> OCBAState:
        self.require_budget(problem.n_arms * self.first, "to estimate the variances")
        return OCBAState(
            first=self.first,
            budget=problem.budget,
            tie_order=rng.permutation(problem.n_arms),
            weights=np.zeros(problem.n_arms),
        )
