"""Whether the arms of a table that was read as independent rewards were scored on the same items."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Ints
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.entries import Entries, Keys
from bandit_envs.tables.numbers import is_number
from bandit_envs.tables.periods import holds_dates
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.wide import are_items
from bandit_envs.tables.words import OCCASIONS, word

_IDS = ("id", "prompt", "sample", "query", "case", "caseid", "testcase", "queryid", "imageid")  # These may be numbers.
_SAMPLE = 1000
_MOST_CANDIDATES = 3


class SheetItems(NamedTuple):
    keys: Keys  # Each entry has one.
    item_column: Any  # With this as the option, the sheet reads as a grid.


class Sharing(NamedTuple):
    """This says how the arms' items overlap."""

    n_items: int
    is_shared: bool  # It is true if some arm shares at least half of its items with others.
    has_repeats: bool
    coverage: Ints  # For each entry, this is the number of arms that have its item.


def items_of(sheet: Sheet, entries: Entries, options: TableArguments) -> SheetItems | None:
    """Find the items of a sheet, which its owner may not have named."""
    if options.item_column and entries.items is not None:
        return SheetItems(entries.items, options.item_column)
    if options.item_column is not None or options.gold is not None:
        return None
    if options.wide:
        names = [sheet.header[column] for column in entries.reward_columns]
        return SheetItems(entries.matches, None) if entries.matches is not None and are_items(names) else None
    if entries.suspected and entries.items is not None:
        return SheetItems(entries.items, entries.suspected)
    if options.successes_column is not None or options.count_columns is not None or not len(entries.arms):
        return None
    found = {column: sheet.keys([column])[entries.rows] for column in _may_hold_items(sheet, entries)}
    usable = [column for column, keys in found.items() if keys.all()]
    if not usable:
        return None
    column = usable[0] if len(usable) == 1 else min(usable, key=lambda each: len(pd.unique(found[each])))
    return SheetItems(found[column], sheet.header[column] or None)


def _may_hold_items(sheet: Sheet, entries: Entries) -> list[int]:
    """Return the columns of text or of ids in whose first rows no arm has a label twice."""
    taken = {*entries.columns, *sheet.period_columns, *sheet.called(OCCASIONS)}
    rows, arms = entries.rows[:_SAMPLE], entries.arms[:_SAMPLE]
    columns = []
    for column, name in enumerate(sheet.header):
        is_index = column == 0 and entries.arm_column is None and sheet.name is None and len(entries.names) > 1
        if column in taken or not (is_index or (name and sheet.header.count(name) == 1)):
            continue
        labels = sheet.cells.iloc[rows, column]
        is_text = isinstance(first := labels.iloc[0], str) and not is_number(first) and not holds_dates(sheet, column)
        if (is_text or word(name) in _IDS) and len(set(zip(arms.tolist(), map(str, labels), strict=True))) == len(arms):
            columns.append(column)
    return columns[:_MOST_CANDIDATES]


def sharing_of(arms: Ints, keys: Keys, n_arms: int) -> Sharing:
    """Count the overlap of the entries' items. The key 0 stands for no item, which nobody shares."""
    items, distinct = pd.factorize(keys)
    if len(distinct) == len(keys):
        return Sharing(len(keys), is_shared=False, has_repeats=False, coverage=np.ones(len(keys), np.int64))
    cells = pd.unique((items * n_arms + arms)[keys != 0])
    coverage = np.bincount(cells // n_arms, minlength=len(distinct))
    shared = np.bincount(cells % n_arms, coverage[cells // n_arms] > 1, minlength=n_arms)
    is_shared = ((shared > 0) & (2 * shared >= np.bincount(cells % n_arms, minlength=n_arms))).any()
    return Sharing(len(distinct), bool(is_shared), len(cells) < int(np.count_nonzero(keys)), coverage[items])
