"""The cells of a user's table, with the names and row numbers by which the user knows them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.inputs import checks
from bandit_envs.tables.codes import factorized, merged
from bandit_envs.tables.entries import Account, Keys, warn
from bandit_envs.tables.numbers import decimal_marks, distinct, is_missing, is_number, to_numbers
from bandit_envs.tables.words import matching, plain, word

MOST_ROWS = 10**8


@dataclass
class Sheet:
    cells: pd.DataFrame  # its index is each row's number in the file
    header: list[str]  # a name for each column; "1", "2", ... if the file has none
    decimal: str | None = None
    separator: str | None = None  # of a text file
    as_written: Callable[[int], pd.Series] | None = None  # a text file's column, with 3.10 and 007 as they stand
    account: Account = field(default_factory=Account)
    name: str | None = None  # if it is one of several
    is_grid: bool = False  # whether it is read as arms by shared items, where a missing cell is no fault
    period_columns: list[int] = field(default_factory=list)  # those that may name the period, and so no arm
    held_warnings: list[str] | None = None  # if its warnings wait

    def __post_init__(self) -> None:
        """Cells beyond the header mean that a row has slipped, as when a comma in a cell is not quoted."""
        check_rows(len(self.cells))
        for place in range(len(self.header), self.cells.shape[1]):
            filled = self.cells.iloc[:, place].notna().to_numpy()
            if filled.any():
                raise ValueError(
                    f"row {self.cells.index[filled.argmax()]} has more cells than the header's {len(self.header)}; "
                    "name every column, quote the cells that hold the separator, or give --separator or --header-row"
                )

    def named(self, name: str | None) -> "Sheet":
        self.name = name
        return self

    def find(self, name: Any) -> int:
        for same in (lambda text: text, plain):
            places = [place for place, each in enumerate(self.header) if same(each) == same(str(name))]
            if len(places) > 1:
                raise ValueError(
                    f"it has {len(places)} columns called {name!r}; rename all but one, or give --header-row"
                )
            if places:
                return places[0]
        try:
            return self.header.index(checks.choice("column", name, filter(None, self.header)))
        except ValueError as error:
            raise ValueError(f"{error}. If these are not its columns, give --header-row or --separator") from None

    def called(self, words: Sequence[str], besides: Collection[int | None] = ()) -> list[int]:
        """The columns that have one of these names, in the order of the names."""
        places = [place for place, name in enumerate(self.header) if word(name) in words and place not in besides]
        return sorted(places, key=lambda place: words.index(word(self.header[place])))

    def filled_rows(self) -> Bools:
        return np.asarray(self.cells.notna().any(axis="columns"))

    def may_hold_text(self, place: int) -> bool:
        return not _is_numeric(self.cells.iloc[:, place])

    def holds_text(self, place: int) -> bool:
        cells = distinct(self.cells.iloc[:, place])[1] if self.may_hold_text(place) else []
        return not all(is_number(text) or is_missing(text) for text in map(_text, cells))

    def labels(self, place: int) -> tuple[Ints, list[str]]:
        """A code for each row, which is -1 where the cell is empty, and the texts in order of first appearance."""
        column = self._written(place)
        if column.dtype == object:
            column = pd.Series([_text(cell) for cell in column], column.index, object).where(column.notna())
        codes, cells = factorized(column)
        return codes, [_text(cell) for cell in cells.tolist()]

    def texts(self, place: int) -> tuple[Ints, list[str]]:
        """The same for the cells that are text, which is quicker."""
        if self.cells.iloc[:, place].dtype.kind == "M":  # Timestamps are no text, and slow to list.
            return np.full(len(self.cells), -1), []
        codes, cells = distinct(self.cells.iloc[:, place])
        return codes, [cell if isinstance(cell, str) else "" for cell in cells]

    def keys(self, places: Iterable[int]) -> Keys:
        """A key for each row's labels in these columns."""
        keys = np.zeros(len(self.cells), np.uint64)
        for place in places:
            column = self.cells.iloc[:, place]
            if column.dtype == np.int64 and self.name is None:  # ids, which no other sheet could hold as text
                labels = pd.util.hash_array(column.to_numpy()) + np.uint64(1)
            else:
                codes, texts = self.labels(place)
                codes, names = merged(codes, [text.strip() for text in texts])
                labels = np.append(keys_of(names), np.uint64(0))[codes]
            keys = pd.util.hash_array(keys) + labels  # the hash of 0 is 0
        return keys

    def numbers(self, places: Sequence[int], hint: str, *, are_counts: bool = False) -> Floats:
        """A column of values for each place, with NaN where one is missing. `hint` names the flags that choose them."""
        columns = [self._to_convert(place, are_counts) for place in places]
        texts = {at: distinct(column) for at, column in enumerate(columns) if not _is_numeric(column)}
        proofs = {at: decimal_marks(cells) for at, (_, cells) in texts.items()} if self.decimal is None else {}
        elsewhere = set().union(*(proved for proved, _ in proofs.values()))
        converted = []
        for at, (place, column) in enumerate(zip(places, columns, strict=True)):
            if at in texts:
                codes, cells = texts[at]
                decimal = self.decimal or self._decimal(place, cells, proofs[at], elsewhere, are_counts)
                values = np.append(to_numbers(cells, decimal), np.nan)[codes]
            else:
                values = column.to_numpy(float, na_value=np.nan)
            self._check_range(place, values, hint)
            converted.append(values)
        return converted[0][:, None] if len(converted) == 1 else np.column_stack(converted)

    def spread(self, place: int) -> None:
        """Give each value of a list its own row. Lists that come from the same list of records keep step."""

        def holds_lists(at: int) -> bool:
            return self.cells.iloc[:, at].dtype == object and any(map(is_list, self.cells.iloc[:, at]))

        if self.separator is None and holds_lists(place):
            self.cells = self.cells.set_axis(range(self.cells.shape[1]), axis="columns")
            lengths = [self.cells[at].map(lambda cell: len(cell) if is_list(cell) else -1) for at in self.cells]
            field = self.header[place].partition(".")[0] + "."
            beside = [at for at, name in enumerate(self.header) if name.startswith(field) and at != place]
            self.cells = self.cells.explode([place, *(at for at in beside if lengths[at].equals(lengths[place]))])

    def drop(self, rows: Bools, reason: str) -> None:
        self.account.rows_left_out[reason] += int(np.count_nonzero(rows))
        self.cells = self.cells[~rows]

    def note_left_out(self, first: int, count: int, reason: str, advice: str = "") -> None:
        self.account.rows_left_out[reason] += count
        more = f", with {count - 1:,} more like it" if count > 1 else ""
        self.warn(f"row {first} {reason}, so it is left out{more}{advice}")

    def warn(self, message: str) -> None:
        give = warn if self.held_warnings is None else self.held_warnings.append
        give(message if self.name is None else f"{self.name}: {message}")

    def quiet_copy(self) -> "Sheet":
        """Return a copy that can be read without changing this sheet, and whose warnings wait until released."""
        return replace(self, account=deepcopy(self.account), held_warnings=[])

    def release_warnings(self) -> None:
        held, self.held_warnings = self.held_warnings, None
        for message in held or []:
            warn(message)

    def error(self, row: Any, place: int, fault: str) -> ValueError:
        return ValueError(f"row {self.cells.index[row]}, column {self.header[place]!r}: {fault}")

    def _written(self, place: int) -> pd.Series:
        if self.as_written is None or not len(self.cells):
            return self.cells.iloc[:, place]
        column = self.as_written(place)
        return column if len(column) == len(self.cells) else column.loc[self.cells.index]

    def _to_convert(self, place: int, are_counts: bool) -> pd.Series:
        """Where a dot may group thousands, 1.234 must be seen as it is written."""
        column = self.cells.iloc[:, place]
        if self.separator == ",":
            may_group = are_counts and self.decimal == ","
        else:
            may_group = self.separator is not None and self.decimal is None
        return self._written(place) if may_group and column.dtype in (float, object) else column

    def _decimal(
        self, place: int, cells: list[Any], proof: tuple[set[str], dict[str, str]], elsewhere: set[str], counts: bool
    ) -> str:
        proved, unclear = proof
        if marks := proved or (elsewhere if len(elsewhere) == 1 else None):
            return "," if marks == {","} and not any(isinstance(cell, float) and cell % 1 for cell in cells) else "."
        doubt = unclear.get(",") if not counts or self.separator not in (None, ",") else None
        if "." in unclear and (counts or self.separator is not None) and self.separator != ",":
            doubt = doubt or unclear["."]
        if doubt is None:
            return "."
        message = (
            f"column {self.header[place]!r}: {doubt!r} could be a decimal or a number of thousands; "
            "give the decimal mark, as --decimal . or --decimal ,"
        )
        if counts or self.separator == ";" or not all("." in str(cell) or is_missing(str(cell)) for cell in cells):
            raise ValueError(message)
        self.warn(f"{message} (it is read as a decimal)")  # all cells scale alike, so the order of the arms holds
        return "."

    def _check_range(self, place: int, values: Floats, hint: str) -> None:
        if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > checks.LARGEST_REWARD:
            row = int(np.argmax(np.abs(values) > checks.LARGEST_REWARD))
            fault = f"beyond the limit of {checks.LARGEST_REWARD:g}" if np.isfinite(values[row]) else "no finite number"
            flags = f"{hint} and --header-row" if row < 3 else hint
            cell = str(self.cells.iloc[row, place])[:60]
            raise self.error(row, place, f"{cell!r} is {fault}; check {flags}, or drop such rows with --leave-out")


def chosen_sheets(names: Collection[str], pattern: Any) -> dict[str, str | None]:
    """The sheets to read. Those that a pattern such as * chose carry their names."""
    if pattern is None:
        if len(names) > 1:
            raise ValueError(
                f"it has several tables; give --sheet '*' for all, or --sheet and one of: {', '.join(names)}"
            )
        return dict.fromkeys(names)
    if str(pattern) in names:
        return {str(pattern): None}
    matches = matching(pattern, names)
    for unmatched in (each for each in matches if not matches[each]):
        checks.choice("--sheet", unmatched, names)
    return {name: name for name in names if any(name in hits for hits in matches.values())}


def check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise ValueError(f"it has more than the limit of {MOST_ROWS:,} rows; give each arm's counts instead")


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def keys_of(texts: Sequence[str]) -> Keys:
    return pd.util.hash_array(np.array(texts, object), categorize=False)


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column.dtype))


def _text(cell: Any) -> str:
    """Spreadsheets turn the name 7 into the number 7.0."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
