"""Which arms' means are above a threshold?"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.questions.encodings import ArmSubset
from bandit_envs.questions.formulas import (
    distance_to_threshold,
    hoeffding_pulls,
    sides_taken,
    worst_misplacement,
    z_scores_from,
)
from bandit_envs.questions.question import HardCase, Leaning, Question
from bandit_envs.questions.registry import ids_that_take

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.yardstick import Bound, Yardstick
    from bandit_envs.stopping.rule import StoppingRule


class Threshold(Question):
    name = "threshold"
    env_id = "Threshold-v0"
    encoding = ArmSubset()
    own_arguments = ("threshold",)
    needs_threshold_within_bounds = True
    default_means = "gap"
    default_distribution = "bernoulli"
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9, 0.8, 0.1], "threshold": 0.5}

    def answer_size(self, n_arms: int, k: Any) -> int:
        if k is not None:
            raise ValueError(f"{self.env_id} names any number of arms and takes no k; {ids_that_take('k')} does")
        return n_arms

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        return worst_misplacement(problem, means, picks)

    def margin(self, problem: Problem, means: Floats) -> float:
        return distance_to_threshold(problem, means)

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
