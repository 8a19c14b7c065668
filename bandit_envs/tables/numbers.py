"""Parsing numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats

NO_NUMBER = np.inf  # This stands for a cell that holds something else. A missing value is NaN.
MISSING_MARKS = (
    *("", "NA", "N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", r"\N", "-", "--", "–", "—", "."),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),  # A workbook reads these as empty.
)
_MISSING = {mark.casefold() for mark in MISSING_MARKS}
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_OUTCOMES = {  # These may also be the names of columns or of arms.
    **dict.fromkeys(("t", "y", "pass", "passed", "correct", "success", "win"), 1.0),
    **dict.fromkeys(("f", "n", "fail", "failed", "incorrect", "failure", "loss"), 0.0),
}
_MARKED = re.compile(r"\D{0,2}?(\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?\D{0,2}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}((?:\1\d{3})*)")
_CURRENCIES = "$€£¥"


def decimal_marks(cells: Iterable[Any]) -> tuple[set[str], dict[str, str]]:
    """Return the marks that the cells prove to be decimal, and for each mark an ambiguous cell, such as 1,234."""
    proved: set[str] = set()
    ambiguous: dict[str, str] = {}
    for cell in cells:
        match = _MARKED.fullmatch(cell.strip()) if isinstance(cell, str) else None
        marks = [mark for mark in match[1] if mark in ".,"] if match else []
        if match and marks:
            grouped = _THOUSANDS.fullmatch(match[1])
            if grouped and grouped[2]:
                proved.add("," if marks[0] == "." else ".")
            elif grouped:
                ambiguous.setdefault(marks[0], cell.strip())
            elif marks.count(marks[-1]) == 1:
                proved.add(marks[-1])
    return proved, ambiguous


def to_numbers(cells: list[Any], decimal: str) -> Floats:
    """Convert cells, with NaN for a missing value and NO_NUMBER for anything else that is no number."""
    currencies = [sign for sign in _CURRENCIES if any(isinstance(cell, str) and sign in cell for cell in cells)]
    return np.array([_number(cell, decimal, currencies[0] if currencies else "") for cell in cells], float)


def _number(cell: Any, decimal: str, currency: str) -> float:
    if not isinstance(cell, str):
        is_endless = isinstance(cell, int) and cell.bit_length() > 1000
        return float(cell) if hasattr(cell, "__float__") and not is_endless else NO_NUMBER
    text = cell.strip().casefold().replace("−", "-").replace(currency, "").strip()
    if text in _MISSING:
        return np.nan
    if text in _TRUTHS or text in _OUTCOMES:
        return _TRUTHS[text] if text in _TRUTHS else _OUTCOMES[text]
    scale, text = (100, text[:-1].strip()) if text.endswith("%") else (1, text)
    groups = re.escape("," if decimal == "." else ".") + r"\s'"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{groups}]\d{{3}})+({re.escape(decimal)}\d*)?", text):
        text = re.sub(f"[{groups}]", "", text)
    if not re.fullmatch(r"[+-]?(\d+M?\d*|M\d+)(e[+-]?\d+)?".replace("M", re.escape(decimal)), text):
        return NO_NUMBER
    return float(text.replace(decimal, ".")) / scale


def is_value(cell: str) -> bool:
    """Say whether a cell could stand in a column of rewards, as a number, an outcome or a missing value."""
    return any(_number(cell, decimal, "") != NO_NUMBER for decimal in ".,")


def is_number(cell: str) -> bool:
    """Say whether a cell is a reward that cannot also be a name, as the word pass can."""
    return is_value(cell) and not is_missing(cell) and cell.strip().casefold() not in _OUTCOMES


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in _MISSING
