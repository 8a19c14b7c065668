"""Tables as people read them, and their text in Markdown and LaTeX."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from bandit_envs.evaluation.text import LEAST_DIGITS, ROUNDING, digits_apart, number, one_line, percent, with_digits
from bandit_envs.game.guarantee import Guarantee

_MOST_DECIMALS = 6


class Cell(NamedTuple):
    text: str
    interval: str = ""
    is_number: bool = False
    is_flagged: bool = False
    is_best: bool = False
    typed: str = ""  # This is the text as a user types it. A page shows both, and a terminal only this.

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".strip()


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[Cell]]
    footer: list[Cell] | None = None  # In print, this row stands apart below the others.
    key: str = ""  # In print, this explains the marks in the cells.
    prints_title: bool = False
    caveats: Sequence[str] = ()  # In print, these set columns apart. There is one for each column, or none at all.


def estimate(row: Any, name: str, *, prefix: str = "", is_flagged: bool = False, column: Iterable[float] = ()) -> Cell:
    """Make a cell from a row with the columns `name`, `name_low` and `name_high`.

    Its digits tell the interval's ends apart, and the value from those in its `column` that lie outside the interval.
    """
    value = row[name]
    low = row[f"{name}_low"]
    high = row[f"{name}_high"]
    unlike = [each for each in column if not low <= each <= high]
    if digits_apart(low, [high]) > LEAST_DIGITS:  # The interval is narrow.
        unlike += [low, high]
    digits = digits_apart(value, unlike)
    has_width = low < high and not math.isclose(low, high, rel_tol=ROUNDING)
    interval = f"[{with_digits(low, digits)}, {with_digits(high, digits)}]" if has_width else ""
    return Cell(prefix + with_digits(value, digits), interval, is_number=True, is_flagged=is_flagged)


def plus_minus(row: Any, name: str) -> Cell:
    """Make a cell as `estimate` does, but write a symmetric interval in the shorter form with ±."""
    value = row[name]
    reach = row[f"{name}_high"] - value
    if not (0 < reach < math.inf and math.isclose(reach, value - row[f"{name}_low"], rel_tol=1e-6)):
        return estimate(row, name)
    decimals = max(1 - math.floor(math.log10(reach)), 0)  # This shows two digits of the half-width.
    if decimals > _MOST_DECIMALS:
        return estimate(row, name)
    return Cell(f"{value:,.{decimals}f}", f"± {reach:,.{decimals}f}", is_number=True)


def with_interval(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def percentage(row: Any, name: str, *, prefix: str = "") -> Cell:
    """Make a cell as `estimate` does, but show a share as a percentage."""
    cell = estimate({key: 100 * row[key] for key in with_interval(name)}, name, column=[100])
    return cell if math.isnan(row[name]) else cell._replace(text=f"{prefix}{cell.text}%")


def with_errors(cell: Cell, row: Any) -> Cell:
    """Add the error rate of a summary's row to a cell, since samples alone flatter an agent that stops too soon."""
    return cell._replace(interval=f"{cell.interval} ({percent(row['error_rate'])} wrong)".strip())


def duration(seconds: float) -> Cell:
    size, unit = next((each for each in ((1, "s"), (1e-3, "ms")) if seconds >= each[0]), (1e-6, "µs"))
    return Cell("–" if math.isnan(seconds) else f"{number(seconds / size, least_digits=2)} {unit}", is_number=True)


def agent_cell(label: str, name: str) -> Cell:
    return Cell(name, typed=label * (label != name))


def guarantee_cell(guarantee: Guarantee) -> Cell:
    """Shorten a guarantee to its label, if it has one. A report gives the whole sentence further down."""
    return Cell(one_line(guarantee.wording.label or guarantee, 30))


_MARKDOWN_SIGNS = re.compile(r"[\\`*_|<>&$!~]|\](?=[(\[])")  # A bracket counts only where it could make a link.


def as_markdown(table: TextTable) -> str:
    def text(cell: str | Cell) -> str:
        escaped = _MARKDOWN_SIGNS.sub(r"\\\g<0>", one_line(cell))
        return f"**{escaped}**" if isinstance(cell, Cell) and cell.is_best else escaped

    def line(cells: Iterable[str | Cell]) -> str:
        return f"| {' | '.join(map(text, cells))} |\n"

    rule = "|" + "---|" * len(table.header) + "\n"
    footer = line(table.footer) if table.footer else ""
    key = f"\n{table.key}\n" if table.key else ""
    title = f"**{text(table.title)}**\n\n" if table.prints_title else ""
    header = [f"{name} ({caveat})" if caveat else name for name, caveat in zip_longest(table.header, table.caveats)]
    return title + line(header) + rule + "".join(map(line, table.rows)) + footer + key


_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"},
    **{"≥": r"$\geq$", "±": r"$\pm$", "†": r"$\dagger$", "∞": r"$\infty$", "–": "--", "…": r"\ldots{}"},
    "µ": r"$\mu$",
}


def as_latex(table: TextTable) -> str:
    """Return a tabular for the package booktabs, in which columns of numbers are set to the right."""

    def escaped(text: str) -> str:
        return one_line(text).translate(str.maketrans(_LATEX))

    def text(cell: Cell) -> str:
        value = rf"\textbf{{{escaped(cell.text)}}}" if cell.is_best else escaped(cell.text)
        return rf"{value}\,{{\scriptsize {escaped(cell.interval)}}}" if cell.interval else value

    def line(cells: Iterable[Cell]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    header = [Cell(name) for name in table.header]
    columns = "".join("r" if cell.is_number else "l" for cell in (table.rows[0] if table.rows else header))
    lines = [
        f"% {one_line(table.key or table.title)}",
        "% It needs the package booktabs.",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *([rf"\multicolumn{{{len(header)}}}{{l}}{{{escaped(table.title)}}} \\", r"\midrule"] * table.prints_title),
        *_spanning_heads(table.caveats),
        line(header),
        r"\midrule",
        *map(line, table.rows),
        *([r"\midrule", line(table.footer)] if table.footer else []),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _spanning_heads(caveats: Sequence[str]) -> list[str]:
    """Return the lines of LaTeX that write each caveat over its columns."""
    heads = []
    rules = []
    first = 1
    for caveat, columns in groupby(caveats):
        width = len(list(columns))
        heads.append(rf"\multicolumn{{{width}}}{{c}}{{{caveat}}}")
        if caveat:
            rules.append(rf"\cmidrule(l){{{first}-{first + width - 1}}}")
        first += width
    return [" & ".join(heads) + r" \\", " ".join(rules)] if rules else []


WRITERS = {"markdown": as_markdown, "latex": as_latex}
