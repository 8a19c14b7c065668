"""The stopping rules as advice and studies use them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools
from bandit_envs.evaluation.live.moments import as_judged
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping.order import TopKRule
from bandit_envs.stopping.rule import StoppingRule, proved_rule


class Sides(NamedTuple):
    """Of a threshold, for each arm."""

    is_above: Bools  # by the rewards so far
    is_settled: Bools

    def named(self, names: Sequence[str]) -> dict[str, str]:
        settled = np.flatnonzero(self.is_settled).tolist()
        return {names[arm]: "above" if self.is_above[arm] else "below" for arm in settled}


def rule_of(problem: Problem, *, late: bool) -> StoppingRule:
    """The swap bound does not hold at late counts, and the pairs' rule does."""
    problem = as_judged(problem)
    if late and problem.question == TopK.name and not problem.paired:
        return TopKRule(problem, late=True)
    return proved_rule(problem, late=late)


def sides_so_far(problem: Problem, seen: StatArrays) -> Sides:
    """Each arm is tested alone, with an equal share of delta. The rule for the whole answer settles no single arm."""
    sides, needed = rule_of(problem, late=True).review_one(seen)
    return Sides(is_above=np.where(needed, seen.means > problem.threshold, sides > 0), is_settled=~needed)
