"""Tables with a reward in every cell: a row for each arm, or a column for each."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables import layout
from bandit_envs.tables.entries import Entries
from bandit_envs.tables.guesses import check_guessed_arms, warn_of_odd_columns
from bandit_envs.tables.items import column_of_labels, items_of_header, numbered_rows
from bandit_envs.tables.layout import Expected, extent
from bandit_envs.tables.numbers import is_missing, is_number, is_value
from bandit_envs.tables.periods import are_periods
from bandit_envs.tables.rows import blank_rows, item_places, rows_of
from bandit_envs.tables.shapes import given_names
from bandit_envs.tables.sheet import Sheet, keys_of
from bandit_envs.tables.words import ARMS, ITEMS, OCCASIONS, REWARDS, TOTALS, matching, plain, quoted, word

_NO_OBSERVATIONS = (*TOTALS, "rank", "id", "index", "unnamed0")
_ITEM = re.compile(rf"(q|{'|'.join(ITEMS)})\d+")
_OCCASION = re.compile(rf"(q|split|rep|{'|'.join(OCCASIONS)})\d")  # such columns are no arms
_DRAW = re.compile(rf"([a-z]|obs|observation|sample|measurement|unnamed|{'|'.join(REWARDS)})\d+")


def expect_wide(options: TableArguments) -> Expected:
    return Expected(given_names(options.arm_column), _is_wide_header)


def read_wide(sheet: Sheet, options: TableArguments) -> Entries:
    arm = 0 if options.arm_column is None else sheet.find(options.arm_column)
    rows = rows_of(sheet, arm, options)
    taken = [arm, *sheet.period_columns]
    places = _reward_places(sheet, options, taken, [place for place in range(arm) if not sheet.header[place]])
    sheet.account.taken.append(f"rewards from {quoted(sheet.header[place] for place in places)}")
    values = sheet.numbers(places, "--columns, --arm-column")
    if options.arm_column is None:
        if not all(_OCCASION.match(word(sheet.header[place])) for place in places):
            check_guessed_arms(rows, values, "--arm-column", may_be_numbered=True)
        if word(sheet.header[arm]) in OCCASIONS:
            sheet.warn(f"each {sheet.header[arm]!r} is read as an arm; if each column is one, give --arms-in-columns")
    rows.set_aside_summaries(values)
    if options.columns is None:
        warn_of_odd_columns(sheet, places, values[rows.arms >= 0], by_name=True)
    values = rows.fill(values, options.missing_as)
    rows.leave_out_unscored(blank_rows(values), "has no rewards")
    rows.note_gaps(values, places)
    repeats = np.bincount(rows.arms[rows.arms >= 0], minlength=1)
    if repeats.max() > 1:
        sheet.warn(f"{rows.names[repeats.argmax()]!r} has several rows; they are read as one arm")
    if sheet.is_grid:
        items = items_of_header(sheet, places)
        return replace(rows.entries(values, item_places=items.places), item_labels=items.labels, reward_columns=places)
    names = [sheet.header[place] for place in places]
    are_called_items = len(set(names)) == len(names) and all(_ITEM.fullmatch(word(name)) for name in names)
    entries = rows.entries(values, items=keys_of(names) if are_called_items else None, matches=keys_of(names))
    return replace(entries, reward_columns=places)


def are_items(names: list[str]) -> bool:
    """Say whether a wide table's columns have labels of their own, and are not just numbered runs or periods."""
    if "" in names or len(set(names)) < len(names) or are_periods(names):
        return False
    if all(_ITEM.match(word(name)) for name in names):
        return True
    counts_up = names in ([str(first + place) for place in range(len(names))] for first in (0, 1, 2))
    return not counts_up and not all(_OCCASION.match(word(name)) or _DRAW.fullmatch(word(name)) for name in names)


def expect_arms_in_columns() -> Expected:
    return Expected([], _names_arms)


def read_arms_in_columns(sheet: Sheet, options: TableArguments) -> Entries:
    rows = rows_of(sheet, None, options, one_arm="")
    unnamed = [place for place, name in enumerate(sheet.header) if not name]
    labels = unnamed + sheet.called(OCCASIONS) + [0] * _holds_only_labels(sheet, 0)
    items = item_places(sheet, options)
    if sheet.is_grid and not items:
        items = column_of_labels(sheet, labels)
    periods = sheet.period_columns if options.columns is None else []
    places = _reward_places(sheet, options, items + periods, labels)
    names = [sheet.header[sheet.find(sheet.header[place])] for place in places]  # which refuses a name given twice
    sheet.account.taken.append(f"an arm from each of {quoted(names)}")
    values = sheet.numbers(places, "--columns, --item-column")
    rows.set_aside_summaries(values)
    if options.columns is None:
        warn_of_odd_columns(sheet, places, values[rows.arms >= 0], by_name=False)
    values = rows.fill(values, options.missing_as)
    rows.leave_out_unscored(blank_rows(values), "has no rewards")
    rows.note_gaps(values, places)
    if not sheet.is_grid:
        entries = rows.entries_on_items(options, places, values)
    elif items:
        entries = rows.entries_on_columns(items, values)
    else:
        entries = rows.entries_on_labels(numbered_rows(sheet), values)
    at, entries.arms = np.nonzero((rows.arms >= 0)[:, None] & ~np.isnan(values))
    entries.names = names
    entries.reward_columns = places
    entries.matches = keys_of([sheet.name or ""]) + at.astype(np.uint64)
    return entries


def _reward_places(sheet: Sheet, options: TableArguments, taken: list[int], labels: list[int]) -> list[int]:
    """Those that --columns matches, or else all that are not taken, labels of the rows, or summaries."""
    free = [
        place
        for place, name in enumerate(sheet.header)
        if place not in taken and (name or sheet.cells.iloc[:, place].notna().any())
    ]
    if options.columns is not None:
        patterns = [plain(pattern) for pattern in given_names(options.columns)]
        matches = matching(patterns, (plain(sheet.header[place]) for place in free))
        if unmatched := [pattern for pattern, hits in matches.items() if not hits]:
            raise ValueError(
                f"--columns {unmatched[0]!r} matches none of {quoted((sheet.header[place] for place in free), 50)}"
            )
        chosen = set().union(*matches.values())
        places = [place for place in free if plain(sheet.header[place]) in chosen]
    else:
        places = [place for place in free if place not in labels and word(sheet.header[place]) not in _NO_OBSERVATIONS]
    left_out = [sheet.header[place] for place in sorted(set(free) - set(places))]
    sheet.account.columns_left_out += left_out
    for name in left_out if options.columns is None else []:
        sheet.warn(f"the column {name!r} does not look like observations, so it is left out; --columns chooses")
    if not places:
        raise ValueError("it has no column of observations; check --separator, or choose with --columns")
    return places


def _holds_only_labels(sheet: Sheet, place: int) -> bool:
    return sheet.holds_text(place) and not any(
        is_value(text) for text in sheet.labels(place)[1] if not is_missing(text)
    )


def _is_wide_header(row: list[str], below: layout.Rows) -> bool:
    cells = [cell.strip() for cell in row[1 : extent(row)]]
    if not row[0].strip() or word(row[0]) in ARMS or not all(map(is_value, cells)):
        return True
    if len(cells) > 3 and all(map(str.isdecimal, cells)) and all(int(b) - int(a) == 1 for a, b in pairwise(cells)):
        return True  # numbered items
    raise ValueError(layout.UNCLEAR_HEADER)


def _names_arms(row: list[str], below: layout.Rows) -> bool:
    if row[0].strip() and all(is_number(cell) or is_missing(cell) for cell in row):
        raise ValueError(layout.UNCLEAR_HEADER)
    return True
