"""Top-two sampling: pull the leader or its closest challenger."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.chosen_threshold import ChosenThreshold, follow_leader
from bandit_envs.agents.best_arm.leader import LeaderAndRivals, find_leader, new_leader_and_rivals
from bandit_envs.agents.runtime.compiled import MoveBuffer, add_pull, answer, batch, pull_each_once, record_type
from bandit_envs.agents.runtime.tournament import OUT, load_key, rebuild, set_key, winner
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.jit import allocating_kernel, kernel
from bandit_envs.stopping.glr_test import MIXTURE, GLRTest, in_play, may_stop, settled
from bandit_envs.stopping.mixture import summary_of
from bandit_envs.stopping.pair import glr

SAMPLERS = ("balanced", "eb-tci", "ttucb")
BALANCED, EB_TCI, TTUCB = range(3)
# The challengers' costs are measured against the arm `first`, and are out of date once that has changed or been pulled.
_SCALARS = record_type(first=int, costs_are_fresh=bool, rival_squares=float)


class TwoArms(NamedTuple):
    sampler: int
    printed_bonus: bool
    growth: float
    sigma: float
    test: GLRTest
    arms: LeaderAndRivals  # keyed by minus a challenger's cost
    log_counts: Floats
    owed: Ints  # the pulls that each arm is short of half of those made while it was first
    scalars: Any

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        scalars, pulled = self.scalars[0], move.arms[0]
        if total == 0:
            return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
        if total == len(seen.counts):
            leader, scalars.first = find_leader(self.arms, seen), -1
        else:
            leader = follow_leader(self.arms, self.test, seen, pulled)
            _take_in(self, seen, pulled, move.times[0])
        if may_stop(self.test, seen, total, leader):
            return answer(move, leader)
        first = _highest_upper_bound(self, seen, total, leader) if self.sampler == TTUCB else leader
        if first != scalars.first:
            scalars.first, scalars.costs_are_fresh = first, False
            scalars.rival_squares = _rival_squares(self, seen, leader)
        if self.sampler == BALANCED:
            its_turn = float(seen.counts[first]) ** 2 < scalars.rival_squares
        else:
            its_turn = self.owed[first] >= 0
        arm = first if its_turn else _challenger(self, seen, total, leader)
        times = min(batch(min(seen.counts[arm], seen.counts[first]), self.growth), self.test.horizon - total)
        self.owed[first] += -times if its_turn else times
        return add_pull(move, 0, arm, times)


@kernel
def _take_in(state: TwoArms, seen: StatArrays, pulled: int, times: int) -> None:
    scalars, count = state.scalars[0], seen.counts[pulled]
    state.log_counts[pulled] = math.log(count)
    if pulled == scalars.first:
        scalars.costs_are_fresh = False
    else:
        scalars.rival_squares += times * (2.0 * count - times)
        set_key(state.arms.by_key, pulled, -_cost(state, seen, pulled))


@kernel
def _cost(state: TwoArms, seen: StatArrays, rival: int) -> float:
    units = state.test.units
    first, other = summary_of(units, seen, state.scalars[0].first), summary_of(units, seen, rival)
    penalty = 0.0 if state.sampler == TTUCB else state.log_counts[rival]
    return glr(units.model, first, other, state.test.margin) + penalty


@kernel
def _challenger(state: TwoArms, seen: StatArrays, total: int, leader: int) -> int:
    scalars, costs, test = state.scalars[0], state.arms.by_key, state.test
    if not scalars.costs_are_fresh:
        for arm in range(len(seen.counts)):
            competes = arm != scalars.first and (arm == leader or in_play(test, arm, leader))
            load_key(costs, arm, -_cost(state, seen, arm) if competes else OUT)
        rebuild(costs)
        scalars.costs_are_fresh = True
    while True:
        arm = winner(costs)
        if costs.keys[1] == OUT:  # the arms that were parked under an earlier leader are missing
            scalars.costs_are_fresh = False
            return test.witness[0]
        if test.threshold != MIXTURE or arm == leader or not settled(test, seen, total, leader, arm):
            return arm
        set_key(costs, arm, OUT)
        scalars.rival_squares -= float(seen.counts[arm]) ** 2


@kernel
def _rival_squares(state: TwoArms, seen: StatArrays, leader: int) -> float:
    squares = 0.0
    for arm in range(len(seen.counts)):
        squares += float(seen.counts[arm]) ** 2 if in_play(state.test, arm, leader) else 0.0
    return squares


@kernel
def _highest_upper_bound(state: TwoArms, seen: StatArrays, total: int, leader: int) -> int:
    best, highest = leader, -np.inf
    width = state.sigma**2 * (_printed_rate(total) if state.printed_bonus else 2 * math.log(total))
    for arm in state.arms.by_mean.tie_order:
        bound = seen.means[arm] + math.sqrt(width / seen.counts[arm])
        if bound > highest and (arm == leader or in_play(state.test, arm, leader)):
            best, highest = arm, bound
    return best


@allocating_kernel
def _printed_rate(total: int) -> float:
    """Jourdan and Degenne's mixture bonus, with s = alpha = 1.2: the w above 1 at which w - ln w is `level`."""
    level = 2.88 * math.log(total) + 2 * math.log(2 + 1.2 * math.log(total)) + 2
    rate = level
    for _ in range(8):  # each step cuts the error at least sixfold
        rate = level + math.log(rate)
    return rate


@dataclass
class TopTwo(ChosenThreshold):
    """Top-two sampling with the `sampler` balanced, eb-tci or ttucb. A move adds the share `growth` to an arm's pulls.

    `balanced` pulls the leader while its squared count is below the sum of its rivals'; the other two (Jourdan and
    others, 2022 and 2023) give it half of the pulls. `ttucb` is a variant with the small bonus of plain UCB, unless
    `bonus=printed` asks for its paper's.
    """

    sampler: str = "balanced"
    growth: float = 0.05
    bonus: str = "small"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("sampler", self.sampler, SAMPLERS)
        if checks.choice("bonus", self.bonus, ("small", "printed")) == "printed" and self.sampler != "ttucb":
            raise ValueError("bonus belongs to sampler=ttucb")
        self.growth = checks.number("growth", self.growth, 0, 1)

    def build(self, problem: Problem, rng: Generator) -> TwoArms:
        n_arms = problem.n_arms
        return TwoArms(
            SAMPLERS.index(self.sampler),
            self.bonus == "printed",
            self.growth,
            problem.sigma,
            self.stopping_rule(problem).test,
            new_leader_and_rivals(n_arms, rng),
            np.zeros(n_arms),
            np.zeros(n_arms, np.int64),
            np.zeros(1, _SCALARS),
        )
