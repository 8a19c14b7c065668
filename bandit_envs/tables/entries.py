"""From a sheet's rows to a `Table`: naming the arms, and accounting for every row that is left out."""

import unicodedata
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.tables.layout import plain
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.table import Table

TOTALS = frozenset(("total", "totals", "grand total", "subtotal", "sum", "average", "avg", "mean", "overall", "all"))


class TableWarning(UserWarning):
    """The table was read, but perhaps not as its owner meant it."""


def warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=2)


def is_total(name: str) -> bool:
    return plain(name).rstrip(":") in TOTALS


@dataclass
class Rows:
    """The arm of each of a sheet's rows, or -1 for a row that is not used."""

    sheet: Sheet
    place: int | None
    arms: Ints
    names: list[str]
    left_out: dict[str, int] = field(default_factory=dict)

    def leave_out(self, rows: Bools, reason: str) -> None:
        rows = rows & (self.arms >= 0)
        if count := int(np.count_nonzero(rows)):
            self.left_out[reason] = count
            self.arms = np.where(rows, -1, self.arms)
            first = self.sheet.first_row + rows.argmax()
            warn(
                f"row {first} {reason}, so it is left out" + (f", with {count - 1:,} more like it" if count > 1 else "")
            )

    def account_for(self, filled: Any, emptiness: str) -> None:
        """Given which rows hold an observation: refuse those with no arm, and leave out the others and a total."""
        unnamed = filled & (self.arms < 0)
        if unnamed.any():
            assert self.place is not None
            raise self.sheet.error(int(unnamed.argmax()), self.place, "the arm's name is missing")
        self.leave_out(~filled, emptiness)
        last = len(filled) - 1 - int(filled[::-1].argmax()) if filled.any() else None
        if last is not None and is_total(name := self.names[self.arms[last]]):
            rows = self.arms == self.arms[last]
            if np.count_nonzero(rows) == 1:
                self.leave_out(rows, f"looks like a row of totals ({name!r})")

    def table(self, values: Floats, weights: Ints | None = None) -> Table:
        """`values` has a row for each of the sheet's, with NaN for no observation; `weights` counts each value."""
        rows_used = int(np.count_nonzero(self.arms >= 0))
        used = (self.arms >= 0)[:, None] & ~np.isnan(values) & (True if weights is None else weights > 0)
        if not used.any():
            raise ValueError("it holds no observations")
        whole = used.all() and values.shape[1] == 1
        arms = self.arms if whole else np.broadcast_to(self.arms[:, None], values.shape)[used]
        values = values[:, 0] if whole else values[used]
        weights = np.broadcast_to(np.int64(1), len(arms)) if weights is None else weights[used]
        present = np.bincount(arms, minlength=len(self.names)) > 0
        names = [name for name, kept in zip(self.names, present, strict=True) if kept]
        _warn_of_odd_names(names)
        reasons = "; ".join(f"{count:,} that {reason}" for reason, count in self.left_out.items())
        reading = (
            f"Read {len(names):,} {'arm' if len(names) == 1 else 'arms'} and {int(weights.sum()):,} rewards, from "
            f"{values.min():g} to {values.max():g}, in {rows_used:,} rows. Rows left out: {reasons or 'none'}."
        )
        return Table(names, arms if present.all() else (present.cumsum() - 1)[arms], values, weights, reading)


def rows_of(sheet: Sheet, place: int | None, *, one_arm: str | None = None) -> Rows:
    """With no column of names, all rows are of `one_arm` or, without that, each row is an arm."""
    count = len(sheet.cells)
    if place is None:
        filled = sheet.cells.notna().any(axis="columns").to_numpy()
        if one_arm is not None:
            return Rows(sheet, None, np.where(filled, 0, -1), [one_arm])
        names = [f"row {sheet.first_row + row}" for row in range(count)]
        return Rows(sheet, None, np.where(filled, np.arange(count), -1), names)
    codes, texts = sheet.labels(place)
    merged, stripped = pd.factorize(np.array([text.strip() or None for text in texts], object))
    if len(stripped) < len(texts):
        named = merged[merged >= 0]
        if len(named) > len(stripped):
            name = stripped[np.bincount(named).argmax()]
            warn(f"{name!r} is also written with spaces around it; these rows are read as one arm")
        codes = np.append(merged, -1)[codes]
    return Rows(sheet, place, codes, list(stripped))


def _warn_of_odd_names(names: list[str]) -> None:
    alike = defaultdict(list)
    for name in names:
        alike["".join(unicodedata.normalize("NFKC", name).split()).casefold().rstrip(".")].append(name)
    groups = [group for group in alike.values() if len(group) > 1]
    if groups:
        more = f" (and {len(groups) - 1:,} more such names)" if len(groups) > 1 else ""
        pair = " and ".join(map(repr, groups[0]))
        warn(f"{pair} differ only in case or spacing, or look alike, but are read as different arms{more}")
    for name in (name for key, group in alike.items() if len(key) < 12 for name in group if is_total(name)):
        warn(f"{name!r} is read as an arm; if it is a row of totals, delete it")
