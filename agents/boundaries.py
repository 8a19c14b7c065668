"""Boundaries for S_n, a sum of n independent zero-mean samples whose noise is sigma-sub-Gaussian.

Each function returns f(n), the bound on the sum, in the shape of `n`, and raises a ValueError if an argument is out of
its range. "Valid" means that S_n >= f(n) at any n at all has probability at most delta. That is one side: a two-sided
interval takes delta / 2. The radius f(n) / n around the sample mean then gives a confidence sequence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import DELTA
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import REQUIRED, Function, Options, declared, option, with_args
from bandit_envs.stopping import boundaries as formulas

__all__ = ["ah", "esah", "hoeffding", "lil", "lil2", "union"]


def _checked_counts(name: str, n: ArrayLike) -> Floats:
    counts = checks.floats(name, n)
    if not (np.isfinite(counts) & (counts >= 1)).all():
        raise ValueError(f"n counts samples, so it must be finite and at least 1, not {n!r}")
    return counts


@dataclass(frozen=True)
class _Walk(Options):
    """The arguments that all boundaries take."""

    n: Any = option("A count of samples, or an array of counts. Each is at least 1.", REQUIRED, _checked_counts)
    delta: float = DELTA.field(help="The chance of a crossing on one side, between 0 and 1.")
    sigma: float = option(
        "The sub-Gaussian scale of one sample. Rewards in [0, 1] have 0.5.", 0.5, between(0, strict=True)
    )

    def values(self, formula: Callable[..., formulas.Boundary], *parameters: float) -> Any:
        radii = formulas.boundary_radii(formula(self.delta, *parameters), self.n.ravel()).reshape(self.n.shape)
        return (2 * self.sigma * self.n * radii)[()]  # A single count gives a number, and not an array.


def _with_shared_args(function: Function) -> Function:
    function.__doc__ = function.__doc__ and with_args(function.__doc__, declared(_Walk))
    return function


@_with_shared_args
def ah(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5, *, a: float = 0.6, c: float = 1.1) -> Any:
    """The adaptive Hoeffding boundary (Zhao, Zhou, Sabharwal and Ermon, 2016). It is valid for all n at once.

    Args:
        a: The weight of the iterated logarithm. It must be above c / 2.
        c: The ratio of the geometric epochs in the proof. It must be above 1.

    Example:
        >>> from bandit_envs.agents import boundaries
        >>> print(boundaries.ah(1000).round(2))
        74.65
    """
    c = checks.number("c", c, 1, strict=True)
    a = checks.number("a", a, c / 2, strict=True)
    return _Walk(n, delta, sigma).values(formulas.ah, a, c)


@_with_shared_args
def esah(
    n: ArrayLike, delta: float = 0.05, sigma: float = 0.5, *, a: float = 0.55, c: float = 1.05, grid: bool = True
) -> Any:
    """The exponentially sparse AH boundary (Zhao, Zhou, Sabharwal and Ermon, 2016).

    It is valid for all n at once, and infinite except at the counts ceil(c ** k).

    Args:
        a: The weight of the iterated logarithm. It must be above 1 / 2.
        c: The ratio of the grid of counts. It must be above 1.
        grid: False gives the formula at every n, which is not valid.
    """
    c = checks.number("c", c, 1, strict=True)
    a = checks.number("a", a, 0.5, strict=True)
    values = _Walk(n, delta, sigma).values(formulas.esah, a, c)
    if not grid:
        return values
    counts = np.asarray(n)
    powers = np.floor(np.log(counts) / np.log(c))
    on_grid = (np.ceil(c**powers) == counts) | (np.ceil(c ** (powers + 1)) == counts)
    return np.where(on_grid, values, np.inf)[()]


@_with_shared_args
def hoeffding(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """Hoeffding's bound. It holds for one n that is fixed in advance, and is not valid for all n at once."""
    return _Walk(n, delta, sigma).values(formulas.hoeffding)


@_with_shared_args
def union(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """Hoeffding's bound with the risk delta / (2 n^2) at each n. It is valid for all n at once."""
    return _Walk(n, delta, sigma).values(formulas.union)


@_with_shared_args
def lil(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """The finite law of the iterated logarithm of Jamieson, Malloy, Nowak and Bubeck (2014).

    It is valid for all n at once, as published.
    """
    return _Walk(n, delta, sigma).values(formulas.lil)


@_with_shared_args
def lil2(n: ArrayLike, delta: float = 0.05, sigma: float = 0.5) -> Any:
    """Balsubramani's bound in the simplified form that the AH paper plots. It is not valid for small n."""
    return _Walk(n, delta, sigma).values(formulas.lil2)
