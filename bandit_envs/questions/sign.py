"""Is one mean above or below a threshold?"""

from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.moves import whole_numbers
from bandit_envs.game.problem import Problem
from bandit_envs.questions.question import Question


class MeanSign(Question):
    """Pick 0 is "below" and pick 1 is "above"."""

    name = "sign"
    env_id = "MeanSign-v0"
    default_means = "gap"
    default_n_arms = 1
    default_distribution = "bernoulli"

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        return np.maximum((means[:, 0] - problem.threshold) * (1 - 2 * picks[:, 0]), 0.0) + 0.0  # never -0.0

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(abs(means[0] - problem.threshold))

    def answer_size(self, n_arms: int, k: Any) -> int:
        if n_arms != 1:
            raise ValueError(f"{self.env_id} has one arm, not {n_arms}; BestArm-v0 compares several")
        return super().answer_size(n_arms, k)

    def n_choices(self, problem: Problem) -> int:
        return 2

    def picks(self, problem: Problem, choice: Any) -> Ints:
        sign = whole_numbers("Answer's choice", choice)
        if sign.tolist() not in ([-1], [1]):
            raise ValueError(f"illegal move: an Answer for {self.env_id} must be -1 or +1, not {choice}")
        return (sign + 1) // 2

    def choice(self, picks: Ints) -> int:
        return 2 * int(picks[0]) - 1

    def describe(self, picks: Ints, identities: Ints, names: list[str] | None) -> int:
        return self.choice(picks)

    def leaders(self, problem: Problem, counts: Any, means: Floats, tie_breaks: Floats) -> Ints:
        tied = (counts == 0) | (means == problem.threshold)
        return np.where(tied, tie_breaks < 0.5, means > problem.threshold).astype(np.int64)
