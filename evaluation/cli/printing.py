"""Text and tables on a terminal."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bandit_envs.evaluation.report.escaping import printable
from bandit_envs.evaluation.report.grids import Grid, one_line

_UNLIMITED = 10**4


def say(text: str) -> None:
    _write(printable(text))


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _write(text: str) -> None:
    """A terminal that cannot show a name gets an escape, not a crash."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def print_grid(grid: Grid) -> None:
    """Columns that do not fit go into a second table, so that no name or number is cut."""
    console = Console(width=_UNLIMITED)
    room = Console().width if console.is_terminal else _UNLIMITED
    named = next((place for place, cell in enumerate(grid.rows[0] if grid.rows else []) if not cell.is_number), 0)
    parts: list[list[int]] = [[]]
    for column in range(len(grid.header)):
        if len(parts[-1]) > 1 and console.measure(_table(grid, [*parts[-1], column])).maximum > room:
            parts.append([named])
        parts[-1].append(column)
    with console.capture() as captured:
        for part in parts:
            console.print(_table(grid, part))
    _write("\n".join(["", one_line(grid.title), *(line.rstrip() for line in captured.get().splitlines())]))


def _table(grid: Grid, columns: list[int]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(
            Text(one_line(grid.header[column])),
            justify="right" if grid.rows and grid.rows[0][column].is_number else "left",
        )
    for row in grid.rows:
        cells = [row[column] for column in columns]
        table.add_row(
            *(
                Text.assemble(
                    (one_line(cell.text) + " !" * (cell.is_flagged and cell.is_number), "red" * cell.is_flagged),
                    (f"\n{cell.interval}" if cell.interval else "", "dim"),
                )
                for cell in cells
            )
        )
    return table
