"""Which k arms have the highest means?"""

from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.questions.question import Question, picked


class TopK(Question):
    name = "top_k"
    env_id = "TopK-v0"
    default_means = "uniform"
    default_n_arms = 100
    default_distribution = "bernoulli"
    default_cost = 0.0
    several_picks = True
    fixed_budget = True

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """Aggregate regret (Zhou, Chen and Li, 2014). Both sides are sorted, so a perfect answer gives exactly 0."""
        return (np.sort(means)[:, -problem.k :] - np.sort(picked(means, picks))).sum(axis=1) / problem.k

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(np.diff(np.sort(means))[-problem.k]) if problem.k < len(means) else np.inf

    def answer_size(self, n_arms: int, k: Any) -> int:
        size = checks.integer("k", 10 if k is None else k, 1)
        if size > n_arms:
            raise ValueError(f"k = {size} is more than the {n_arms} arms; choose k from 1 to {n_arms}")
        return size

    def default_budget(self, n_arms: int) -> int:
        return 20 * n_arms
