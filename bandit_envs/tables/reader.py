"""Reading a table of observations in any format and shape. docs/tables.md has the rules.

Files become sheets, a shape reads each sheet's entries, and those are joined, averaged over repeats and described.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Ints
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables import crowd, shapes, wide
from bandit_envs.tables.dependence import averaged, dependence_of
from bandit_envs.tables.entries import Account, Entries, Keys, warn
from bandit_envs.tables.files import open_sheets
from bandit_envs.tables.layout import Expected
from bandit_envs.tables.reading import describe, warn_of_slips
from bandit_envs.tables.shapes import ArmCount
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.sources import named_sources, title_of
from bandit_envs.tables.table import Table

Reader = Callable[[Sheet, TableArguments], Entries]
Shape = tuple[Expected, Reader]


class Opened(NamedTuple):
    """A sheet that has yet to be read, with the title that an error in it gets."""

    title: str
    sheet: Sheet
    reader: Reader

    def read(self, sheet: Sheet, options: TableArguments) -> Entries:
        """Read this sheet, or a copy of it."""
        with checks.blaming(self.title):
            return self.reader(sheet, options)


def read_table(options: TableArguments, *, arms: ArmCount = ArmCount.SEVERAL) -> Table:
    entries, accounts = read_entries(options, arms=arms)
    table = table_of(entries, accounts, options)
    dependence, remedy = dependence_of(entries)
    if dependence:
        warn(f"{dependence}. {remedy}")
    return replace(table, dependence=dependence, remedy=remedy)


def table_of(entries: Entries, accounts: list[Account], options: TableArguments) -> Table:
    if not len(entries.arms):
        flags = "--header-row" if options.leave_out is None else "--header-row, and --leave-out"
        raise ValueError(f"{title_of(options.data, 'the table')}: it holds no observations; check {flags}")
    warn_of_slips(entries.names, accounts, options)
    table = Table(entries.names, entries.arms, entries.values, entries.weights)
    means = averaged(entries)
    if means is not None:
        table = Table(means.names, means.arms, means.values, means.weights, unaveraged=table)
    return replace(table, reading=describe(table, accounts, options), clipped=entries.clipped)


def read_entries(
    options: TableArguments, *, arms: ArmCount = ArmCount.SEVERAL, is_grid: bool = False
) -> tuple[Entries, list[Account]]:
    """The entries of all sheets, and an account of each."""
    parts, accounts = [], []
    for opened in open_all(options, arms):
        parts.append(opened.read(replace(opened.sheet, is_grid=is_grid), options))
        accounts.append(opened.sheet.account)
    return joined(parts), accounts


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


def _shape(options: TableArguments, arms: ArmCount) -> Shape:
    if options.gold is not None:
        with checks.blaming(title_of(options.gold, "the gold table")):
            gold = crowd.read_gold(options)
        return crowd.expect_crowd(options, gold), partial(crowd.read_crowd, gold=gold)
    if options.wide:
        return wide.expect_wide(options), wide.read_wide
    if options.arms_in_columns:
        return wide.expect_arms_in_columns(), wide.read_arms_in_columns
    if any(each is not None for each in (options.successes_column, options.trials_column, options.count_columns)):
        return shapes.expect_counts(options), shapes.read_counts
    return shapes.expect_long(options), partial(shapes.read_long, arms=arms)


def open_all(options: TableArguments, arms: ArmCount) -> Iterator[Opened]:
    _check(options)
    expected, reader = _shape(options, arms)
    sources = named_sources(options.data)
    for stem, source in sources.items():
        title = title_of(source, stem if len(sources) > 1 else "the table")
        with checks.blaming(title):
            sheets = open_sheets(source, options, expected)
        for sheet in sheets:
            own_title = title if sheet.name is None else f"{title}, sheet {sheet.name!r}"
            if len(sources) > 1:
                sheet.name = stem if sheet.name is None else f"{stem}/{sheet.name}"
            yield Opened(own_title, sheet, reader)


def joined(parts: list[Entries]) -> Entries:
    """Arms of the same name are one arm, and so it is with a grid's items."""
    if len(parts) == 1:
        return parts[0]
    names, arms = _renumbered([(part.names, part.arms) for part in parts])
    items = [(part.item_labels, part.item_places) for part in parts if part.item_places is not None]
    labels, places = _renumbered(items) if items else ([], None)

    def keys(arrays: list[Keys | None]) -> Keys | None:
        filled = [
            np.zeros(len(part.arms), np.uint64) if each is None else each
            for part, each in zip(parts, arrays, strict=True)
        ]
        return None if all(each is None for each in arrays) else np.concatenate(filled)

    return Entries(
        names,
        arms,
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.weights for part in parts]),
        keys([part.items for part in parts]),
        keys([part.matches for part in parts]),
        list(dict.fromkeys(name for part in parts for name in part.suspected)),
        any(part.counts_both_sides for part in parts),
        labels,
        places,
    )


def _renumbered(parts: list[tuple[list[str], Ints]]) -> tuple[list[str], Ints]:
    """Each part has names, and places among them. These become one list of names, and places in that."""
    codes = {name: code for code, name in enumerate(dict.fromkeys(name for names, _ in parts for name in names))}
    places = [np.array([codes[name] for name in names], np.int64)[among] for names, among in parts]
    return list(codes), np.concatenate(places)
