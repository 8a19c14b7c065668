"""Checks of a guess about what a column means."""

import re

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.tables.numbers import is_value, to_numbers
from bandit_envs.tables.rows import Rows
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import ARMS, OCCASIONS, TOTALS, quoted, word

_NO_REWARDS = {*TOTALS, "std", "sd", "stderr", "median", "min", "max", "rank", "time", "param", "params", "count", "n"}
_SAMPLE = 10**5


def check_guessed_arms(rows: Rows, values: Floats, flags: str, *, may_be_numbered: bool) -> None:
    """Names that look like the rewards beside them may be another arm's rewards."""
    assert rows.place is not None
    name = rows.sheet.header[rows.place]
    if word(name) in ARMS or not all(map(is_value, rows.names)):
        return
    names = to_numbers(rows.names, ".")[rows.arms[rows.arms >= 0]]
    names = names[np.isfinite(names)] if np.isfinite(names).any() else np.full(1, 0.5)  # which have decimal commas
    rewards = values[~np.isnan(values)]
    if not len(rewards) or (may_be_numbered and (not name or _counts_up(names))):
        return
    sizes = sorted(np.abs(each).mean() for each in (names, rewards))
    advice = f"If each column is an arm, give --arms-in-columns; if this one names the arms, give {flags}"
    are_alike = _kind(names) == _kind(rewards) and (_kind(names) == "binary" or sizes[1] <= 5 * sizes[0])
    are_few = 3 * len(rows.names) <= min(len(names), len(np.unique(rewards[:_SAMPLE])))
    if are_alike and not are_few and (may_be_numbered or not name.isdecimal()):  # arms in columns would have names
        raise ValueError(f"the column {name!r} looks like rewards, and not like names of arms. {advice}")
    if _kind(names) in (_kind(rewards), "fractional") or not (may_be_numbered or len(rows.names) < len(names)):
        rows.sheet.warn(f"the numbers in the column {name!r} are read as names of arms. {advice}")


def warn_of_merged_arms(sheet: Sheet, taken: list[int]) -> None:
    """Of a file that is read as one arm, although one of its columns may name several."""
    others = [place for place, name in enumerate(sheet.header) if name and place not in taken + sheet.period_columns]
    is_lone_text = len(others) == 1 and sheet.holds_text(others[0]) and word(sheet.header[others[0]]) not in OCCASIONS
    for place in others if is_lone_text else sheet.called(ARMS, taken):
        if len(sheet.labels(place)[1]) > 1:
            name = sheet.header[place]
            sheet.warn(f"all its rows are read as one arm; if {name!r} names the arms, give --arm-column {name!r}")


def warn_of_odd_columns(sheet: Sheet, places: list[int], values: Floats, *, by_name: bool) -> None:
    """Of columns that were not chosen, and are plainly unlike the rest."""
    names = [sheet.header[place] for place in places]
    tops = np.fmax.reduce(np.abs(values), axis=0, initial=0)
    usual = np.quantile(tops[tops > 0], 0.5, method="lower") if tops.any() else 0
    odd = tops > 10 * usual
    odd &= np.fmin.reduce(np.abs(values), axis=0, initial=np.inf) > usual
    filled = tops[~np.isnan(values).all(axis=0)]
    odd |= (tops > 1) & (np.count_nonzero(filled <= 1) >= 0.75 * len(filled))
    odd |= [_counts_up(column) for column in values.T]
    if by_name:
        parts = [set(re.findall(r"[^\W\d_]+", name.casefold())) for name in names]
        marks = _NO_REWARDS - set.intersection(*parts)
        odd |= [len(each) <= 4 and bool(each & marks) for each in parts]
    if odd.any() and len(places) > 1:
        sheet.warn(
            f"{quoted(name for name, is_odd in zip(names, odd, strict=True) if is_odd)} may hold no rewards, being "
            "unlike the other columns, but all are read; choose with --columns"
        )


def _kind(numbers: Floats) -> str:
    if np.isin(numbers, (0, 1)).all():
        return "binary"
    return "fractional" if (numbers % 1).any() else "whole"


def _counts_up(numbers: Floats) -> bool:
    return len(numbers) > 2 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
