"""The rewards of named arms that were sampled independently, whatever shape they came in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints, as_rewards
from bandit_envs.game.tally import origin_near


class Grouping(Enum):
    """This says what the rewards of one block have in common."""

    PERIOD = auto()
    ROW = auto()  # They were counted in one row.
    STRETCH = auto()  # They stand in one stretch of a long table.
    COVERAGE = auto()  # Their items were scored by the same number of arms.


class Blocks(NamedTuple):
    """The arrays have an entry for each arm and each group in which it has rewards, sorted by arm and then by group."""

    grouping: Grouping
    arms: Ints
    groups: Ints  # Periods are numbered in the order of time.
    counts: Ints
    means: Floats
    variances: Floats


@dataclass(frozen=True)
class Table:
    """Entry i says that arm `arms[i]` paid `values[i]`, `weights[i]` times.

    An arm may have no entry. Its count and its variance are then 0, and its mean is NaN.
    """

    names: list[str]
    arms: Ints
    values: Floats
    weights: Ints
    reading: str = ""  # This says in words what was read.
    dependence: str = ""  # This is a clause if the table shows that its observations are not independent.
    unaveraged: "Table | None" = None  # If the values are means of repeats, this has the rewards as written.
    remedy: str = ""  # This says what the table's owner can do about the dependence.
    clipped: int = 0  # This many rewards were moved to a bound.
    range_of_words: tuple[float, float] | None = None  # If all rewards were words, none can be worth more or less.
    periods: Blocks | None = None
    blocks: Sequence[Blocks] = ()  # These are other splits of the rewards, in which a changing mean would show.

    @cached_property
    def counts(self) -> Ints:
        return self._sums(self.weights)

    @cached_property
    def means(self) -> Floats:
        origin = origin_near(self.values[0], np.ptp(self.extremes)) if len(self.values) else 0.0
        sums = self._weighted_sums(self.values - origin if origin else self.values)
        return origin + sums / np.where(self.counts, self.counts, np.nan)

    @cached_property
    def variances(self) -> Floats:
        return self._weighted_sums((self.values - self.means[self.arms]) ** 2) / np.maximum(self.counts, 1)

    @cached_property
    def third_moments(self) -> Floats:
        return self._weighted_sums((self.values - self.means[self.arms]) ** 3) / np.maximum(self.counts, 1)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    @cached_property
    def binary(self) -> bool:
        """Say whether every value is 0 or 1. The first few values settle it for most other tables."""
        return all(((part == 0) | (part == 1)).all() for part in (self.values[:100], self.values))

    @property
    def binary_range(self) -> bool:
        """Say whether every reward was written as 0 or 1, so that means of repeats lie between those too."""
        return (self.unaveraged or self).binary

    def checked_bounds(self, stated: tuple[float, float] | None) -> tuple[float, float]:
        """Return the stated bounds after checking the rewards against them, or the table's range if none are stated."""
        if self.unaveraged is not None:
            return self.unaveraged.checked_bounds(stated)
        lowest, highest = self.extremes
        if stated is None:
            if lowest == highest and not self.binary:
                raise ValueError(f"every reward in the table is {lowest:g}, so it has no range; give bounds")
            return (0.0, 1.0) if self.binary else (lowest, highest)
        for value in (lowest, highest):
            if not stated[0] <= value <= stated[1]:
                raise ValueError(
                    f"arm {self.names[self.arms[np.argmax(self.values == value)]]!r} has a reward of {value:g}, "
                    f"outside the bounds ({stated[0]:g}, {stated[1]:g})"
                )
        return stated

    def mirrored(self, bounds: tuple[float, float]) -> "Table":
        """Turn costs into rewards within the same bounds."""
        return replace(self, values=as_rewards(self.values, bounds), unaveraged=None)

    @cached_property
    def empty_arms(self) -> list[str]:
        return [self.names[arm] for arm in np.flatnonzero(self.counts == 0)]

    def without_empty_arms(self) -> "Table":
        kept = self.counts > 0
        names = [self.names[arm] for arm in np.flatnonzero(kept)]
        return replace(self, names=names, arms=(kept.cumsum() - 1)[self.arms])

    @cached_property
    def uneven_weights(self) -> Ints | None:
        """Return the weights, or None if all are 1, which spares a long table two copies of its rows."""
        return None if self.weights.min(initial=1) == self.weights.max(initial=1) else self.weights

    def _weighted_sums(self, terms: Floats) -> Floats:
        return self._sums(terms if self.uneven_weights is None else self.weights * terms)

    def _sums(self, terms: Floats | Ints) -> NDArray[Any]:
        """Add up each arm's terms. `numpy.bincount` would copy the arms of a long table to widen them."""
        sums = np.zeros(len(self.names), terms.dtype)
        np.add.at(sums, self.arms, terms)
        return sums
