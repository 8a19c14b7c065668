"""Finding a table's periods, and putting them in the order of time. docs/tables.md has the rules."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.tables.labels import TEXT, Labels, factorize
from bandit_envs.tables.numbers import is_missing
from bandit_envs.tables.sheet import Sheet, warn
from bandit_envs.tables.words import keyword, quoted

_UNITS = ("year", "quarter", "month", "week", "period", "date", "timestamp", "day")  # The longer units come first.
_NAME = re.compile(
    rf"(?:test|experiment|calendar|report|event|visit|iso|nth)?({'|'.join(_UNITS)})"
    r"(?:id|no|nr|num|number|index|start|starting|of[a-z]+)?|week(day)"
)
_NUMBERED = re.compile(r"(day|week|month|period)\d+")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?")
_YEAR_LAST = re.compile(r"(\d\d?)(?:[-/]|\.(?=\d\d?\.\d{4})|\.(?=\d\d\.\d\d)(?<=\d\d\.))(\d\d?)[-/.](\d{4}|\d\d)")
_IN_WORDS = re.compile(
    rf"(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- ]{_MONTH}|{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?),?[- ](?:\d{{4}}|\d\d)",
    re.IGNORECASE,
)
_TIME_OF_DAY = r"(?:T|,? +)\d\d?:\d\d.*$"
_UNIX_SECONDS = (1e9, 4e9)  # These are the years 2001 to 2096.
_SAMPLE = 50
_TURN_OFF = "give --period-column '' to pool all rows"


class PeriodLabels(NamedTuple):
    """These are one sheet's periods. A label has a part for each column that names the period."""

    codes: Ints  # Each observation's period is at this position among the labels.
    labels: list[tuple[str, ...]]
    source: str


def candidate_columns(sheet: Sheet, *, may_be_arms: bool) -> list[int]:
    """Return the columns that hold dates or are named for a unit of time. An arm may be a plan called month or year."""
    units = _UNITS[_UNITS.index("week") :] if may_be_arms else _UNITS
    dated = {at for at in sheet.text_columns() if holds_dates(sheet, at)}
    return [at for at, name in enumerate(sheet.header) if _unit(name) in units or at in dated]


def guessed_columns(sheet: Sheet, candidates: Collection[int], rows: Ints) -> list[int]:
    """Choose one column of dates or, without any, all that are named for a unit, as in a week and its day."""
    filled = sheet.cells.iloc[:, list(candidates)].notna().to_numpy()[rows]
    is_usual = filled.mean(axis=0) >= 0.9 if len(rows) else np.ones(len(candidates), bool)
    usual = [at for at, kept in zip(candidates, is_usual, strict=True) if kept or _unit(sheet.header[at])]
    dates = [at for at in usual if holds_dates(sheet, at)]
    if not dates:
        named = sorted(usual, key=lambda at: _UNITS.index(_unit(sheet.header[at])))
        return [] if all(_unit(sheet.header[at]) in ("year", "quarter") for at in named) else named
    is_about_time = [at for at in dates if _unit(sheet.header[at])]
    chosen = max(is_about_time, key=lambda at: _UNITS.index(_unit(sheet.header[at])), default=dates[0])
    if len(dates) > 1 and not is_about_time:
        sheet.warn(
            f"{quoted(sheet.header[at] for at in dates)} hold dates, and the first gives the periods; if another says "
            "when an observation began, name it with --period-column"
        )
    return [chosen]


def labels_in_columns(sheet: Sheet, columns: list[int], rows: Ints) -> PeriodLabels:
    """Read the period of each observation, which comes from the sheet's row that `rows` gives."""
    periods = np.zeros(len(rows), np.int64)
    labels: list[tuple[str, ...]] = [()]
    for column in columns:
        codes, texts = _days(sheet, column)
        codes = codes[rows]
        _check(sheet, column, rows, codes, texts)
        periods, met = pd.factorize(periods * len(texts) + codes)
        labels = [(*labels[each // len(texts)], texts[each % len(texts)]) for each in met.tolist()]
    return PeriodLabels(periods, labels, quoted(sheet.header[column] for column in columns))


def labels_in_header(names: list[str], columns: Ints) -> PeriodLabels | None:
    """Read the periods of a wide table, if each of its columns is named by a date or as a numbered day or week."""
    if not are_periods(names):
        return None
    days = [re.sub(_TIME_OF_DAY, "", name) for name in names]
    return PeriodLabels(columns, [(day,) for day in days], "the columns' names")


def are_periods(names: list[str]) -> bool:
    return all(_NUMBERED.fullmatch(keyword(name)) or _is_date(re.sub(_TIME_OF_DAY, "", name)) for name in names)


def in_order_of_time(parts: list[PeriodLabels]) -> tuple[Ints, str]:
    """Number the periods of all sheets' observations by time, and say in words what was found."""
    labels = [label for part in parts for label in part.labels]
    if len(set(map(len, labels))) > 1:
        raise ValueError("the tables name their periods by different columns; choose with --period-column")
    times = np.array([_times(list(texts)) for texts in zip(*labels, strict=True)])
    _, firsts, numbers = np.unique(times, axis=1, return_index=True, return_inverse=True)
    offsets = np.cumsum([0, *(len(part.labels) for part in parts)])
    periods = numbers.ravel()[np.concatenate([part.codes + at for part, at in zip(parts, offsets, strict=False)])]
    first, last = (repr(" ".join(labels[at])[:60]) for at in firsts[[0, -1]])
    span = f"1 period, {first}" if len(firsts) == 1 else f"{len(firsts):,} periods, from {first} to {last}"
    sources = " and ".join(dict.fromkeys(part.source for part in parts))
    return periods, f"Found {span}, in {sources} (--period-column '' ignores them)."


def _unit(name: str) -> str:
    match = _NAME.fullmatch(keyword(name))
    return (match[1] or match[2]) if match else ""


def _is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _IN_WORDS))


def holds_dates(sheet: Sheet, column: int) -> bool:
    """Judge by the first cells, most of which must be dates, since a row of totals may be among them."""
    cells = sheet.cells.iloc[: 100 * _SAMPLE, column].dropna().head(_SAMPLE).tolist()
    dates = sum(_is_date(re.sub(_TIME_OF_DAY, "", str(cell)[:80].strip())) for cell in cells)
    return 2 * dates > len(cells)


def _days(sheet: Sheet, column: int) -> Labels:
    """Label each row by its period. A timestamp's label is its day, as it is written."""
    cells = sheet.cells.iloc[:, column]
    if (moments := _as_moments(cells)) is not None:
        codes, days = pd.factorize(moments.dt.tz_localize(None).dt.floor("D"))
        return Labels(codes, list(days.strftime("%Y-%m-%d")))
    if holds_dates(sheet, column):  # Timestamps may all differ, so they are cut before they become Python's texts.
        written = cells.astype(str).where(cells.notna()).astype(TEXT)
        codes, days = factorize(written.str.replace(_TIME_OF_DAY, "", regex=True))
        texts = days.tolist()
    else:
        codes, texts = sheet.labels(column)
    return Labels(codes, texts).merged(lambda text: "" if is_missing(text) else text.strip())


def _as_moments(cells: pd.Series) -> Any:
    """Return typed dates as they are, Unix times in any of their units as dates, and otherwise None."""
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells.astype(object)) if isinstance(cells.dtype, pd.ArrowDtype) else cells
    if pd.api.types.infer_dtype(cells) in ("integer", "floating", "mixed-integer-float") and cells.notna().any():
        numbers = cells.astype(float)
        for scale in (1, 1e3, 1e6, 1e9):
            if _UNIX_SECONDS[0] <= numbers.min() / scale and numbers.max() / scale < _UNIX_SECONDS[1]:
                return pd.to_datetime(numbers // scale, unit="s")
    return None


def _check(sheet: Sheet, column: int, rows: Ints, codes: Ints, texts: list[str]) -> None:
    """Refuse an observation that has no period, or a word where the others have dates."""
    advice = f"check --period-column, drop such rows with --leave-out, or {_TURN_OFF}"
    if (codes < 0).any():
        raise sheet.error(rows[codes.argmin()], column, f"the period is missing; {advice}")
    if holds_dates(sheet, column):
        is_stray = ~np.array([*map(_is_date, texts)], bool)[codes]
        if is_stray.any():
            stray = is_stray.argmax()
            raise sheet.error(rows[stray], column, f"{texts[codes[stray]][:60]!r} is no date; {advice}")


def _times(texts: list[str]) -> Floats:
    """Return a number for each label: its value if all are dates or numbers, and otherwise its first place."""
    codes, distinct = pd.factorize(np.array(texts, object))
    if all(map(_is_date, distinct)):
        values = _dates(distinct.tolist())
    else:
        values = pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float)
    return (values if np.isfinite(values).all() else np.arange(len(distinct), dtype=float))[codes]


def _dates(texts: list[str]) -> Floats:
    """Return each date in days. Where 03/04 reads both ways, the other dates settle it if they can."""
    readings = [_read_dates(texts, is_day_first=each) for each in (True, False)]
    possible = sorted((days for days in readings if not np.isnan(days).any()), key=np.ptp)
    if not possible:
        days = min(readings, key=lambda each: np.isnan(each).sum())
        raise ValueError(
            f"the period {texts[np.isnan(days).argmax()]!r} is no date, if it is written like the others; write the "
            f"dates as in 2026-03-31, or {_TURN_OFF}"
        )
    if (possible[0].argsort() != possible[-1].argsort()).any():
        unclear = texts[np.argmax(possible[0] != possible[-1])]
        first = "day" if possible[0] is readings[0] else "month"
        warn(
            f"the period {unclear!r} could begin with its day or its month. It is read with the {first} first, which "
            "puts the periods closest together; to be sure, write the dates as in 2026-03-31"
        )
    return possible[0]


def _read_dates(texts: list[str], *, is_day_first: bool) -> Floats:
    def year_first(text: str) -> str:
        if not (match := _YEAR_LAST.fullmatch(text)):
            return text
        day, month = (match[1], match[2]) if is_day_first else (match[2], match[1])
        return f"{match[3].rjust(3, '0').rjust(4, '2')}-{month:0>2}-{day:0>2}" if int(month) <= 12 else ""

    dates = pd.to_datetime(pd.Series([*map(year_first, texts)]), format="mixed", errors="coerce")
    days: Floats = (dates - pd.Timestamp(0)).dt.days.to_numpy(float, na_value=np.nan)
    return days
