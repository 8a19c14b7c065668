"""Where the table is in a file as people save it: the separator, and the header below any titles and empty rows."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bandit_envs.inputs import checks
from bandit_envs.tables.words import ARMS, plain, word

Rows = list[list[str]]
PEEK = 200  # rows that are enough to tell the layout
UNCLEAR_HEADER = "its first row could be a header or data; give the header's row as --header-row, or 0 for none"
_SEPARATORS = ("\t", ";", "|", ",")  # commas come last, as they also stand inside names and numbers
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


class Expected(NamedTuple):
    """What a shape of table knows about its file."""

    columns: Sequence[str]  # as the user gave them
    is_header: Callable[[list[str], Rows], bool]  # given the first full row, and the rows below it

    @property
    def names(self) -> Sequence[str]:
        """Columns that are all given by number are no sign of a header: the data hold numbers too."""
        return [] if all(map(str.isdecimal, self.columns)) else self.columns


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)


def split_rows(text: str, separator: Any, wanted: Sequence[str]) -> tuple[str, Rows]:
    """The separator, as stated or found, and the first rows as it splits them."""
    if separator is not None:
        separator = _NAMED_SEPARATORS.get(str(separator).lower(), str(separator))
        if len(separator) != 1:
            raise ValueError(f"--separator must be one character, or the word tab, not {separator!r}")
        return separator, _split(text, separator)

    def fit(candidate: tuple[str, Rows]) -> tuple[bool, int]:
        rows = candidate[1]
        width, count = _usual_width(rows)
        named = _row_naming(rows, wanted)
        return named is not None and len(rows[named]) >= width, count if width > 1 else 0

    best = max(((each, _split(text, each)) for each in _SEPARATORS), key=fit)
    if fit(best) == (False, 0) and _usual_width(spaced := _split(text, " "))[0] > 1:
        return " ", spaced
    return best


def read_header(rows: Rows, stated: Any, expected: Expected, *, may_name_rows: bool = False) -> tuple[list[str], int]:
    """The columns' names, which are "1", "2", ... without a header, and the number of rows above the data."""
    if stated is None:
        place = _find_header(rows, expected.names)
        if may_name_rows and place > 0 and _lacks_first_cell(rows, place - 1) and not _is_header(rows, place, expected):
            place -= 1
            skipped = place + 1
        else:
            skipped = place + _is_header(rows, place, expected)
    else:
        skipped = checks.integer("--header-row", stated, 0, len(rows))
        place = max(skipped - 1, 0)
    if skipped == place:
        return [str(number + 1) for number in range(max(map(extent, rows[place:]), default=0))], skipped
    header = [cell.strip() for cell in rows[place][: extent(rows[place])]]
    return [""] * (may_name_rows and _lacks_first_cell(rows, place)) + header, skipped


def _is_header(rows: Rows, place: int, expected: Expected) -> bool:
    row = rows[place]
    below = [each for each in rows[place + 1 :] if extent(each)]
    if _row_naming([row], expected.names) is not None:
        return True
    if _row_naming([row], expected.columns) is not None and (
        any(int(number) not in range(1, len(row) + 1) for number in expected.columns)
        or any(word(cell) in ARMS and not recurs(row, at, below) for at, cell in enumerate(row))
    ):
        return True  # its columns are named by numbers
    return expected.is_header(row, below)


def recurs(row: list[str], place: int, below: Rows) -> bool:
    return any(each[place : place + 1] == [row[place]] for each in below)


def _lacks_first_cell(rows: Rows, place: int) -> bool:
    """R writes a different name before each row, and no cell above those names."""
    below = [row for row in rows[place + 1 :] if extent(row)]
    width = len(rows[place])
    return (
        extent(rows[place]) == width > 1
        and {len(row) for row in below} == {width + 1} == {max(map(extent, below))}
        and len({row[0] for row in below}) == len(below) > 1
    )


def _find_header(rows: Rows, wanted: Sequence[str]) -> int:
    """The row that names the wanted columns or, failing that, the first that is as wide as the table."""
    named = _row_naming(rows, wanted)
    if named is not None:
        return named
    extents = [extent(row) for row in rows]
    if not any(extents):
        raise ValueError("it is empty")
    widths = Counter(width for width in extents[-(len(extents) // 2 + 1) :] if width) or Counter(extents)
    usual = max(widths, key=lambda width: (widths[width], width))
    return next(place for place, width in enumerate(extents) if width >= max(usual, 1))


def _row_naming(rows: Rows, wanted: Sequence[str]) -> int | None:
    names = {plain(name) for name in wanted}
    found = [place for place, row in enumerate(rows[:30]) if names and names <= {plain(cell) for cell in row}]
    return max(found, key=lambda place: extent(rows[place])) if found else None


def _split(text: str, separator: str) -> Rows:
    try:
        return list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True), PEEK))
    except csv.Error:  # a cell without an end: the wrong separator, or a quote that pandas will report
        return [line.split(separator) for line in text.splitlines()[:PEEK]]


def _usual_width(rows: Rows) -> tuple[int, int]:
    widths = Counter(len(row) for row in rows if extent(row))
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))
