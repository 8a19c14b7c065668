"""Guesses about meaning: which numbers name arms, which columns hold no rewards, and which rows are totals."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.tables.labels import Labels
from bandit_envs.tables.numbers import is_value, to_numbers
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import (
    ARMS,
    AVERAGES,
    METRIC,
    OCCASIONS,
    REWARDS,
    STATISTIC,
    SUMS,
    TOTALS,
    UNIT,
    keyword,
    quoted,
)

_NO_REWARDS = {*TOTALS, "std", "sd", "stderr", "median", "min", "max", "rank", "time", "param", "params", "count", "n"}
_SAMPLE = 10**5
# This matches labels such as 'Total: Search' and 'north Total'.
_PHRASE = re.compile(r"^\W*(grand |sub-?)?totals?\b|\b(sub)?totals?\W*$", re.IGNORECASE)
_HINT = re.compile("|".join(TOTALS), re.IGNORECASE)
_LONGEST = 60
_NOTES = 100  # At most this many rows without numbers are expected below a table.


def check_guessed_arms(
    sheet: Sheet, column: int, arms: Labels, values: Floats, flags: str, *, may_be_numbered: bool
) -> None:
    """Refuse or warn if the column that was guessed to name the arms may hold another arm's rewards."""
    name = sheet.header[column]
    if keyword(name) in ARMS or not all(map(is_value, arms.names)):
        return
    names = to_numbers(arms.names, ".")[arms.codes[arms.codes >= 0]]
    names = names[np.isfinite(names)] if np.isfinite(names).any() else np.full(1, 0.5)  # These have decimal commas.
    rewards = values[~np.isnan(values)]
    if not len(rewards) or (may_be_numbered and (not name or _counts_up(names))):
        return
    sizes = sorted(np.abs(each).mean() for each in (names, rewards))
    advice = f"If each column is an arm, give --arms-in-columns; if this one names the arms, give {flags}"
    are_alike = _kind(names) == _kind(rewards) and (_kind(names) == "binary" or sizes[1] <= 5 * sizes[0])
    are_few = 3 * len(arms.names) <= min(len(names), len(np.unique(rewards[:_SAMPLE])))
    if are_alike and not are_few and (may_be_numbered or not name.isdecimal()):  # Arms in columns would have names.
        raise ValueError(f"the column {name!r} looks like rewards, and not like names of arms. {advice}")
    if _kind(names) in (_kind(rewards), "fractional") or not (may_be_numbered or len(arms.names) < len(names)):
        sheet.warn(f"the numbers in the column {name!r} are read as names of arms. {advice}")


def warn_of_merged_arms(sheet: Sheet, taken: list[int]) -> None:
    """Warn if a file is read as one arm although one of its columns may name several."""
    others = [column for column, name in enumerate(sheet.header) if name and column not in taken + sheet.period_columns]
    lone = keyword(sheet.header[others[0]]) if len(others) == 1 and sheet.holds_text(others[0]) else None
    is_lone_text = lone not in (None, *OCCASIONS) and not any(
        each.fullmatch(lone or "") for each in (METRIC, STATISTIC, UNIT)
    )
    for column in others if is_lone_text else sheet.called(ARMS, taken):
        if len(sheet.labels(column)[1]) > 1:
            name = sheet.header[column]
            sheet.warn(f"all its rows are read as one arm; if {name!r} names the arms, give --arm-column {name!r}")


def warn_of_odd_columns(sheet: Sheet, columns: list[int], values: Floats, *, by_name: bool) -> None:
    """Warn of reward columns that the user did not choose and that are plainly unlike the rest, in size or by name."""
    names = [sheet.header[column] for column in columns]
    tops = np.fmax.reduce(np.abs(values), axis=0, initial=0)
    usual = np.quantile(tops[tops > 0], 0.5, method="lower") if tops.any() else 0
    odd = tops > 10 * usual
    odd &= np.fmin.reduce(np.abs(values), axis=0, initial=np.inf) > usual
    filled = tops[~np.isnan(values).all(axis=0)]
    odd |= (tops > 1) & (np.count_nonzero(filled <= 1) >= 0.75 * len(filled))
    odd |= [_counts_up(numbers) for numbers in values.T]
    if by_name:
        parts = [set(re.findall(r"[^\W\d_]+", name.casefold())) for name in names]
        marks = _NO_REWARDS - set.intersection(*parts)
        odd |= [len(each) <= 4 and bool(each & marks) for each in parts]
    if odd.any() and len(columns) > 1:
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


class _Suspect(NamedTuple):
    """These rows share a label, such as Total, that suggests a summary."""

    label: str
    is_arm: bool
    rows: Ints


def find_totals(sheet: Sheet, column: int | None, arms: Labels, values: Floats, are_counts: bool) -> Bools | None:
    """Return the rows that sum up other rows, or None, and report them as left out.

    A label such as Total makes a row a suspect, and its numbers decide. A suspect that stays gets a warning.
    """
    suspects = [] if column is None else list(_suspects(*arms, is_arm=True))
    for other in sheet.text_columns():
        if other != column:
            suspects += _suspects(*sheet.texts(other), is_arm=False)
    if suspects and not are_counts and np.isin(values[~np.isnan(values)], (0, 1)).all():
        # Rewards of 0 and 1 often equal a sum or a mean by chance.
        suspects = [each for each in suspects if each.is_arm and keyword(each.label) in SUMS]
    if column is None and not are_counts:
        taken = {int(row) for each in suspects for row in each.rows[-1:]}
        suspects += [each for each in _last_row_of_means(sheet, values) if each.rows[0] not in taken]
    if not suspects:
        return None
    suspected = np.zeros(len(values), bool)
    suspected[np.concatenate([each.rows for each in suspects])] = True
    sums, means = _summaries(values, suspected, arms.codes)
    order = suspected.cumsum() - 1
    totals = np.zeros(len(values), bool)
    labels = []
    for suspect in suspects:
        at = order[suspect.rows]
        if _sums_up(suspect.label, values[suspect.rows], sums[:, at], means[:, at], are_counts):
            totals[suspect.rows] = True
            labels.append(suspect.label)
    if labels:
        reason = f"looks like a row of totals ({quoted(dict.fromkeys(labels), 3)})"
        sheet.note_left_out(sheet.cells.index[totals.argmax()], int(np.count_nonzero(totals)), reason)
    kept = [each for each in suspects if (~totals[each.rows] & ~np.isnan(values[each.rows]).all(axis=1)).any()]
    if doubtful := [each.label for each in kept if each.is_arm or keyword(each.label) != "all"]:
        sheet.warn(
            f"rows with {quoted(doubtful, 3)} are kept, since their numbers are no totals of the others; "
            f"if they are summaries, give --leave-out {doubtful[0]!r}"
        )
    return totals if labels else None


def _suspects(codes: Ints, texts: list[str], *, is_arm: bool) -> Iterator[_Suspect]:
    hinted = (code for code, text in enumerate(texts) if len(text) <= _LONGEST and _HINT.search(text))
    found = [code for code in hinted if keyword(texts[code]) in TOTALS or _PHRASE.search(texts[code])]
    if found:
        rows = np.flatnonzero(np.isin(codes, found))
        for code, among in pd.Series(rows).groupby(codes[rows]).indices.items():
            if is_arm or 2 * len(among) <= len(codes):  # A label on most rows describes the whole table.
                yield _Suspect(texts[code].strip(), is_arm, rows[among])


def _last_row_of_means(sheet: Sheet, values: Floats) -> Iterator[_Suspect]:
    """Yield the last row if it holds each column's mean, and its label or its fractions set it apart from the rest."""
    if values.shape[1] < 2 or not len(values) or 0 not in sheet.text_columns():
        return
    last = len(values) - 1 - int(np.isnan(values[-_NOTES:][::-1]).all(axis=1).argmin())
    above, own = values[:last], values[last]
    if last < 2 or not (np.abs(pd.DataFrame(above).mean().to_numpy() - own) <= _rounding(own)).all():
        return
    labels = sheet.cells.iloc[: last + 1, 0]
    label = "" if pd.isna(labels.iloc[-1]) else str(labels.iloc[-1]).strip()
    is_named = keyword(label) in (*TOTALS, *REWARDS) if label else labels.iloc[:-1].notna().all()
    if is_named or (last > 2 and (own % 1 > 0).any() and not (above % 1 > 0).any()):
        yield _Suspect(label, False, np.array([last]))


def _summaries(values: Floats, suspected: Bools, arms: Ints) -> tuple[Floats, Floats]:
    """Return the sums and the means that each suspect row could be stating.

    They are taken over five sets of rows: all others, all that are no suspects, those of its arm, the block above it
    and the block below it.
    """
    ordinary = pd.DataFrame(np.where(suspected[:, None], np.nan, values))
    own = values[suspected]
    sums = [np.nansum(values, axis=0) - np.nan_to_num(own)]
    counts = [(~np.isnan(values)).sum(axis=0) - ~np.isnan(own)]
    below = suspected.cumsum()
    for groups in (np.zeros(len(arms), int), arms, below - suspected, below):
        grouped = ordinary.groupby(groups)
        sums.append(grouped.sum().loc[groups[suspected]].to_numpy())
        counts.append(grouped.count().loc[groups[suspected]].to_numpy())
    sizes = np.where(np.array(counts) > 0, counts, np.nan)
    return np.where(np.isnan(sizes), np.nan, sums), sums / sizes


def _sums_up(label: str, own: Floats, sums: Floats, means: Floats, are_counts: bool) -> bool:
    """Say whether each row with this label equals one of its summaries.

    The labels all and overall must cover the table or an arm. The others may also cover a block.
    """
    name = keyword(label)
    parts = slice(None) if name in SUMS + AVERAGES or name not in TOTALS else slice(3)
    allowed = [sums[parts]] * (name not in AVERAGES) + [means[parts]] * (name in AVERAGES or not are_counts)
    fits = (np.abs(np.concatenate(allowed) - own) <= _rounding(own)) | np.isnan(own)
    is_large = np.nansum(own) >= 0.9 * np.nansum(sums[1]) > 1.5 * np.nansum(means[1]) > 0
    if name in (*SUMS, "overall") and len(own) == 1 and is_large:
        return True  # A report's total may count people only once, or include rows that are not shown.
    return bool(fits.all(axis=2).any(axis=0).all())


def _rounding(values: Floats) -> Floats:
    """Return how far rounding may have moved each value: half of its last digit, and at most 2%."""
    digits = sum(values.round(columns) != values for columns in range(9))
    return np.minimum(0.5 * 10.0**-digits, 0.02 * np.abs(values)) + 1e-12 * np.abs(values)
