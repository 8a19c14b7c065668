"""Sequential halving (Karnin, Koren and Somekh, 2013), for the top k and with earlier samples reused."""

import math
from dataclasses import dataclass

import numpy as np

from bandit_envs.agents.top_k.rounds import Rounds
from bandit_envs.arrays import Ints
from bandit_envs.stats import Stats


@dataclass
class SequentialHalving(Rounds):
    """Give each round an equal part of the budget, and keep the better half after it."""

    def plan(self, stats: Stats) -> Ints:
        rounds_left = math.ceil(math.log2(len(self.open) / self.need))
        pulls = max((self.problem.budget - stats.total) // rounds_left, 0 if self.round else len(self.open))
        each, spare = divmod(pulls, len(self.open))
        times = np.full(len(self.open), each)
        times[np.argpartition(self.luck[self.open], spare)[:spare]] += 1
        return times

    def shrink(self, stats: Stats) -> None:
        self.keep_best(stats, max(self.need, (len(self.open) + 1) // 2))
