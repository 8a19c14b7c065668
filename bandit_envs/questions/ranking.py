"""In which order do the arms' means lie?"""

from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.questions.question import Question, picked


class Ranking(Question):
    name = "ranking"
    env_id = "Ranking-v0"
    default_means = "linear"
    default_n_arms = 5
    several_picks = True

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """The most by which an arm beats one that is placed before it."""
        in_order = picked(means, picks)
        return (in_order - np.minimum.accumulate(in_order, axis=1)).max(axis=1)

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(np.diff(np.sort(means)).min(initial=np.inf))

    def answer_size(self, n_arms: int, k: Any) -> int:
        if k not in (None, n_arms):
            raise ValueError(f"{self.env_id} orders all arms and takes no k; TopK-v0 does")
        return n_arms
