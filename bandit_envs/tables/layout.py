"""Finding the table in a file as people save it: its separator, and its header below any titles and empty rows."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bandit_envs.inputs import checks
from bandit_envs.tables.words import ARMS, keyword, normalized

TextRows = list[list[str]]
LAYOUT_ROWS = 200  # This many rows are enough to tell the layout.
UNCLEAR_HEADER = "its first row could be a header or data; give the header's row as --header-row, or 0 for none"
_SEPARATORS = ("\t", ";", "|", ",")  # Commas come last, since they also stand inside names and numbers.
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


class HeaderHints(NamedTuple):
    """These hints say how a shape of table recognises its header."""

    columns: Sequence[str]  # The user named these columns.
    is_header: Callable[[list[str], TextRows], bool]  # It gets the first full row, and the rows below that.

    @property
    def names(self) -> Sequence[str]:
        """Return the names to look for. Columns that are all given by number have none, since data are numbers too."""
        return [] if all(map(str.isdecimal, self.columns)) else self.columns

    def are_among(self, header: Sequence[str]) -> bool:
        """Say whether a header has all the names. One with commas may also stand for several."""
        known = set(map(normalized, header))
        return all(normalized(name) in known or known >= set(map(normalized, name.split(","))) for name in self.names)


def filled_width(row: Sequence[str]) -> int:
    """Count a row's cells up to the last one that is filled."""
    return max((column + 1 for column, cell in enumerate(row) if cell.strip()), default=0)


def split_rows(text: str, separator: Any, wanted: Sequence[str]) -> tuple[str, TextRows]:
    """Return the separator, as stated or found, and the first rows as it splits them."""
    if separator is not None:
        separator = _NAMED_SEPARATORS.get(str(separator).lower(), str(separator))
        if len(separator) != 1:
            raise ValueError(f"--separator must be one character, or the word tab, not {separator!r}")
        return separator, _split(text, separator)

    def fit(candidate: tuple[str, TextRows]) -> tuple[bool, int]:
        rows = candidate[1]
        width, count = _usual_width(rows)
        named = _row_naming(rows, wanted)
        return named is not None and len(rows[named]) >= width, count if width > 1 else 0

    best = max(((each, _split(text, each)) for each in _SEPARATORS), key=fit)
    if fit(best) == (False, 0) and _usual_width(spaced := _split(text, " "))[0] > 1:
        return " ", spaced
    return best


def read_header(
    rows: TextRows, stated: Any, hints: HeaderHints, *, may_name_rows: bool = False
) -> tuple[list[str], int]:
    """Return the columns' names, and the number of rows above the data.

    Without a header, the names are "1", "2" and so on. With `may_name_rows`, the header may lack its first cell, as R
    writes it.
    """
    if stated is None:
        position = _find_header(rows, hints.names)
        if (
            may_name_rows
            and position > 0
            and _lacks_first_cell(rows, position - 1)
            and not _is_header(rows, position, hints)
        ):
            position -= 1
            skipped = position + 1
        else:
            skipped = position + _is_header(rows, position, hints)
    else:
        skipped = checks.integer("--header-row", stated, 0, len(rows))
        position = max(skipped - 1, 0)
    if skipped == position:
        return [str(number + 1) for number in range(max(map(filled_width, rows[position:]), default=0))], skipped
    header = [cell.strip() for cell in rows[position][: filled_width(rows[position])]]
    return [""] * (may_name_rows and _lacks_first_cell(rows, position)) + header, skipped


def _is_header(rows: TextRows, position: int, hints: HeaderHints) -> bool:
    row = rows[position]
    below = [each for each in rows[position + 1 :] if filled_width(each)]
    if _row_naming([row], hints.names) is not None:
        return True
    if _row_naming([row], hints.columns) is not None and (
        any(int(number) not in range(1, len(row) + 1) for number in hints.columns)
        or any(keyword(cell) in ARMS and not recurs(row, column, below) for column, cell in enumerate(row))
    ):
        return True  # The columns are named by numbers.
    return hints.is_header(row, below)


def recurs(row: list[str], column: int, below: TextRows) -> bool:
    """Say whether a row's cell comes again further down its column, as data do and a header does not."""
    return any(each[column : column + 1] == [row[column]] for each in below)


def _lacks_first_cell(rows: TextRows, position: int) -> bool:
    """Say whether the rows are laid out as by R, which names each row and writes no cell above those names."""
    below = [row for row in rows[position + 1 :] if filled_width(row)]
    width = len(rows[position])
    return (
        filled_width(rows[position]) == width > 1
        and {len(row) for row in below} == {width + 1} == {max(map(filled_width, below))}
        and len({row[0] for row in below}) == len(below) > 1
    )


def _find_header(rows: TextRows, wanted: Sequence[str]) -> int:
    """Find the row that names the wanted columns or, failing that, the first that is as wide as the table."""
    named = _row_naming(rows, wanted)
    if named is not None:
        return named
    extents = [filled_width(row) for row in rows]
    if not any(extents):
        raise ValueError("it is empty")
    widths = Counter(width for width in extents[-(len(extents) // 2 + 1) :] if width) or Counter(extents)
    usual = max(widths, key=lambda width: (widths[width], width))
    return next(position for position, width in enumerate(extents) if width >= max(usual, 1))


def _row_naming(rows: TextRows, wanted: Sequence[str]) -> int | None:
    """Find the widest of the first rows that holds all the wanted names."""
    names = {normalized(name) for name in wanted}
    found = [
        position for position, row in enumerate(rows[:30]) if names and names <= {normalized(cell) for cell in row}
    ]
    return max(found, key=lambda position: filled_width(rows[position])) if found else None


def rows_in(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield a file's rows, up to any cell that has no end."""
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(text: str, separator: str) -> TextRows:
    try:
        return list(
            islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), LAYOUT_ROWS)
        )
    except csv.Error:  # A cell has no end: the separator is wrong, or pandas will report an open quote.
        return [line.split(separator) for line in text.splitlines()[:LAYOUT_ROWS]]


def _usual_width(rows: TextRows) -> tuple[int, int]:
    """Return the most common number of cells in a row, and the number of rows that have it."""
    widths = Counter(len(row) for row in rows if filled_width(row))
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))
