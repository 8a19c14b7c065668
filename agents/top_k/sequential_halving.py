"""Sequential halving (Karnin, Koren and Somekh, 2013), for the best arm and the top k."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import INDEPENDENT_OR_SHARED
from bandit_envs.agents.top_k.rounds import Rounds
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option, switch


@dataclass
class SequentialHalving(Rounds):
    """A variant of sequential halving that reuses earlier samples. `reuse=false` is the printed form.

    Each round has an equal part of the budget, and the better half goes on. As printed, a round judges by its own
    samples alone, and what does not divide among its arms is left unspent. It plans for `share` of the budget.
    On shared items, the arms of a round have the same items.
    """

    reuse: bool = switch("Judge each round by all samples so far, and not by its own alone.", True)
    share: float = option("The share of the budget to spend.", 1.0, between(0, 1))
    questions = ("best_arm", "top_k")
    designs = INDEPENDENT_OR_SHARED
    claims_delta = False

    def start(self, problem: Problem, rng: Generator) -> None:
        super().start(problem, rng)
        self._rounds = self._rounds_left()
        self._budget = self.share_of_budget(self.share)
        if not self.reuse:
            if not problem.design.is_independent or self.share < 1:
                raise Refusal("reuse=false is the printed form, for independent arms and the whole budget")
            self.require_budget(problem.n_arms * self._rounds, "to try each arm once in its first round")

    def plan(self, stats: Stats) -> Ints | int:
        if not self.reuse:
            return self.problem.budget // (len(self.open) * self._rounds)
        fewest = len(self.open) if self.round == 0 else 0
        pulls = max((self._budget - stats.total) // self._rounds_left(), fewest)
        each, spare = divmod(pulls, len(self.open))
        if self.problem.n_items is not None:
            return min(each, self.problem.n_items - int(stats.counts[self.open[0]]))
        times = np.full(len(self.open), each)
        times[np.argpartition(self.tie_breaks[self.open], spare)[:spare]] += 1
        return times

    def shrink(self, stats: Stats) -> None:
        self.keep_best(stats, max(self.need, (len(self.open) + 1) // 2))

    def scores(self, stats: Stats) -> Floats:
        return super().scores(stats) if self.reuse else stats.last_sums

    def _rounds_left(self) -> int:
        return math.ceil(math.log2(len(self.open) / self.need))
