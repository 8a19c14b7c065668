"""What the commands print about a run, an episode or a piece of advice, as text and tables for a terminal."""

import sys
import traceback
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bandit_envs.evaluation.report.tables import Cell, TextTable
from bandit_envs.evaluation.text import one_line, printable

if TYPE_CHECKING:  # Each command imports its own machinery, so that the others start quickly.
    from bandit_envs.evaluation.planning.plan import Plan
    from bandit_envs.evaluation.report.results import Results
    from bandit_envs.evaluation.verdict.verdict import Advice
    from bandit_envs.game.moves import Move

_LAST_MOVES = 10  # A replay shows this many.
_UNLIMITED_WIDTH = 10**4


def results(run: "Results", folder: Path | None) -> None:
    from bandit_envs.evaluation.report import greedy, notes, rankings, summaries

    if run.has_leaderboard:
        for table in rankings.leaderboard_tables(run):
            print_table(table)
        say(rankings.score_meaning(run))
        if (shares := rankings.share_table(run)).rows:
            print_table(shares)
        for note in greedy.notes_on_greedy_play(run.summary, run.entries):
            say(one_line(note))
    else:
        (problem,) = run.problems
        for table in summaries.summary_tables(run, problem):
            print_table(table)
        say("\nBrackets hold 95% intervals." if len(run.summary) else "")
        for note in notes.notes_on(run, problem):
            say(one_line(note))
        for row in run.summary.itertuples():
            say(one_line(f"{row.agent} is {row.guarantee}."))
    for failure in run.failures:
        complain(f"\n{failure}")
    say(f"Report: {folder / 'report.html'}" if folder else "Give --out FOLDER to keep the results and get a report.")


def replay(plan: "Plan", episode: int) -> int:
    from bandit_envs.evaluation.execution.replaying import game_of, moves_of, users_arms

    if len(plan.assignments) != 1:
        raise ValueError("--replay plays one agent on one problem")
    game = game_of(plan, episode)
    last: deque[tuple[int, Move]] = deque(maxlen=_LAST_MOVES)
    say(f"Episode {episode} of seed {plan.seed}. True means: {game.arms.means}")
    if game.problem.n_arms > 1 and plan.shuffle:
        say(f"The arms are shuffled. The agent's 0, 1, ... are your {users_arms(game)}")
    try:
        last.extend(enumerate(moves_of(plan, game, episode), 1))
    except (Exception, SystemExit, KeyboardInterrupt):
        complain(traceback.format_exc().rstrip())
    for place, move in last:
        say(one_line(f"move {place:,}: {move}", 300))
    say(f"Outcome: {game.verdict.outcome if game.verdict else 'failed'}, after {game.stats.total:,} samples.")
    return 0 if game.verdict else 1


def advice(advice: "Advice", folder: Path | None) -> None:
    from bandit_envs.evaluation.verdict.display import table_of_arms

    say(f"{advice.reading}\n\n{advice}")
    table = table_of_arms(advice)
    print_table(
        table if len(table.rows) == len(advice.arms) else table._replace(title=f"{table.title} (--json has all)")
    )
    say(f"\n{advice.coverage}")
    if folder is not None:
        say(f"Report: {folder / 'report.html'}")


def say(text: str) -> None:
    _write(printable(text))


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _write(text: str) -> None:
    """Print text, with an escape for each character that the terminal cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def print_table(table: TextTable) -> None:
    """Print a table. Columns that do not fit go into a second table, so that no name or number is cut."""
    console = Console(width=_UNLIMITED_WIDTH)
    with console.capture() as captured:
        for columns in _split_columns(table, console):
            console.print(_table(table, columns))
    lines = [line.rstrip() for line in captured.get().splitlines()]
    _write("\n".join(["", one_line(table.title), *lines]))


def _split_columns(table: TextTable, console: Console) -> list[list[int]]:
    """Return the columns of each table. A later table repeats the column that names the rows."""
    width = Console().width if console.is_terminal else _UNLIMITED_WIDTH
    first_row = table.rows[0] if table.rows else []
    name_column = next((column for column, cell in enumerate(first_row) if not cell.is_number), 0)
    tables: list[list[int]] = [[]]
    for column in range(len(table.header)):
        widened = _table(table, [*tables[-1], column])
        if len(tables[-1]) > 1 and console.measure(widened).maximum > width:
            tables.append([name_column])
        tables[-1].append(column)
    return tables


def _table(table: TextTable, columns: list[int]) -> Table:
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        holds_numbers = bool(table.rows) and table.rows[0][column].is_number
        shown.add_column(Text(one_line(table.header[column])), justify="right" if holds_numbers else "left")
    for row in table.rows:
        shown.add_row(*(_styled(row[column]) for column in columns))
    return shown


def _styled(cell: Cell) -> Text:
    value = one_line(cell.typed or cell.text)
    if cell.is_flagged and cell.is_number:
        value += " !"
    text = Text()
    text.append(value, style="red" if cell.is_flagged else None)
    if cell.interval:
        text.append(f"\n{cell.interval}", style="dim")
    return text
