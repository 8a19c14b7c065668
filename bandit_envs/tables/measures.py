"""Keeping apart the rows that measure different things: another metric, filter, unit, statistic or type of run.

A column's name is the only sign of that. Units of time are converted, and any other mixture is refused.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.labels import Labels, concatenated
from bandit_envs.tables.long_frame import LongFrame, MeltedSheet, joined
from bandit_envs.tables.narrowing import stated_apart
from bandit_envs.tables.numbers import NANOSECONDS, is_missing, is_number
from bandit_envs.tables.sheet import Sheet, warn
from bandit_envs.tables.sources import title_of
from bandit_envs.tables.words import METRIC, REWARDS, STATISTIC, TOTALS, UNIT, keyword, quoted

_HINT = re.compile(r"metric|measure|scorer|kpi|filter|stat|aggregate|run|unit", re.IGNORECASE)
_QUANTITIES = (*REWARDS, "", "duration", "elapsed", "metric", "measure", "measurement", "price", "amount")
_SUMMARIES = (*TOTALS, "aggregate", "median", "std", "stddev", "stdev", "sd", "stderr", "cv", "min", "max", "variance")
_MOST_UNITS = 20  # A column with more labels names the units of an experiment, such as patients.


def joined_if_comparable(parts: Sequence[MeltedSheet], options: TableArguments) -> LongFrame:
    """Join the sheets' frames, with all times in one unit."""
    frame = joined([part.frame for part in parts])
    found = [dict(_describing_columns(part, options)) for part in parts]
    for key in dict.fromkeys(key for columns in found for key in columns):
        columns = [own.get(key) for own in found]
        name = next(part.sheet.header[at] for part, at in zip(parts, columns, strict=True) if at is not None)
        labels = concatenated([_labels(part, at) for part, at in zip(parts, columns, strict=True)])
        # An empty cell tells nothing, except that a row beside a statistic is none.
        labels = labels.compacted() if STATISTIC.fullmatch(key) else labels.merged().compacted()
        is_unit = bool(UNIT.fullmatch(key))
        if len(labels.names) < 2 or (is_unit and len(labels.names) > _MOST_UNITS):
            continue
        if is_unit and (scales := _time_scales(labels)) and _holds_plain_rewards(options):
            frame = frame.with_columns(value=frame.values * np.array(scales)[labels.codes])
            parts[0].sheet.account.taken.append(f"all times in {labels.names[scales.index(1)]}, by {name!r}")
        else:
            with checks.blaming(title_of(options.data, "the table")):
                _check(frame, name, labels, is_unit)
    return frame


def _describing_columns(part: MeltedSheet, options: TableArguments) -> Iterator[tuple[str, int]]:
    """Yield the columns of text that say what the rewards measure, each with its keyword."""
    sheet = part.sheet
    if part.frame.is_empty or not part.reward_columns:
        return
    reward = sheet.header[part.reward_columns[0]].split(".")
    parents = ["".join(f"{each}." for each in reward[:depth]) for depth in reversed(range(len(reward)))]
    taken = {*part.used_columns, *stated_apart(sheet, options), *sheet.period_columns}
    for column, name in enumerate(sheet.header):
        if column not in taken and _HINT.search(name):
            # In nested records, only the fields beside the reward or above it describe it.
            key = keyword(name.removeprefix(next(filter(name.startswith, parents))))
            describes = METRIC.fullmatch(key) or STATISTIC.fullmatch(key) or _is_unit_of(key, reward[-1], part)
            if describes and _holds_words(sheet, column):
                yield key, column


def _holds_words(sheet: Sheet, column: int) -> bool:
    texts = sheet.texts(column).names if sheet.may_hold_text(column) and not sheet.holds_lists(column) else []
    return any(not _is_empty(text) and not is_number(text) for text in texts)


def _is_unit_of(key: str, reward: str, part: MeltedSheet) -> bool:
    """Say whether a column gives the rewards' unit: time_unit is that of real_time, and not of a count beside it."""
    match = UNIT.fullmatch(key)
    if match is None or match[1] in keyword(reward):
        return match is not None
    owners = [name for name in map(keyword, part.sheet.header) if match[1] in name and not UNIT.fullmatch(name)]
    is_raw = "." in part.sheet.header[part.reward_columns[0]]  # A record's unit also covers the raw data in it.
    return match[1] in _QUANTITIES and (is_raw or not owners)


def _labels(part: MeltedSheet, column: int | None) -> Labels:
    """Return the label of each observation, with an empty one for a missing cell."""
    if column is None:
        return Labels(np.zeros(len(part.frame.data), np.int64), [""])
    codes, names = part.sheet.labels(column)
    return Labels(codes[part.rows], ["" if _is_empty(name) else name.strip() for name in [*names, ""]])


def _is_empty(label: str) -> bool:
    return is_missing(label) and keyword(label) != "none"  # A filter may be called none.


def _holds_plain_rewards(options: TableArguments) -> bool:
    return options.successes_column is None and options.count_columns is None


def _time_scales(units: Labels) -> list[float] | None:
    """Return each unit as a multiple of the smallest, if all rows have units of time, such as ns or ms/op."""
    times, _, rests = zip(*(name.casefold().partition("/") for name in units.names), strict=True)
    if len(set(rests)) > 1 or not set(times) <= NANOSECONDS.keys() or units.codes.min() < 0:
        return None
    return [NANOSECONDS[time] / min(map(NANOSECONDS.__getitem__, times)) for time in times]


def _check(frame: LongFrame, column: str, labels: Labels, is_unit: bool) -> None:
    """Refuse an arm that mixes labels. Two arms may differ in a setting, but not in a unit or a statistic."""
    by_arm = defaultdict(list)
    for pair in np.unique((frame.arms.astype(np.int64) * len(labels.names) + labels.codes)[labels.codes >= 0]).tolist():
        by_arm[frame.names[pair // len(labels.names)]].append(labels.names[pair % len(labels.names)])
    choice = shlex.quote(f"{column}={'' if '' in labels.names else labels.names[0]}")
    everything = shlex.quote(f"{column}=*")
    remedy = f"Keep one kind, as with --where {choice}; if they do belong together, give --where {everything}"
    for arm, own in by_arm.items():
        if len(own) > 1:
            raise ValueError(
                f"the rows of {arm!r} differ in {column!r} ({quoted(own, 6)}), so they measure different things and "
                f"are not averaged. {remedy}"
            )
    fault = f"the arms differ in {column!r} ({quoted(labels.names, 6)}), so they may measure different things. {remedy}"
    if is_unit or (STATISTIC.search(keyword(column)) and any(keyword(name) in _SUMMARIES for name in labels.names)):
        raise ValueError(fault)
    warn(fault)
