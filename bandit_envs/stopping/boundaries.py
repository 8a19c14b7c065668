"""A boundary limits a sum of noise. This module has the one formula behind them all, and each one's constants.

A boundary that holds at every count gives a confidence sequence for a mean, with the radius f(n) / n.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.jit import kernel, lazy_kernel

LIL_EPSILON = 0.01
LIL_CONSTANT = (2 + LIL_EPSILON) / LIL_EPSILON * math.log1p(LIL_EPSILON) ** -(1 + LIL_EPSILON)
_TABLE_SIZE = 2**14


class Boundary(NamedTuple):
    """A boundary is f(n) = sqrt(n * (a * ln(slope * ln n + offset) + g * ln n + b)), for noise with sigma = 1/2."""

    b: float
    a: float = 0.0
    slope: float = 0.0
    offset: float = 1.0
    g: float = 0.0
    grid: float = 0.0  # If this is set, the boundary holds only at the counts ceil(grid ** k).


def hoeffding(delta: float) -> Boundary:
    return Boundary(-math.log(delta) / 2)


def union(delta: float) -> Boundary:
    return Boundary(math.log(2 / delta) / 2, g=1.0)


@lru_cache  # Every episode asks for its agent's boundary.
def ah(delta: float, a: float = 0.6, c: float = 1.1) -> Boundary:
    return Boundary(c / 2 * math.log(_zeta(2 * a / c) / delta), a, 1 / math.log(c))


@lru_cache
def esah(delta: float, a: float = 0.55, c: float = 1.05) -> Boundary:
    return Boundary(math.log(_zeta(2 * a) / delta) / 2, a, 1 / math.log(c), grid=c)


def lil_at(omega: float, epsilon: float = LIL_EPSILON) -> Boundary:
    """Return n U(n, omega) of Jamieson, Malloy, Nowak and Bubeck (2014)."""
    a = (1 + math.sqrt(epsilon)) ** 2 * (1 + epsilon) / 2
    return Boundary(-a * math.log(omega), a, 1.0, math.log1p(epsilon))


def lil(delta: float) -> Boundary:
    return lil_at((delta / LIL_CONSTANT) ** (1 / (1 + LIL_EPSILON)))


def lil2(delta: float) -> Boundary:
    return Boundary(0.75 * math.log(2 / delta), 1.5, 1.0, math.log(2.5))


BOUNDARIES: dict[str, Callable[[float], Boundary]] = {
    "hoeffding": hoeffding,
    "union": union,
    "ah": ah,
    "esah": esah,
    "lil": lil,
    "lil2": lil2,
}


@kernel
def boundary_radius(boundary: Boundary, n: float) -> float:
    """Return f(n) / n. It is infinite where the formula has no value."""
    log_n = math.log(n)
    inner = boundary.slope * log_n + boundary.offset
    level = boundary.a * math.log(inner) + boundary.g * log_n + boundary.b if inner > 0 else 0.0
    return math.sqrt(level / n) if level > 0 else np.inf


@lazy_kernel()
def next_count(grid: float, n: int) -> int:
    """Return the first count above n on the grid ceil(grid ** k)."""
    power = math.floor(math.log(max(n, 1)) / math.log(grid)) - 1.0
    while math.ceil(grid**power) <= n:
        power += 1.0
    return math.ceil(grid**power)


@kernel
def step_from(boundary: Boundary, n: int) -> int:
    """Return the pulls from n to the next count at which the boundary holds."""
    return next_count(boundary.grid, n) - n if boundary.grid else 1


@lazy_kernel(most_numbers=_TABLE_SIZE)
def boundary_radii(boundary: Boundary, counts: Floats) -> Floats:
    return np.array([boundary_radius(boundary, n) if n > 0 else np.inf for n in counts])


class ConfidenceRadius(NamedTuple):
    """These are a boundary's radii in the rewards' units, with the first ones looked up."""

    boundary: Boundary
    scale: float
    table: Floats


@lru_cache(maxsize=64)
def radii(boundary: Boundary, scale: float) -> ConfidenceRadius:
    return ConfidenceRadius(boundary, scale, scale * boundary_radii(boundary, np.arange(_TABLE_SIZE, dtype=float)))


@kernel
def radius(radii: ConfidenceRadius, n: int) -> float:
    return radii.table[n] if n < _TABLE_SIZE else radii.scale * boundary_radius(radii.boundary, n)


@lru_cache
def _zeta(x: float) -> float:
    from scipy.special import zeta

    return float(zeta(x))
