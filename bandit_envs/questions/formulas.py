"""Formulas that several questions use."""

import math

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.inputs.arguments import or_default
from bandit_envs.questions.question import HardCase, Leaning


def hoeffding_pulls(problem: Problem, means_compared: int, log_errors: float, margin: float) -> int:
    """Pulls of each arm, by a union bound over the possible errors, each of which misses a sum of means by `margin`."""
    level = log_errors - math.log(problem.delta)
    return math.ceil(2 * problem.sigma**2 * means_compared * level / margin**2)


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


def sides_taken(problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
    """1 for each arm that seems to be above the threshold, and 0 for the others."""
    tied = (counts == 0) | (means == problem.threshold)
    guesses = or_default(_safe_side(problem), tie_breaks < 0.5)
    return np.where(tied, guesses, means > problem.threshold).astype(np.int64)


def distance_to_threshold(problem: Problem, means: Floats) -> float:
    """Of the nearest arm whose side is in question."""
    return float(np.abs(means - problem.threshold).min()) if _safe_side(problem) is None else np.inf


def _safe_side(problem: Problem) -> int | None:
    """With the threshold at the very edge of the rewards, one side is right for every mean."""
    if problem.bounds is None or problem.threshold not in problem.bounds:
        return None
    return int(problem.threshold == problem.bounds[0])


def worst_misplacement(problem: Problem, means: Floats, sides: Ints) -> Floats:
    """The furthest that an arm lies on the other side of the threshold than its answer says."""
    return np.maximum(((means - problem.threshold) * (1 - 2 * sides)).max(axis=1), 0.0) + 0.0  # never -0.0


def z_scores_from(border: float | Floats, problem: Problem, leaning: Leaning) -> tuple[Floats, Bools]:
    """For an answer that changes when an arm crosses a border."""
    z = (np.abs(leaning.means - border) + problem.epsilon) / np.sqrt(leaning.squared_errors)
    return z, np.zeros(z.shape, bool)
