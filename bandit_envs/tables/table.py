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
        lowest, highest = int(self.values.argmin()), int(self.values.argmax())
        if stated is None:
            if self.values[lowest] == self.values[highest] and not self.binary:
                raise ValueError(f"every reward in the table is {self.values[0]:g}, so it has no range; give bounds")
            return (0.0, 1.0) if self.binary else (float(self.values[lowest]), float(self.values[highest]))
        for entry in (lowest, highest):
            if not stated[0] <= self.values[entry] <= stated[1]:
                raise ValueError(
                    f"arm {self.names[self.arms[entry]]!r} has a reward of {self.values[entry]:g}, "
                    f"outside the bounds ({stated[0]:g}, {stated[1]:g})"
                )
        return stated

    def mirrored(self, bounds: tuple[float, float]) -> "Table":
        """Costs as rewards within the same bounds."""
        return replace(self, values=(bounds[0] + bounds[1] - self.values).clip(*bounds))

    def grouped(self) -> "Table":
        """The same observations, arm by arm."""
        order = np.argsort(self.arms.astype(np.min_scalar_type(len(self.names))), kind="stable")
        return replace(self, arms=self.arms[order], values=self.values[order], weights=self.weights[order])
