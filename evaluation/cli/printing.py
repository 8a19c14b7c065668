"""Text and tables on a terminal."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bandit_envs.evaluation.report.escaping import printable
from bandit_envs.evaluation.report.grids import Cell, Grid, one_line

_UNLIMITED_WIDTH = 10**4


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
    console = Console(width=_UNLIMITED_WIDTH)
    with console.capture() as captured:
        for columns in _split_columns(grid, console):
            console.print(_table(grid, columns))
    lines = [line.rstrip() for line in captured.get().splitlines()]
    _write("\n".join(["", one_line(grid.title), *lines]))


def _split_columns(grid: Grid, console: Console) -> list[list[int]]:
    """The columns of each table. A later table repeats the column that names the rows."""
    width = Console().width if console.is_terminal else _UNLIMITED_WIDTH
    first_row = grid.rows[0] if grid.rows else []
    name_column = next((column for column, cell in enumerate(first_row) if not cell.is_number), 0)
    tables: list[list[int]] = [[]]
    for column in range(len(grid.header)):
        widened = _table(grid, [*tables[-1], column])
        if len(tables[-1]) > 1 and console.measure(widened).maximum > width:
            tables.append([name_column])
        tables[-1].append(column)
    return tables


def _table(grid: Grid, columns: list[int]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        holds_numbers = bool(grid.rows) and grid.rows[0][column].is_number
        table.add_column(Text(one_line(grid.header[column])), justify="right" if holds_numbers else "left")
    for row in grid.rows:
        table.add_row(*(_styled(row[column]) for column in columns))
    return table


def _styled(cell: Cell) -> Text:
    value = one_line(cell.text)
    if cell.is_flagged and cell.is_number:
        value += " !"
    text = Text()
    text.append(value, style="red" if cell.is_flagged else None)
    if cell.interval:
        text.append(f"\n{cell.interval}", style="dim")
    return text
