"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats

NO_NUMBER = np.inf  # stands for a cell that holds something else; an empty cell is NaN
_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "": np.nan}
_MARKED = re.compile(r"\D{0,2}?(\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?\D{0,2}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}((?:\1\d{3})*)")
_CURRENCIES = "$€£¥"


def decimal_marks(cells: Iterable[Any]) -> tuple[set[str], dict[str, str]]:
    """The marks that the cells prove to be decimal, and for each mark a cell that reads both ways, such as 1,234."""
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


def to_numbers(column: pd.Series, decimal: str | None, dots_may_group: bool) -> Floats:
    """A column's values, with NaN for an empty cell and NO_NUMBER for anything else that is no number."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(float, na_value=np.nan)
    codes, cells = pd.factorize(column.map(_hashable) if column.dtype == object else column)
    cells = list(cells)
    decimal = decimal or _decimal_of(cells, dots_may_group)
    currencies = [sign for sign in _CURRENCIES if any(isinstance(cell, str) and sign in cell for cell in cells)]
    values = [_number(cell, decimal, currencies[0] if currencies else "") for cell in cells]
    return np.array([*values, np.nan])[codes]


def _decimal_of(cells: list[Any], dots_may_group: bool) -> str:
    proved, ambiguous = decimal_marks(cells)
    if proved:
        return "," if proved == {","} and all(not isinstance(cell, float) or cell % 1 == 0 for cell in cells) else "."
    unclear = ambiguous.get(",") or (ambiguous.get(".") if dots_may_group else None)
    if unclear:
        raise ValueError(
            f"{unclear!r} could be a decimal or a number of thousands; "
            "give the decimal mark, as --decimal . or --decimal ,"
        )
    return "."


def _number(cell: Any, decimal: str, currency: str) -> float:
    if not isinstance(cell, str):
        return float(cell) if hasattr(cell, "__float__") else NO_NUMBER
    text = cell.strip().casefold().replace("−", "-").replace(currency, "").strip()
    if text in _WORDS:
        return _WORDS[text]
    scale, text = (100, text[:-1].strip()) if text.endswith("%") else (1, text)
    groups = re.escape("," if decimal == "." else ".") + r"\s'"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{groups}]\d{{3}})+({re.escape(decimal)}\d*)?", text):
        text = re.sub(f"[{groups}]", "", text)
    if not re.fullmatch(r"[+-]?(\d+M?\d*|M\d+)(e[+-]?\d+)?".replace("M", re.escape(decimal)), text):
        return NO_NUMBER
    return float(text.replace(decimal, ".")) / scale


def is_number(cell: str) -> bool:
    return any(np.isfinite(_number(cell, decimal, "")) for decimal in ".,")


def _hashable(cell: Any) -> Any:
    return str(cell) if isinstance(cell, list | dict | np.ndarray) else cell
