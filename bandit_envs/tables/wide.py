"""The shapes with a reward in every cell: a row for each arm, or a column for each."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.guesses import check_guessed_arms, warn_of_odd_columns
from bandit_envs.tables.labels import Labels, keys_of
from bandit_envs.tables.layout import UNCLEAR_HEADER, HeaderHints, TextRows, filled_width
from bandit_envs.tables.melting import Occasions, Shape, items_of_rows, no_items_error
from bandit_envs.tables.narrowing import where_columns
from bandit_envs.tables.numbers import is_missing, is_number, is_value
from bandit_envs.tables.periods import are_periods
from bandit_envs.tables.selection import Selection, numbered_rows, select_rows
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import (
    ARMS,
    ITEMS,
    OCCASIONS,
    REWARDS,
    TOTALS,
    given_names,
    keyword,
    matching,
    normalized,
    quoted,
)

_INDEXES = ("id", "index", "unnamed0")
_NO_OBSERVATIONS = (*TOTALS, *_INDEXES, "rank")
_ITEM = re.compile(rf"(q|{'|'.join(ITEMS)})\d+")
_OCCASION = re.compile(rf"(q|split|rep|{'|'.join(OCCASIONS)})\d")  # Such columns are no arms.
_DRAW = re.compile(rf"([a-z]|obs|observation|sample|measurement|unnamed|{'|'.join(REWARDS)})\d+")


class Wide(Shape):
    """Each row is an arm, and each column is an observation or an item."""

    def header_hints(self) -> HeaderHints:
        return HeaderHints(given_names(self.options.arm_column), _is_wide_header)

    def select(self, sheet: Sheet) -> Selection:
        options = self.options
        arm = 0 if options.arm_column is None else sheet.find(options.arm_column)
        arms = select_rows(sheet, arm, options)
        unnamed = [column for column in range(arm) if not sheet.header[column]]
        columns = _reward_columns(sheet, options, [arm, *sheet.period_columns], unnamed)
        sheet.account.taken.append(f"rewards from {quoted(sheet.header[column] for column in columns)}")
        rewards = sheet.numbers(columns, "--columns, --arm-column", worth=options.values)
        if options.arm_column is None:
            if not all(_OCCASION.match(keyword(sheet.header[column])) for column in columns):
                check_guessed_arms(sheet, arm, arms, rewards, "--arm-column", may_be_numbered=True)
            if keyword(name := sheet.header[arm]) in OCCASIONS:
                sheet.warn(f"each {name!r} is read as an arm; if each column is one, give --arms-in-columns")
        selection = Selection(sheet, arm, arms, columns, rewards)
        selection.leave_out_totals()
        return selection

    def select_for_grid(self, sheet: Sheet) -> Selection:
        return self.select(sheet)

    def prepare(self, selection: Selection) -> None:
        _warn_of_odd_columns(selection, self.options, by_name=True)
        super().prepare(selection)

    def check_rows(self, selection: Selection) -> None:
        n_rows = np.bincount(selection.arms.codes[selection.is_used], minlength=1)
        if n_rows.max() > 1:
            name = selection.arms.names[n_rows.argmax()]
            selection.sheet.warn(f"{name!r} has several rows; they are read as one arm")

    def occasions(self, selection: Selection) -> Occasions:
        names = selection.reward_names
        are_called_items = len(set(names)) == len(names) and all(_ITEM.fullmatch(keyword(name)) for name in names)
        return Occasions(items=keys_of(names) if are_called_items else None, matches=keys_of(names))

    def items(self, selection: Selection) -> Labels:
        items = Labels(np.arange(len(selection.reward_columns)), selection.reward_names).merged()
        if (items.codes < 0).any():
            number = selection.reward_columns[items.codes.argmin()] + 1
            raise ValueError(f"column {number} has no name, so it is no item; name it, or give --columns")
        return items


class ArmsInColumns(Shape):
    """Each column is an arm, and each row is an observation of every arm or an item."""

    def header_hints(self) -> HeaderHints:
        return HeaderHints([], _names_arms)

    def select(self, sheet: Sheet, *, finds_items: bool = False) -> Selection:
        options = self.options
        rows = select_rows(sheet, None, options, one_arm="")
        unnamed = [column for column, name in enumerate(sheet.header) if not name]
        labels = unnamed + sheet.called(OCCASIONS) + [0] * _holds_only_labels(sheet, 0)
        items = self.item_columns(sheet) or (_column_of_labels(sheet, labels) if finds_items else [])
        periods = sheet.period_columns if options.columns is None else []
        columns = _reward_columns(sheet, options, items + periods, labels)
        names = [sheet.header[column] for column in columns]
        n_columns = Counter(sheet.header)
        for name in (name for name in names if n_columns[name] > 1):
            sheet.find(name)  # It refuses a name that several columns have.
        sheet.account.taken.append(f"an arm from each of {quoted(names)}")
        rewards = sheet.numbers(columns, "--columns, --item-column", worth=options.values)
        selection = Selection(sheet, None, rows, columns, rewards, item_columns=items)
        selection.leave_out_totals()
        return selection

    def select_for_grid(self, sheet: Sheet) -> Selection:
        return self.select(sheet, finds_items=True)

    def prepare(self, selection: Selection) -> None:
        _warn_of_odd_columns(selection, self.options, by_name=False)
        super().prepare(selection)

    def arms(self, selection: Selection) -> Labels:
        return Labels(np.arange(len(selection.reward_columns)), selection.reward_names)

    def occasions(self, selection: Selection) -> Occasions:
        """Make each row a match, which no row of another sheet shares."""
        rows = np.arange(len(selection.numbers), dtype=np.uint64)[:, None]
        return super().occasions(selection)._replace(matches=keys_of([selection.sheet.name or ""]) + rows)

    def items(self, selection: Selection) -> Labels:
        if selection.item_columns:
            return super().items(selection)
        sheet = selection.sheet
        sheet.account.taken.append("an item from each row, called by its number (so keep the rows in place)")
        rows = numbered_rows(sheet)
        if (rows.codes < 0).any():
            sheet.warn(
                f"row {sheet.cells.index[rows.codes.argmin()]} is empty, so it is no item, nor is any like it; to list "
                "items that no arm has yet, label all rows in a column, and give --item-column"
            )
        return items_of_rows(selection, rows)


def are_items(names: list[str]) -> bool:
    """Say whether a wide table's columns have labels of their own, and are not just numbered runs or periods."""
    if "" in names or len(set(names)) < len(names) or are_periods(names):
        return False
    if all(_ITEM.match(keyword(name)) for name in names):
        return True
    counts_up = names in ([str(first + step) for step in range(len(names))] for first in (0, 1, 2))
    return not counts_up and not all(_OCCASION.match(keyword(name)) or _DRAW.fullmatch(keyword(name)) for name in names)


def _reward_columns(sheet: Sheet, options: TableArguments, taken: list[int], labels: list[int]) -> list[int]:
    """Return the columns that --columns matches, or else all that are not taken, labels of the rows or summaries."""
    taken = [*taken, *sheet.known(where_columns(options))]
    free = [
        column
        for column, name in enumerate(sheet.header)
        if column not in taken and (name or sheet.cells.iloc[:, column].notna().any())
    ]
    if options.columns is not None:
        patterns = [normalized(pattern) for pattern in given_names(options.columns)]
        matches = matching(patterns, (normalized(sheet.header[column]) for column in free))
        if unmatched := [pattern for pattern, hits in matches.items() if not hits]:
            raise ValueError(
                f"--columns {unmatched[0]!r} matches none of {quoted((sheet.header[column] for column in free), 50)}"
            )
        chosen = set().union(*matches.values())
        columns = [column for column in free if normalized(sheet.header[column]) in chosen]
    else:
        columns = [
            column for column in free if column not in labels and keyword(sheet.header[column]) not in _NO_OBSERVATIONS
        ]
    left_out = [sheet.header[column] for column in sorted(set(free) - set(columns))]
    sheet.account.columns_left_out += left_out
    for name in left_out if options.columns is None else []:
        sheet.warn(f"the column {name!r} does not look like observations, so it is left out; --columns chooses")
    if not columns:
        raise ValueError("it has no column of observations; check --separator, or choose with --columns")
    return columns


def _holds_only_labels(sheet: Sheet, column: int) -> bool:
    return sheet.holds_text(column) and not any(
        is_value(text) for text in sheet.labels(column)[1] if not is_missing(text)
    )


def _is_wide_header(row: list[str], below: TextRows) -> bool:
    cells = [cell.strip() for cell in row[1 : filled_width(row)]]
    if not row[0].strip() or keyword(row[0]) in ARMS or not all(map(is_value, cells)):
        return True
    if len(cells) > 3 and all(map(str.isdecimal, cells)) and all(int(b) - int(a) == 1 for a, b in pairwise(cells)):
        return True  # The cells number the items.
    raise ValueError(UNCLEAR_HEADER)


def _names_arms(row: list[str], below: TextRows) -> bool:
    if row[0].strip() and all(is_number(cell) or is_missing(cell) for cell in row):
        raise ValueError(UNCLEAR_HEADER)
    return True


def _column_of_labels(sheet: Sheet, candidates: list[int]) -> list[int]:
    """Return a list with the column that gives each row a label of its own, or an empty list if there is none."""
    if sheet.name is not None:
        raise no_items_error(sheet)  # Row 2 of one table need not be row 2 of another.
    rows = np.count_nonzero(sheet.filled_rows())
    named = [column for column in candidates if sheet.header[column]]
    # An index comes after the named columns, since it may have been renumbered.
    for column in dict.fromkeys([*named, *sheet.called(_INDEXES), *candidates]):
        items = sheet.labels(column).merged()
        name = sheet.header[column]
        if keyword(name) in ITEMS and len(items.names) < np.count_nonzero(items.codes >= 0):
            raise ValueError(
                f"each row would be an item, but {name!r} has repeats; give --item-column {name!r} to count each once, "
                "or several columns that name an item together"
            )
        if keyword(name) in ITEMS or len(items.names) == rows:
            return [column]
    return []


def _warn_of_odd_columns(selection: Selection, options: TableArguments, *, by_name: bool) -> None:
    if options.columns is None:
        rewards = selection.numbers[selection.is_used]
        warn_of_odd_columns(selection.sheet, selection.reward_columns, rewards, by_name=by_name)
