"""The cells of a user's table, with the names and row numbers by which the user knows them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs import checks
from bandit_envs.arrays import Floats, Ints
from bandit_envs.tables.layout import plain
from bandit_envs.tables.numbers import to_numbers


@dataclass
class Sheet:
    cells: pd.DataFrame
    header: list[str]  # a name for each column; "1", "2", ... if the file has none
    first_row: int = 1  # the number, in the file, of the first row of `cells`
    decimal: str | None = None
    dots_may_group: bool = False  # whether 1.234 could mean a thousand and more here
    has_nan: bool = False  # whether a missing value is a NaN that a program wrote, and no empty cell

    def find(self, name: Any) -> int:
        for same in (lambda text: text, plain):
            places = [place for place, each in enumerate(self.header) if same(each) == same(str(name))]
            if len(places) > 1:
                raise ValueError(f"it has {len(places)} columns called {name!r}; rename all but one")
            if places:
                return places[0]
        try:
            return self.header.index(checks.choice("column", name, filter(None, self.header)))
        except ValueError as error:
            raise ValueError(f"{error}. If these are not its columns, give --header-row or --separator") from None

    def find_any(self, names: tuple[str, ...]) -> int | None:
        return next((place for name in names for place, each in enumerate(self.header) if plain(each) == name), None)

    def numbers(self, place: int) -> Floats:
        """A column's values, with NaN where a cell is empty."""
        column = self.cells.iloc[:, place]
        try:
            values = to_numbers(column, self.decimal, self.dots_may_group)
        except ValueError as error:
            raise ValueError(f"column {self.header[place]!r}: {error}") from None
        if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > checks.LARGEST_REWARD:
            row = int(np.argmax(np.abs(values) > checks.LARGEST_REWARD))
            fault = f"beyond the limit of {checks.LARGEST_REWARD:g}" if np.isfinite(values[row]) else "no finite number"
            hint = "; check --header-row, and --arm-column if this column names the arms" if row < 3 else ""
            raise self.error(row, place, f"{str(column.iloc[row])[:60]!r} is {fault}{hint}")
        return values

    def labels(self, place: int) -> tuple[Ints, list[str]]:
        """A code for each row, which is -1 where the cell is empty, and the texts in order of first appearance."""
        column = self.cells.iloc[:, place]
        codes, cells = pd.factorize(column.map(_text, na_action="ignore") if column.dtype == object else column)
        return codes.astype(np.int64, copy=False), [_text(cell) for cell in cells]

    def error(self, row: int, place: int, fault: str) -> ValueError:
        return ValueError(f"row {self.first_row + row}, column {self.header[place]!r}: {fault}")


def _text(cell: Any) -> str:
    """Spreadsheets turn the name 7 into the number 7.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
