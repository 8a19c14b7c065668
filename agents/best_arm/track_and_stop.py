"""Track-and-Stop (Garivier and Kaufmann, 2016): follow the allocation that would be optimal for the sample means."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.glr_sampler import GLRSampler
from bandit_envs.agents.runtime.compiled import MoveBuffer, add_pull, answer, batch, pull_each_once
from bandit_envs.agents.runtime.tournament import (
    OUT,
    Tournament,
    best_key,
    load_key,
    new_tournament,
    rebuild,
    set_key,
    winner,
)
from bandit_envs.arms.divergences import solve_allocation
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.jit import kernel, sum_of
from bandit_envs.stopping.glr_test import MIXTURE, GLRTest, leader_if_proved, settled
from bandit_envs.stopping.mixture import BERNOULLI, summary_of

_GROWTH = 0.005  # The allocation is solved again whenever the pulls have grown by this share.
_NEAR = 1e-6  # A sample mean is kept this far from a tie, and from 0 and 1.

_SOLVER_STEPS = 14


class TrackingState(NamedTuple):
    test: GLRTest
    by_lag: Tournament  # The key is how many pulls an arm is short of its share.
    in_play: Ints  # It lists the rivals that still need samples, then the leader.
    rival_means: Floats  # They are in the order of `in_play`.
    ratios: Floats  # In the same order, each is an arm's optimal share over the leader's.
    planned: Ints  # Each arm has this many pulls in the move that is being made up.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
        leader, is_proved = leader_if_proved(self.test, seen, total, self.by_lag.tie_order)
        if is_proved:
            return answer(move, leader)
        pulls = min(batch(total, _GROWTH), self.test.horizon - total)
        n_in_play = _allocate(self, seen, total, leader)
        _measure_lags(self, seen, total, n_in_play, pulls)
        return _track(self, move, pulls)


@kernel
def _allocate(state: TrackingState, seen: StatArrays, total: int, leader: int) -> int:
    """List the arms in play, with the ratios that are optimal for their sample means. Return how many they are."""
    test = state.test
    is_binary = test.units.model == BERNOULLI
    leader_mean = summary_of(test.units, seen, leader).mean
    origin = origin_near(leader_mean, 1.0)
    best = leader_mean - origin + test.margin
    if is_binary:
        best = min(max(best, 2 * _NEAR), 1 - _NEAR)
    n_rivals = 0
    for arm in range(len(seen.counts)):
        if arm == leader or (test.threshold == MIXTURE and settled(test, seen, total, leader, arm)):
            continue
        mean = min(summary_of(test.units, seen, arm).mean - origin, best - _NEAR)
        state.in_play[n_rivals] = arm
        state.rival_means[n_rivals] = max(mean, _NEAR) if is_binary else mean
        n_rivals += 1
    solve_allocation(is_binary, best, state.rival_means[:n_rivals], None, state.ratios[:n_rivals], _SOLVER_STEPS)
    state.in_play[n_rivals] = leader
    state.ratios[n_rivals] = 1.0
    return n_rivals + 1


@kernel
def _measure_lags(state: TrackingState, seen: StatArrays, total: int, n_in_play: int, pulls: int) -> None:
    """Share out the next `pulls` and those that the arms still in play have had."""
    n_arms = len(seen.counts)
    shared_pulls = pulls
    for arm in state.in_play[:n_in_play]:
        shared_pulls += seen.counts[arm]
    leader_target = shared_pulls / sum_of(state.ratios[:n_in_play])
    forced_below = math.sqrt(total) - n_arms / 2  # Exploration is forced: an arm with fewer pulls comes first.
    for arm in range(n_arms):
        load_key(state.by_lag, arm, OUT)
    for place in range(n_in_play):
        arm = state.in_play[place]
        count = seen.counts[arm]
        target = 2 * total if count < forced_below else leader_target * state.ratios[place]
        load_key(state.by_lag, arm, target - count)
    rebuild(state.by_lag)


@kernel
def _track(state: TrackingState, move: MoveBuffer, pulls: int) -> int:
    """Give out `pulls` in small steps, each to the arm that lags most, and write them as one move."""
    n_arms = len(state.planned)
    step = batch(pulls, 0.1 / n_arms)
    for given in range(0, pulls, step):
        arm = winner(state.by_lag)
        state.planned[arm] += min(step, pulls - given)
        set_key(state.by_lag, arm, best_key(state.by_lag) - step)
    entries = 0
    for arm in range(n_arms):
        if state.planned[arm]:
            entries = add_pull(move, entries, arm, state.planned[arm])
            state.planned[arm] = 0
    return entries


@dataclass
class TrackAndStop(GLRSampler):
    """Track-and-Stop with direct tracking. It is optimal as delta goes to 0, and slow to start with many arms."""

    def build(self, problem: Problem, rng: Generator) -> TrackingState:
        n_arms = problem.n_arms
        return TrackingState(
            test=self.stopping_rule(problem).test,
            by_lag=new_tournament(rng.permutation(n_arms)),
            in_play=np.zeros(n_arms, np.int64),
            rival_means=np.zeros(n_arms),
            ratios=np.zeros(n_arms),
            planned=np.zeros(n_arms, np.int64),
        )
