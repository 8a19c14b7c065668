"""Track-and-Stop (Garivier and Kaufmann, 2016): follow the allocation that would be optimal for the sample means."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.chosen_threshold import ChosenThreshold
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
from bandit_envs.arms.allocation import solve_allocation
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.jit import kernel
from bandit_envs.stopping.glr_test import MIXTURE, GLRTest, leader_if_proved, settled
from bandit_envs.stopping.mixture import BERNOULLI, summary_of

_GROWTH = 0.005  # of the pulls, between two solutions of the allocation
_NEAR = 1e-6  # how close to a tie, or to 0 or 1, a sample mean is taken to be


class Tracker(NamedTuple):
    test: GLRTest
    behind: Tournament  # keyed by how far an arm lags its share
    rivals: Ints
    rival_means: Floats
    ratios: Floats
    planned: Ints

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
        leader, proved = leader_if_proved(self.test, seen, total, self.behind.tie_order)
        if proved:
            return answer(move, leader)
        pulls = min(batch(total, _GROWTH), self.test.horizon - total)
        _measure_lags(self, seen, leader, total, pulls)
        step, entries = batch(pulls, 0.1 / len(seen.counts)), 0
        for made in range(0, pulls, step):
            arm = winner(self.behind)
            self.planned[arm] += min(step, pulls - made)
            set_key(self.behind, arm, best_key(self.behind) - step)
        for arm in range(len(seen.counts)):
            if self.planned[arm]:
                entries, self.planned[arm] = add_pull(move, entries, arm, self.planned[arm]), 0
        return entries


@kernel
def _measure_lags(tracker: Tracker, seen: StatArrays, leader: int, total: int, pulls: int) -> None:
    """Share out the next `pulls` and those that the arms still in play have had."""
    test, n_arms, playing, shared = tracker.test, len(seen.counts), 0, pulls + seen.counts[leader]
    binary = test.units.model == BERNOULLI
    lead = summary_of(test.units, seen, leader).mean
    origin = origin_near(lead, 1.0)
    best = lead - origin + test.margin
    best = min(max(best, 2 * _NEAR), 1 - _NEAR) if binary else best
    for arm in range(n_arms):
        load_key(tracker.behind, arm, OUT)
        if arm != leader and not (test.threshold == MIXTURE and settled(test, seen, total, leader, arm)):
            mean = min(summary_of(test.units, seen, arm).mean - origin, best - _NEAR)
            tracker.rivals[playing], tracker.rival_means[playing] = arm, max(mean, _NEAR) if binary else mean
            playing, shared = playing + 1, shared + seen.counts[arm]
    solve_allocation(binary, best, tracker.rival_means[:playing], tracker.ratios[:playing], 14)
    tracker.rivals[playing], tracker.ratios[playing] = leader, 1.0
    scale, forced = shared / tracker.ratios[: playing + 1].sum(), math.sqrt(total) - n_arms / 2
    for place in range(playing + 1):
        count = seen.counts[tracker.rivals[place]]
        target = 2 * total if count < forced else scale * tracker.ratios[place]
        load_key(tracker.behind, tracker.rivals[place], target - count)
    rebuild(tracker.behind)


@dataclass
class TrackAndStop(ChosenThreshold):
    """Track-and-Stop with direct tracking. It is optimal as delta goes to 0, and slow to start with many arms."""

    def build(self, problem: Problem, rng: Generator) -> Tracker:
        n_arms = problem.n_arms
        behind, rivals = new_tournament(rng.permutation(n_arms)), np.zeros(n_arms, np.int64)
        return Tracker(
            self.stopping_rule(problem).test, behind, rivals, np.zeros(n_arms), np.zeros(n_arms), rivals.copy()
        )
