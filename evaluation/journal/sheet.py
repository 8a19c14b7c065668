"""A log's cells: as we write them, as a crash leaves them, and as a spreadsheet saves them."""

import csv
import io
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field

from bandit_envs.evaluation.text import as_text
from bandit_envs.inputs import checks

COLUMNS = ("arm", "pull", "reward", "event", "arm_number", "item", "detail", "format")  # A whole row has the last.
HEADER_BYTES = 65_536  # The header must come within these.
_ALWAYS = {"arm", "pull", "reward", "format"}
_SEPARATORS = ",;\t"
_LATEST_HEADER = 20  # It is a number of lines.
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_LONGEST_CELL = 2**31 - 1  # This is the most that the csv module takes on every platform.
_SPLITTING = threading.Lock()
Row = dict[str, str]


@dataclass
class Sheet:
    title: list[list[str]] = field(default_factory=list)  # It is whatever a user put above the header.
    notes: list[str] = field(default_factory=list)  # These are the headings of the user's own columns.
    rows: dict[int, list[str]] = field(default_factory=dict)  # Each has COLUMNS and then notes, by its number.

    def as_bytes(self) -> bytes:
        return _encoded([*self.title, [*COLUMNS, *self.notes], *self.rows.values()])

    def encode(self, rows: Iterable[Row]) -> bytes:
        """Encode new rows, which are to go below these."""
        no_notes = [""] * len(self.notes)
        return _encoded([row.get(column, "") for column in COLUMNS] + no_notes for row in rows)


def is_log(start: bytes) -> bool:
    """A user's table may have these headings too, but hardly a format that is a number."""
    text = _without_padding(start).decode("utf-8-sig", errors="replace")
    try:
        found = _find_header(text)
    except csv.Error:
        return False
    if found is None:
        return False
    separator, place = found
    header, *body = _split(text, separator)[place:]
    column = _headings(header).index("format")
    return not any(letter.isalpha() for line in body[:1] for letter in _cell(line, column))


def read_sheet(content: bytes) -> Sheet:
    """Leave out the empty rows, and a last row that a crash cut short."""
    content = _without_padding(content)
    if any(header.startswith(content) for header in (Sheet().as_bytes(), b"arm,pull,reward,format")):
        return Sheet()
    whole = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1] or content
    try:
        text = whole.decode("utf-8-sig")
        found = _find_header(text)
        if found is None:
            raise ValueError(f"it is no log, since it has no header with the columns {', '.join(sorted(_ALWAYS))}")
        separator, place = found
        lines = _split(text, separator)
        unended = _split(content[len(whole) :].decode(errors="replace"), separator)
    except (UnicodeError, csv.Error) as error:
        raise ValueError(f"it is no log in UTF-8 ({error}); a spreadsheet calls that format CSV UTF-8") from None
    last_column = _headings(lines[place]).index("format")
    lines += [line for line in unended if _cell(line, last_column).strip()]
    cells = _arranged(lines, place)
    _mend_decimal_commas(cells, separator)
    return cells


def _without_padding(content: bytes) -> bytes:
    """A power cut can leave NUL bytes in place of the last that were written, and an editor may end their line."""
    padding = content.find(b"\0", len(content.rstrip(b"\0\r\n")))
    return content if padding < 0 else content[:padding]


def _arranged(lines: list[list[str]], place: int) -> Sheet:
    """Put our columns first, in their order, and then those of the user's that hold anything."""
    header = _headings(lines[place])
    body = {number: line for number, line in enumerate(lines, 1) if number > place + 1 and "".join(line).strip()}
    ours = [header.index(column) if column in header else None for column in COLUMNS]
    width = max(map(len, [header, *body.values()]))
    theirs = [
        column
        for column in range(width)
        if column not in ours and any(_cell(line, column).strip() for line in [header, *body.values()])
    ]
    rows = {number: [_cell(line, column) for column in ours + theirs] for number, line in body.items()}
    notes = [_cell(lines[place], column) for column in theirs]
    return Sheet(title=lines[:place], notes=notes, rows=rows)


def _mend_decimal_commas(cells: Sheet, separator: str) -> None:
    reward = COLUMNS.index("reward")
    for row in cells.rows.values():
        if "." not in row[reward] and (separator != "," or not _THOUSANDS.fullmatch(row[reward])):
            row[reward] = row[reward].replace(",", ".")


def _find_header(text: str) -> tuple[str, int] | None:
    """Return the separator, and the header's place among the rows."""
    start = text[:HEADER_BYTES]
    for separator in _SEPARATORS:
        for place, line in enumerate(_split(start, separator)[:_LATEST_HEADER]):
            if set(_headings(line)) >= _ALWAYS:
                return separator, place
    return None


def _headings(line: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in line]


def _split(text: str, separator: str) -> list[list[str]]:
    """A cell may hold a whole prompt. The csv module has one limit for the process, so the user's is put back."""
    with _SPLITTING:
        users_limit = csv.field_size_limit(_LONGEST_CELL)
        try:
            return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
        finally:
            csv.field_size_limit(users_limit)


def _cell(line: list[str], column: int | None) -> str:
    return line[column] if column is not None and column < len(line) else ""


def _encoded(lines: Iterable[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode(errors="backslashreplace")


def number_cell(column: str, row: Row) -> float:
    try:
        return float(row[column])
    except ValueError:
        raise ValueError(f"its {column} must be a number, not {row[column]!r}") from None


def whole_cell(column: str, row: Row) -> int:
    return checks.integer(column, number_cell(column, row), 0)


def cell_of(name: str) -> str:
    return str(as_text(" ".join(name.splitlines())))
