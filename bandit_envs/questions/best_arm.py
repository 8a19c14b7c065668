"""Which arm has the highest mean?"""

from typing import cast

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.questions.question import Question


class BestArm(Question):
    name = "best_arm"
    env_id = "BestArm-v0"
    default_means = "power"
    default_n_arms = 10

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        rows = np.arange(len(means))
        best = means[rows, means.argmax(axis=1)]  # `max` is slow on short rows
        return cast(Floats, best - means[rows, picks[:, 0]])

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(np.ptp(np.sort(means)[-2:])) if len(means) > 1 else np.inf
