"""Tables of rewards in three shapes: long, wide and counts."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs import checks
from bandit_envs.arguments import TableArguments
from bandit_envs.arrays import Floats
from bandit_envs.specs import parse_value
from bandit_envs.tables.entries import is_total, rows_of, warn
from bandit_envs.tables.files import Expected, open_sheet
from bandit_envs.tables.layout import Rows, extent, plain
from bandit_envs.tables.numbers import is_number
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.table import Table


def read_long(options: TableArguments, one_arm: bool) -> Table:
    """One row an observation."""

    def holds_names(place: int, header: list[str]) -> bool:
        if options.arm_column is not None:
            return plain(header[place]) == plain(options.arm_column)
        is_reward = plain(header[place]) == plain(options.reward_column or "reward")
        return plain(header[place]) == "arm" or (len(header) == 2 and place == 0 and not is_reward)

    named = _given(options.arm_column, options.reward_column)
    sheet = open_sheet(options.data, options, Expected(named, _ends_in_text, holds_names))
    arm = sheet.find_any(("arm",)) if options.arm_column is None else sheet.find(options.arm_column)
    reward = sheet.find_any(("reward",)) if options.reward_column is None else sheet.find(options.reward_column)
    others = [place for place, name in enumerate(sheet.header) if name and place not in (arm, reward)]
    if reward is None and len(others) == (1 if arm is not None or (one_arm and len(others) == 1) else 2):
        reward = others.pop()
    if arm is None and not one_arm and len(others) == 1:
        arm = others.pop()
    if reward is None or (arm is None and not one_arm):
        raise ValueError(
            f"name its columns with --arm-column and --reward-column, from: {', '.join(sheet.header[:20])}. Other "
            "shapes take --wide, --successes-column with --trials-column, --count-columns or --gold"
        )
    if arm == reward:
        raise ValueError(f"the column {sheet.header[reward]!r} cannot be both the arm and the reward")
    rows, values = rows_of(sheet, arm, one_arm=sheet.header[reward]), sheet.numbers(reward)
    filled = ~np.isnan(values)
    if sheet.has_nan and (lost := ~filled & (rows.arms >= 0)).any():
        raise sheet.error(int(lost.argmax()), reward, "NaN is no reward; drop the rows that have none")
    rows.account_for(filled, "has no reward")
    return rows.table(values[:, None])


def read_wide(options: TableArguments) -> Table:
    """One row an arm, and one column an observation."""

    def holds_names(place: int, header: list[str]) -> bool:
        return place == 0 if options.arm_column is None else plain(header[place]) == plain(options.arm_column)

    sheet = open_sheet(options.data, options, Expected(_given(options.arm_column), _is_wide_header, holds_names))
    arm = 0 if options.arm_column is None else sheet.find(options.arm_column)
    places = []
    for place, name in enumerate(sheet.header):
        if place != arm and (is_total(name) or plain(name) in ("rank", "id", "index") or (not name and place < arm)):
            warn(f"the column {name!r} does not look like observations, so it is left out")
        elif place != arm:
            places.append(place)
    if not places:
        raise ValueError("a wide table needs a column of arms and at least one of observations; check --separator")
    rows, values = rows_of(sheet, arm), np.column_stack([sheet.numbers(place) for place in places])
    rows.account_for(~np.isnan(values).all(axis=1), "has no rewards")
    repeats = np.bincount(rows.arms[rows.arms >= 0], minlength=1)
    if repeats.max() > 1:
        warn(f"{rows.names[repeats.argmax()]!r} has several rows; they are read as one arm")
    return rows.table(values)


def read_counts(options: TableArguments) -> Table:
    """Each row counts how often an arm paid each reward. An arm's rows are added up."""
    if options.count_columns is not None:
        rewards = counted_rewards(options.count_columns)
        columns = list(rewards)
    elif options.successes_column is None or options.trials_column is None:
        raise ValueError("--successes-column and --trials-column go together")
    else:
        rewards, columns = {"successes": 1.0, "failures": 0.0}, [options.successes_column, options.trials_column]

    def holds_names(place: int, header: list[str]) -> bool:
        return options.arm_column is not None and plain(header[place]) == plain(options.arm_column)

    expected = Expected(_given(options.arm_column, *columns), _ends_in_text, holds_names)
    sheet = open_sheet(options.data, options, expected)
    places = [sheet.find(name) for name in columns]
    if len(set(places)) < len(places):
        raise ValueError("each count needs a column of its own")
    counts = np.column_stack([_whole_counts(sheet, place) for place in places])
    if options.count_columns is None:
        faulty = (counts[:, 0] > counts[:, 1]) | (np.isnan(counts[:, 0]) != np.isnan(counts[:, 1]))
        if faulty.any():
            successes, trials = ("no" if np.isnan(count) else f"{count:,.0f}" for count in counts[faulty.argmax()])
            raise sheet.error(
                int(faulty.argmax()), places[0], f"{successes} successes cannot come from {trials} trials"
            )
        counts[:, 1] -= counts[:, 0]
    weights = np.nan_to_num(counts).astype(np.int64)
    rows = rows_of(
        sheet, _column_of_names(sheet, places) if options.arm_column is None else sheet.find(options.arm_column)
    )
    rows.account_for(weights.any(axis=1), "counts nothing")
    return rows.table(np.broadcast_to(list(rewards.values()), weights.shape), weights)


def counted_rewards(given: Any) -> dict[str, float]:
    if not isinstance(given, Mapping):
        pairs = [part.rpartition("=") for part in str(given).split(",")]
        given = {name.strip(): parse_value(reward.strip()) for name, _, reward in pairs}
        if "" in given or len(given) < len(pairs):
            raise ValueError("--count-columns gives each column once, with its reward, as in good=1,fair=0.5,bad=0")
    return {str(name): checks.number(f"the reward that {name} counts", reward) for name, reward in given.items()}


def _whole_counts(sheet: Sheet, place: int) -> Floats:
    counts = sheet.numbers(place)
    faulty = (counts < 0) | (counts % 1 > 0)
    if faulty.any():
        row = int(faulty.argmax())
        raise sheet.error(row, place, f"{counts[row]:g} is no count; if its mark separates thousands, give --decimal")
    return counts


def _column_of_names(sheet: Sheet, counted: list[int]) -> int | None:
    """The column called arm or, if there is just one, the column of text."""
    if (called_arm := sheet.find_any(("arm",))) is not None:
        return called_arm
    others = [place for place in range(len(sheet.header)) if place not in counted]
    texts = [
        place
        for place in others
        if not pd.api.types.is_numeric_dtype(sheet.cells.dtypes.iloc[place])
        and not all(is_number(text) for text in sheet.labels(place)[1] if text.strip())
    ]
    if len(texts or others) > 1:
        names = ", ".join(sheet.header[place] for place in texts or others)
        raise ValueError(f"say with --arm-column which column names the arms: {names}")
    return next(iter(texts or others), None)


def _given(*names: Any) -> list[str]:
    return [str(name) for name in names if name is not None]


def _ends_in_text(row: list[str], below: Rows) -> bool:
    return not is_number(row[extent(row) - 1])


def _is_wide_header(row: list[str], below: Rows) -> bool:
    cells = [cell.strip() for cell in row[1 : extent(row)]]
    if not row[0].strip() or not all(map(is_number, filter(None, cells))):
        return True
    if len(cells) > 3 and all(map(str.isdecimal, cells)) and all(int(b) - int(a) == 1 for a, b in pairwise(cells)):
        return True  # numbered items
    raise ValueError("its first row could be a header or an arm; give the header's row as --header-row, or 0 for none")
