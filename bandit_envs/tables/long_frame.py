"""The one form that every shape of table is melted into, and what is computed from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.tally import origin_near
from bandit_envs.tables.labels import Keys, Labels, concatenated
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.table import Blocks, Grouping, Table


@dataclass(frozen=True)
class LongFrame:
    """Each row of `data` says that an arm paid a value, as many times as its weight.

    The columns are `arm`, which is a position among `names`, `value` and `weight`, and any of these:

    - `item` is what the arm was scored on. It is a position among `item_names` if the items are listed, as for a
      grid. Otherwise it is a key, or 0 for no item.
    - `match` is the key of the occasion on which the arm may have met others.
    - `group` numbers the period, or another block of rows, once that is known.
    """

    data: pd.DataFrame
    names: list[str]
    item_names: list[str] | None = None  # These include the items that have no observation yet.
    guessed_item_columns: list[str] = field(default_factory=list)  # The items came from these, by their names alone.
    counts_both_sides: bool = False  # It is true if each win that is counted is also counted as a loss.
    clipped: int = 0  # This many rewards were moved to a bound.

    @property
    def is_empty(self) -> bool:
        return len(self.data) == 0

    @property
    def arms(self) -> Ints:
        return np.asarray(self.data["arm"])

    @property
    def values(self) -> Floats:
        return np.asarray(self.data["value"])

    @property
    def weights(self) -> Ints:
        return np.asarray(self.data["weight"])

    @property
    def items(self) -> Any:
        """Return the column of items, or None if there is none."""
        return np.asarray(self.data["item"]) if "item" in self.data else None

    @property
    def matches(self) -> Keys | None:
        return np.asarray(self.data["match"]) if "match" in self.data else None

    def with_columns(self, **columns: Any) -> "LongFrame":
        data = pd.DataFrame(dict(self.data.items()) | columns, self.data.index, copy=False)
        return replace(self, data=data)

    def clipped_to(self, bounds: tuple[float, float] | None) -> "LongFrame":
        if bounds is None:
            return self
        values = self.values.clip(*bounds)
        return replace(self.with_columns(value=values), clipped=int(self.weights[values != self.values].sum()))

    def has_repeats(self) -> bool:
        """Say whether some arm has several rewards for one item."""
        if self.items is None:
            return False
        cells = np.sort(self._cells())
        return bool(((self.weights > 1) & (self.items != 0)).any() or (cells[1:] == cells[:-1]).any())

    def averaged(self) -> "LongFrame":
        """Replace an arm's repeats of an item by their mean, which belongs to the first of their groups.

        Items that were only guessed are never averaged. With nothing to average, this frame itself is returned.
        """
        if self.guessed_item_columns or not self.has_repeats():
            return self
        cells, _ = pd.factorize(self._cells())
        first = np.unique(cells, return_index=True)[1]
        means = np.bincount(cells, self.weights * self.values) / np.bincount(cells, self.weights)
        columns = {
            "arm": self.arms[first],
            "item": self.items[first],
            "value": means.clip(self.values.min(), self.values.max()),
            "weight": np.ones(len(first), np.int64),
        }
        if "group" in self.data:
            columns["group"] = self.data["group"].groupby(cells).min().to_numpy()
        return replace(self, data=pd.DataFrame(columns, copy=False))

    def to_table(self) -> Table:
        """Return the rewards as a table in which the repeats of an item count once."""
        table = Table(self.names, self.arms, self.values, self.weights)
        means = self.averaged()
        return table if means is self else Table(self.names, means.arms, means.values, means.weights, unaveraged=table)

    def to_blocks(self, groups: Ints, grouping: Grouping) -> Blocks:
        """Summarise each arm's rewards within each group. The repeats of an item count once."""
        frame = self.with_columns(group=groups).averaged()
        groups, weights = np.asarray(frame.data["group"]), frame.weights
        n_groups = int(groups.max()) + 1
        blocks, keys = pd.factorize(frame.arms.astype(np.int64) * n_groups + groups, sort=True)
        origin = origin_near(frame.values[0], np.ptp(frame.values))
        values = frame.values - origin
        counts = np.bincount(blocks, weights)
        means = np.bincount(blocks, weights * values) / counts
        variances = np.bincount(blocks, weights * (values - means[blocks]) ** 2) / counts
        return Blocks(grouping, keys // n_groups, keys % n_groups, counts.astype(np.int64), origin + means, variances)

    def _cells(self) -> Keys:
        """Return a key for each pair of an arm and an item. A row without an item gets a key of its own."""
        own = np.arange(len(self.data), dtype=np.uint64)
        return pd.util.hash_array(np.where(self.items == 0, own, self.items)) + self.arms.astype(np.uint64)


@dataclass(frozen=True)
class MeltedSheet:
    """This ties a sheet's long frame to the cells that it came from, so that other columns can be looked up.

    The frame's index numbers the cells of the reward columns, row by row.
    """

    sheet: Sheet
    frame: LongFrame
    arm_column: int | None
    reward_columns: list[int]

    @property
    def rows(self) -> Ints:
        """Return the sheet's row of each observation, counted from 0."""
        cells = np.asarray(self.frame.data.index)
        return cells // len(self.reward_columns) if len(self.reward_columns) > 1 else cells

    @property
    def positions(self) -> Ints:
        """Return each observation's position among the reward columns."""
        return np.asarray(self.frame.data.index) % max(len(self.reward_columns), 1)

    @property
    def used_columns(self) -> list[int]:
        return self.reward_columns if self.arm_column is None else [self.arm_column, *self.reward_columns]


def joined(frames: Sequence[LongFrame]) -> LongFrame:
    """Join the frames of several sheets. Arms with the same name become one arm, and so do items."""
    if len(frames) == 1:
        return frames[0]
    columns = dict.fromkeys(column for frame in frames for column in frame.data)
    no_key = np.uint64(0)
    data = pd.concat(
        [frame.data.assign(**{each: no_key for each in columns if each not in frame.data}) for frame in frames],
        ignore_index=True,
    )
    data["arm"], names = concatenated([Labels(frame.arms, frame.names) for frame in frames])
    item_names = None
    if listed := [Labels(frame.items, frame.item_names) for frame in frames if frame.item_names is not None]:
        data["item"], item_names = concatenated(listed)
    guessed = dict.fromkeys(name for frame in frames for name in frame.guessed_item_columns)
    return LongFrame(data, names, item_names, list(guessed), any(frame.counts_both_sides for frame in frames))
