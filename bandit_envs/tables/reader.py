"""Reading a table of observations in any format and shape. docs/tables.md has the rules.

Files become sheets, a shape reads each sheet's entries, and those are joined, averaged over repeats and described.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables import crowd, shapes, wide
from bandit_envs.tables.dependence import averaged, dependence_of
from bandit_envs.tables.entries import Account, Entries, Keys, warn
from bandit_envs.tables.files import open_sheets
from bandit_envs.tables.layout import Expected
from bandit_envs.tables.reading import describe, warn_of_similar_names
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.sources import blaming, named_sources, title_of
from bandit_envs.tables.table import Table

Shape = tuple[Expected, Callable[[Sheet, TableArguments], Entries]]


def read_table(options: TableArguments, *, one_arm: bool = False) -> Table:
    """With `one_arm`, a long table needs no column of names."""
    _check(options)
    parts, accounts = zip(*_read_sheets(options, _shape(options, one_arm)), strict=True)
    entries = _joined(list(parts))
    if not len(entries.arms):
        flags = "--header-row" if options.leave_out is None else "--header-row, and --leave-out"
        raise ValueError(f"{title_of(options.data, 'the table')}: it holds no observations; check {flags}")
    if options.leave_out is not None and not any("matches --leave-out" in each.rows_left_out for each in accounts):
        warn(f"--leave-out {options.leave_out!r} matches no cell; it must match a whole one, as 'Total*' does")
    warn_of_similar_names(entries.names)
    table = Table(entries.names, entries.arms, entries.values, entries.weights)
    means = averaged(entries)
    if means is not None:
        table = Table(means.names, means.arms, means.values, means.weights, unaveraged=table)
    dependence, advice = dependence_of(entries)
    if dependence:
        warn(f"{dependence}; {advice}")
    return replace(table, reading=describe(table, list(accounts), options), dependence=dependence)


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


def _shape(options: TableArguments, one_arm: bool) -> Shape:
    if options.gold is not None:
        with blaming(title_of(options.gold, "the gold table")):
            gold = crowd.read_gold(options)
        return crowd.expect_crowd(options, gold), partial(crowd.read_crowd, gold=gold)
    if options.wide:
        return wide.expect_wide(options), wide.read_wide
    if options.arms_in_columns:
        return wide.expect_arms_in_columns(options), wide.read_arms_in_columns
    if any(each is not None for each in (options.successes_column, options.trials_column, options.count_columns)):
        return shapes.expect_counts(options), shapes.read_counts
    return shapes.expect_long(options), partial(shapes.read_long, one_arm=one_arm)


def _read_sheets(options: TableArguments, shape: Shape) -> Iterator[tuple[Entries, Account]]:
    expected, read = shape
    sources = named_sources(options.data)
    for stem, source in sources.items():
        title = title_of(source, stem if len(sources) > 1 else "the table")
        with blaming(title):
            sheets = open_sheets(source, options, expected)
        for sheet in sheets:
            with blaming(title if sheet.name is None else f"{title}, sheet {sheet.name!r}"):
                if len(sources) > 1:
                    sheet.name = stem if sheet.name is None else f"{stem}/{sheet.name}"
                yield read(sheet, options), sheet.account


def _joined(parts: list[Entries]) -> Entries:
    """Arms of the same name are one arm."""
    if len(parts) == 1:
        return parts[0]
    codes = {name: code for code, name in enumerate(dict.fromkeys(name for part in parts for name in part.names))}

    def keys(arrays: list[Keys | None]) -> Keys | None:
        filled = [
            np.zeros(len(part.arms), np.uint64) if each is None else each
            for part, each in zip(parts, arrays, strict=True)
        ]
        return None if all(each is None for each in arrays) else np.concatenate(filled)

    return Entries(
        list(codes),
        np.concatenate([np.array([codes[name] for name in part.names], np.int64)[part.arms] for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.weights for part in parts]),
        keys([part.items for part in parts]),
        keys([part.matches for part in parts]),
        list(dict.fromkeys(name for part in parts for name in part.suspected)),
        any(part.counts_both_sides for part in parts),
    )
