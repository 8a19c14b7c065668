"""The sign test for an unknown variance: the mixture on a self-normalised sum."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from numpy.random import Generator

from bandit_envs.agents.runtime.burn_in import BurnIn, after_burn_in, burn_in_move, new_burn_in
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.game.comparisons import ABOVE, BELOW
from bandit_envs.game.guarantee import APPROXIMATE
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.mixture import Units, student_walk, sum_is_high, summary_of, units_or_student
from bandit_envs.stopping.rule import student_guarantee


class StudentWalk(NamedTuple):
    burn_in: BurnIn
    units: Units
    threshold: float
    epsilon: float
    level: float  # The log e-value must reach this.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        entries = burn_in_move(self.burn_in, seen, total, move)
        if entries:
            return entries
        lead = seen.means[0] - self.threshold
        walk, spread = student_walk(summary_of(self.units, seen, 0), abs(lead) + self.epsilon)
        if sum_is_high(walk, spread, self.level):
            return answer(move, ABOVE if lead > 0 else BELOW)
        return add_pull(move, 0, 0, 1)


@dataclass
class StudentTest(Compiled):
    """The sign test that estimates the variance. It is proved for Gaussian rewards, and approximate for others."""

    questions = ("sign",)
    guarantee = APPROXIMATE
    requires: ClassVar[dict[str, str]] = {"sigma": UNKNOWN}

    def build(self, problem: Problem, rng: Generator) -> StudentWalk:
        self.guarantee = student_guarantee(problem)
        return StudentWalk(
            burn_in=new_burn_in(problem, pulls=1),
            units=units_or_student(after_burn_in(problem)),
            threshold=problem.threshold,
            epsilon=problem.epsilon,
            level=-math.log(problem.delta),
        )
