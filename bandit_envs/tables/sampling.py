"""Reading a table for a verdict, which must know how the arms were sampled: on shared items, in periods, or freely."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Ints
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables import dependence, periods
from bandit_envs.tables.crowd import Crowd
from bandit_envs.tables.grid import MOST_CELLS, Grid, grid_of
from bandit_envs.tables.labels import Keys
from bandit_envs.tables.long_frame import LongFrame, MeltedSheet
from bandit_envs.tables.measures import joined_if_comparable
from bandit_envs.tables.melting import Shape, melt_for_grid, melt_for_table
from bandit_envs.tables.numbers import is_number
from bandit_envs.tables.reader import TitledSheet, open_all, shape_of, table_of, with_dependence
from bandit_envs.tables.shapes import ArmCount, Counts, Long
from bandit_envs.tables.sheet import warn
from bandit_envs.tables.table import Blocks, Grouping, Table
from bandit_envs.tables.wide import ArmsInColumns, Wide, are_items
from bandit_envs.tables.words import OCCASIONS, keyword

_IF_FAIR = "If no arm had easier opponents than another, and no game is counted twice, give --item-column ''"
_IDS = ("id", "prompt", "sample", "query", "case", "caseid", "testcase", "queryid", "imageid")  # These may be numbers.
_SAMPLE = 1000
_MOST_CANDIDATES = 3


@dataclass(frozen=True)
class Sampling:
    """This is what the user and the question say about how a table is to be compared. None leaves it to the table."""

    arms: ArmCount
    paired: bool | None
    can_pair: bool  # It is false if the question or the noise has no test on shared items.
    period_column: list[str] | None  # An empty list pools all rows.
    clip_to: tuple[float, float] | None


class FoundItems(NamedTuple):
    """These are a sheet's items, which its owner may not have named."""

    keys: Keys  # Each observation has one.
    item_column: Any  # With this as the option, the sheet reads as a grid.


class _Sharing(NamedTuple):
    """This says how the arms' items overlap."""

    n_items: int
    is_shared: bool  # It is true if some arm shares at least half of its items with others.
    has_repeats: bool
    coverage: Ints  # For each observation, this is the number of arms that have its item.


def read_sampled(options: TableArguments, sampling: Sampling) -> Table | Grid:
    """Read a grid if the arms share items, and otherwise a table with its periods and blocks. Files are opened once."""
    shape = shape_of(options, sampling.arms)
    return sampled_in(open_all(shape), shape, sampling)


def sampled_in(opened: list[TitledSheet], shape: Shape, sampling: Sampling) -> Table | Grid:
    options = shape.options
    if sampling.paired:
        return _as_grid(opened, [shape] * len(opened), sampling)
    parts = [_melt_quietly(each, shape, sampling) for each in opened]
    frame = joined_if_comparable(parts, options)
    sign, remedy = _dependence(parts, frame, shape)
    items = [find_items(part, shape) if sampling.paired is None else None for part in parts]
    keys = np.concatenate([each.keys for each in items if each]) if all(items) else None
    if sampling.can_pair and not sign and keys is not None and _is_fit_for_a_grid(frame, keys, options):
        shapes = [replace(shape, options=replace(options, item_column=each.item_column)) for each in items if each]
        return _as_grid(opened, shapes, sampling)
    for part in parts:
        part.sheet.release_warnings()
    frame = frame.clipped_to(sampling.clip_to)
    table = table_of(frame, [part.sheet.account for part in parts], options)
    if sign:
        return with_dependence(table, sign, remedy)
    if labels := _period_labels(opened, parts, shape, sampling):
        numbers, found = periods.in_order_of_time(labels)
        table = replace(table, periods=frame.to_blocks(numbers, Grouping.PERIOD), reading=f"{table.reading} {found}")
    else:
        table = replace(table, blocks=_blocks_by_row(parts, frame, shape, sampling) or ())
    if _counts_running_totals(table, parts, shape):
        return with_dependence(table, *dependence.RUNNING_TOTALS)
    if sampling.paired is False or options.item_column == "":
        return table
    return replace(table, blocks=[*_blocks_by_coverage(frame, keys), *table.blocks])


def _as_grid(opened: list[TitledSheet], shapes: list[Shape], sampling: Sampling) -> Grid:
    parts = []
    for (title, sheet), shape in zip(opened, shapes, strict=True):
        with checks.blaming(title):
            parts.append(melt_for_grid(shape, sheet))
    if sampling.period_column:
        warn("the arms are compared item by item, so --period-column is not used; --no-paired compares within periods")
    frame = joined_if_comparable(parts, shapes[0].options)
    grid = grid_of(frame, [part.sheet.account for part in parts], shapes[0].options, sampling.clip_to)
    return replace(grid, dependence=dependence.sign_of_opponents_on_items(parts, frame))


def _melt_quietly(opened: TitledSheet, shape: Shape, sampling: Sampling) -> MeltedSheet:
    """Melt a copy of the sheet and hold back its warnings, since the sheet may yet be read as a grid."""
    sheet = opened.sheet.quiet_copy()
    with checks.blaming(opened.title):
        if sampling.period_column:
            sheet.period_columns = sheet.find_all(sampling.period_column)
        elif not isinstance(shape, Wide | Crowd):
            sheet.period_columns = periods.candidate_columns(sheet, may_be_arms=isinstance(shape, ArmsInColumns))
        try:
            return melt_for_table(shape, sheet)
        except ValueError:
            sheet.release_warnings()
            dependence.refuse_votes(sheet)
            if isinstance(shape, Long) and shape.options.reward_column is None:
                dependence.refuse_totals(sheet)
            raise


def _dependence(parts: list[MeltedSheet], frame: LongFrame, shape: Shape) -> tuple[str, str]:
    """Return a clause and a remedy if the rewards or the columns beside them show a dependence."""
    if frame.is_empty:
        return "", ""
    sign, remedy = dependence.dependence_of(frame)
    if sign or shape.options.item_column == "" or isinstance(shape, Crowd) or len(frame.names) == 1:
        return sign, remedy
    sign = dependence.sign_of_opponents(parts, frame)
    return sign, sign and f"{dependence.FAIR_GAMES}. {_IF_FAIR}"


def find_items(part: MeltedSheet, shape: Shape) -> FoundItems | None:
    """Take the stated items, or else those in a wide table's header, or else those of the likeliest column."""
    sheet, frame, stated = part.sheet, part.frame, shape.options.item_column
    if stated and frame.items is not None:
        return FoundItems(frame.items, stated)
    if stated is not None or isinstance(shape, Crowd):
        return None
    if isinstance(shape, Wide):
        names = [sheet.header[column] for column in part.reward_columns]
        return FoundItems(frame.matches, None) if frame.matches is not None and are_items(names) else None
    if frame.guessed_item_columns:
        return FoundItems(frame.items, frame.guessed_item_columns)
    if isinstance(shape, Counts) or frame.is_empty:
        return None
    found = {column: sheet.keys([column])[part.rows] for column in _may_hold_items(part)}
    usable = [column for column, keys in found.items() if keys.all()]
    if not usable:
        return None
    column = usable[0] if len(usable) == 1 else min(usable, key=lambda each: len(pd.unique(found[each])))
    return FoundItems(found[column], sheet.header[column] or None)


def _may_hold_items(part: MeltedSheet) -> list[int]:
    """Return the columns of text or of ids in whose first rows no arm has a label twice."""
    sheet, frame = part.sheet, part.frame
    taken = {*part.used_columns, *sheet.period_columns, *sheet.called(OCCASIONS)}
    rows, arms = part.rows[:_SAMPLE], frame.arms[:_SAMPLE]
    columns = []
    n_columns = Counter(sheet.header)
    for column, name in enumerate(sheet.header):
        is_index = column == 0 and part.arm_column is None and sheet.name is None and len(frame.names) > 1
        if column in taken or not (is_index or (name and n_columns[name] == 1)):
            continue
        labels = sheet.cells.iloc[rows, column]
        is_text = (
            isinstance(first := labels.iloc[0], str) and not is_number(first) and not periods.holds_dates(sheet, column)
        )
        if (is_text or keyword(name) in _IDS) and len(set(zip(arms.tolist(), map(str, labels), strict=True))) == len(
            arms
        ):
            columns.append(column)
    return columns[:_MOST_CANDIDATES]


def _sharing_of(arms: Ints, keys: Keys, n_arms: int) -> _Sharing:
    """Count the overlap of the observations' items. The key 0 stands for no item, which nobody shares."""
    items, distinct = pd.factorize(keys)
    if len(distinct) == len(keys):
        return _Sharing(len(keys), is_shared=False, has_repeats=False, coverage=np.ones(len(keys), np.int64))
    cells = pd.unique((items * n_arms + arms)[keys != 0])
    coverage = np.bincount(cells // n_arms, minlength=len(distinct))
    shared = np.bincount(cells % n_arms, coverage[cells // n_arms] > 1, minlength=n_arms)
    is_shared = ((shared > 0) & (2 * shared >= np.bincount(cells % n_arms, minlength=n_arms))).any()
    return _Sharing(len(distinct), bool(is_shared), len(cells) < int(np.count_nonzero(keys)), coverage[items])


def _is_fit_for_a_grid(frame: LongFrame, keys: Keys, options: TableArguments) -> bool:
    """Say whether the arms share items. Repeats are averaged only if the user named the items."""
    sharing = _sharing_of(frame.arms, keys, len(frame.names))
    may_repeat = options.item_column or options.wide
    is_small = sharing.n_items * len(frame.names) <= MOST_CELLS
    return sharing.is_shared and is_small and bool(may_repeat or not sharing.has_repeats)


def _blocks_by_coverage(frame: LongFrame, keys: Keys | None) -> list[Blocks]:
    """Split each arm's rewards by how many arms have their items, since those that one lacks may be the hard ones."""
    if keys is None:
        keys = frame.matches if frame.items is None else frame.items
    if keys is None:
        return []
    coverage = _sharing_of(frame.arms, keys, len(frame.names)).coverage
    return [frame.to_blocks(coverage, Grouping.COVERAGE)] if np.ptp(coverage) else []


def _blocks_by_row(parts: list[MeltedSheet], frame: LongFrame, shape: Shape, sampling: Sampling) -> list[Blocks]:
    """Return the blocks that the rows of a table without periods form, since those may follow time too."""
    if isinstance(shape, Long) and sampling.period_column is None:
        stretches = dependence.stretches_with_uneven_split(frame)
        return [] if stretches is None else [frame.to_blocks(stretches, Grouping.STRETCH)]
    if not isinstance(shape, Counts) or shape.options.item_column:
        return []
    offsets = np.cumsum([0, *(len(part.sheet.cells) for part in parts)])
    rows = np.concatenate([part.rows + offset for part, offset in zip(parts, offsets, strict=False)])
    blocks = frame.to_blocks(rows, Grouping.ROW)
    has_several_rows = (np.diff(blocks.arms) == 0).any()
    return [blocks] if has_several_rows else []


def _counts_running_totals(table: Table, parts: list[MeltedSheet], shape: Shape) -> bool:
    if not isinstance(shape, Counts) or shape.options.item_column is not None:
        return False
    names = [part.sheet.header[column] for part in parts for column in part.reward_columns]
    return any(dependence.are_running_totals(blocks, names) for blocks in [table.periods, *table.blocks] if blocks)


def _period_labels(
    opened: list[TitledSheet], parts: list[MeltedSheet], shape: Shape, sampling: Sampling
) -> list[periods.PeriodLabels]:
    """Return the periods of each sheet that has observations. Either all of those have periods, or none has."""
    if sampling.period_column == []:
        return []
    found = []
    for (title, _), part in zip(opened, parts, strict=True):
        if not part.frame.is_empty:
            with checks.blaming(title):
                found.append((title, _periods_in(part, shape, sampling)))
    labels = [own for _, own in found if own is not None]
    lacking = [title for title, own in found if own is None]
    if labels and lacking:
        raise ValueError(
            f"{lacking[0]}: it has no periods, while another table has them in {labels[0].source}; add them, or give "
            "--period-column '' to pool all rows"
        )
    return labels


def _periods_in(part: MeltedSheet, shape: Shape, sampling: Sampling) -> periods.PeriodLabels | None:
    sheet = part.sheet
    taken = {*part.used_columns, *shape.item_columns(sheet)}
    columns = [column for column in sheet.period_columns if column not in taken]
    if sampling.period_column is None and isinstance(shape, Wide):
        return periods.labels_in_header([sheet.header[column] for column in part.reward_columns], part.positions)
    if sampling.period_column is None:
        columns = periods.guessed_columns(sheet, columns, part.rows) if columns else []
    elif len(columns) < len(sheet.period_columns):
        raise ValueError("--period-column needs a column of its own")
    return periods.labels_in_columns(sheet, columns, part.rows) if columns else None
