"""What one sheet holds, whatever its shape, before the sheets are joined into a `Table`."""

import warnings
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.warning_types import TableWarning

Keys = NDArray[np.uint64]  # equal for equal labels, also across sheets; 0 for none


def warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=2)


@dataclass
class Account:
    """What was taken and what was not, for the reading. Each counter is by reason."""

    taken: list[str] = field(default_factory=list)
    rows_used: int = 0
    rows_left_out: Counter[str] = field(default_factory=Counter)
    cells_left_out: int = 0
    cells_filled: int = 0
    columns_left_out: list[str] = field(default_factory=list)


@dataclass
class Entries:
    """Entry i says that arm `arms[i]` paid `values[i]`, `weights[i]` times."""

    names: list[str]
    arms: Ints
    values: Floats
    weights: Ints
    items: Keys | None = None
    matches: Keys | None = None  # the occasion on which the entry's arm met others
    suspected: list[str] = field(default_factory=list)  # the columns behind `items`, if they are only a guess
    counts_both_sides: bool = False  # whether each win that is counted is also counted as a loss
    item_labels: list[str] = field(default_factory=list)  # for a grid: all items, also those without an entry
    item_places: Ints | None = None  # for a grid: where each entry's item is among those
    groups: Ints | None = None  # the period or block of each entry, once that is known
    clipped: int = 0  # the rewards that were moved to a bound
    # The rest are for one sheet's entries, and say where in it they stand.
    is_used: Bools | None = None  # for each of its rows, and each value in that row
    arm_column: int | None = None
    reward_columns: list[int] = field(default_factory=list)

    @property
    def rows(self) -> Ints:
        """The row of each entry, counted from 0."""
        assert self.is_used is not None
        return np.flatnonzero(self.is_used) // self.is_used.shape[1]

    @property
    def positions(self) -> Ints:
        """The place of each entry among the values of its row."""
        assert self.is_used is not None
        return np.flatnonzero(self.is_used) % self.is_used.shape[1]

    @property
    def columns(self) -> list[int]:
        """The columns that the arms and the rewards come from."""
        return self.reward_columns if self.arm_column is None else [self.arm_column, *self.reward_columns]

    def clipped_to(self, bounds: tuple[float, float] | None) -> "Entries":
        if bounds is None:
            return self
        values = self.values.clip(*bounds)
        return replace(self, values=values, clipped=int(self.weights[values != self.values].sum()))
