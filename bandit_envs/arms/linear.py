"""The mean of a linear arm is its public features times one hidden theta.

This module builds such arms, reduces their features to full rank, and finds least-squares fits and optimal designs.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints, read_only
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_spec, parse_value

MOST_ARMS = 10_000
MOST_FEATURES = 100
ANY_FEATURES = "any"  # An agent gives this as the `features` that it requires, if any will do.
_DEFAULT_SPHERE = 20  # This is the default number of arms on the sphere.
_DIGITS = 14  # Features of the size 1 are the same if they agree to this many digits.
_NEGLIGIBLE = 1e-12  # Among features of the size 1, a direction of a smaller extent does not count.
_LEAST_SHARE = 1e-12
_MOST_STEPS = 2000


class LinearArms(NamedTuple):
    features: Floats
    theta: Floats

    @property
    def means(self) -> Floats:
        means: Floats = (self.features * self.theta).sum(axis=1)  # Unlike a matrix product, equal rows tie exactly.
        return means


def soare(n_arms: Any, d: int = 2, omega: float = 0.1, norm: float = 2.0) -> LinearArms:
    """Return the d unit vectors, and one at the angle omega from the first, along which theta points."""
    unit_vectors = np.eye(checks.integer("d", d, 2, MOST_FEATURES))
    omega = checks.number("omega", omega)
    near_miss = math.cos(omega) * unit_vectors[0] + math.sin(omega) * unit_vectors[1]
    return LinearArms(np.vstack([unit_vectors, near_miss]), checks.number("norm", norm) * unit_vectors[0])


def sphere(n_arms: Any, d: int = 6, seed: int = 0) -> LinearArms:
    """Return random unit vectors, the same in every episode. Theta is next to one of the closest two."""
    size = checks.integer("n_arms", _DEFAULT_SPHERE if n_arms is None else n_arms, 2, MOST_ARMS)
    rng = np.random.default_rng(checks.integer("seed", seed, 0))
    features = rng.standard_normal((size, checks.integer("d", d, 2, MOST_FEATURES)))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    first = int(np.argmax([(features[arm + 1 :] @ features[arm]).max() for arm in range(size - 1)]))
    second = first + 1 + (features[first + 1 :] @ features[first]).argmax()
    return LinearArms(features, features[first] + 0.01 * (features[second] - features[first]))


NAMED_LINEAR: dict[str, Callable[..., LinearArms]] = {"soare": soare, "sphere": sphere}


def linear_arms(means: Any, features: Any, theta: Any, n_arms: Any) -> LinearArms | None:
    """Return the linear arms that the user's arguments describe, or None if they describe other arms."""
    if features is not None or theta is not None:
        if means is not None or features is None or theta is None:
            raise ValueError("linear arms need both features and theta, and no means: those are features times theta")
        return _checked(features, theta)
    if not isinstance(means, str):
        return None
    name, parameters = parse_spec(means)
    if name not in NAMED_LINEAR:
        return None
    checks.keywords(name, NAMED_LINEAR[name], parameters, skip=1)
    return NAMED_LINEAR[name](n_arms, **parameters)


def stands_for_any(features: Any) -> bool:
    return isinstance(features, str) and features == ANY_FEATURES


def _checked(features: Any, theta: Any) -> LinearArms:
    wanted = "a row of equally many numbers for each arm, as in [[1, 0], [0, 1], [1, 1]]"
    rows = checks.floats("features", parse_value(features) if isinstance(features, str) else features, wanted)
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"features must be {wanted}; not of shape {rows.shape}")
    checks.integer("the number of linear arms", len(rows), 1, MOST_ARMS)
    checks.integer("the number of features", rows.shape[1], 1, MOST_FEATURES)
    weights = np.atleast_1d(checks.floats("theta", theta))
    if weights.shape != rows.shape[1:]:
        raise ValueError(
            f"features has {len(rows):,} rows, one for each arm, of {rows.shape[1]} numbers, "
            f"so theta must be {rows.shape[1]} numbers, not of shape {weights.shape}"
        )
    for arm in np.flatnonzero(~(np.abs(rows) <= checks.LARGEST_REWARD).all(axis=1))[:1]:
        checks.number(f"each of the features of arm {arm}", float(np.abs(rows[arm]).max()))
    checks.number("each entry of theta", float(np.abs(weights).max()))
    return LinearArms(np.ascontiguousarray(rows), weights)


class Span(NamedTuple):
    """Each different row of the features is a point. The points do not depend on the order of the arms."""

    points: Floats  # They are written as combinations of the basis, whose own points are thus the unit vectors.
    basis: Ints  # These points span all the others, and are far from parallel.
    arms: Ints  # For each point, this is the first arm that has it.
    point_of: Ints  # This is each arm's point.


def span_of(features: Floats) -> Span:
    sizes = np.abs(features).max(axis=0)
    # Scaling keeps a feature's unit from deciding the rank.
    scaled = (features / np.where(sizes > 0, sizes, 1)).round(_DIGITS)
    order = np.lexsort(scaled.T)
    is_new = np.append(True, np.diff(scaled[order], axis=0).any(axis=1))
    point_of = np.empty(len(order), np.int64)
    point_of[order] = is_new.cumsum() - 1
    arms = order[is_new]
    return Span(*_in_basis(scaled[arms].tobytes(), len(arms)), arms, point_of)


@lru_cache(maxsize=8)  # Every episode has the same rows.
def _in_basis(packed: bytes, count: int) -> tuple[Floats, Ints]:
    from scipy.linalg import qr, solve_triangular

    triangle, pivots = qr(np.frombuffer(packed).reshape(count, -1).T, mode="r", pivoting=True)
    rank = int((np.abs(triangle.diagonal()) > _NEGLIGIBLE).sum())
    points = np.zeros((count, rank))
    if rank:
        points[pivots] = solve_triangular(triangle[:rank, :rank], triangle[:rank]).T
    return read_only(points), read_only(pivots[:rank].astype(np.int64))


def fitted_means(features: Floats, counts: Ints, means: Floats) -> Floats:
    """Return the means by least squares, for one episode or for each row. A direction without any pull counts as 0."""
    span = span_of(features)
    points = span.points[span.point_of]
    weighted = points.T * counts[..., None, :]
    gram = weighted @ points + _NEGLIGIBLE * (counts.sum(axis=-1)[..., None, None] + 1) * np.eye(len(span.basis))
    fitted: Floats = np.linalg.solve(gram, weighted @ means[..., None])[..., 0] @ span.points.T
    return fitted[..., span.point_of]


def is_linear(features: Floats, means: Floats) -> bool:
    span = span_of(features)
    implied = (span.points @ means[span.arms[span.basis]])[span.point_of]
    return bool(np.abs(implied - means).max() <= _NEGLIGIBLE * np.abs(means).max())


class OptimalDesign(NamedTuple):
    shares: Floats  # Each point gets this share of the pulls.
    variance: float  # This is the worst variance under these shares, for one pull in all and a sigma of 1.
    least_variance: float  # No shares can get below this.


def optimal_design(points: Floats, directions: Floats, tolerance: float) -> OptimalDesign:
    """Return the shares of the pulls at which the worst estimate along the `directions` has the least variance.

    It takes multiplicative steps for the shares and for an adversary's weights on the directions, since Frank-Wolfe can
    stall.
    """
    shares = np.full(len(points), 1 / len(points))
    weights = np.full(len(directions), 1 / len(directions))
    best = OptimalDesign(shares, np.inf, 0.0)
    for _ in range(_MOST_STEPS):
        solved = directions @ np.linalg.inv((points.T * shares) @ points)
        variances = np.einsum("ij,ij->i", solved, directions).clip(0)
        gains = np.einsum("ij,ij->i", points @ ((solved.T * weights) @ solved), points).clip(0)
        if variances.max() < best.variance:
            best = best._replace(shares=shares, variance=float(variances.max()))
        certified = float((weights @ variances) ** 2 / gains.max())  # This follows from the Cauchy-Schwarz inequality.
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
