"""Which arms are above the threshold, with a proof: pull every arm whose side is still open."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, arrays_of
from bandit_envs.questions.threshold import Threshold
from bandit_envs.stopping.threshold import ThresholdRule

_GROWTH = 0.03


@dataclass
class ThresholdRace(BuiltIn):
    """Sample each arm until its side is proved. Rejecting many arms costs only the logarithm of the few that pass."""

    questions = ("threshold",)
    guarantee = PROVED
    resumes_from_any_counts = True
    late: ClassVar[bool] = False  # The stopping rule takes this, for a start from counts that others chose.

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rule = ThresholdRule(problem, late=self.late)
        self.guarantee = self._rule.guarantee
        self._tie_breaks = rng.random(problem.n_arms)

    def act(self, stats: Stats) -> Move:
        review = self._rule.review_one(arrays_of(stats), self._tie_breaks)
        arms = np.flatnonzero(review.needed)
        if not len(arms):
            return Answer(Threshold.encoding.choice(review.picks))
        return Pull(arms, np.maximum(_GROWTH * stats.counts[arms], 1).astype(np.int64))
