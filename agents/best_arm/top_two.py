"""Top-two sampling: pull a candidate for the best arm, or its closest challenger.

The candidate is the empirical leader or, for TTUCB, the arm with the highest upper bound. The challenger is the arm
with the lowest transportation cost: the GLR statistic of the candidate against it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.glr_sampler import GLRSampler, follow_leader
from bandit_envs.agents.best_arm.leader import NO_ARM, LeaderAndRivals, find_leader, new_leader_and_rivals
from bandit_envs.agents.runtime.compiled import (
    MoveBuffer,
    Records,
    add_pull,
    answer,
    batch,
    pull_each_once,
    record_type,
)
from bandit_envs.agents.runtime.tournament import OUT, best_key, load_key, rebuild, set_key, winner
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between, one_of
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, lazy_kernel, square
from bandit_envs.stopping.glr_test import MIXTURE, GLRTest, in_play, may_stop, settled
from bandit_envs.stopping.mixture import summary_of
from bandit_envs.stopping.pair import glr

SAMPLERS = ("balanced", "eb-tci", "ttucb")
BALANCED, EB_TCI, TTUCB = range(3)
_SCALARS = record_type(
    candidate=int,
    costs_are_fresh=bool,  # It turns false once the candidate has changed or been pulled.
    rival_squares=float,  # This is the sum of the rivals' squared counts.
)


class TopTwoState(NamedTuple):
    sampler: int  # This is an index into `SAMPLERS`.
    printed_bonus: bool
    growth: float
    sigma: float
    test: GLRTest
    arms: LeaderAndRivals  # The key is minus a challenger's cost.
    log_counts: Floats
    owed: Ints  # Each arm is this many pulls short of half of those made while it was the candidate.
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
        if total == len(seen.counts):
            leader = find_leader(self.arms, seen)
            self.scalars[0].candidate = NO_ARM
        else:
            leader = follow_leader(self.arms, self.test, seen, move.arms[0])
            _update(self, seen, move.arms[0], move.times[0])
        if may_stop(self.test, seen, total, leader):
            return answer(move, leader)
        candidate = _choose_candidate(self, seen, total, leader)
        is_its_turn = _is_candidates_turn(self, seen, candidate)
        arm = candidate if is_its_turn else _challenger(self, seen, total, leader)
        fewer_pulls = min(seen.counts[arm], seen.counts[candidate])
        times = min(batch(fewer_pulls, self.growth), self.test.horizon - total)
        self.owed[candidate] += -times if is_its_turn else times
        return add_pull(move, 0, arm, times)


@kernel
def _update(state: TopTwoState, seen: StatArrays, pulled: int, times: int) -> None:
    scalars = state.scalars[0]
    count = seen.counts[pulled]
    state.log_counts[pulled] = math.log(count)
    if pulled == scalars.candidate:
        scalars.costs_are_fresh = False
    else:
        scalars.rival_squares += times * (2.0 * count - times)
        set_key(state.arms.by_key, pulled, -_cost(state, seen, pulled))


@kernel
def _choose_candidate(state: TopTwoState, seen: StatArrays, total: int, leader: int) -> int:
    scalars = state.scalars[0]
    candidate = _highest_upper_bound(state, seen, total, leader) if state.sampler == TTUCB else leader
    if candidate != scalars.candidate:
        scalars.candidate = candidate
        scalars.costs_are_fresh = False
        scalars.rival_squares = _rival_squares(state, seen, leader)
    return candidate


@kernel
def _is_candidates_turn(state: TopTwoState, seen: StatArrays, candidate: int) -> bool:
    if state.sampler == BALANCED:
        return square(float(seen.counts[candidate])) < state.scalars[0].rival_squares
    return state.owed[candidate] >= 0


@kernel
def _challenger(state: TopTwoState, seen: StatArrays, total: int, leader: int) -> int:
    scalars = state.scalars[0]
    costs = state.arms.by_key
    test = state.test
    if not scalars.costs_are_fresh:
        for arm in range(len(seen.counts)):
            competes = arm != scalars.candidate and (arm == leader or in_play(test, arm, leader))
            load_key(costs, arm, -_cost(state, seen, arm) if competes else OUT)
        rebuild(costs)
        scalars.costs_are_fresh = True
    while True:
        if best_key(costs) == OUT:  # The arms that were parked under an earlier leader are missing.
            scalars.costs_are_fresh = False
            return test.witness[0]
        arm = winner(costs)
        if test.threshold != MIXTURE or arm == leader or not settled(test, seen, total, leader, arm):
            return arm
        set_key(costs, arm, OUT)
        scalars.rival_squares -= square(float(seen.counts[arm]))


@kernel
def _cost(state: TopTwoState, seen: StatArrays, rival: int) -> float:
    """Return the transportation cost.

    Except in TTUCB, a penalty on the rival's count makes the others get their turn.
    """
    units = state.test.units
    high = summary_of(units, seen, state.scalars[0].candidate)
    low = summary_of(units, seen, rival)
    penalty = 0.0 if state.sampler == TTUCB else state.log_counts[rival]
    return glr(units.model, high, low, state.test.margin) + penalty


@kernel
def _rival_squares(state: TopTwoState, seen: StatArrays, leader: int) -> float:
    squares = 0.0
    for arm in range(len(seen.counts)):
        if in_play(state.test, arm, leader):
            squares += square(float(seen.counts[arm]))
    return squares


@kernel
def _highest_upper_bound(state: TopTwoState, seen: StatArrays, total: int, leader: int) -> int:
    exploration_rate = _printed_rate(total) if state.printed_bonus else 2 * math.log(total)
    squared_bonus = square(state.sigma) * exploration_rate  # This holds for an arm with one pull.
    best = leader
    highest = -np.inf
    for arm in state.arms.by_mean.tie_order:
        bound = seen.means[arm] + math.sqrt(squared_bonus / seen.counts[arm])
        if bound > highest and (arm == leader or in_play(state.test, arm, leader)):
            best = arm
            highest = bound
    return best


@lazy_kernel()
def _printed_rate(total: int) -> float:
    """Return Jourdan and Degenne's mixture bonus, with s = alpha = 1.2: the w above 1 at which w - ln w is `level`."""
    level = 2.88 * math.log(total) + 2 * math.log(2 + 1.2 * math.log(total)) + 2
    rate = level
    for _ in range(8):  # Each step cuts the error at least sixfold.
        rate = level + math.log(rate)
    return rate


@dataclass
class TopTwo(GLRSampler):
    """Top-two sampling with the `sampler` balanced, eb-tci or ttucb. A move adds the share `growth` to an arm's pulls.

    `balanced` pulls the leader while its squared count is below the sum of its rivals'; the other two (Jourdan and
    others, 2022 and 2023) give it half of the pulls. `ttucb` is a variant with the small bonus of plain UCB, unless
    `bonus=printed` asks for its paper's.
    """

    sampler: str = option("How the pulls are split: balanced, eb-tci or ttucb.", "balanced", one_of(*SAMPLERS))
    growth: float = option("The share that a move adds to an arm's pulls.", 0.05, between(0, 1))
    bonus: str = option("The exploration bonus of ttucb: small or printed.", "small", one_of("small", "printed"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bonus == "printed" and self.sampler != "ttucb":
            raise ValueError("bonus belongs to sampler=ttucb")

    def build(self, problem: Problem, rng: Generator) -> TopTwoState:
        return TopTwoState(
            sampler=SAMPLERS.index(self.sampler),
            printed_bonus=self.bonus == "printed",
            growth=self.growth,
            sigma=known_sigma(problem),
            test=self.stopping_rule(problem).test,
            arms=new_leader_and_rivals(problem.n_arms, rng),
            log_counts=np.zeros(problem.n_arms),
            owed=np.zeros(problem.n_arms, np.int64),
            scalars=np.zeros(1, _SCALARS),
        )
