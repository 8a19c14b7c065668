"""Boundaries for S_n, a sum of n independent zero-mean samples whose noise is sigma-sub-Gaussian.

Each function gives f(n) for a count or an array of counts. "Valid" means that S_n >= f(n) at any n at all has
probability at most delta. That is one side: a two-sided interval takes delta / 2. The radius f(n) / n around
the sample mean then gives a confidence sequence.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandit_envs.inputs import checks
from bandit_envs.stopping import boundaries as formulas

__all__ = ["ah", "esah", "hoeffding", "lil", "lil2", "union"]


def ah(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5, *, a: float = 0.6, c: float = 1.1) -> Any:
    """The adaptive Hoeffding boundary (Zhao, Zhou, Sabharwal and Ermon, 2016). It is valid for all n at once.

    Args:
        n: A count of samples, or an array of counts. Each is at least 1.
        delta: The chance of a crossing on one side, between 0 and 1.
        sigma: The sub-Gaussian scale of one sample. Rewards in [0, 1] have 0.5.
        a: The weight of the iterated logarithm. It must be above c / 2.
        c: The ratio of the geometric epochs in the proof. It must be above 1.

    Returns:
        f(n), the bound on the sum, in the shape of `n`.

    Raises:
        ValueError: If an argument is out of its range.

    Example:
        >>> from bandit_envs.agents import boundaries
        >>> print(boundaries.ah(1000).round(2))
        74.65
    """
    c = checks.number("c", c, 1, strict=True)
    delta = _risk(delta)
    a = checks.number("a", a, c / 2, strict=True)
    return _values(formulas.ah(delta, a, c), n, sigma)


def esah(
    n: ArrayLike, delta: float = 0.05, sigma: float = 0.5, *, a: float = 0.55, c: float = 1.05, grid: bool = True
) -> Any:
    """The exponentially sparse AH boundary (Zhao, Zhou, Sabharwal and Ermon, 2016).

    It is valid for all n at once, and infinite except at the counts ceil(c ** k).

    Args:
        n: A count of samples, or an array of counts. Each is at least 1.
        delta: The chance of a crossing on one side, between 0 and 1.
        sigma: The sub-Gaussian scale of one sample. Rewards in [0, 1] have 0.5.
        a: The weight of the iterated logarithm. It must be above 1 / 2.
        c: The ratio of the grid of counts. It must be above 1.
        grid: False gives the formula at every n, which is not valid.

    Returns:
        f(n), the bound on the sum, in the shape of `n`.

    Raises:
        ValueError: If an argument is out of its range.

    Example:
        >>> from bandit_envs.agents import boundaries
        >>> print(boundaries.esah(10).round(2))
        6.93
    """
    c = checks.number("c", c, 1, strict=True)
    delta = _risk(delta)
    a = checks.number("a", a, 0.5, strict=True)
    values = _values(formulas.esah(delta, a, c), n, sigma)
    if not grid:
        return values
    counts = np.asarray(n)
    powers = np.floor(np.log(counts) / np.log(c))
    on_grid = (np.ceil(c**powers) == counts) | (np.ceil(c ** (powers + 1)) == counts)
    return np.where(on_grid, values, np.inf)[()]


def hoeffding(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """Hoeffding's bound. It holds for one n that is fixed in advance, and is not valid for all n at once.

    Args:
        n: A count of samples, or an array of counts. Each is at least 1.
        delta: The chance of a crossing on one side, between 0 and 1.
        sigma: The sub-Gaussian scale of one sample. Rewards in [0, 1] have 0.5.

    Returns:
        f(n), the bound on the sum, in the shape of `n`.

    Raises:
        ValueError: If an argument is out of its range.

    Example:
        >>> from bandit_envs.agents import boundaries
        >>> print(boundaries.hoeffding(1000).round(2))
        38.7
    """
    return _values(formulas.hoeffding(_risk(delta)), n, sigma)


def union(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """Hoeffding's bound with the risk delta / (2 n^2) at each n. It is valid for all n at once.

    Args:
        n: A count of samples, or an array of counts. Each is at least 1.
        delta: The chance of a crossing on one side, between 0 and 1.
        sigma: The sub-Gaussian scale of one sample. Rewards in [0, 1] have 0.5.

    Returns:
        f(n), the bound on the sum, in the shape of `n`.

    Raises:
        ValueError: If an argument is out of its range.

    Example:
        >>> from bandit_envs.agents import boundaries
        >>> print(boundaries.union(1000).round(2))
        93.55
    """
    return _values(formulas.union(_risk(delta)), n, sigma)


def lil(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """The finite law of the iterated logarithm of Jamieson, Malloy, Nowak and Bubeck (2014).

    It is valid for all n at once, as published.

    Args:
        n: A count of samples, or an array of counts. Each is at least 1.
        delta: The chance of a crossing on one side, between 0 and 1.
        sigma: The sub-Gaussian scale of one sample. Rewards in [0, 1] have 0.5.

    Returns:
        f(n), the bound on the sum, in the shape of `n`.

    Raises:
        ValueError: If an argument is out of its range.

    Example:
        >>> from bandit_envs.agents import boundaries
        >>> print(boundaries.lil(1000).round(2))
        94.97
    """
    return _values(formulas.lil(_risk(delta)), n, sigma)


def lil2(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """Balsubramani's bound in the simplified form that the AH paper plots. It is not valid for small n.

    Args:
        n: A count of samples, or an array of counts. Each is at least 1.
        delta: The chance of a crossing on one side, between 0 and 1.
        sigma: The sub-Gaussian scale of one sample. Rewards in [0, 1] have 0.5.

    Returns:
        f(n), the bound on the sum, in the shape of `n`.

    Raises:
        ValueError: If an argument is out of its range.

    Example:
        >>> from bandit_envs.agents import boundaries
        >>> print(boundaries.lil2(1000).round(2))
        76.5
    """
    return _values(formulas.lil2(_risk(delta)), n, sigma)


def _risk(delta: float) -> float:
    return checks.number("delta", delta, 0, 1, strict=True)


def _values(boundary: formulas.Boundary, n: ArrayLike, sigma: float) -> Any:
    counts = checks.floats("n", n)
    if not (np.isfinite(counts) & (counts >= 1)).all():
        raise ValueError(f"n counts samples, so it must be finite and at least 1, not {n!r}")
    scale = 2 * checks.number("sigma", sigma, 0, strict=True)
    radii = formulas.boundary_radii(boundary, counts.ravel()).reshape(counts.shape)
    return (scale * counts * radii)[()]  # a number for a number
