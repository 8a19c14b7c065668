"""Tables whose columns have roles: long, with a row for each observation, and counts."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.inputs.specs import parse_value
from bandit_envs.tables import layout
from bandit_envs.tables.entries import Entries
from bandit_envs.tables.guesses import check_guessed_arms, warn_of_merged_arms
from bandit_envs.tables.items import no_items_error
from bandit_envs.tables.layout import Expected, extent, recurs
from bandit_envs.tables.numbers import is_missing, is_number, is_value
from bandit_envs.tables.rows import Rows, item_places, rows_of
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import ARMS, REWARDS, listed, quoted, word


class ArmCount(Enum):
    """What a question expects of a long table."""

    SEVERAL = auto()  # so it needs a column of names
    ANY = auto()  # a table of just one column is one arm
    ONE = auto()  # so no other column is taken for names


def expect_long(options: TableArguments) -> Expected:
    columns = given_names(options.arm_column, options.reward_column)
    return Expected(columns, partial(_has_a_name_above, options.reward_column))


def read_long(sheet: Sheet, options: TableArguments, *, arms: ArmCount) -> Entries:
    _require_items(sheet, options)
    stated_arm = _stated(sheet, options.arm_column, "arm")
    stated_reward = _stated(sheet, options.reward_column, "reward")
    one_arm = arms is ArmCount.ONE or (arms is ArmCount.ANY and len(sheet.header) == 1)
    arm, reward = _long_places(sheet, options, stated_arm, stated_reward, one_arm or sheet.name is not None)
    sheet.spread(reward)
    rows = _rows(sheet, arm, [reward], options, one_arm=sheet.name or sheet.header[reward])
    sheet.account.taken.append(f"rewards from {sheet.header[reward]!r}")
    values = sheet.numbers([reward], "--reward-column")
    if arm is not None and stated_arm is None and stated_reward is None and word(sheet.header[reward]) not in REWARDS:
        check_guessed_arms(rows, values, "--arm-column and --reward-column", may_be_numbered=False)
    rows.set_aside_summaries(values)
    values = rows.fill(values, options.missing_as)
    rows.leave_out_unscored(np.isnan(values[:, 0]), "has no reward")
    return rows.entries_on_items(options, [reward], values)


def expect_counts(options: TableArguments) -> Expected:
    columns = _counted(options)[0]

    def is_header(row: list[str], below: layout.Rows) -> bool:
        are_named = options.count_columns is not None and set(columns) <= {cell.strip() for cell in row}  # as 1 to 5
        return are_named or _has_a_name_above(columns[-1], row, below)

    return Expected(given_names(options.arm_column, *columns), is_header)


def read_counts(sheet: Sheet, options: TableArguments) -> Entries:
    """Each row counts how often an arm paid each reward. An arm's rows are added up."""
    _require_items(sheet, options)
    columns, rewards = _counted(options)
    places = [sheet.find(name) for name in columns]
    if len(set(places)) < len(places):
        raise ValueError("each count needs a column of its own; check --successes-column and --trials-column")
    arm = _stated(sheet, options.arm_column, "arm")
    if arm is None and sheet.name is None:
        arm = _column_of_names(sheet, places + item_places(sheet, options))
    rows = _rows(sheet, arm, places, options, one_arm=sheet.name)
    sheet.account.taken.append(f"counts from {quoted(sheet.header[place] for place in places)}")
    flags = "--count-columns" if options.count_columns is not None else "--successes-column, --trials-column"
    counts = sheet.numbers(places, flags, are_counts=True)
    rows.set_aside_summaries(counts, are_counts=True)
    counts = np.where((rows.arms >= 0)[:, None], rows.fill(counts, options.missing_as), np.nan)
    _check_whole(sheet, places, counts)
    if options.count_columns is None:
        counts[:, 1] = _failures(sheet, places, counts)
    weights = np.nan_to_num(counts).astype(np.int64)
    rows.leave_out_unscored(weights.sum(axis=1) == 0, "counts nothing", advice="")
    rows.note_gaps(counts, places)
    entries = rows.entries_on_items(options, places, np.broadcast_to(rewards, weights.shape), weights)
    totals = weights.sum(axis=0)
    wins = [at for at, name in enumerate(columns) if word(name) in ("wins", "win", "won")]
    entries.counts_both_sides = bool(wins) and totals[wins[0]] == totals[np.argmin(rewards)] > 0
    return entries


def counted_rewards(given: Any) -> dict[str, float]:
    if not isinstance(given, Mapping):
        pairs = [part.rpartition("=") for part in str(given).split(",")]
        given = {name.strip(): parse_value(reward.strip()) for name, _, reward in pairs}
        if "" in given or len(given) < len(pairs):
            raise ValueError("--count-columns gives each column once, with its reward, as in good=1,fair=0.5,bad=0")
    return {str(name): checks.number(f"the reward that {name} counts", reward) for name, reward in given.items()}


def given_names(*names: Any) -> list[str]:
    return [str(name) for each in names for name in listed(each)]


def _require_items(sheet: Sheet, options: TableArguments) -> None:
    if sheet.is_grid and not item_places(sheet, options):
        raise no_items_error(sheet, options.arm_column)


def _stated(sheet: Sheet, given: Any, usual: str) -> int | None:
    return next(iter(sheet.called([usual])), None) if given is None else sheet.find(given)


def _rows(sheet: Sheet, arm: int | None, rewards: list[int], options: TableArguments, one_arm: str | None) -> Rows:
    if arm is None and sheet.name is not None:
        warn_of_merged_arms(sheet, rewards + item_places(sheet, options))
    if arm is None:
        whole = "arms from the names of the files or sheets" if sheet.name else "one arm"
        sheet.account.taken.append(whole if one_arm else "an arm for each row")
    return rows_of(sheet, arm, options, one_arm=one_arm)


def _long_places(
    sheet: Sheet, options: TableArguments, arm: int | None, reward: int | None, one_arm: bool
) -> tuple[int | None, int]:
    """What is not stated must follow from the columns that are left."""
    taken = (arm, reward, *item_places(sheet, options))
    others = [place for place, name in enumerate(sheet.header) if name and place not in taken]
    others = _besides_periods(sheet, others, needed=(reward is None) + (arm is None and not one_arm))
    if len(others) == 2 and word(sheet.header[others[0]]) in REWARDS and word(sheet.header[others[1]]) in ARMS:
        others.reverse()
    if reward is None and len(others) == (1 if arm is not None or (one_arm and len(others) == 1) else 2):
        reward = others.pop() if sheet.name is None or not others[:-1] or sheet.holds_text(others[0]) else None
    if arm is None and not one_arm and len(others) == 1:
        arm = others.pop()
    if reward is None or (arm is None and not one_arm):
        raise ValueError(
            f"name its columns with --arm-column and --reward-column, from: {', '.join(sheet.header[:20])}. Other "
            "shapes take --wide, --arms-in-columns, --successes-column with --trials-column, --count-columns or --gold"
        )
    if arm == reward:
        raise ValueError(
            f"the column {sheet.header[reward]!r} cannot be both the arm and the reward; "
            "check --arm-column and --reward-column"
        )
    return arm, reward


def _besides_periods(sheet: Sheet, places: list[int], needed: int) -> list[int]:
    """Leave out the columns of periods, unless they are needed: the days themselves may be the arms."""
    rest = [place for place in places if place not in sheet.period_columns]
    return rest if len(rest) >= needed else places


def _counted(options: TableArguments) -> tuple[list[str], list[float]]:
    """The columns, and the rewards that they count once trials have become failures."""
    if options.count_columns is not None:
        rewards = counted_rewards(options.count_columns)
        return list(rewards), list(rewards.values())
    if options.successes_column is None or options.trials_column is None:
        raise ValueError("--successes-column and --trials-column go together")
    return given_names(options.successes_column, options.trials_column), [1.0, 0.0]


def _check_whole(sheet: Sheet, places: list[int], counts: Floats) -> None:
    for row, at in np.argwhere((counts < 0) | (counts % 1 > 0))[:1]:
        fault = f"{counts[row, at]:g} is no count; if its mark separates thousands, give --decimal"
        raise sheet.error(row, places[at], f"{fault}, or drop such rows with --leave-out")


def _failures(sheet: Sheet, places: list[int], counts: Floats) -> Floats:
    successes, trials = counts.T
    for row, at in np.argwhere(np.isnan(counts) & (counts > 0).any(axis=1, keepdims=True))[:1]:
        fault = "the count is missing; if that means none, give --missing-as 0, or drop such rows with --leave-out"
        raise sheet.error(row, places[at], fault)
    for row in np.flatnonzero(successes > trials)[:1]:
        fault = f"{successes[row]:,.0f} successes cannot come from {trials[row]:,.0f} trials"
        raise sheet.error(row, places[0], f"{fault}; check --successes-column and --trials-column")
    return trials - successes


def _column_of_names(sheet: Sheet, taken: list[int]) -> int | None:
    """The only column of text or, without any, the only other column."""
    others = _besides_periods(sheet, [place for place in range(len(sheet.header)) if place not in taken], needed=1)
    candidates = [place for place in others if sheet.holds_text(place)] or others
    if len(candidates) > 1:
        names = ", ".join(sheet.header[place] for place in candidates)
        raise ValueError(f"say with --arm-column which column names the arms: {names}")
    return next(iter(candidates), None)


def _has_a_name_above(column: Any, row: list[str], below: layout.Rows) -> bool:
    """Whether a row is the header, by its cell in a column of numbers: the one given by number, or else the last.

    A word such as pass may be a reward or a column's name. In a row of data, the arm comes again.
    """
    place = int(column) - 1 if str(column).isdecimal() and 0 < int(column) <= len(row) else extent(row) - 1
    if is_number(row[place]) or is_missing(row[place]):
        return False
    if not is_value(row[place]) or word(row[0]) in ARMS:
        return True
    if recurs(row, 0, below):
        return False
    if any(is_number(cell) for each in below for cell in each[place : place + 1]):
        return True
    raise ValueError(layout.UNCLEAR_HEADER)
