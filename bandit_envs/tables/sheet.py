"""The cells of a user's table, with the names and row numbers by which the user knows them."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.inputs import checks
from bandit_envs.tables.labels import Keys, Labels, factorize, keys_of
from bandit_envs.tables.numbers import (
    decimal_marks,
    grades_among,
    is_missing,
    is_number,
    spelling,
    to_numbers,
    to_seconds,
    values_of_words,
)
from bandit_envs.tables.words import given_names, keyword, listed, matching, normalized
from bandit_envs.warning_types import TableWarning

MOST_ROWS = 10**8


def warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=2)


@dataclass
class Account:
    """An account records what was taken from a sheet and what was not, so that the reading can state it."""

    taken: list[str] = field(default_factory=list)
    rows_used: int = 0
    rows_left_out: Counter[str] = field(default_factory=Counter)  # The rows are counted by reason.
    cells_left_out: int = 0
    cells_filled: int = 0
    columns_left_out: list[str] = field(default_factory=list)
    files_left_out: list[str] = field(default_factory=list)
    worth: list[float] = field(default_factory=list)  # If every reward is a word, these are all that words are worth.


@dataclass
class Sheet:
    """A sheet holds one table's cells, whatever its format. Columns go by their position, counted from 0."""

    cells: pd.DataFrame  # Its index is each row's number in the file.
    header: list[str]  # If the file has none, the names are "1", "2" and so on.
    decimal: str | None = None
    separator: str | None = None  # Only a text file has one.
    as_written: Callable[[int], pd.Series] | None = None  # It returns a text file's column with 3.10 and 007 intact.
    account: Account = field(default_factory=Account)
    name: str | None = None  # A sheet has a name only if it is one of several.
    period_columns: list[int] = field(default_factory=list)  # These may name the period, and so are no arms.
    held_warnings: list[str] | None = None  # If this is a list, warnings wait in it.

    def __post_init__(self) -> None:
        """Refuse cells beyond the header. They mean that a row has slipped, as when a comma is not quoted."""
        check_rows(len(self.cells))
        for column in range(len(self.header), self.cells.shape[1]):
            filled = self.cells.iloc[:, column].notna().to_numpy()
            if filled.any():
                raise ValueError(
                    f"row {self.cells.index[filled.argmax()]} has more cells than the header's {len(self.header)}; "
                    "name every column, quote the cells that hold the separator, or give --separator or --header-row"
                )

    def named(self, name: str | None) -> "Sheet":
        self.name = name
        return self

    def find(self, name: Any) -> int:
        """Find the column with this name. An exact match goes before one that ignores case and spacing.

        Several names stand for the column into which those columns were joined.
        """
        name = ",".join(given_names(name))
        for same in (lambda text: text, normalized):
            columns = [column for column, each in enumerate(self.header) if same(each) == same(str(name))]
            if len(columns) > 1:
                raise ValueError(
                    f"it has {len(columns)} columns called {name!r}; rename all but one, or give --header-row"
                )
            if columns:
                return columns[0]
        try:
            return self.header.index(checks.choice("column", name, filter(None, self.header)))
        except ValueError as error:
            raise ValueError(f"{error}. If these are not its columns, give --header-row or --separator") from None

    def find_all(self, given: Any) -> list[int]:
        """Find the columns that an option lists. Commas separate names, unless the whole is a column's name."""
        wholes = list(map(str, listed(given)))
        known = set(map(normalized, self.header)) if wholes else set()
        names = [part for whole in wholes for part in ([whole] if normalized(whole) in known else whole.split(","))]
        return [self.find(name) for name in names if name]

    def known(self, names: Sequence[str]) -> list[int]:
        """Find those of the named columns that the sheet has, and pass over the others."""
        wanted = {normalized(part) for name in names for part in (name, *name.split(",")) if part}
        return [column for column, name in enumerate(self.header) if normalized(name) in wanted] if wanted else []

    def called(self, words: Sequence[str], besides: Collection[int | None] = ()) -> list[int]:
        """Return the columns that have one of these keywords as their name, in the order of the keywords."""
        columns = [
            column for column, name in enumerate(self.header) if keyword(name) in words and column not in besides
        ]
        return sorted(columns, key=lambda column: words.index(keyword(self.header[column])))

    def filled_rows(self) -> Bools:
        return np.asarray(self.cells.notna().any(axis="columns"))

    def may_hold_text(self, column: int) -> bool:
        return not _is_numeric(self.cells.iloc[:, column].dtype)

    def text_columns(self) -> list[int]:
        """Return the columns that may hold text, without looking at each of a wide table's."""
        dtypes = self.cells.dtypes.tolist()[: len(self.header)]
        of_text = {each for each in set(dtypes) if not _is_numeric(each)}
        return [column for column, each in enumerate(dtypes) if each in of_text]

    def holds_text(self, column: int) -> bool:
        cells = _distinct(self.cells.iloc[:, column])[1] if self.may_hold_text(column) else []
        return not all(is_number(text) or is_missing(text) for text in map(_text, cells))

    def labels(self, column: int) -> Labels:
        """Return each row's cell as a label, exactly as it is written. Labels are in the order of first appearance."""
        series = self._written(column)
        if series.dtype == object:
            series = pd.Series([_text(cell) for cell in series], series.index, object).where(series.notna())
        codes, cells = factorize(series)
        return Labels(codes, [_text(cell) for cell in cells.tolist()])

    def texts(self, column: int) -> Labels:
        """Return labels for only the cells that are text, which needs no second parse. Other cells get an empty one."""
        if self.cells.iloc[:, column].dtype.kind == "M":  # Timestamps are no text, and slow to list.
            return Labels(np.full(len(self.cells), -1), [])
        codes, cells = _distinct(self.cells.iloc[:, column])
        return Labels(codes, [cell if isinstance(cell, str) else "" for cell in cells])

    def keys(self, columns: Iterable[int]) -> Keys:
        """Hash each row's labels in these columns. That is far quicker than listing a million ids as text."""
        keys = np.zeros(len(self.cells), np.uint64)
        for column in columns:
            series = self.cells.iloc[:, column]
            if series.dtype == np.int64 and self.name is None:  # No other sheet could hold these ids as text.
                labels = pd.util.hash_array(series.to_numpy()) + np.uint64(1)
            else:
                codes, names = self.labels(column).merged()
                labels = np.append(keys_of(names), np.uint64(0))[codes]
            keys = pd.util.hash_array(keys) + labels  # The hash of 0 is 0, so a row without labels has no key.
        return keys

    def numbers(self, columns: Sequence[int], hint: str, *, are_counts: bool = False, worth: Any = None) -> Floats:
        """Convert columns to a matrix, with NaN for a missing value.

        `worth` is what --values says of words. An error names the flags in `hint`.
        """
        worth = values_of_words(worth)
        dtypes = self.cells.dtypes.to_numpy()
        is_ready = {each: _is_numeric(each) and not self._may_group(each, are_counts) for each in set(dtypes)}
        texts = {
            column: _distinct(self._to_convert(column, are_counts, bool(worth)))
            for column in columns
            if worth or not is_ready[dtypes[column]]
        }
        proofs = {at: decimal_marks(cells) for at, (_, cells) in texts.items()} if self.decimal is None else {}
        elsewhere = set().union(*(proved for proved, _ in proofs.values()))
        worth = worth or ({} if are_counts else grades_among([cell for _, cells in texts.values() for cell in cells]))
        ready = [at for at, column in enumerate(columns) if column not in texts]
        matrix = self.cells.iloc[:, [columns[at] for at in ready]].to_numpy(float, na_value=np.nan)
        if texts:
            matrix, of_ready = np.empty((len(self.cells), len(columns))), matrix
            matrix[:, ready] = of_ready
        are_all_words = bool(worth) and np.isnan(matrix[:, ready]).all()
        for at, column in ((at, column) for at, column in enumerate(columns) if column in texts):
            codes, cells = texts[column]
            decimal = self.decimal or self._decimal(column, cells, proofs[column], elsewhere, are_counts)
            values = None if are_counts else to_seconds(cells, decimal)
            if values is None:
                values = to_numbers(cells, decimal)
            else:
                self.account.taken.append("durations in seconds")
            if worth:
                stated = np.array([worth.get(spelling(_text(cell)), np.nan) for cell in cells], float)
                are_all_words = are_all_words and np.isnan(values[np.isnan(stated)]).all()
                values = np.where(np.isnan(stated), values, stated)
            matrix[:, at] = np.append(values, np.nan)[codes]
        self._check_range(columns, matrix, hint, are_counts)
        if worth:
            self.account.taken.append(", ".join(f"{word!r} as {value:g}" for word, value in worth.items()))
            self.account.worth = list(worth.values()) if are_all_words else []
        return matrix

    def holds_lists(self, column: int) -> bool:
        cells = self.cells.iloc[:, column]
        return self.separator is None and cells.dtype == object and any(map(is_list, cells.to_numpy()))

    def explode(self, column: int, arm_columns: Collection[int] = ()) -> None:
        """Give each value of a list its own row, at any depth. Lists of the same lengths beside it keep step.

        An arm's name may be a list, such as the sizes of layers. It only keeps step if it is from the same records.
        """
        field = self.header[column].partition(".")[0] + "."
        while self.holds_lists(column):
            self.cells = self.cells.set_axis(range(self.cells.shape[1]), axis="columns")
            lengths = _lengths(self.cells[column])
            sizes = np.maximum(lengths, 1)
            unrolled = self.cells.iloc[np.repeat(np.arange(len(sizes)), sizes)].copy()
            for at in filter(self.holds_lists, range(len(self.header))):
                own = _lengths(self.cells[at])
                may_keep_step = at not in arm_columns or self.header[at].startswith(field)
                if may_keep_step and ((own == lengths) | (own < 0)).all():
                    copies = np.repeat(np.where(own < 0, sizes, 1), np.maximum(own, 1))  # A lone value fills its rows.
                    unrolled[at] = self.cells[at].explode().repeat(copies).set_axis(unrolled.index)
            self.cells = unrolled

    def put(self, column: int, name: str, cells: Any) -> None:
        """Replace a column or, if it is the one after the last, add it."""
        series, written = pd.Series(cells, self.cells.index), self.as_written
        self.cells = self.cells.set_axis(range(self.cells.shape[1]), axis="columns")
        self.cells[column] = series
        self.header = [*self.header[:column], name, *self.header[column + 1 :]]
        if written is not None:
            self.as_written = lambda at: series if at == column else written(at)

    def drop(self, rows: Bools, reason: str) -> None:
        """Remove rows that the user asked to leave out, which needs no warning."""
        if rows.any():
            self.account.rows_left_out[reason] += int(np.count_nonzero(rows))
            self.cells = self.cells[~rows]

    def note_left_out(self, first: int, count: int, reason: str, advice: str = "") -> None:
        """Count rows that are left out, and warn of them. The reason starts with its verb, as in 'has no reward'."""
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

    def error(self, row: Any, column: int, fault: str) -> ValueError:
        """Return an error that names a cell as its owner knows it."""
        return ValueError(f"row {self.cells.index[row]}, column {self.header[column]!r}: {fault}")

    def _written(self, column: int) -> pd.Series:
        if self.as_written is None or not len(self.cells):
            return self.cells.iloc[:, column]
        series = self.as_written(column)
        return series if len(series) == len(self.cells) else series.loc[self.cells.index]

    def _may_group(self, dtype: Any, are_counts: bool) -> bool:
        """Say whether a dot in such a column may group thousands, as in 1.234."""
        if self.separator == ",":
            return are_counts and self.decimal == "," and dtype in (float, object)
        return self.separator is not None and self.decimal is None and dtype in (float, object)

    def _to_convert(self, column: int, are_counts: bool, has_words: bool) -> pd.Series:
        """Return a column's cells, as text wherever the parser may have misread a number, or a word such as None."""
        series = self.cells.iloc[:, column]
        return self._written(column) if has_words or self._may_group(series.dtype, are_counts) else series

    def _decimal(
        self, column: int, cells: list[Any], proof: tuple[set[str], dict[str, str]], elsewhere: set[str], counts: bool
    ) -> str:
        """Choose a column's decimal mark by its own cells or else by the other columns, and refuse a risky guess."""
        proved, unclear = proof
        if marks := proved or (elsewhere if len(elsewhere) == 1 else None):
            return "," if marks == {","} and not any(isinstance(cell, float) and cell % 1 for cell in cells) else "."
        doubt = unclear.get(",") if not counts or self.separator not in (None, ",") else None
        if "." in unclear and (counts or self.separator is not None) and self.separator != ",":
            doubt = doubt or unclear["."]
        if doubt is None:
            return "."
        message = (
            f"column {self.header[column]!r}: {doubt!r} could be a decimal or a number of thousands; "
            "give the decimal mark, as --decimal . or --decimal ,"
        )
        if counts or self.separator == ";" or not all("." in str(cell) or is_missing(str(cell)) for cell in cells):
            raise ValueError(message)
        self.warn(f"{message} (it is read as a decimal)")  # All cells scale alike, so the arms keep their order.
        return "."

    def _check_range(self, columns: Sequence[int], values: Floats, hint: str, are_counts: bool) -> None:
        if (
            max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0))
            <= checks.LARGEST_REWARD
        ):
            return
        at, row = np.argwhere(np.abs(values.T) > checks.LARGEST_REWARD)[0]
        fault = f"beyond the limit of {checks.LARGEST_REWARD:g}" if np.isfinite(values[row, at]) else "no finite number"
        flags = f"{hint} and --header-row" if row < 3 else hint
        cell = self.cells.iloc[row, columns[at]]
        remedy = f"check {flags}, or drop such rows with --leave-out"
        if isinstance(cell, str) and cell[:1].isalpha() and not are_counts:
            remedy = f"say what each word is worth, as in --values good=1,bad=0. If it is no reward, {remedy}"
        raise self.error(row, columns[at], f"{str(cell)[:60]!r} is {fault}; {remedy}")


def chosen_sheets(names: Collection[str], pattern: Any) -> dict[str, str | None]:
    """Return the sheets to read. Each maps to its name if a pattern such as * chose it, and otherwise to None."""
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


def _lengths(cells: pd.Series) -> Ints:
    return np.array([len(cell) if is_list(cell) else -1 for cell in cells.to_numpy()], np.int64)


def _is_numeric(dtype: Any) -> bool:
    return bool(pd.api.types.is_numeric_dtype(dtype))


def _text(cell: Any) -> str:
    """Return a cell as text. Spreadsheets turn the name 7 into the number 7.0, so that is undone."""
    text = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()  # It may hold half an emoji.


def _distinct(series: pd.Series) -> tuple[Ints, list[Any]]:
    """Return a code for each row, which is -1 where the cell is empty, and the different cells."""
    codes, cells = pd.factorize(series.map(_hashable) if series.dtype == object else series)
    return codes, list(cells)


def _hashable(cell: Any) -> Any:
    return str(cell) if isinstance(cell, list | dict | np.ndarray) else cell
