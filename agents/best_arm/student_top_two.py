"""Top-two sampling for unknown and unequal variances, under the Student rule."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.burn_in import BurnIn, after_burn_in, burn_in_move, new_burn_in
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, batch
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.arrays import Ints
from bandit_envs.game.guarantee import APPROXIMATE
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, square
from bandit_envs.stopping.best_arm import BestArmRule
from bandit_envs.stopping.glr_test import GLRTest, in_play, leader_if_proved, settled
from bandit_envs.stopping.mixture import is_constant
from bandit_envs.stopping.rule import student_guarantee

_GROWTH = 0.02  # This is the share that a move adds to an arm's pulls.
_SPARE_PULLS = 4  # An arm can be beaten only once its pulls pass the test's level, so it starts with these few more.


class StudentTopTwoState(NamedTuple):
    burn_in: BurnIn
    test: GLRTest
    tie_order: Ints

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if len(seen.counts) == 1:
            return answer(move, 0)
        entries = burn_in_move(self.burn_in, seen, total, move)
        if entries:
            return entries
        leader, is_proved = leader_if_proved(self.test, seen, total, self.tie_order)
        if is_proved:
            return answer(move, leader)
        rival, rival_squares = _closest_rival(self, seen, leader)
        while settled(self.test, seen, total, leader, rival):
            rival, rival_squares = _closest_rival(self, seen, leader)
        for arm in (leader, rival):
            if is_constant(seen, arm):
                return add_pull(move, 0, arm, batch(seen.counts[arm], _GROWTH))
        arm = leader if _weighted_square(seen, leader) < rival_squares else rival
        return add_pull(move, 0, arm, batch(min(seen.counts[arm], seen.counts[leader]), _GROWTH))


@kernel
def _closest_rival(state: StudentTopTwoState, seen: StatArrays, leader: int) -> tuple[int, float]:
    """Return the open rival with the least z-score, and the sum of all open rivals' weighted squares."""
    mean_to_beat = seen.means[leader] + state.test.margin
    leaders_error = seen.variances[leader] / seen.counts[leader]
    closest = state.test.witness[0]
    least = np.inf
    squares = 0.0
    for arm in state.tie_order:
        if in_play(state.test, arm, leader):
            squares += 0.0 if is_constant(seen, arm) else _weighted_square(seen, arm)
            squared_z = square(mean_to_beat - seen.means[arm]) / (
                leaders_error + seen.variances[arm] / seen.counts[arm]
            )
            if squared_z < least:
                closest = arm
                least = squared_z
    return closest, squares


@kernel
def _weighted_square(seen: StatArrays, arm: int) -> float:
    """Return pulls ** 2 / variance. In the optimal allocation, the best arm's is the sum of its rivals'."""
    return square(float(seen.counts[arm])) / seen.variances[arm]


@dataclass
class StudentTopTwo(Compiled):
    """Pull the leader or its closest rival, each by its own variance. It is proved for Gaussian rewards.

    For others it is approximate.
    """

    questions = ("best_arm",)
    guarantee = APPROXIMATE
    requires: ClassVar[dict[str, str]] = {"sigma": UNKNOWN}

    def build(self, problem: Problem, rng: Generator) -> StudentTopTwoState:
        self.guarantee = student_guarantee(problem)
        rule = BestArmRule(after_burn_in(problem))
        return StudentTopTwoState(
            burn_in=new_burn_in(problem, pulls=math.ceil(rule.level) + _SPARE_PULLS),
            test=rule.test,
            tie_order=rng.permutation(problem.n_arms),
        )
