"""Every lower bound has one premise: a method needs the evidence to tell its instance from any where it is wrong."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from bandit_envs.arms.family import ExponentialFamily
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem, known_sigma, prices_of, spent_on

MOST_LEVELS = 100  # A linear programme is solved for at most this many different means.
ONE_ARM_AT_A_TIME = (
    f"it moves one arm at a time, as it does for drawn means and for more than {MOST_LEVELS} different ones"
)
_STEPS = 40


class Bound(NamedTuple):
    pulls: Floats  # Each instance has a row, whose prices add up to its bound, and each arm has a column.
    looseness: str = ""  # This says why no method may come near the bound, even as delta falls to 0.

    def or_larger(self, other: "Bound", problem: Problem) -> "Bound":
        is_larger = spent_on(problem, other.pulls) > spent_on(problem, self.pulls)
        looseness = other.looseness if is_larger.any() else self.looseness
        return Bound(np.where(is_larger[:, None], other.pulls, self.pulls), looseness)


class Levels(NamedTuple):
    """A level is a group of arms that are alike, and so need equally many pulls."""

    arms: Ints  # This has one arm of each level.
    places: Ints  # This has each arm's level.
    sizes: Ints
    prices: Floats  # This has the price of one pull of all arms of each level.


class BoundSetting(NamedTuple):
    """A question builds its bound from this: the family's divergence, and the evidence that delta needs."""

    problem: Problem
    family: ExponentialFamily
    rounding: float  # An answer may miss by this much and still be right.
    is_fixed: bool  # This says whether one instance serves every episode, so that its bound may take some time.
    deviations: Floats | None = None  # Gaussian arms have these where their deviations are not simply sigma.

    @property
    def evidence(self) -> float:
        """The evidence that tells an answer which has the chance 1 - delta from one which has delta."""
        return float(binary_divergence(1 - self.problem.delta, self.problem.delta))

    @property
    def support(self) -> tuple[float, float]:
        return self.problem.bounds or self.family.support or (-math.inf, math.inf)

    def divergence(self, means: Floats, others: Floats | float) -> Floats:
        """Return the divergence of one pull.

        Without a sigma, the other arm has the variance that is the hardest to tell.
        """
        if self.deviations is None:
            return self.family.divergence(means, others, known_sigma(self.problem))
        squares = ((means - others) / self.deviations) ** 2
        return (np.log1p(squares) if self.problem.sigma is None else squares) / 2

    def of_arms(self, arms: Ints) -> "BoundSetting":
        return self if self.deviations is None else self._replace(deviations=self.deviations[arms])

    def levels(self, means: Floats, apart: int | None = None) -> Levels:
        """Group one row of means, among arms of the same price.

        The arm `apart` has a level to itself, and so has every arm if there are deviations.
        """
        keys = means.copy() if self.deviations is None else np.arange(len(means), dtype=float)
        if apart is not None and self.deviations is None:
            keys[apart] = np.inf
        prices = prices_of(self.problem)
        pairs = keys if self.problem.prices is None else np.rec.fromarrays([keys, prices])
        _, arms, places, sizes = np.unique(pairs, return_index=True, return_inverse=True, return_counts=True)
        return Levels(arms, places, sizes, sizes * prices[arms])

    def pulls_to_pass(self, means: Floats, limits: Floats | float) -> Floats:
        """Return the pulls that show each mean not to be just beyond its limit.

        None is needed where no mean could be.
        """
        low, high = self.support
        with np.errstate(divide="ignore"):
            return np.where((low < limits) & (limits < high), self.evidence / self.divergence(means, limits), 0.0)

    def levels_for_a_programme(self, means: Floats) -> Levels | None:
        """Return the levels of the first row of means, or None where a linear programme would take too long."""
        levels = self.levels(means[0]) if self.is_fixed else None
        return levels if levels and len(levels.arms) <= MOST_LEVELS else None


def binary_divergence(chance: Floats | float, other: float) -> Floats:
    divergence: Floats = rel_entr(chance, other) + rel_entr(1 - chance, 1 - other)
    return divergence


def bisect(is_past: Callable[[Floats], Bools], low: Floats, high: Floats) -> Floats:
    """Return, for each entry, the last point that is found not to be past the root, or `low`."""
    for _ in range(_STEPS):
        middle = (low + high) / 2
        past = is_past(middle)
        low = np.where(past, low, middle)
        high = np.where(past, middle, high)
    return low
