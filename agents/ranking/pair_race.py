"""A ranking, or the top k, proved pair by pair: pull the less sampled arm of every pair that is not yet apart."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import ANSWER, Compiled, MoveBuffer, add_pull, batch, pull_each_once
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.questions.ranking import Ranking
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping.order import OrderTest, RankingRule, TopKRule, mark_unproved

_GROWTH = 0.03
_MOST_SHIFTS = 32  # Beyond this many for each arm, merging is quicker than inserting.


class PairRaceState(NamedTuple):
    test: OrderTest
    ranked: Ints
    wanted: Bools

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0 and max(self.test.below, 1) < len(self.ranked):
            return pull_each_once(move)
        sort_by_mean(self.ranked, seen.means)
        if mark_unproved(self.test, seen, self.ranked, self.wanted):
            return answer_order(move, self.ranked)
        entries = 0
        for arm in self.ranked:
            if self.wanted[arm]:
                entries = add_pull(move, entries, arm, batch(seen.counts[arm], _GROWTH))
        return entries


@kernel
def sort_by_mean(ranked: Ints, means: Floats) -> None:
    """Sort in place, best first. Insertion is stable, and takes linear time on an order that has hardly changed."""
    shifts = 0
    for end in range(1, len(ranked)):
        arm = ranked[end]
        place = end
        while place and means[ranked[place - 1]] < means[arm]:
            ranked[place] = ranked[place - 1]
            place -= 1
        ranked[place] = arm
        shifts += end - place
        if shifts > _MOST_SHIFTS * len(ranked):
            _merge_sort(ranked, means)
            return


@lazy_kernel()
def _merge_sort(ranked: Ints, means: Floats) -> None:
    for place, arm in enumerate(ranked[np.argsort(-means[ranked], kind="mergesort")]):
        ranked[place] = arm


@kernel
def answer_order(move: MoveBuffer, ranked: Ints) -> int:
    for place in range(len(ranked)):
        move.arms[place] = ranked[place]
    return ANSWER


@dataclass
class PairRace(Compiled):
    """Sample until the pair mixture proves the whole order or, for top-K, that the k leaders beat all the rest."""

    questions = (Ranking.name, TopK.name)
    guarantee = PROVED
    resumes_from_any_counts = True
    late: ClassVar[bool] = False  # The stopping rule takes this, for a start from counts that others chose.

    def build(self, problem: Problem, rng: Generator) -> PairRaceState:
        kind = RankingRule if problem.question == Ranking.name else TopKRule
        rule = kind(problem, late=self.late)
        self.guarantee = rule.guarantee
        return PairRaceState(
            test=rule.test, ranked=rng.permutation(problem.n_arms), wanted=np.zeros(problem.n_arms, bool)
        )
