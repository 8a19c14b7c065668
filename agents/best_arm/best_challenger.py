"""Best-Challenger, the simpler variant of Track-and-Stop (Garivier and Kaufmann, 2016)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.glr_sampler import GLRSampler
from bandit_envs.agents.runtime.compiled import MoveBuffer, add_pull, answer, pull_each_once
from bandit_envs.arrays import Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.glr_test import GLRTest, in_play, leader_if_proved
from bandit_envs.stopping.mixture import summary_of
from bandit_envs.stopping.pair import glr


class BestChallengerState(NamedTuple):
    test: GLRTest
    tie_order: Ints

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        test = self.test
        n_arms = len(seen.counts)
        if total == 0:
            return pull_each_once(move) if n_arms > 1 else answer(move, 0)
        leader, is_proved = leader_if_proved(test, seen, total, self.tie_order)
        if is_proved:
            return answer(move, leader)
        high = summary_of(test.units, seen, leader)
        challenger = neglected = leader
        least = np.inf
        for arm in self.tie_order:
            if in_play(test, arm, leader):
                neglected = arm if seen.counts[arm] < seen.counts[neglected] else neglected
                ratio = glr(test.units.model, high, summary_of(test.units, seen, arm), test.margin)
                if ratio < least:
                    challenger = arm
                    least = ratio
        if seen.counts[neglected] <= math.sqrt(total) - n_arms / 2:
            return add_pull(move, 0, neglected, 1)
        return add_pull(move, 0, leader if seen.counts[leader] < seen.counts[challenger] else challenger, 1)


@dataclass
class BestChallenger(GLRSampler):
    """Pull the less sampled of the leader and its closest rival, but first any arm with under about sqrt(t) pulls."""

    def build(self, problem: Problem, rng: Generator) -> BestChallengerState:
        return BestChallengerState(self.stopping_rule(problem).test, rng.permutation(problem.n_arms))
