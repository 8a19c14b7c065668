"""Is one mean above or below a threshold?"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.moves import whole_numbers
from bandit_envs.game.problem import Problem
from bandit_envs.questions.encodings import Encoding, illegal_answer
from bandit_envs.questions.formulas import (
    distance_to_threshold,
    hoeffding_pulls,
    sides_taken,
    worst_misplacement,
    z_scores_from,
)
from bandit_envs.questions.question import HardCase, Leaning, Question

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.yardstick import Bound, Yardstick
    from bandit_envs.stopping.rule import StoppingRule


BELOW, ABOVE = range(2)  # the picks


class Sign(Encoding):
    """An `Answer` gives the pick `BELOW` as -1, and `ABOVE` as +1."""

    def n_choices(self, problem: Problem) -> int:
        return 2

    def choices_by_place(self, problem: Problem, means: Floats, order: Ints) -> Ints:
        """The leading sign, then the other."""
        return np.where(means > problem.threshold, [ABOVE, BELOW], [BELOW, ABOVE])

    def picks(self, problem: Problem, choice: Any) -> Ints:
        sign = whole_numbers("Answer's choice", choice)
        if sign.tolist() not in ([-1], [1]):
            raise illegal_answer(problem, "-1 or +1", choice)
        return (sign + 1) // 2

    def choice(self, picks: Ints) -> int:
        return 2 * int(picks[0]) - 1

    def describe(self, picks: Ints, identities: Ints, names: list[str] | None) -> int:
        return self.choice(picks)

    def in_words(self, stored: Any) -> str:
        return "above" if stored > 0 else "below"


class MeanSign(Question):
    name = "sign"
    env_id = "MeanSign-v0"
    encoding = Sign()
    own_arguments = ("threshold",)
    has_one_arm = True
    default_means = "gap"
    default_n_arms = 1
    default_distribution = "bernoulli"
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9]}

    def answer_size(self, n_arms: int, k: Any) -> int:
        if n_arms != 1:
            raise ValueError(f"{self.env_id} has one arm, not {n_arms}; Threshold-v0 asks the same of several")
        return super().answer_size(n_arms, k)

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
        return hoeffding_pulls(problem, 1, 0.0, problem.epsilon)

    def lower_bound(self, yardstick: "Yardstick", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.sides import bound_for_sides

        return bound_for_sides(yardstick, means)

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        mean = case.centre - case.gap if case.layout == "mirrored" else case.centre + case.gap
        return {"means": [mean], "threshold": case.centre}

    def z_scores(self, problem: Problem, leaning: Leaning) -> tuple[Floats, Bools]:
        return z_scores_from(problem.threshold, problem, leaning)
