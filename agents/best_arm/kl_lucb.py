"""KL-LUCB (Kaufmann and Kalyanakrishnan, 2013): LUCB on intervals in the rewards' own divergence."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.glr_sampler import GLRSampler, follow_leader
from bandit_envs.agents.best_arm.leader import LeaderAndRivals, find_leader, new_leader_and_rivals
from bandit_envs.agents.runtime.compiled import (
    Decider,
    MoveBuffer,
    Records,
    add_pull,
    answer,
    batch,
    pull_each_once,
    record_type,
)
from bandit_envs.agents.runtime.tournament import OUT, best_key, load_key, rebuild, set_key, winner
from bandit_envs.agents.top_k.lucb import new_lucb
from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.glr_test import HEURISTIC, MIXTURE, GLRTest, in_play, may_stop, settled
from bandit_envs.stopping.mixture import GAUSSIAN, ArmSummary, Units, summary_of, units_of

_SCALARS = record_type(exploration_rate=float, refresh_at=int)
_REFRESH_GROWTH = 0.1  # The exploration rate is refreshed whenever the pulls have grown by this share.


class KLLUCBState(NamedTuple):
    units: Units
    delta: float
    growth: float
    test: GLRTest
    arms: LeaderAndRivals  # The key is the upper limit.
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
        leader = _update(self, seen, total, move.arms[0])
        if _should_stop(self, seen, total, leader):
            return answer(move, leader)
        rival = _challenger(self, seen, total, leader)
        pulls_left = self.test.horizon - total
        fewer_pulls = min(seen.counts[rival], seen.counts[leader])
        times = min(batch(fewer_pulls, self.growth), max(pulls_left // 2, 1))
        entries = add_pull(move, 0, rival, times)
        if pulls_left > 1:
            entries = add_pull(move, entries, leader, times)
        return entries


@kernel
def _update(state: KLLUCBState, seen: StatArrays, total: int, pulled: int) -> int:
    """Take in the new pulls of the rival `pulled` and of the leader. Return the new leader."""
    test = state.test
    if total == len(seen.counts):
        leader = find_leader(state.arms, seen)
        old_leader = leader
    else:
        old_leader = state.arms.leader[0]
        leader = follow_leader(state.arms, test, seen, pulled)
    wakes_parked_arms = leader != old_leader and test.threshold == MIXTURE and test.margin > 0
    if total >= state.scalars[0].refresh_at or wakes_parked_arms:
        _refresh(state, seen, total, leader)
    else:
        for arm in (old_leader, pulled, leader):
            set_key(state.arms.by_key, arm, _upper_limit(state, seen, arm) if arm != leader else OUT)
    return leader


@kernel
def _refresh(state: KLLUCBState, seen: StatArrays, total: int, leader: int) -> None:
    """Raise the exploration rate, and work out every rival's upper limit afresh."""
    scalars = state.scalars[0]
    scalars.exploration_rate = math.log((1 + math.log(total)) / state.delta)
    scalars.refresh_at = total + batch(total, _REFRESH_GROWTH)
    for arm in range(len(seen.counts)):
        limit = _upper_limit(state, seen, arm) if in_play(state.test, arm, leader) else OUT
        load_key(state.arms.by_key, arm, limit)
    rebuild(state.arms.by_key)


@kernel
def _should_stop(state: KLLUCBState, seen: StatArrays, total: int, leader: int) -> bool:
    if state.test.threshold == HEURISTIC:
        summary = summary_of(state.units, seen, leader)
        lowest = lower_limit(state.units.model, summary, state.scalars[0].exploration_rate)
        return lowest + state.test.margin > best_key(state.arms.by_key)
    return may_stop(state.test, seen, total, leader)


@kernel
def _challenger(state: KLLUCBState, seen: StatArrays, total: int, leader: int) -> int:
    """Return the rival with the highest upper limit, among those that the GLR test has not set aside."""
    limits = state.arms.by_key
    while state.test.threshold == MIXTURE and settled(state.test, seen, total, leader, winner(limits)):
        set_key(limits, winner(limits), OUT)
    return winner(limits)


@kernel
def _upper_limit(state: KLLUCBState, seen: StatArrays, arm: int) -> float:
    return upper_limit(state.units.model, summary_of(state.units, seen, arm), state.scalars[0].exploration_rate)


@kernel
def upper_limit(model: int, summary: ArmSummary, rate: float) -> float:
    return _highest_within(model, summary.mean, rate / summary.pulls)


@kernel
def lower_limit(model: int, summary: ArmSummary, rate: float) -> float:
    return 1 - _highest_within(model, 1 - summary.mean, rate / summary.pulls)


@lazy_kernel()
def _highest_within(model: int, mean: float, divergence: float) -> float:
    """Return the highest mean within `divergence`. Bernoulli's divergence also serves for other rewards in [0, 1]."""
    if model == GAUSSIAN:
        return mean + math.sqrt(2 * divergence)
    mean = min(max(mean, 0.0), 1.0)
    limit = min(mean + math.sqrt(divergence / 2), 1 - 1e-12)  # Newton's method descends from Pinsker's bound.
    for _ in range(50):
        excess = bernoulli_divergence(mean, limit) - divergence
        if excess < 1e-6 * divergence:
            break
        limit -= excess * limit * (1 - limit) / (limit - mean)
    return max(limit, mean)


class KLLimits(NamedTuple):
    """These are the limits for the top k, with the rate of the paper's theorem."""

    units: Units
    delta: float

    def rate_at(self, n_arms: int, total: int, until: int) -> float:
        rounds = (until - n_arms) // 2 + 1  # No arm has more pulls before the next refresh.
        level = math.log(405.5 * n_arms / self.delta) + 1.1 * math.log(rounds)
        return level + math.log(level)

    def limit_of(self, seen: StatArrays, arm: int, sign: float, rate: float) -> float:
        units = self.units
        summary = summary_of(units, seen, arm)
        return units.width * (
            upper_limit(units.model, summary, rate) if sign > 0 else -lower_limit(units.model, summary, rate)
        )


@dataclass
class KLLUCB(GLRSampler):
    """KL-LUCB with the rate ln((1 + ln t) / delta). `threshold=heuristic` stops when its own intervals part.

    For a top k above 1, it takes the larger rate of its authors' theorem, and stops when its own intervals part.
    """

    growth: float = option("The share that a move adds to an arm's pulls.", 0.01, between(0, 1))
    questions = ("best_arm", "top_k")

    def build(self, problem: Problem, rng: Generator) -> Decider:
        if problem.k > 1:
            if self.threshold != "mixture":
                raise Refusal("for the top k it has one stopping rule; leave threshold out")
            limits = KLLimits(units_of(problem), problem.delta)
            tolerance = problem.epsilon if self._stops else -math.inf
            return new_lucb(problem, rng, limits, horizon=sys.maxsize, tolerance=tolerance, growth=self.growth)
        return KLLUCBState(
            units=units_of(problem),
            delta=problem.delta,
            growth=self.growth,
            test=self.stopping_rule(problem).test,
            arms=new_leader_and_rivals(problem.n_arms, rng),
            scalars=np.zeros(1, _SCALARS),
        )
