"""Finding several tables that stand one below another in a file, as reports are often exported."""

from collections.abc import Iterable
from dataclasses import dataclass

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.layout import HeaderHints, filled_width
from bandit_envs.tables.numbers import is_missing, is_value, is_word_with_value, values_of_words
from bandit_envs.tables.sheet import chosen_sheets
from bandit_envs.tables.words import matching

_MOST_SHOWN = 6


@dataclass
class Stacked:
    """This is one of a file's tables. Its rows are counted from 0, and `stop` is the first that is not its own."""

    header: list[str]
    start: int
    stop: int | None = None


def stacked_tables(rows: Iterable[list[str]], options: TableArguments) -> list[Stacked]:
    """Find the tables. Each begins at the top, or after an empty row or a title, with names above some rewards."""
    worth = values_of_words(options.values)
    tables: list[Stacked] = []
    first_cells: set[str] = set()  # A row that starts like an earlier one is data.
    header = None
    end = end_before_header = 0  # Each is the position after the last row that was no gap.

    def is_reward(cell: str) -> bool:
        return (is_value(cell) and not is_missing(cell)) or is_word_with_value(cell, worth)

    def is_header(row: list[str]) -> bool:
        names = row[1 : filled_width(row)]
        if row[0] in first_cells or any(is_value(cell) or is_reward(cell) for cell in names):
            return False
        excused = row if tables and row == tables[-1].header else names  # The user may drop a repeated header.
        return not any(matching(options.leave_out, excused).values())

    for position, row in enumerate(rows):
        if not any(map(str.strip, row[1:])) or row[0].startswith("#"):
            continue
        if header is not None and any(map(is_reward, row[1:])):
            if tables:
                tables[-1].stop = end_before_header
            tables.append(header)
        header = Stacked(row, position) if (position > end or not end) and is_header(row) else None
        if header is None and row[0]:
            first_cells.add(row[0])
        end_before_header, end = (end if header else end_before_header), position + 1
    return tables


def chosen_tables(
    tables: list[Stacked], options: TableArguments, hints: HeaderHints, rows_above: int
) -> dict[str | None, Stacked]:
    """Return the tables to read under their names, or nothing if the whole file is one table.

    `rows_above` counts the rows down to the header that was found or stated. Without --sheet, a table is only chosen
    if no other has the columns that the user named.
    """
    numbered = {str(number): table for number, table in enumerate(tables, 1)}
    if options.sheet is not None and len(tables) > 1:
        if options.header_row is not None:
            raise ValueError("--sheet and --header-row both choose among the tables of a text file; give one")
        return {name and f"table {name}": numbered[key] for key, name in chosen_sheets(numbered, options.sheet).items()}
    below = [table for table in tables if table.start >= rows_above]
    if options.header_row is not None:
        stop = next((table.stop for table in reversed(tables) if table.start < rows_above), None)
        return {None: Stacked([], 0, stop)} if below and stop else {}
    fitting = [table for table in tables if hints.names and hints.are_among(table.header)]
    if len(fitting) == 1 and below and len(tables) > 1:
        return {None: fitting[0]}
    if len(tables) < 2 or not (below or len(fitting) > 1):
        return {}
    places = [f"--sheet {key} begins in row {each.start + 1} ({each.header[0][:40]})" for key, each in numbered.items()]
    more = ", and so on" if len(places) > _MOST_SHOWN else ""
    raise ValueError(f"it has {len(tables):,} tables, so choose one: {', '.join(places[:_MOST_SHOWN])}{more}")
