"""The shapes whose columns have roles: long tables, with a row for each observation, and tables of counts."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.guesses import check_guessed_arms, warn_of_merged_arms
from bandit_envs.tables.labels import Labels
from bandit_envs.tables.layout import UNCLEAR_HEADER, HeaderHints, TextRows, filled_width, recurs
from bandit_envs.tables.melting import Shape
from bandit_envs.tables.narrowing import where_columns
from bandit_envs.tables.numbers import is_missing, is_number, is_value, values_by_name
from bandit_envs.tables.selection import Selection, select_rows
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import ARMS, REWARDS, given_names, keyword, quoted


class ArmCount(Enum):
    """This says how many arms a question expects of a long table."""

    SEVERAL = auto()  # The table needs a column of names.
    ANY = auto()  # A table of just one column is one arm.
    ONE = auto()  # No column is guessed to hold names.


@dataclass(frozen=True)
class Long(Shape):
    """Each row is one observation."""

    arm_count: ArmCount
    unscored_reason = "has no reward"

    def header_hints(self) -> HeaderHints:
        arm, reward = self.options.arm_column, self.options.reward_column
        return HeaderHints(given_names(arm, reward), partial(_has_a_name_above, reward))

    def select(self, sheet: Sheet) -> Selection:
        options = self.options
        stated_arm = _stated_column(sheet, options.arm_column, "arm")
        stated_reward = _stated_column(sheet, options.reward_column, "reward")
        is_one_arm = self.arm_count is ArmCount.ONE or (self.arm_count is ArmCount.ANY and len(sheet.header) == 1)
        is_one_arm = is_one_arm or sheet.name is not None
        arm, reward = _arm_and_reward_columns(sheet, options, stated_arm, stated_reward, is_one_arm)
        sheet.explode(reward, [] if arm is None else [arm])
        arms = _arms_of_rows(sheet, arm, [reward], options, one_arm=sheet.name or sheet.header[reward])
        sheet.account.taken.append(f"rewards from {sheet.header[reward]!r}")
        rewards = sheet.numbers([reward], "--reward-column", worth=options.values)
        is_guess = stated_arm is None and stated_reward is None and keyword(sheet.header[reward]) not in REWARDS
        if arm is not None and is_guess:
            check_guessed_arms(sheet, arm, arms, rewards, "--arm-column and --reward-column", may_be_numbered=False)
        selection = Selection(sheet, arm, arms, [reward], rewards)
        selection.leave_out_totals()
        return selection


class Counts(Shape):
    """Each row counts how often an arm paid each reward. An arm's rows are added up."""

    unscored_reason = "counts nothing"
    unscored_advice = ""

    def header_hints(self) -> HeaderHints:
        names, _ = self._counted()

        def is_header(row: list[str], below: TextRows) -> bool:
            # Counts of ratings may have names that look like data, such as 1 to 5.
            are_named = self.options.count_columns is not None and set(names) <= {cell.strip() for cell in row}
            return are_named or _has_a_name_above(names[-1], row, below)

        return HeaderHints(given_names(self.options.arm_column, *names), is_header)

    def select(self, sheet: Sheet) -> Selection:
        options = self.options
        names, rewards = self._counted()
        columns = [sheet.find(name) for name in names]
        if len(set(columns)) < len(columns):
            raise ValueError("each count needs a column of its own; check --successes-column and --trials-column")
        arm = _stated_column(sheet, options.arm_column, "arm")
        if arm is None and sheet.name is None:
            arm = _column_of_names(sheet, options, columns + self.item_columns(sheet))
        arms = _arms_of_rows(sheet, arm, columns, options, one_arm=sheet.name)
        sheet.account.taken.append(f"counts from {quoted(sheet.header[column] for column in columns)}")
        flags = "--count-columns" if options.count_columns is not None else "--successes-column, --trials-column"
        selection = Selection(sheet, arm, arms, columns, sheet.numbers(columns, flags, are_counts=True), rewards)
        selection.leave_out_totals()
        return selection

    def prepare(self, selection: Selection) -> None:
        super().prepare(selection)
        counts = selection.numbers = np.where(selection.is_used[:, None], selection.numbers, np.nan)
        _check_whole(selection.sheet, selection.reward_columns, counts)
        if self.options.count_columns is None:
            counts[:, 1] = _failures(selection.sheet, selection.reward_columns, counts)

    def counts_both_sides(self, selection: Selection) -> bool:
        names, rewards = self._counted()
        wins = [at for at, name in enumerate(names) if keyword(name) in ("wins", "win", "won")]
        totals = np.nansum(selection.numbers, axis=0)
        return bool(wins and totals[wins[0]] == totals[np.argmin(rewards)] > 0)

    def _counted(self) -> tuple[list[str], list[float]]:
        """Return the columns' names, and the rewards that they count once the trials have become failures."""
        options = self.options
        if options.count_columns is not None:
            rewards = counted_rewards(options.count_columns)
            return list(rewards), list(rewards.values())
        if options.successes_column is None or options.trials_column is None:
            raise ValueError("--successes-column and --trials-column go together")
        return given_names(options.successes_column, options.trials_column), [1.0, 0.0]


def counted_rewards(given: Any) -> dict[str, float]:
    """Parse --count-columns into the reward that each column counts."""
    return values_by_name("--count-columns", given)


def _arms_of_rows(
    sheet: Sheet, arm: int | None, rewards: list[int], options: TableArguments, one_arm: str | None
) -> Labels:
    """Select the rows, and record where their arms come from if no column names them."""
    if arm is None and sheet.name is not None:
        warn_of_merged_arms(sheet, rewards + sheet.find_all(options.item_column))
    if arm is None:
        whole = "arms from the names of the files or sheets" if sheet.name else "one arm"
        sheet.account.taken.append(whole if one_arm else "an arm for each row")
    return select_rows(sheet, arm, options, one_arm)


def _stated_column(sheet: Sheet, given: Any, usual: str) -> int | None:
    """Return the column that an option names or, without the option, the one with the usual name."""
    return next(iter(sheet.called([usual])), None) if given is None else sheet.find(given)


def _arm_and_reward_columns(
    sheet: Sheet, options: TableArguments, arm: int | None, reward: int | None, one_arm: bool
) -> tuple[int | None, int]:
    """Complete the stated columns. One that is not stated must follow from the columns that are left."""
    taken = (arm, reward, *sheet.find_all(options.item_column))
    others = [column for column, name in enumerate(sheet.header) if name and column not in taken]
    others = _likeliest(sheet, options, others, needed=(reward is None) + (arm is None and not one_arm))
    if len(others) == 2 and keyword(sheet.header[others[0]]) in REWARDS and keyword(sheet.header[others[1]]) in ARMS:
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


def _likeliest(sheet: Sheet, options: TableArguments, columns: list[int], needed: int) -> list[int]:
    """Leave out the columns of periods and of --where, unless they are needed: the days themselves may be the arms."""
    for unlikely in (sheet.period_columns, sheet.known(where_columns(options))):
        rest = [column for column in columns if column not in unlikely]
        columns = rest if len(rest) >= needed else columns
    return columns


def _check_whole(sheet: Sheet, columns: list[int], counts: Floats) -> None:
    for row, at in np.argwhere((counts < 0) | (counts % 1 > 0))[:1]:
        fault = f"{counts[row, at]:g} is no count; if its mark separates thousands, give --decimal"
        raise sheet.error(row, columns[at], f"{fault}, or drop such rows with --leave-out")


def _failures(sheet: Sheet, columns: list[int], counts: Floats) -> Floats:
    successes, trials = counts.T
    for row, at in np.argwhere(np.isnan(counts) & (counts > 0).any(axis=1, keepdims=True))[:1]:
        fault = "the count is missing; if that means none, give --missing-as 0, or drop such rows with --leave-out"
        raise sheet.error(row, columns[at], fault)
    for row in np.flatnonzero(successes > trials)[:1]:
        fault = f"{successes[row]:,.0f} successes cannot come from {trials[row]:,.0f} trials"
        raise sheet.error(row, columns[0], f"{fault}; check --successes-column and --trials-column")
    return trials - successes


def _column_of_names(sheet: Sheet, options: TableArguments, taken: list[int]) -> int | None:
    """Return the only column of text or, without any, the only other column."""
    others = _likeliest(
        sheet, options, [column for column in range(len(sheet.header)) if column not in taken], needed=1
    )
    candidates = [column for column in others if sheet.holds_text(column)] or others
    if len(candidates) > 1:
        names = ", ".join(sheet.header[column] for column in candidates)
        raise ValueError(f"say with --arm-column which column names the arms: {names}")
    return next(iter(candidates), None)


def _has_a_name_above(given: Any, row: list[str], below: TextRows) -> bool:
    """Say whether a row is the header, by its cell in a column of numbers: the one given by number, or else the last.

    A word such as pass may be a reward or a column's name. It is a reward if the row's arm comes again below.
    """
    column = int(given) - 1 if str(given).isdecimal() and 0 < int(given) <= len(row) else filled_width(row) - 1
    if is_number(row[column]) or is_missing(row[column]):
        return False
    if not is_value(row[column]) or keyword(row[0]) in ARMS:
        return True
    if recurs(row, 0, below):
        return False
    if any(is_number(cell) for each in below for cell in each[column : column + 1]):
        return True
    raise ValueError(UNCLEAR_HEADER)
