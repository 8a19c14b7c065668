"""Reading a table of observations in any format and shape. docs/tables.md has the rules.

Each file is opened as sheets, each sheet is melted into a long frame, and the frames are joined. The result is then
aggregated into a `Table` here, or pivoted into a `Grid` in grid.py.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.crowd import Crowd, read_gold
from bandit_envs.tables.dependence import dependence_of
from bandit_envs.tables.formats import open_sheets
from bandit_envs.tables.long_frame import LongFrame, MeltedSheet, joined
from bandit_envs.tables.melting import Shape, melt_for_table
from bandit_envs.tables.reading import describe, warn_of_typos
from bandit_envs.tables.shapes import ArmCount, Counts, Long
from bandit_envs.tables.sheet import Account, Sheet, warn
from bandit_envs.tables.sources import named_sources, title_of
from bandit_envs.tables.table import Table
from bandit_envs.tables.wide import ArmsInColumns, Wide


class TitledSheet(NamedTuple):
    title: str  # An error in the sheet starts with this.
    sheet: Sheet


def read_table(options: TableArguments, *, arms: ArmCount = ArmCount.SEVERAL) -> Table:
    """Read the arms' rewards as independent draws, and warn if the table shows that they are not."""
    frame, accounts = read_frame(shape_of(options, arms), melt_for_table)
    return with_dependence(table_of(frame, accounts, options), *dependence_of(frame))


def read_frame(shape: Shape, melt: Callable[[Shape, Sheet], MeltedSheet]) -> tuple[LongFrame, list[Account]]:
    """Return the long frame of all sheets, and an account of each sheet."""
    frames, accounts = [], []
    for title, sheet in open_all(shape):
        with checks.blaming(title):
            frames.append(melt(shape, sheet).frame)
        accounts.append(sheet.account)
    return joined(frames), accounts


def table_of(frame: LongFrame, accounts: list[Account], options: TableArguments) -> Table:
    if frame.is_empty:
        flags = "--header-row" if options.leave_out is None else "--header-row, and --leave-out"
        raise ValueError(f"{title_of(options.data, 'the table')}: it holds no observations; check {flags}")
    warn_of_typos(frame.names, accounts, options)
    table = frame.to_table()
    return replace(table, reading=describe(table, accounts, options), clipped=frame.clipped)


def with_dependence(table: Table, dependence: str, remedy: str) -> Table:
    """Warn of a dependence, if there is one, and record it in the table."""
    if not dependence:
        return table
    warn(f"{dependence}. {remedy}")
    return replace(table, dependence=dependence, remedy=remedy)


def shape_of(options: TableArguments, arms: ArmCount = ArmCount.SEVERAL) -> Shape:
    """Check the options, and return the shape that they describe."""
    _check(options)
    if options.gold is not None:
        with checks.blaming(title_of(options.gold, "the gold table")):
            return Crowd(options, read_gold(options))
    if options.wide:
        return Wide(options)
    if options.arms_in_columns:
        return ArmsInColumns(options)
    if any(each is not None for each in (options.successes_column, options.trials_column, options.count_columns)):
        return Counts(options)
    return Long(options, arms)


def open_all(shape: Shape) -> Iterator[TitledSheet]:
    """Open the tables one at a time. If there are several, each sheet is named after its file."""
    hints = shape.header_hints()
    sources = named_sources(shape.options.data)
    for stem, source in sources.items():
        title = title_of(source, stem if len(sources) > 1 else "the table")
        with checks.blaming(title):
            sheets = open_sheets(source, shape.options, hints)
        for sheet in sheets:
            own_title = title if sheet.name is None else f"{title}, sheet {sheet.name!r}"
            if len(sources) > 1:
                sheet.name = stem if sheet.name is None else f"{stem}/{sheet.name}"
            yield TitledSheet(own_title, sheet)


def _check(options: TableArguments) -> None:
    checks.flag("minimize", options.minimize)
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , and not {options.decimal!r}")
    if options.missing_as is not None:
        checks.number("--missing-as", options.missing_as)
    stated = {
        "--wide": checks.flag("wide", options.wide),
        "--arms-in-columns": checks.flag("arms_in_columns", options.arms_in_columns),
        "--successes-column": options.successes_column is not None or options.trials_column is not None,
        "--count-columns": options.count_columns is not None,
        "--gold": options.gold is not None,
        "--reward-column": options.reward_column is not None and options.gold is None,
    }
    if sum(stated.values()) > 1:
        raise ValueError(f"{' and '.join(flag for flag in stated if stated[flag])} describe different shapes; give one")
    if options.columns is not None and not (options.wide or options.arms_in_columns):
        raise ValueError("--columns goes with --wide or --arms-in-columns; a long table takes --reward-column")
    if options.wide and options.item_column:
        raise ValueError("--item-column does not go with --wide, whose items are columns; see --arms-in-columns")
    if options.arms_in_columns and options.arm_column is not None:
        raise ValueError("--arm-column does not go with --arms-in-columns; choose the arms with --columns")
