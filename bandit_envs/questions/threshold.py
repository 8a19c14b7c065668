"""Which arms' means are above a threshold? The sign of one mean is the same question with a single arm."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import ABOVE, BELOW, safe_side, sides_taken
from bandit_envs.game.moves import whole_numbers
from bandit_envs.game.problem import Problem
from bandit_envs.questions.encodings import ArmSubset, Encoding, illegal_answer
from bandit_envs.questions.question import CurrentEstimates, HardCase, Question, hoeffding_pulls, z_scores_from
from bandit_envs.questions.registry import ids_that_take

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.bound import Bound, BoundSetting
    from bandit_envs.stopping.rule import StoppingRule


class ThresholdQuestion(Question):
    """The sign and the threshold share this base. There is a pick for each arm: 1 for above, and 0 for below."""

    own_arguments: ClassVar[tuple[str, ...]] = ("threshold",)
    default_means = "gap"
    default_distribution = "bernoulli"

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """Return the furthest that an arm lies on the other side than its pick says."""
        # Adding 0.0 turns -0.0 into 0.0.
        return np.maximum(((means - problem.threshold) * (1 - 2 * picks)).max(axis=1), 0.0) + 0.0

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(np.abs(means - problem.threshold).min()) if safe_side(problem) is None else np.inf

    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        return sides_taken(problem, counts, means, tie_breaks)

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        from bandit_envs.stopping.threshold import ThresholdRule

        return ThresholdRule

    def fixed_sample_size(self, problem: Problem) -> int:
        return hoeffding_pulls(problem, 1, math.log(problem.n_arms), problem.epsilon)

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.sides import bound_for_sides

        return bound_for_sides(setting, means)

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        """All arms lie a gap from the threshold: on one side, or with one or a quarter of them on the other."""
        sides = np.full(case.n_arms, -1 if case.layout == "mirrored" else 1)
        if case.layout == "outlier":
            sides[max(case.n_arms // 4, 1) :] = -1
        if case.layout == "lone":
            sides[1:] = -1
        return {"means": (case.centre + case.gap * sides).tolist(), "threshold": case.centre}

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        return z_scores_from(problem.threshold, problem, estimates)

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        threshold = np.full((len(means), 1), problem.threshold)
        return threshold, threshold


class Sign(Encoding):
    """An `Answer` gives the pick `BELOW` as -1, and `ABOVE` as +1."""

    def n_choices(self, problem: Problem) -> int:
        return 2

    def choices_by_place(self, problem: Problem, means: Floats, order: Ints) -> Ints:
        """Return the leading sign, then the other."""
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


class MeanSign(ThresholdQuestion):
    """Is one mean above or below a threshold?"""

    name = "sign"
    env_id = "MeanSign-v0"
    encoding = Sign()
    has_one_arm = True
    default_n_arms = 1
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9]}

    def answer_size(self, n_arms: int, k: Any) -> int:
        if n_arms != 1:
            raise ValueError(f"{self.env_id} has one arm, not {n_arms}; Threshold-v0 asks the same of several")
        return super().answer_size(n_arms, k)


class Threshold(ThresholdQuestion):
    """Which arms' means are above a threshold?"""

    name = "threshold"
    env_id = "Threshold-v0"
    encoding = ArmSubset()
    own_arguments = ("threshold", "past")
    needs_threshold_within_bounds = True
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9, 0.8, 0.1], "threshold": 0.5}

    def answer_size(self, n_arms: int, k: Any) -> int:
        if k is not None:
            raise ValueError(f"{self.env_id} names any number of arms and takes no k; {ids_that_take('k')} does")
        return n_arms
