"""Parsing numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_value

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
_MARKED = re.compile(r"\D{0,2}?(\d[\d.,]*|[.,]\d+)(?:[eE][+-]?\d+)?\D{0,4}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}((?:\1\d{3})*)")
_CURRENCIES = "$€£¥"
_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}  # They stand for correct, incorrect, partial and no answer.
_DECIMAL = re.compile(r"[+-]?(0|[1-9]\d{0,14}|(0|[1-9]\d*)?\.\d+)(e[+-]?\d+)?")  # An id such as 007 is none.
NANOSECONDS = {
    **{"ns": 1.0, "us": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9, "sec": 1e9, "min": 6e10, "h": 3.6e12},
    **{"nanoseconds": 1.0, "microseconds": 1e3, "milliseconds": 1e6, "seconds": 1e9, "minutes": 6e10, "hours": 3.6e12},
}
_WITH_UNIT = re.compile(rf"([\d.,]+) ?({'|'.join(NANOSECONDS)})")
_ON_A_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")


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


def values_by_name(flag: str, given: Any) -> dict[str, float]:
    """Parse an option that gives names their rewards, as a mapping or as text."""
    if given is not None and not isinstance(given, Mapping):
        pairs = [part.rpartition("=") for part in str(given).split(",")]
        given = {name.strip(): parse_value(reward.strip()) for name, _, reward in pairs}
        if "" in given or len(given) < len(pairs):
            raise ValueError(f"{flag} gives each name once, with its reward, as in good=1,fair=0.5,bad=0")
    return {str(name): checks.number(f"the reward of {name} in {flag}", each) for name, each in (given or {}).items()}


def values_of_words(given: Any) -> dict[str, float]:
    """Parse --values, with each word in its common `spelling`."""
    return {spelling(word): value for word, value in values_by_name("--values", given).items()}


def grades_among(cells: list[Any]) -> dict[str, float]:
    """Return the worth of letter grades, if the cells hold no others. A P alone may also mean pass or positive."""
    words = {cell.strip() for cell in cells if isinstance(cell, str) and not is_missing(cell)}
    return values_of_words(_GRADES) if words <= _GRADES.keys() and words & {"C", "I"} else {}


def is_word_with_value(cell: str, worth: Mapping[str, float]) -> bool:
    return cell.strip() in _GRADES or (bool(worth) and spelling(cell) in worth)


def spelling(text: str) -> str:
    """Spell a cell so that letter case does not matter, and so that 1, 1.0 and true agree."""
    text = text.strip().casefold()
    if _DECIMAL.fullmatch(text):
        return repr(float(text) + 0.0).removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


def to_seconds(cells: list[Any], decimal: str) -> Floats | None:
    """Convert cells such as 1.5 ms and 0:01:30, or return None unless all that are filled hold durations."""
    seconds = []
    for cell in cells:
        text = str(cell).strip().casefold()
        if isinstance(cell, timedelta):
            seconds.append(pd.Timedelta(cell) / pd.Timedelta(seconds=1))
        elif match := _WITH_UNIT.fullmatch(text):
            seconds.append(_number(match[1], decimal, "") * NANOSECONDS[match[2]] / 1e9)
        elif match := _ON_A_CLOCK.fullmatch(text):
            seconds.append(np.dot([float(each or 0) for each in match.groups()], [86_400, 3600, 60, 1]))
        elif text in _MISSING:
            seconds.append(np.nan)
        else:
            return None
    return None if np.isnan(seconds).all() else np.array(seconds, float)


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
