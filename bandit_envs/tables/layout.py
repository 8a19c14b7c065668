"""Where the table is in a file as people save it: the separator, and the header below any titles and empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

Rows = list[list[str]]
PEEK = 200  # rows that are enough to tell the layout
_SEPARATORS = ("\t", ";", "|", ",")  # commas come last, as they also stand inside names and numbers
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


def plain(name: Any) -> str:
    """A column's name without the differences that people do not see."""
    return re.sub(r"[\s_]+", " ", str(name)).strip().casefold()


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


def find_header(rows: Rows, wanted: Sequence[str]) -> int:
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
