"""KL-LUCB (Kaufmann and Kalyanakrishnan, 2013): LUCB on intervals in the rewards' own divergence."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.chosen_threshold import ChosenThreshold, follow_leader
from bandit_envs.agents.best_arm.leader import LeaderAndRivals, find_leader, new_leader_and_rivals
from bandit_envs.agents.runtime.compiled import MoveBuffer, add_pull, answer, batch, pull_each_once, record_type
from bandit_envs.agents.runtime.tournament import OUT, best_key, load_key, rebuild, set_key, winner
from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.jit import allocating_kernel, kernel
from bandit_envs.stopping.glr_test import HEURISTIC, MIXTURE, GLRTest, in_play, may_stop, settled
from bandit_envs.stopping.mixture import GAUSSIAN, Units, summary_of, units_of

_SCALARS = record_type(rate=float, refresh_at=int)


class KLIntervals(NamedTuple):
    units: Units
    delta: float
    growth: float
    test: GLRTest
    arms: LeaderAndRivals  # keyed by the upper limit
    scalars: Any

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        scalars, test, uppers = self.scalars[0], self.test, self.arms.by_key
        if total == 0:
            return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
        if total == len(seen.counts):
            leader = before = find_leader(self.arms, seen)
        else:
            before = self.arms.leader[0]
            leader = follow_leader(self.arms, test, seen, move.arms[0])
        if total >= scalars.refresh_at or (leader != before and test.threshold == MIXTURE and test.margin > 0):
            _refresh(self, seen, total, leader)  # a new leader also wakes the arms parked under the old one
        else:
            for arm in (before, move.arms[0], leader):
                set_key(uppers, arm, _upper(self, seen, arm) if arm != leader else OUT)
        if _have_parted(self, seen, leader) if test.threshold == HEURISTIC else may_stop(test, seen, total, leader):
            return answer(move, leader)
        while test.threshold == MIXTURE and settled(test, seen, total, leader, winner(uppers)):
            set_key(uppers, winner(uppers), OUT)
        rival, left = winner(uppers), test.horizon - total
        times = min(batch(min(seen.counts[rival], seen.counts[leader]), self.growth), max(left // 2, 1))
        add_pull(move, 0, rival, times)
        return add_pull(move, 1, leader, times) if left > 1 else 1


@kernel
def _refresh(state: KLIntervals, seen: StatArrays, total: int, leader: int) -> None:
    scalars = state.scalars[0]
    scalars.rate, scalars.refresh_at = math.log((1 + math.log(total)) / state.delta), total + batch(total, 0.1)
    for arm in range(len(seen.counts)):
        load_key(state.arms.by_key, arm, _upper(state, seen, arm) if in_play(state.test, arm, leader) else OUT)
    rebuild(state.arms.by_key)


@kernel
def _upper(state: KLIntervals, seen: StatArrays, arm: int) -> float:
    summary = summary_of(state.units, seen, arm)
    return _upper_limit(state.units.model, summary.mean, state.scalars[0].rate / summary.pulls)


@kernel
def _have_parted(state: KLIntervals, seen: StatArrays, leader: int) -> bool:
    summary = summary_of(state.units, seen, leader)
    lower = 1 - _upper_limit(state.units.model, 1 - summary.mean, state.scalars[0].rate / summary.pulls)
    return lower + state.test.margin > best_key(state.arms.by_key)


@allocating_kernel
def _upper_limit(model: int, mean: float, divergence: float) -> float:
    """The highest mean within `divergence`. Bernoulli's divergence also serves for other rewards in [0, 1]."""
    if model == GAUSSIAN:
        return mean + math.sqrt(2 * divergence)
    mean = min(max(mean, 0.0), 1.0)
    limit = min(mean + math.sqrt(divergence / 2), 1 - 1e-12)  # Pinsker's bound, from which Newton's method descends
    for _ in range(50):
        excess = bernoulli_divergence(mean, limit) - divergence
        if excess < 1e-6 * divergence:
            break
        limit -= excess * limit * (1 - limit) / (limit - mean)
    return max(limit, mean)


@dataclass
class KLLUCB(ChosenThreshold):
    """KL-LUCB with the rate ln((1 + ln t) / delta). `threshold=heuristic` stops when its own intervals part."""

    growth: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        self.growth = checks.number("growth", self.growth, 0, 1)

    def build(self, problem: Problem, rng: Generator) -> KLIntervals:
        arms = new_leader_and_rivals(problem.n_arms, rng)
        return KLIntervals(
            units_of(problem),
            problem.delta,
            self.growth,
            self.stopping_rule(problem).test,
            arms,
            np.zeros(1, _SCALARS),
        )
