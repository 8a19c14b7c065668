"""What the wrappers estimate from the samples and the problem alone, with a row for each episode."""

from collections.abc import Callable
from functools import lru_cache

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints, read_only
from bandit_envs.episodes.actions import EpisodeView, n_choices
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.registry import QUESTIONS

PRIOR_PULLS = 2  # They lie at the centre of the bounds. For rewards of 0 or 1, that is the uniform prior.
LIMIT = 8.0  # No feature is larger in size.
Features = NDArray[np.float32]


def centre_of(problem: Problem) -> float:
    return sum(problem.bounds) / 2 if problem.bounds else 0.0


def posterior_means(problem: Problem, seen: StatArrays) -> Floats:
    """Return the means under a flat prior. Without bounds, those are the sample means."""
    if problem.bounds is None:
        return seen.means
    return (seen.counts * seen.means + PRIOR_PULLS * centre_of(problem)) / (seen.counts + PRIOR_PULLS)


def leaders_of(problem: Problem, view: EpisodeView, *, posterior: bool) -> Ints:
    """Return the picks that lead now, by their posterior means or by their sample means."""
    counts = view.seen.counts
    means = view.seen.means
    if posterior and problem.bounds is not None:
        counts = counts + PRIOR_PULLS
        means = posterior_means(problem, view.seen)
    return QUESTIONS[problem.question].leaders(problem, counts, means, view.tie_breaks)


def noise_of(problem: Problem, seen: StatArrays) -> tuple[Floats, Floats]:
    """Return each episode's scale and its arms' variances. An estimated variance is shrunk towards the pooled one."""
    if problem.sigma is not None:
        return _known_noise(problem.sigma, len(seen.counts))
    scatters = seen.counts * seen.variances
    degrees = np.maximum(seen.counts - 1, 0)
    pooled = scatters.sum(axis=1, keepdims=True) / np.maximum(degrees.sum(axis=1, keepdims=True), 1)
    pooled[pooled == 0] = 1.0  # No noise has shown yet.
    return np.sqrt(pooled), (scatters + PRIOR_PULLS * pooled) / (degrees + PRIOR_PULLS)


@lru_cache(maxsize=16)
def _known_noise(sigma: float, rows: int) -> tuple[Floats, Floats]:
    scales = np.full((rows, 1), sigma)
    return read_only(scales), read_only(scales**2)


def feature_space(problem: Problem, encode: Callable[[EpisodeView], Features]) -> gym.spaces.Box:
    """Return the space of one episode's features. It encodes a blank episode, which refuses a question without any."""
    blank = np.zeros((1, problem.n_arms))
    seen = StatArrays(blank.astype(np.int64), blank, blank)
    features = encode(EpisodeView(seen, blank, None, np.zeros((1, n_choices(problem)))))
    return gym.spaces.Box(-LIMIT, LIMIT, features.shape[1:], np.float32)
