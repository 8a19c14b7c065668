"""Optimal designs: the shares of the pulls at which the worst of some linear estimates has the least variance."""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats

_LEAST_SHARE = 1e-12
_MOST_STEPS = 2000


class OptimalDesign(NamedTuple):
    shares: Floats  # of each point
    variance: float  # the worst under these shares, for one pull in all and a sigma of 1
    least_variance: float  # which no shares can get below


def optimal_design(points: Floats, directions: Floats, tolerance: float) -> OptimalDesign:
    """Multiplicative steps for the shares and for an adversary's weights on the directions. Frank-Wolfe can stall."""
    shares = np.full(len(points), 1 / len(points))
    weights = np.full(len(directions), 1 / len(directions))
    best = OptimalDesign(shares, np.inf, 0.0)
    for _ in range(_MOST_STEPS):
        solved = directions @ np.linalg.inv((points.T * shares) @ points)
        variances = np.einsum("ij,ij->i", solved, directions).clip(0)
        gains = np.einsum("ij,ij->i", points @ ((solved.T * weights) @ solved), points).clip(0)
        if variances.max() < best.variance:
            best = best._replace(shares=shares, variance=float(variances.max()))
        certified = float((weights @ variances) ** 2 / gains.max())  # by the Cauchy-Schwarz inequality
        best = best._replace(least_variance=max(best.least_variance, certified))
        if best.variance <= (1 + tolerance) * best.least_variance:
            break
        shares = _normalised(shares * np.sqrt(gains))
        weights = _normalised(weights * np.sqrt(variances))
    return best


def _normalised(weights: Floats) -> Floats:
    floored = np.maximum(weights / weights.sum(), _LEAST_SHARE)
    shares: Floats = floored / floored.sum()
    return shares


Design = OptimalDesign  # moved
