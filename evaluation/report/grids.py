"""Tables as people read them, and their text in Markdown and LaTeX."""

import math
import re
from typing import Any, NamedTuple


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


def number(value: float) -> str:
    """Three significant digits, or all of the whole part."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    if 999.5 <= abs(value) < 1e10:
        return f"{value:,.0f}"
    return f"{value:.3g}" if not 0 < abs(value) < 1e-4 else f"{value:.1e}"


def estimate(row: Any, name: str, *, prefix: str = "", is_flagged: bool = False) -> Cell:
    """From a row with the columns `name`, `name_low` and `name_high`."""
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    interval = f"[{number(low)}, {number(high)}]" if low < high else ""
    return Cell(prefix + number(row[name]), interval, True, is_flagged)


def one_line(text: Any, longest: int = 10**6) -> str:
    """With no line breaks and no control characters, which could drive a terminal."""
    line = " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def as_markdown(grid: Grid) -> str:
    def line(cells: list[Any]) -> str:
        return (
            "| "
            + " | ".join(re.sub(r"([\\`*_|<>&$!~]|\](?=[(\[]))", r"\\\1", one_line(cell)) for cell in cells)
            + " |\n"
        )

    return line(grid.header) + "|" + "---|" * len(grid.header) + "\n" + "".join(map(line, grid.rows))


_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"≥": r"$\geq$", "∞": r"$\infty$", "–": "--", "…": r"\ldots{}"},
}


def as_latex(grid: Grid) -> str:
    def line(cells: list[Any]) -> str:
        return " & ".join(one_line(cell).translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

    columns = "l" * len(grid.header)
    body = "".join(map(line, grid.rows))
    return f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{line(grid.header)}\\hline\n{body}\\hline\n\\end{{tabular}}\n"
