"""Signs in a table's columns that its rewards were won against opponents, so that they depend on who met whom."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bandit_envs.tables.dependence import FAIR_GAMES
from bandit_envs.tables.entries import Entries, Keys
from bandit_envs.tables.sheet import Sheet, keys_of
from bandit_envs.tables.words import word

_OPPONENT = re.compile(r"(opponent|opp|rival|enemy|adversary|against|versus|vs)(id|name|model|team|agent|player)?")
_JUDGE = re.compile(r"judge|grader|rater|evaluator|annotator|reviewer")
_WINS = re.compile(
    r"(n|num|total|games|matches|is)?(wins?|won|winner|victory|victories)(count|rate|pct|percent|percentage|ratio)?"
)
_GAMES = re.compile(r"(n|num|total)?(games|matches|battles|duels)(played)?|played")
_SAMPLE = 1000
_FIRST_COLUMNS = 10  # The columns of a wide table are alike, and may be very many.

Part = tuple[Sheet, Entries]


def sign_of_opponents(parts: Sequence[Part], joined: Entries) -> str:
    """Return a clause if the arms, read as independent, may have met different opponents, and otherwise ''."""
    column, opponents = _opponents(parts, joined.names)
    if column:  # One opponent for all is a fair yardstick.
        return _unfair(f"{column!r} names an opponent in each row") if (opponents != opponents[0]).any() else ""
    return next(filter(None, (sign(*part) for part in parts for sign in (_cross_table, _win_rates))), "")


def sign_of_opponents_on_items(parts: Sequence[Part], joined: Entries) -> str:
    """Return a clause if the arms of a grid met different opponents on one item, unless two arms met each other."""
    column, opponents = _opponents(parts, joined.names)
    if not column or (len(joined.names) == 2 and np.isin(opponents, keys_of(joined.names)).all()):
        return ""
    is_uneven = pd.Series(opponents).groupby(joined.item_places).nunique().max() > 1
    return _unfair(f"{column!r} gives the arms different opponents on one item") if is_uneven else ""


def refuse_votes(sheet: Sheet) -> None:
    """Explain why a table that names each match's winner could not be read, since no flag would help."""
    if any(sheet.holds_text(column) for column in sheet.called(["winner"])):
        raise ValueError(f"{_unfair('it names the winner of each match')}. {FAIR_GAMES}") from None


def _unfair(sign: str) -> str:
    return f"{sign}, and in head-to-head records an arm's share of wins depends on whom it met"


def _opponents(parts: Sequence[Part], names: list[str]) -> tuple[str, Keys]:
    """Return the name of a column of opponents, or '', and each entry's opponent."""
    found = ""
    keys = []
    for sheet, entries in parts:
        column = _opponent_column(sheet, entries, names) if len(entries.arms) else None
        keys.append(np.zeros(len(entries.arms), np.uint64) if column is None else sheet.keys([column])[entries.rows])
        found = found if column is None else sheet.header[column] or f"column {column + 1}"
    return found, np.concatenate(keys)


def _opponent_column(sheet: Sheet, entries: Entries, names: list[str]) -> int | None:
    taken = set(entries.columns)
    for column, name in enumerate(sheet.header):
        if column in taken or _JUDGE.search(word(name)):
            continue
        if _OPPONENT.fullmatch(word(name)) or _names_other_arms(sheet, column, entries, names):
            return column
    return None


def _names_other_arms(sheet: Sheet, column: int, entries: Entries, names: list[str]) -> bool:
    """Say whether a column holds arms' names, and next to never that of its row's own arm."""
    if _some_texts(sheet, column).isdisjoint(names):
        return False
    named = sheet.keys([column])[entries.rows]
    is_own = named == keys_of(entries.names)[entries.arms]
    return bool(np.isin(named, keys_of(names)).mean() >= 0.25 and is_own.mean() <= 0.01)


def _win_rates(sheet: Sheet, entries: Entries) -> str:
    for column in entries.reward_columns[:_FIRST_COLUMNS]:
        name = sheet.header[column]
        counts_games = len(entries.reward_columns) > 1 and _GAMES.fullmatch(word(name))
        if _WINS.fullmatch(word(name)) or counts_games or "win" in map(str.casefold, _some_texts(sheet, column)):
            return _unfair(f"{name!r} looks like the results of matches")
    return ""


def _cross_table(sheet: Sheet, entries: Entries) -> str:
    columns = {sheet.header[column] for column in entries.reward_columns}
    for column in set(range(len(sheet.header))).difference(entries.reward_columns) if len(columns) > 1 else ():
        rows = _some_texts(sheet, column)
        if len(rows & columns) >= max(2, len(rows) / 2):
            return _unfair("the same names head its rows and its columns")
    return ""


def _some_texts(sheet: Sheet, column: int) -> set[str]:
    """Return the texts in a sample of a column's cells, taken from all over."""
    if not sheet.may_hold_text(column):
        return set()
    step = len(sheet.cells) // _SAMPLE | 1  # An odd step meets both of the rows that a match may have.
    return {cell.strip() for cell in sheet.cells.iloc[::step, column].tolist() if isinstance(cell, str)}
