"""Tables as people read them, and their text in Markdown and LaTeX."""

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

_LEAST_DIGITS = 3
_ROUNDING = 1e-14  # the share by which equal values may differ after some arithmetic


class Cell(NamedTuple):
    text: str
    interval: str = ""
    is_number: bool = False
    is_flagged: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".strip()


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Cell]]


def number(value: float, unlike: Iterable[float] = (), least_digits: int = _LEAST_DIGITS) -> str:
    """Three significant digits or all of the whole part, and as many more as tell it from the values `unlike` it."""
    return _with_digits(value, _digits_apart(value, unlike, least_digits))


def _digits_apart(value: float, others: Iterable[float], digits: int = _LEAST_DIGITS) -> int:
    others = [each for each in others if math.isfinite(each) and not math.isclose(each, value, rel_tol=_ROUNDING)]
    while any(_with_digits(each, digits) == _with_digits(value, digits) for each in others):
        digits += 1
    return digits


def _with_digits(value: float, digits: int) -> str:
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    if 10**digits - 0.5 <= abs(value) < 1e10:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def estimate(row: Any, name: str, *, prefix: str = "", is_flagged: bool = False, column: Iterable[float] = ()) -> Cell:
    """From a row with the columns `name`, `name_low` and `name_high`.

    Its digits tell the interval's ends apart, and the value from those in its `column` that lie outside the interval.
    """
    value = row[name]
    low = row[f"{name}_low"]
    high = row[f"{name}_high"]
    unlike = [each for each in column if not low <= each <= high]
    if _digits_apart(low, [high]) > _LEAST_DIGITS:  # a narrow interval
        unlike += [low, high]
    digits = _digits_apart(value, unlike)
    has_width = low < high and not math.isclose(low, high, rel_tol=_ROUNDING)
    interval = f"[{_with_digits(low, digits)}, {_with_digits(high, digits)}]" if has_width else ""
    return Cell(prefix + _with_digits(value, digits), interval, is_number=True, is_flagged=is_flagged)


def percent(share: float) -> str:
    return number(100 * share, unlike=[100]) + "%"  # a nearly whole table is not the whole


def percentage(row: Any, name: str, *, prefix: str = "") -> Cell:
    """As `estimate`, for a share."""
    cell = estimate({key: 100 * row[key] for key in (name, f"{name}_low", f"{name}_high")}, name, column=[100])
    return cell._replace(text=f"{prefix}{cell.text}%")


def guarantee_cell(guarantee: str) -> Cell:
    """The sentence's opening words. A report gives all of it further down."""
    return Cell(one_line(guarantee.partition(":")[0], 30))


def one_line(text: object, longest: int = 10**6) -> str:
    """With no line breaks and no control characters, which could drive a terminal."""
    line = " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


_MARKDOWN_SIGNS = re.compile(r"[\\`*_|<>&$!~]|\](?=[(\[])")  # a bracket only where it could make a link


def as_markdown(grid: Grid) -> str:
    def line(cells: Iterable[str | Cell]) -> str:
        texts = [_MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(cell)) for cell in cells]
        return f"| {' | '.join(texts)} |\n"

    rule = "|" + "---|" * len(grid.header) + "\n"
    return line(grid.header) + rule + "".join(map(line, grid.rows))


_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"≥": r"$\geq$", "∞": r"$\infty$", "–": "--", "…": r"\ldots{}"},
}


def as_latex(grid: Grid) -> str:
    def line(cells: Iterable[str | Cell]) -> str:
        return " & ".join(one_line(cell).translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

    columns = "l" * len(grid.header)
    body = "".join(map(line, grid.rows))
    return f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{line(grid.header)}\\hline\n{body}\\hline\n\\end{{tabular}}\n"
