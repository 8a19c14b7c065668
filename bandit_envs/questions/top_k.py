"""Which k arms have the highest means?"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, picked
from bandit_envs.game.comparisons import highest_first
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.questions.encodings import ArmSet
from bandit_envs.questions.question import (
    CurrentEstimates,
    HardCase,
    Question,
    borders_of_the_top,
    pulls_for_a_set,
    two_levels,
    z_scores_from,
)

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.bound import Bound, BoundSetting
    from bandit_envs.stopping.rule import StoppingRule


class TopK(Question):
    name = "top_k"
    env_id = "TopK-v0"
    encoding = ArmSet()
    own_arguments = ("k", "paired", "past")
    default_means = "uniform"
    default_n_arms = 100
    default_distribution = "bernoulli"
    default_fixed_budget = True
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9, 0.8, 0.3, 0.2, 0.1], "k": 2, "budget": 500}

    def answer_size(self, n_arms: int, k: Any) -> int:
        size = checks.integer("k", 10 if k is None else k, 1)
        if size > n_arms:
            raise ValueError(f"k = {size} is more than the {n_arms} arms; choose k from 1 to {n_arms}")
        return size

    def also_asked_by(self, problem: Problem) -> tuple[str, ...]:
        return ("best_arm",) if problem.k == 1 else ()

    def needs_no_pulls(self, problem: Problem) -> bool:
        return problem.k == problem.n_arms

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """Return aggregate regret (Zhou, Chen and Li, 2014).

        Both sides are sorted, so a perfect answer gives exactly 0.
        """
        return (np.sort(means)[:, -problem.k :] - np.sort(picked(means, picks))).sum(axis=1) / problem.k

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(np.diff(np.sort(means))[-problem.k]) if problem.k < len(means) else np.inf

    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        return highest_first(counts, means, tie_breaks)[..., : problem.k]

    def answer_measures(self, problem: Problem, means: Floats, picks: Ints, rounding: float) -> dict[str, Floats]:
        """Return the share of the picks in some true top k, and how far the worst is below the k-th best."""
        border = np.partition(means, -problem.k, axis=1)[:, -problem.k, None]
        chosen = picked(means, picks)
        places_for_ties = problem.k - (means > border + rounding).sum(axis=1)
        tied = np.minimum((np.abs(chosen - border) <= rounding).sum(axis=1), places_for_ties)
        hits = (chosen > border + rounding).sum(axis=1) + tied
        return {"precision": hits / problem.k, "shortfall": np.maximum(border[:, 0] - chosen.min(axis=1), 0.0)}

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        from bandit_envs.stopping.order import TopKRule
        from bandit_envs.stopping.swaps import SwapRule

        # With no regret to share out, pairs cost less. The swap bound needs sigma.
        return SwapRule if problem.epsilon > 0 and problem.sigma is not None else TopKRule

    def fixed_sample_size(self, problem: Problem) -> int:
        return pulls_for_a_set(problem)

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.orders import bound_for_top_k

        return bound_for_top_k(setting, means)

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        k = held.get("k", max(case.n_arms // 4, 1))
        if k > 1 and "n_arms" not in held:
            case = case._replace(n_arms=max(case.n_arms, 2 * k))
        if case.layout == "lone":
            case = case._replace(gap=k * case.gap)  # The regret is a mean over the picks.
        return {"means": two_levels(case, k), "k": k}

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        at_the_edge = estimates.ranked[:, problem.k - 1 : problem.k + 1]
        border = picked(estimates.means, at_the_edge).mean(axis=1, keepdims=True)
        return z_scores_from(border, problem, estimates)

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        return borders_of_the_top(problem.k, means)
