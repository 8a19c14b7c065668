"""The two races in Garivier and Kaufmann (2016): pull every survivor, and drop the worst once it is beaten."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.kl_lucb import lower_limit, upper_limit
from bandit_envs.agents.best_arm.leader import highest_mean
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.arrays import Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel
from bandit_envs.stopping.best_arm import GUARANTEES
from bandit_envs.stopping.glr_test import heuristic_growth
from bandit_envs.stopping.mixture import Units, summary_of, units_of
from bandit_envs.stopping.pair import glr


class RacingState(NamedTuple):
    units: Units
    margin: float  # This is epsilon, in those units.
    level: float
    uses_intervals: bool
    arms: Ints  # The survivors come first.
    size: Ints  # Its one entry is the number of survivors.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total:
            level = self.level + heuristic_growth(total)
            survivors = self.arms[: self.size[0]]
            leader = highest_mean(seen, survivors, 0.0)
            worst = 0
            is_won = True
            for place, arm in enumerate(survivors):
                worst = place if seen.means[arm] < seen.means[survivors[worst]] else worst
                is_won = is_won and (arm == leader or _is_apart(self, seen, leader, arm, self.margin, level))
            if is_won:
                return answer(move, leader)
            if _is_apart(self, seen, leader, survivors[worst], 0.0, level):
                self.size[0] -= 1
                self.arms[worst] = self.arms[self.size[0]]
        for entry in range(self.size[0]):
            add_pull(move, entry, self.arms[entry], 1)
        return int(self.size[0])


@kernel
def _is_apart(state: RacingState, seen: StatArrays, leader: int, rival: int, margin: float, level: float) -> bool:
    model = state.units.model
    high = summary_of(state.units, seen, leader)
    low = summary_of(state.units, seen, rival)
    if state.uses_intervals:
        return lower_limit(model, high, level) + margin > upper_limit(model, low, level)
    return glr(model, high, low, margin) > level


class Racing(Compiled):
    questions = ("best_arm",)
    guarantee = GUARANTEES["heuristic"]
    uses_intervals: ClassVar[bool]

    def build(self, problem: Problem, rng: Generator) -> RacingState:
        units = units_of(problem)
        return RacingState(
            units=units,
            margin=problem.epsilon / units.width,
            level=-math.log(problem.delta),
            uses_intervals=self.uses_intervals,
            arms=rng.permutation(problem.n_arms),
            size=np.array([problem.n_arms]),
        )


@dataclass
class ChernoffRacing(Racing):
    """A race that drops the worst arm once the leader's likelihood ratio against it passes ln((1 + ln t) / delta)."""

    uses_intervals = False


@dataclass
class KLRacing(Racing):
    """A race that drops the worst arm once its KL interval, at the rate ln((1 + ln t) / delta), leaves the leader's."""

    uses_intervals = True
