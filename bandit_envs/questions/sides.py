"""What the sign and the threshold share: each arm is put on one side of a threshold."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.inputs.arguments import or_default
from bandit_envs.questions.formulas import hoeffding_pulls, z_scores_from
from bandit_envs.questions.question import HardCase, Leaning, Question

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.yardstick import Bound, Yardstick
    from bandit_envs.stopping.rule import StoppingRule


class Sides(Question):
    """There is a pick for each arm: 1 for above, and 0 for below."""

    own_arguments = ("threshold",)
    default_means = "gap"
    default_distribution = "bernoulli"

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """The furthest that an arm lies on the other side than its pick says."""
        return np.maximum(((means - problem.threshold) * (1 - 2 * picks)).max(axis=1), 0.0) + 0.0  # never -0.0

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(np.abs(means - problem.threshold).min()) if _safe_side(problem) is None else np.inf

    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        return sides_taken(problem, counts, means, tie_breaks)

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        from bandit_envs.stopping.threshold import ThresholdRule

        return ThresholdRule

    def fixed_sample_size(self, problem: Problem) -> int:
        return hoeffding_pulls(problem, 1, math.log(problem.n_arms), problem.epsilon)

    def lower_bound(self, yardstick: "Yardstick", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.sides import bound_for_sides

        return bound_for_sides(yardstick, means)

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        """All arms lie a gap from the threshold: on one side, or with one or a quarter of them on the other."""
        sides = np.full(case.n_arms, -1 if case.layout == "mirrored" else 1)
        if case.layout == "outlier":
            sides[max(case.n_arms // 4, 1) :] = -1
        if case.layout == "lone":
            sides[1:] = -1
        return {"means": (case.centre + case.gap * sides).tolist(), "threshold": case.centre}

    def z_scores(self, problem: Problem, leaning: Leaning) -> tuple[Floats, Bools]:
        return z_scores_from(problem.threshold, problem, leaning)

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        threshold = np.full((len(means), 1), problem.threshold)
        return threshold, threshold


def sides_taken(problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
    """1 for each arm that seems to be above the threshold, and 0 for the others."""
    tied = (counts == 0) | (means == problem.threshold)
    guesses = or_default(_safe_side(problem), tie_breaks < 0.5)
    return np.where(tied, guesses, means > problem.threshold).astype(np.int64)


def _safe_side(problem: Problem) -> int | None:
    """With the threshold at the very edge of the rewards, one side is right for every mean."""
    if problem.bounds is None or problem.threshold not in problem.bounds:
        return None
    return int(problem.threshold == problem.bounds[0])
