"""Formulas that several questions use."""

import math

import numpy as np

from bandit_envs.arrays import Bools, Floats
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.questions.question import HardCase, Leaning


def hoeffding_pulls(problem: Problem, means_compared: int, log_errors: float, margin: float) -> int:
    """Pulls of each arm, by a union bound over the possible errors, each of which misses a sum of means by `margin`."""
    level = log_errors - math.log(problem.delta)
    return math.ceil(2 * known_sigma(problem) ** 2 * means_compared * level / margin**2)


def pulls_for_a_set(problem: Problem) -> int:
    """The union bound is over all sets of k arms."""
    n_arms = problem.n_arms
    k = problem.k
    log_sets = math.lgamma(n_arms + 1) - math.lgamma(k + 1) - math.lgamma(n_arms - k + 1)
    return hoeffding_pulls(problem, 2 * min(k, n_arms - k), log_sets, k * problem.epsilon)


def two_levels(case: HardCase, k: int) -> list[float]:
    """Means of which the first k are above the rest by the gap."""
    means = [case.centre + case.gap / 2] * k + [case.centre - case.gap / 2] * (case.n_arms - k)
    if case.layout == "outlier" and case.n_arms > 2:
        means[-1] = case.centre - 10 * case.unit
    return means


def z_scores_from(border: float | Floats, problem: Problem, leaning: Leaning) -> tuple[Floats, Bools]:
    """For an answer that changes when an arm crosses a border."""
    z = (np.abs(leaning.means - border) + problem.epsilon) / np.sqrt(leaning.squared_errors)
    return z, np.zeros(z.shape, bool)


def borders_of_the_top(k: int, means: Floats) -> tuple[Floats, Floats]:
    """The best mean outside the top k, and the worst inside it."""
    ranked = np.sort(means, axis=1)
    worst_inside = means.shape[1] - k
    return ranked[:, max(worst_inside - 1, 0), None], ranked[:, worst_inside, None]
