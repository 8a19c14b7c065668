"""Reading a table of observations in any format and shape. docs/tables.md has the rules.

Each file is opened as sheets, each sheet is melted into a long frame, and the frames are joined. The result is then
aggregated into a `Table` here, or pivoted into a `Grid` in grid.py.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.crowd import Crowd, read_gold
from bandit_envs.tables.dependence import dependence_of
from bandit_envs.tables.folders import FILE, NamedSource, check_files_of_arms, is_folder, is_path, named_sources
from bandit_envs.tables.formats import open_sheets
from bandit_envs.tables.inspect_logs import with_logs_read
from bandit_envs.tables.layout import HeaderHints, TextRows
from bandit_envs.tables.long_frame import LongFrame, MeltedSheet
from bandit_envs.tables.measures import joined_if_comparable
from bandit_envs.tables.melting import Shape, melt_for_table
from bandit_envs.tables.narrowing import conditions_of, join_arm_columns, label_names, rows_where, stated_apart, unroll
from bandit_envs.tables.numbers import is_word_with_value, values_of_words
from bandit_envs.tables.reading import describe, range_of_words, warn_of_typos
from bandit_envs.tables.shapes import ArmCount, Counts, Long
from bandit_envs.tables.sheet import Account, Sheet, warn
from bandit_envs.tables.sources import title_of
from bandit_envs.tables.table import Table
from bandit_envs.tables.wide import ArmsInColumns, Wide
from bandit_envs.tables.words import listed, quoted


class TitledSheet(NamedTuple):
    title: str  # An error in the sheet starts with this.
    sheet: Sheet


_Opened = tuple[NamedSource, TitledSheet]


def read_table(options: TableArguments, *, arms: ArmCount = ArmCount.SEVERAL) -> Table:
    """Read the arms' rewards as independent draws, and warn if the table shows that they are not."""
    shape = shape_of(options, arms)
    frame, accounts = read_frame(shape, melt_for_table)
    return with_dependence(table_of(frame, accounts, shape.options), *dependence_of(frame))


def read_frame(shape: Shape, melt: Callable[[Shape, Sheet], MeltedSheet]) -> tuple[LongFrame, list[Account]]:
    """Return the long frame of all sheets, and an account of each sheet."""
    parts = []
    for title, sheet in open_all(shape):
        with checks.blaming(title):
            parts.append(melt(shape, sheet))
    return joined_if_comparable(parts, shape.options), [part.sheet.account for part in parts]


def table_of(frame: LongFrame, accounts: list[Account], options: TableArguments) -> Table:
    if frame.is_empty:
        flags = "--header-row" if options.leave_out is None else "--header-row, and --leave-out"
        raise ValueError(f"{title_of(options.data, 'the table')}: it holds no observations; check {flags}")
    warn_of_typos(frame.names, accounts, options)
    table = frame.to_table()
    reading, worth = describe(table, accounts, options), range_of_words(accounts, options)
    return replace(table, reading=reading, clipped=frame.clipped, range_of_words=worth)


def with_dependence(table: Table, dependence: str, remedy: str) -> Table:
    """Warn of a dependence, if there is one, and record it in the table."""
    if not dependence:
        return table
    warn(f"{dependence}. {remedy}")
    return replace(table, dependence=dependence, remedy=remedy)


def shape_of(options: TableArguments, arms: ArmCount = ArmCount.SEVERAL) -> Shape:
    """Check the options, and return the shape that they describe. Its own options say how to read on."""
    _check(options)
    options = with_logs_read(options)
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


def open_all(shape: Shape, one_arm: str | None = None) -> list[TitledSheet]:
    """Open the tables, and narrow them to the rows that count. If there are several, each is named after its file.

    With `one_arm`, all files have that name instead.
    """
    options = shape.options
    sources, summaries = named_sources(options.data)
    hints = _hints_of(shape)
    if one_arm is not None:
        sources = [source._replace(name=one_arm) for source in sources]
    has_others = len(sources) > 1 or one_arm is not None
    opened = [(source, each) for source in sources for each in _open(source, options, hints, has_others)]
    if options.where is not None:
        opened = _meeting(opened, options.where)
    first = opened[0][1].sheet
    first.account.files_left_out = summaries
    are_arms = len(sources) > 1 and options.arm_column is None and not first.called(["arm"])
    if are_arms and any(map(is_folder, listed(options.data))):
        may_differ = not set(first.known([FILE])).isdisjoint(stated_apart(first, options))
        check_files_of_arms(list(dict.fromkeys(source for source, _ in opened if is_path(source.given))), may_differ)
    for _, (title, sheet) in opened:
        with checks.blaming(title):
            join_arm_columns(sheet, options)
    return [each for _, each in opened]


def _meeting(opened: list[_Opened], where: Any) -> list[_Opened]:
    """Drop the rows that --where rules out, and the sheets that have no others."""
    kept, left_out = [], Counter[str]()
    for each, rows in zip(opened, rows_where([titled for _, titled in opened], where), strict=True):
        sheet = each[1].sheet
        sheet.drop(sheet.filled_rows() & ~rows, "is ruled out by --where")
        if rows.any():
            kept.append(each)
        else:
            left_out += sheet.account.rows_left_out
    kept[0][1].sheet.account.rows_left_out += left_out
    if lost := {sheet.name or "" for _, (_, sheet) in opened} - {sheet.name or "" for _, (_, sheet) in kept}:
        warn(f"no row of {quoted(sorted(lost))} matches --where, so the result is about the others")
    return kept


def _open(source: NamedSource, options: TableArguments, hints: HeaderHints, has_others: bool) -> Iterator[TitledSheet]:
    title = title_of(source.given, source.name if has_others else "the table")
    with checks.blaming(title):
        sheets = open_sheets(source.given, options, hints)
    named = {part for name in label_names(options) for part in name.split(",")}
    for sheet in sheets:
        own_title = title if sheet.name is None else f"{title}, sheet {sheet.name!r}"
        if has_others:
            sheet.name = source.name if sheet.name is None else f"{source.name}/{sheet.name}"
        for name, label in source.path_columns.items():
            if name in named and not sheet.known([name]):
                sheet.put(len(sheet.header), name, pd.Categorical.from_codes(sheet.filled_rows() - 1, [label]))
        unroll(sheet, options)
        yield TitledSheet(own_title, sheet)


def _hints_of(shape: Shape) -> HeaderHints:
    """Show a shape's test for a header each word that has a value as one that it knows, so that no data become one."""
    hints, worth = shape.header_hints(), values_of_words(shape.options.values)

    def is_header(row: list[str], below: TextRows) -> bool:
        rest = ["pass" if is_word_with_value(cell, worth) else cell for cell in row[1:]]
        return hints.is_header([*row[:1], *rest], below)

    return hints if isinstance(shape, Crowd) else hints._replace(is_header=is_header)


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
    conditions_of(options.where)
    if values_of_words(options.values) and any(
        stated[flag] for flag in ("--successes-column", "--count-columns", "--gold")
    ):
        raise ValueError("--values is for rewards that are words, and does not go with counts or --gold")
    if options.columns is not None and not (options.wide or options.arms_in_columns):
        raise ValueError("--columns goes with --wide or --arms-in-columns; a long table takes --reward-column")
    if options.wide and options.item_column:
        raise ValueError("--item-column does not go with --wide, whose items are columns; see --arms-in-columns")
    if options.arms_in_columns and options.arm_column is not None:
        raise ValueError("--arm-column does not go with --arms-in-columns; choose the arms with --columns")
