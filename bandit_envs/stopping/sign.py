"""The stopping rule for the sign: the mixture's e-value against the far side of the threshold reaches 1 / delta."""

import math

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import allocating_kernel
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.questions.sign import BELOW
from bandit_envs.stopping.mixture import GAUSSIAN, Units, log_e_value, mirrored, summary_of, units_of
from bandit_envs.stopping.rule import Review, StoppingRule, row_of


class SignRule(StoppingRule):
    """Ville's inequality covers all of the one arm's counts at once, so late rewards cost nothing."""

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        problem = self.problem
        picks = QUESTIONS[problem.question].leaders(problem, seen.counts, seen.means, tie_breaks)
        review = Review(picks, np.zeros(seen.counts.shape, bool))
        _mark_unproved(units_of(problem), problem.threshold, problem.epsilon, -math.log(problem.delta), seen, review)
        return review


@allocating_kernel
def _mark_unproved(
    units: Units, threshold: float, epsilon: float, level: float, seen: StatArrays, review: Review
) -> None:
    for row in range(len(review.picks)):
        summary = summary_of(units, row_of(seen, row), 0)
        null = (threshold - units.origin) / units.width
        if review.picks[row, 0] == BELOW:
            summary = mirrored(summary)
            null = 1 - null
        null -= epsilon / units.width
        is_impossible = units.model != GAUSSIAN and null <= 0
        review.needed[row, 0] = not (is_impossible or log_e_value(units.model, summary, null)[0] >= level)
