"""Bringing a sheet down to the rows that the user means, whatever its shape.

Lists are unrolled, --where chooses among the rows, and several columns that name an arm become one.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Bools
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.labels import combined
from bandit_envs.tables.numbers import is_missing, spelling, values_by_name
from bandit_envs.tables.selection import drop_matching
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import given_names, listed, matching, normalized, quoted

_CONDITION = re.compile(
    r"""\s*(?P<column>[^=]*[^=!<>\s])\s*(?P<operator>!=|==?)\s*(['"]?)(?P<value>.*?)\3\s*""", re.DOTALL
)


class Condition(NamedTuple):
    """This is one --where. Its value may be a pattern, or several with commas between them."""

    column: str
    value: str
    is_negated: bool

    def __str__(self) -> str:
        return f"{self.column}{'!=' if self.is_negated else '='}{self.value}"

    def holds_in(self, sheet: Sheet, column: int) -> Bools:
        """Compare the cells as text and, since 1, 1.0 and true are written for one another, by value."""
        codes, texts = sheet.labels(column)
        texts = [*texts, ""]
        matches = matching(self.value, texts)
        hits = set().union(*matches.values())
        # Where a cell has the very text, only whole numbers go by value too, since version 3.10 is not 3.1.
        wanted = {spelling(part) for part, own in matches.items() if not own or spelling(part).isdecimal()}
        by_value = (spelling(text.replace(sheet.decimal or ".", ".")) for text in texts)
        hits.update(text for text, value in zip(texts, by_value, strict=True) if value in wanted)
        hits.update(filter(is_missing, texts) if "" in matches else ())
        return np.asarray(np.array([text in hits for text in texts])[codes] != self.is_negated)


def conditions_of(where: Any) -> list[Condition]:
    conditions = []
    for text in listed(where):
        match = _CONDITION.fullmatch(text) if isinstance(text, str) else None
        if match is None:
            raise ValueError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, as in filter=strict, and not {text!r}")
        conditions.append(Condition(match["column"], match["value"], is_negated=match["operator"] == "!="))
    return conditions


def where_columns(options: TableArguments) -> list[str]:
    return [condition.column for condition in conditions_of(options.where)]


def label_names(options: TableArguments) -> list[str]:
    """Return the columns that the user named as holding labels."""
    return given_names(options.arm_column, options.item_column, where_columns(options))


def stated_apart(sheet: Sheet, options: TableArguments) -> list[int]:
    """Return the columns whose labels may differ, since they name items or the user asked for all of them."""
    pooled = [each.column for each in conditions_of(options.where) if each.value == "*" and not each.is_negated]
    return sheet.known(given_names(options.item_column, pooled))


def unroll(sheet: Sheet, options: TableArguments) -> None:
    """Give each reward in a list a row of its own, so that --where can choose among them."""
    counts = list(values_by_name("--count-columns", options.count_columns))
    rewards = given_names(options.reward_column, options.successes_column, options.trials_column, counts)
    if rewards or options.where is not None:
        arms = sheet.known(given_names(options.arm_column))
        for column in sheet.known(rewards or where_columns(options)):
            sheet.explode(column, arms)


def rows_where(sheets: Sequence[tuple[str, Sheet]], where: Any) -> list[Bools]:
    """Return the rows that meet all conditions, for each of the sheets, which come with their titles."""
    conditions = conditions_of(where)
    kept, met = [], set()
    for title, sheet in sheets:
        rows = sheet.filled_rows()
        # A sheet need not have a column once another condition has ruled out all its rows.
        for condition in sorted(conditions, key=lambda each: not sheet.known([each.column])):
            if rows.any() or sheet.known([condition.column]):
                with checks.blaming(f"{title}: --where {str(condition)!r}"):
                    holds = condition.holds_in(sheet, _column_of(condition, sheet)) & sheet.filled_rows()
                met |= {condition} if holds.any() else set()
                rows = rows & holds
        kept.append(rows)
    if not any(rows.any() for rows in kept):
        raise _no_rows_error([sheet for _, sheet in sheets], conditions, met)
    return kept


def join_arm_columns(sheet: Sheet, options: TableArguments) -> None:
    """Put each row's combination in the first of the arm's columns, under all their names, and empty the others."""
    columns = list(dict.fromkeys(sheet.find_all(options.arm_column)))
    if len(columns) < 2:
        return
    if options.leave_out is not None:
        drop_matching(sheet, columns, options.leave_out)
    codes, names = combined([sheet.labels(column).merged() for column in columns])
    sheet.put(columns[0], ",".join(given_names(options.arm_column)), pd.Categorical.from_codes(codes, names))
    for column in columns[1:]:
        sheet.put(column, "", np.full(len(codes), np.nan))


def _column_of(condition: Condition, sheet: Sheet) -> int:
    if normalized(condition.column) not in map(normalized, sheet.header):
        checks.choice("column", condition.column, filter(None, sheet.header))
    column = sheet.find(condition.column)
    if sheet.holds_lists(column):
        raise ValueError("its column holds lists that are not as long as those of the rewards")
    return column


def _no_rows_error(sheets: list[Sheet], conditions: list[Condition], met: set[Condition]) -> ValueError:
    for condition in (each for each in conditions if each not in met):
        columns = [(sheet, column) for sheet in sheets for column in sheet.known([condition.column])]
        labels = dict.fromkeys(label for sheet, column in columns for label in sheet.labels(column).names)
        return ValueError(f"--where {str(condition)!r} matches no row; that column holds {quoted(labels) or 'nothing'}")
    return ValueError(
        f"no row meets every --where ({quoted(map(str, conditions))}); to allow either of two values, write COLUMN=a,b"
    )
