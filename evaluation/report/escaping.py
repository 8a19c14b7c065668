"""Users' text in a CSV file and on a terminal."""

import re
from typing import Any

_FORMULA = re.compile(r" *[\t\r]|\s*[=+@-]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # also those that reorder text


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula, so such text gets an apostrophe.

    A carriage return becomes a line feed: Python's writer leaves it unquoted, and what follows would start a row.
    """
    if not isinstance(cell, str):
        return cell
    text = f"'{cell}" if _FORMULA.match(cell) else cell
    return re.sub(r"\r\n?", "\n", text) if "\r" in text else text


def printable(text: str) -> str:
    """With an escape such as \\x1b for each character that could drive a terminal. Lines and tabs stay."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
