"""Users' text in a CSV file."""

from typing import Any


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula, so such text gets an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r")) else cell
