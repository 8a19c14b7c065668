"""In which order do the arms' means lie?"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, picked
from bandit_envs.game.comparisons import highest_first
from bandit_envs.game.problem import Problem
from bandit_envs.questions.encodings import ArmOrder
from bandit_envs.questions.question import CurrentEstimates, HardCase, Question, hoeffding_pulls
from bandit_envs.questions.registry import ids_that_take

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.bound import Bound, BoundSetting
    from bandit_envs.stopping.rule import StoppingRule


class Ranking(Question):
    name = "ranking"
    env_id = "Ranking-v0"
    encoding = ArmOrder()
    default_means = "linear"
    default_n_arms = 5

    def answer_size(self, n_arms: int, k: Any) -> int:
        if k not in (None, n_arms):
            raise ValueError(f"{self.env_id} orders all arms and takes no k; {ids_that_take('k')} does")
        return n_arms

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """Return the most by which an arm beats one that is placed before it."""
        in_order = picked(means, picks)
        return (in_order - np.minimum.accumulate(in_order, axis=1)).max(axis=1)

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(np.diff(np.sort(means)).min(initial=np.inf))

    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        return highest_first(counts, means, tie_breaks)

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        from bandit_envs.stopping.order import RankingRule

        return RankingRule

    def fixed_sample_size(self, problem: Problem) -> int:
        pairs = max(math.comb(problem.n_arms, 2), 1)
        return hoeffding_pulls(problem, 2, math.log(pairs), problem.epsilon)

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.orders import bound_for_ranking

        return bound_for_ranking(setting, means)

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        return {"means": [case.centre + case.gap * (case.n_arms / 2 - place) for place in range(case.n_arms)]}

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        in_order = picked(estimates.means, estimates.ranked)
        steps = np.abs(np.diff(in_order, axis=1, prepend=np.inf, append=-np.inf))
        nearest = picked(np.minimum(steps[:, :-1], steps[:, 1:]), estimates.ranked.argsort(axis=1))
        z = (nearest + problem.epsilon) / np.sqrt(2 * estimates.squared_errors)
        return z, np.zeros(z.shape, bool)

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        """Return each arm's nearest neighbour."""
        order = means.argsort(axis=1)
        in_order = picked(means, order)
        steps = np.diff(in_order, axis=1, prepend=-np.inf, append=np.inf)
        to_nearest = np.where(steps[:, :-1] < steps[:, 1:], -steps[:, :-1], steps[:, 1:])
        nearest = means + picked(np.nan_to_num(to_nearest, posinf=0.0), order.argsort(axis=1))
        return nearest, nearest
