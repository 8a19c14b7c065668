"""Top-two Thompson sampling (Russo, 2016)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import NO_ARM, highest_mean
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, pull_each_once
from bandit_envs.arrays import Ints
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import allocating_kernel
from bandit_envs.stopping.mixture import GAUSSIAN, Units, summary_of, units_of

_MOST_REDRAWS = 20


class TTTSState(NamedTuple):
    units: Units
    budget: int
    beta: float
    tie_order: Ints
    rng: Generator

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == self.budget or len(seen.counts) == 1:
            return answer(move, highest_mean(seen, self.tie_order, 0.0))
        if total == 0:
            return pull_each_once(move)
        first, _ = _draw_top_two(self, seen)
        if self.rng.random() < self.beta:
            return add_pull(move, 0, first, 1)
        for _ in range(_MOST_REDRAWS):
            winner, runner_up = _draw_top_two(self, seen)
            if winner != first:
                return add_pull(move, 0, winner, 1)
        return add_pull(move, 0, runner_up, 1)


@allocating_kernel
def _draw_top_two(state: TTTSState, seen: StatArrays) -> tuple[int, int]:
    """Return the two best arms in one draw from the posteriors."""
    winner = runner_up = NO_ARM
    highest = second = -np.inf
    for arm in state.tie_order:
        pulls, mean, _ = summary_of(state.units, seen, arm)
        if state.units.model == GAUSSIAN:
            value = mean + state.rng.standard_normal() / math.sqrt(pulls)
        else:
            value = state.rng.beta(1 + pulls * mean, 1 + pulls * (1 - mean))
        if value > highest:
            runner_up = winner
            second = highest
            winner = arm
            highest = value
        elif value > second:
            runner_up = arm
            second = value
    return winner, runner_up


@dataclass
class TTTS(Compiled):
    """Draw from the posteriors. Pull the winner with the chance `beta`, or else redraw until another arm wins.

    The priors are flat, and bounded rewards count as fractional successes.
    """

    beta: float = option("The chance of pulling the first draw's winner.", 0.5, between(0, 1))
    questions = ("best_arm",)
    guarantee = FIXED_BUDGET
    claims_delta = False

    def build(self, problem: Problem, rng: Generator) -> TTTSState:
        return TTTSState(units_of(problem), problem.budget, self.beta, rng.permutation(problem.n_arms), rng)
