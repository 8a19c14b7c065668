"""Each arm's mean and noise as the problem and the samples alone suggest them, with a row for each episode."""

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.sight import Sight
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.registry import QUESTIONS

PRIOR_PULLS = 2  # at the centre of the bounds, which for rewards of 0 or 1 is the uniform prior


def centre_of(problem: Problem) -> float:
    return sum(problem.bounds) / 2 if problem.bounds else 0.0


def posterior_means(problem: Problem, seen: StatArrays) -> Floats:
    """Under a flat prior. Without bounds, those are the sample means."""
    if problem.bounds is None:
        return seen.means
    return (seen.counts * seen.means + PRIOR_PULLS * centre_of(problem)) / (seen.counts + PRIOR_PULLS)


def leaders_of(problem: Problem, sight: Sight, *, posterior: bool) -> Ints:
    counts = sight.seen.counts
    means = sight.seen.means
    if posterior and problem.bounds is not None:
        counts = counts + PRIOR_PULLS
        means = posterior_means(problem, sight.seen)
    return QUESTIONS[problem.question].leaders(problem, counts, means, sight.tie_breaks)


def noise_of(problem: Problem, seen: StatArrays) -> tuple[Floats, Floats]:
    """Each episode's scale, and its arms' variances. An unknown one is the arm's own, drawn towards all arms'."""
    if problem.sigma is not None:
        scales = np.full((len(seen.counts), 1), problem.sigma)
        return scales, scales**2
    scatters = seen.counts * seen.variances
    degrees = np.maximum(seen.counts - 1, 0)
    pooled = scatters.sum(axis=1, keepdims=True) / np.maximum(degrees.sum(axis=1, keepdims=True), 1)
    pooled[pooled == 0] = 1.0  # no noise has shown yet
    return np.sqrt(pooled), (scatters + PRIOR_PULLS * pooled) / (degrees + PRIOR_PULLS)
