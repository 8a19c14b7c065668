"""What the agents for linear arms share: their declarations, the inverse Gram matrix, and optimal designs."""

from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.arms.linear import ANY_FEATURES, OptimalDesign, Span, optimal_design
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PROVED_LINEAR
from bandit_envs.game.refusals import Refusal
from bandit_envs.jit import summing_kernel

MOST_DESIGNED = 500  # A design looks at all pairs, so it takes no more points than this.
_TOLERANCE = 1e-2
_LEAST_VARIANCE = 1e-100  # It stands in for 0 where rounding makes two points one.


class Linear(BuiltIn):
    """The base of the agents for linear arms."""

    questions = ("best_arm",)
    guarantee = PROVED_LINEAR
    requires: ClassVar[dict[str, str]] = {"features": ANY_FEATURES}


class Precision(NamedTuple):
    """The inverse of a Gram matrix V, as applied to each point. V starts as the identity, and grows with each pull."""

    points: Floats
    solved: Floats  # Each point x has V^-1 x here.
    leverages: Floats  # Each point x has x' V^-1 x here.
    scratch: Floats


def new_precision(points: Floats) -> Precision:
    precision = Precision(points.copy(), np.empty(points.shape), np.empty(len(points)), np.empty(points.shape[1]))
    restart(precision)
    return precision


@summing_kernel
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for axis in range(len(one)):
        total += one[axis] * other[axis]
    return total


@summing_kernel
def add_scaled(total: Floats, factor: float, vector: Floats) -> None:
    for axis in range(len(total)):
        total[axis] += factor * vector[axis]


@summing_kernel
def restart(precision: Precision) -> None:
    for point, features in enumerate(precision.points):
        precision.solved[point] = 0.0
        add_scaled(precision.solved[point], 1.0, features)
        precision.leverages[point] = dot(features, features)


@summing_kernel
def add_pulls(precision: Precision, pulled: int, times: int) -> None:
    """Add a point's pulls to the Gram matrix, by the Sherman-Morrison formula."""
    direction = precision.scratch
    direction[:] = 0.0
    add_scaled(direction, 1.0, precision.solved[pulled])
    gain = times / (1 + times * precision.leverages[pulled])
    for point, features in enumerate(precision.points):
        overlap = dot(features, direction)
        add_scaled(precision.solved[point], -gain * overlap, direction)
        precision.leverages[point] -= gain * overlap * overlap


@summing_kernel
def variance_of_difference(precision: Precision, one: int, other: int) -> float:
    """Return the variance of the estimate of two means' difference, for a sigma of 1."""
    points = precision.points
    solved = precision.solved
    variance = 0.0
    for axis in range(points.shape[1]):
        variance += (solved[one, axis] - solved[other, axis]) * (points[one, axis] - points[other, axis])
    return max(variance, _LEAST_VARIANCE)


@summing_kernel
def most_informative(precision: Precision, one: int, other: int) -> int:
    """Return the point whose pull would most lower the variance of the estimate of two means' difference."""
    difference = precision.scratch
    for axis in range(len(difference)):
        difference[axis] = precision.points[one, axis] - precision.points[other, axis]
    best = one
    most = 0.0
    for point, solved in enumerate(precision.solved):
        gain = dot(solved, difference) ** 2 / (1 + precision.leverages[point])
        if gain > most:
            best = point
            most = gain
    return best


def check_designable(span: Span) -> None:
    if len(span.arms) > MOST_DESIGNED:
        raise Refusal(f"its design compares all pairs of at most {MOST_DESIGNED} different arms; use linear-race")


def design_for(span: Span, compared: Ints, *, of_pairs: bool = True) -> OptimalDesign:
    """Return the optimal design for the `compared` points' differences or, without `of_pairs`, for their means."""
    return _design(span.points.tobytes(), len(span.points), tuple(compared.tolist()), of_pairs)


@lru_cache(maxsize=64)  # Episodes meet the same points, and often compare the same ones.
def _design(packed: bytes, count: int, compared: tuple[int, ...], of_pairs: bool) -> OptimalDesign:
    points = np.frombuffer(packed).reshape(count, -1)
    directions = points[list(compared)]
    if of_pairs:
        ones, others = np.triu_indices(len(compared), 1)
        directions = directions[ones] - directions[others]
    return optimal_design(points, directions, _TOLERANCE)
