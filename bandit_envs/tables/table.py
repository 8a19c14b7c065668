"""Observations of named arms, whatever shape they came in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bandit_envs.arms.costs import as_rewards
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.tally import origin_near
from bandit_envs.tables.blocks import Blocks
from bandit_envs.tables.codes import occurring, sums_by_code


@dataclass(frozen=True)
class Table:
    """Entry i says that arm `arms[i]` paid `values[i]`, `weights[i]` times.

    An arm may have no entry. Its count and its variance are then 0, and its mean is NaN.
    """

    names: list[str]
    arms: Ints
    values: Floats
    weights: Ints
    reading: str = ""  # what was read, in words
    dependence: str = ""  # a clause, if the table shows that its observations are not independent
    unaveraged: "Table | None" = None  # the rewards as they were written, if these are the means of repeats
    remedy: str = ""  # what its owner can do about the dependence
    clipped: int = 0  # the rewards that were moved to a bound
    periods: Blocks | None = None
    blocks: Sequence[Blocks] = ()  # other ways to split the arms' rewards, in which a changing mean would show

    @cached_property
    def counts(self) -> Ints:
        return sums_by_code(self.arms, self.weights, len(self.names))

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
        return all(((part == 0) | (part == 1)).all() for part in (self.values[:100], self.values))  # the first is quick

    @property
    def binary_range(self) -> bool:
        """Whether every reward was written as 0 or 1, so that means of repeats lie between those too."""
        return (self.unaveraged or self).binary

    def checked_bounds(self, stated: tuple[float, float] | None) -> tuple[float, float]:
        """The stated bounds, if all rewards lie within them; without any, the table's range."""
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
        """Costs as rewards within the same bounds."""
        return replace(self, values=as_rewards(self.values, bounds), unaveraged=None)

    @cached_property
    def empty_arms(self) -> list[str]:
        return [self.names[arm] for arm in np.flatnonzero(~occurring(self.arms, len(self.names)))]

    def without_empty_arms(self) -> "Table":
        kept = self.counts > 0
        names = [self.names[arm] for arm in np.flatnonzero(kept)]
        return replace(self, names=names, arms=(kept.cumsum() - 1)[self.arms])

    @cached_property
    def uneven_weights(self) -> Ints | None:
        """None if all are 1, which spares a long table two copies of its rows."""
        return None if self.weights.min(initial=1) == self.weights.max(initial=1) else self.weights

    def _weighted_sums(self, terms: Floats) -> Floats:
        terms = terms if self.uneven_weights is None else self.weights * terms
        return sums_by_code(self.arms, terms, len(self.names))
