"""Kullback-Leibler divergences, for kernels."""

import math

from bandit_envs.jit import kernel


@kernel
def bernoulli_divergence(p: float, q: float) -> float:
    q = min(max(q, 1e-300), 1 - 1e-16)
    of_successes = p * math.log(p / q) if p > 0 else 0.0
    of_failures = (1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0
    return of_successes + of_failures
