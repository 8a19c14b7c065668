"""These kernels give Kullback-Leibler divergences, and the optimal shares of the pulls that follow from them.

The shares and the characteristic time T* are those of Garivier and Kaufmann (2016).
"""

import math

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.jit import kernel, lazy_kernel, sum_of


@kernel
def bernoulli_divergence(p: float, q: float) -> float:
    q = min(max(q, 1e-300), 1 - 1e-16)
    of_successes = p * math.log(p / q) if p > 0 else 0.0
    of_failures = (1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0
    return of_successes + of_failures


def characteristic_times(means: Floats, prices: Floats, *, binary: bool) -> Floats:
    """Return each arm's part of T*: the pulls that buy one nat of evidence against every rival for the least money."""
    order = means.argsort()
    ratios = np.ones(len(means))
    relative_prices = prices[order[:-1]] / prices[order[-1]]
    time = solve_allocation(binary, means[order[-1]], means[order[:-1]], relative_prices, ratios[:-1], 40)
    times = np.empty(len(means))
    times[order] = ratios * (time / ratios.sum())
    return times


@lazy_kernel()
def solve_allocation(
    binary: bool, best: float, rivals: Floats, prices: Floats | None, ratios: Floats, steps: int
) -> float:
    """Fill `ratios` with each rival's pulls for one pull of the best arm, and return T*.

    Means are those of Bernoulli arms, strictly inside (0, 1), or of Gaussian arms with sigma 1. `best` is above all
    rivals. Each of the `steps` halves the range of the evidence that a pull of the best arm buys against every rival.
    Any `prices` are the rivals' over the best arm's.
    """
    low = 0.0
    high = _divergence(binary, best, rivals.max())
    ratios[:] = 0.0
    for _ in range(steps):
        evidence = 0.5 * (low + high)
        balance = 0.0
        for arm in range(len(rivals)):
            ratios[arm], weight = _ratio_for(binary, best, rivals[arm], evidence, ratios[arm])
            balance += weight if prices is None else weight * prices[arm]
        if balance < 1:
            low = evidence
        else:
            high = evidence
    return (1 + sum_of(ratios)) / evidence


@kernel
def _ratio_for(binary: bool, best: float, rival: float, evidence: float, ratio: float) -> tuple[float, float]:
    """Return the ratio at which the rival's transport cost is `evidence`, and its term in the balance that must come to
    1.
    """
    if not binary:
        ratio = evidence / (_divergence(binary, best, rival) - evidence)
        return ratio, ratio * ratio
    for _ in range(50):  # The cost is concave, so Newton's method is safe.
        meeting = (best + ratio * rival) / (1 + ratio)
        own = bernoulli_divergence(best, meeting)
        slope = max(bernoulli_divergence(rival, meeting), 1e-300)
        short = evidence - own - ratio * slope
        ratio = max(ratio + short / slope, 0.0)
        if abs(short) < 1e-5 * evidence:
            break
    return ratio, own / slope


@kernel
def _divergence(binary: bool, p: float, q: float) -> float:
    return bernoulli_divergence(p, q) if binary else 0.5 * (p - q) * (p - q)
