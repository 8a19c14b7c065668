"""Words and numbers as people read them: on a terminal, on a page and in a CSV file."""

import math
import re
from collections.abc import Iterable
from typing import Any

from bandit_envs.game.guarantee import POPULATION
from bandit_envs.game.problem import Problem

_FORMULA = re.compile(r" *[\t\r]|\s*[=+@-]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # The last two ranges reorder text.
LEAST_DIGITS = 3
ROUNDING = 1e-14  # Equal values may differ by this share after some arithmetic.


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that starts like a formula, since a spreadsheet would run it.

    A carriage return becomes a line feed: Python's writer leaves it unquoted, and what follows would start a row.
    """
    if not isinstance(cell, str):
        return cell
    text = f"'{cell}" if _FORMULA.match(cell) else cell
    return re.sub(r"\r\n?", "\n", text) if "\r" in text else text


def printable(text: str) -> str:
    """Write each character that could drive a terminal as an escape, such as \\x1b. Lines and tabs stay."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: object, longest: int = 10**6) -> str:
    """Return the text without line breaks or control characters, which could drive a terminal."""
    line = " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def number(value: float, unlike: Iterable[float] = (), least_digits: int = LEAST_DIGITS) -> str:
    """Format a number with three significant digits or its whole part, and more if it would look like `unlike`."""
    return with_digits(value, digits_apart(value, unlike, least_digits))


def percent(share: float) -> str:
    return number(100 * share, unlike=[100]) + "%"  # A share just below 1 must not read as 100%.


def digits_apart(value: float, others: Iterable[float], digits: int = LEAST_DIGITS) -> int:
    others = [each for each in others if math.isfinite(each) and not math.isclose(each, value, rel_tol=ROUNDING)]
    while any(with_digits(each, digits) == with_digits(value, digits) for each in others):
        digits += 1
    return digits


def with_digits(value: float, digits: int) -> str:
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    if 10**digits - 0.5 <= abs(value) < 1e10:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def scope(problem: Problem) -> str:
    """Say what an answer on shared items is about, since the two targets are easily confused."""
    items = "this one item" if problem.n_items == 1 else f"these {problem.n_items:,} items"
    if problem.target == POPULATION:
        return f"This is about the population behind {items}, and so about new items of their kind."
    return f"This is about {items} alone, not about new items of their kind; for those, give the target 'population'."
