"""A row of features for each arm, which mean the same at any number of arms."""

import math

import numpy as np

from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import read_only
from bandit_envs.game.problem import Problem
from bandit_envs.game.sight import Sight
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.arm_columns import COLUMNS, Arms, Settings, describe
from bandit_envs.wrappers.base import EitherEnv
from bandit_envs.wrappers.estimates import PRIOR_PULLS, centre_of, noise_of, posterior_means
from bandit_envs.wrappers.observing import Encoder, Features, Observing, VectorObserving


def horizon_of(problem: Problem) -> int:
    """The most pulls that can pay. At a price, more than this many would cost more than an error."""
    if problem.fixed_budget or problem.cost == 0:
        return problem.budget
    return min(problem.budget, math.ceil(1 / problem.cost))


class ByArm(Encoder):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._question = QUESTIONS[problem.question]
        self._settings = Settings(
            k=problem.k,
            centre=centre_of(problem),
            epsilon=problem.epsilon,
            prior_pulls=PRIOR_PULLS + 1.0 if problem.bounds else 0.0,  # as in the variance of a beta distribution
            is_binary=FAMILIES[problem.family].is_binary,
            horizon=float(horizon_of(problem)),
        )
        self._under_a_shield = self._settings._replace(horizon=0.0)

    def features(self, sight: Sight) -> Features:
        problem = self.problem
        seen = sight.seen
        means = posterior_means(problem, seen)
        scales, noises = noise_of(problem, seen)
        lows, highs = map(np.ascontiguousarray, self._question.borders(problem, means))
        if sight.review is not None:
            is_open = sight.review.needed
        elif self._question.encoding.several_picks:
            is_open = sight.chosen[:, : problem.n_arms] == 0
        else:
            is_open = np.ones((len(means), 1), bool)
        arms = Arms(read_only(seen.counts), read_only(means), noises, scales, lows, highs, is_open)
        features = np.empty((*means.shape, COLUMNS), np.float32)
        describe(self._settings if sight.review is None else self._under_a_shield, arms, features)
        return features


class VectorArmFeatures(VectorObserving):
    def __init__(self, env: EitherEnv) -> None:
        super().__init__(env)
        self._show(ByArm(self.problem))


class ArmFeatures(Observing):
    """An observation with a row for each arm, for a network that treats all arms alike. The actions stay as they are.

    A row means the same at any number of arms, and its last four columns are the same for all arms. They use the
    samples and the problem alone. docs/learning.md lists them.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import ArmFeatures, StopAction
        >>> envs = ArmFeatures(StopAction(gym.make_vec("TopK-v0", 8, n_arms=20, k=5)))
        >>> envs.reset(seed=0)[0].shape
        (8, 20, 12)
    """

    _for_vectors = VectorArmFeatures

    def __init__(self, env: EitherEnv) -> None:
        super().__init__(env)
        self._show(ByArm(self.problem))
