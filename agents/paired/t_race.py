"""The racing of tuning tools such as irace (López-Ibáñez and others, 2016), with its paired t-test."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import stdtrit

from bandit_envs.agents.paired.paired_race import OnSharedItems
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import heuristic
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.checks import whole
from bandit_envs.inputs.options import option


@dataclass
class TRace(OnSharedItems):
    """After each item from the `first` on, drop the arms that trail the leader by a two-sided t-test at level delta."""

    first: int = option("The items before the first test.", 5, whole(2))
    questions = ("best_arm",)
    guarantee = heuristic("its t-tests are not corrected for repeated looks or for the number of arms")

    def start(self, problem: Problem, rng: Generator) -> None:
        super().start(problem, rng)
        self._racing = self.tie_order
        self._leader = -1
        # Each racing arm has the sum of its squared differences from the leader here.
        self._squares = np.zeros(problem.n_arms)

    def act(self, stats: Stats) -> Move:
        done = int(stats.counts[self._racing[0]])
        leader = int(self._racing[stats.means[self._racing].argmax()])
        if done >= self.first:
            self._add_squares(stats, leader)
            keeps = ~self._is_beaten(stats, done)
            self._racing = self._racing[keeps]
            self._squares = self._squares[keeps]
        if len(self._racing) == 1 or done == self.n_items:
            return Answer(leader)
        return Pull(self._racing, 1 if done else self.first)

    def contenders(self) -> Ints:
        return self._racing

    def _add_squares(self, stats: Stats, leader: int) -> None:
        if leader == self._leader:
            self._squares += (stats.last_sums - stats.scores(leader)[-1]) ** 2
            return
        self._leader = leader
        differences = np.array([stats.scores(arm) for arm in self._racing]) - stats.scores(leader)
        self._squares = (differences**2).sum(axis=1)

    def _is_beaten(self, stats: Stats, done: int) -> Bools:
        gaps = stats.means[self._leader] - stats.means[self._racing]
        variances = np.maximum(self._squares - done * gaps**2, 0) / (done - 1)
        critical = stdtrit(done - 1, 1 - self.problem.delta / 2)
        is_beaten: Bools = gaps + self.problem.epsilon > critical * np.sqrt(variances / done)
        return is_beaten & (self._racing != self._leader)
