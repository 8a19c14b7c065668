"""Is one mean above or below a threshold?"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.moves import whole_numbers
from bandit_envs.game.problem import Problem
from bandit_envs.questions.encodings import Encoding, illegal_answer
from bandit_envs.questions.sides import Sides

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


class MeanSign(Sides):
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
