"""Observations of named arms, whatever shape they came in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bandit_envs.arrays import Floats, Ints


@dataclass(frozen=True)
class Table:
    """Entry i says that arm `arms[i]` paid `values[i]`, `weights[i]` times. Every arm has an entry."""

    names: list[str]
    arms: Ints
    values: Floats
    weights: Ints
    reading: str = ""  # what was read, in words

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.arms, self.weights).astype(np.int64)

    @cached_property
    def means(self) -> Floats:
        return np.bincount(self.arms, self.weights * self.values) / self.counts

    @cached_property
    def variances(self) -> Floats:
        return np.bincount(self.arms, self.weights * (self.values - self.means[self.arms]) ** 2) / self.counts

    @cached_property
    def binary(self) -> bool:
        return bool(((self.values == 0) | (self.values == 1)).all())

    def checked_bounds(self, stated: tuple[float, float] | None) -> tuple[float, float]:
        """The stated bounds, if all rewards lie within them; without any, the table's range."""
        lowest, highest = float(self.values.min()), float(self.values.max())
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
        return replace(self, values=(bounds[0] + bounds[1] - self.values).clip(*bounds))
