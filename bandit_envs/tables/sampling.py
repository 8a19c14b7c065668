"""Reading a table for a verdict, which must know how the arms were sampled: on shared items, in periods, or freely."""

from dataclasses import dataclass, replace

import numpy as np

from bandit_envs.arrays import Ints
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables import head_to_head, periods
from bandit_envs.tables.blocks import Blocks, Grouping, blocks_of
from bandit_envs.tables.dependence import FAIR_GAMES, averaged, dependence_of
from bandit_envs.tables.entries import Entries, warn
from bandit_envs.tables.grid import MOST_CELLS, Grid, grid_of
from bandit_envs.tables.head_to_head import Part
from bandit_envs.tables.reader import Opened, joined, open_all, table_of
from bandit_envs.tables.row_order import RUNNING_TOTALS, are_running_totals, stretches_with_uneven_split
from bandit_envs.tables.rows import item_places, named_places
from bandit_envs.tables.shapes import ArmCount
from bandit_envs.tables.sharing import SheetItems, items_of, sharing_of
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.table import Table

_IF_FAIR = "If no arm had easier opponents than another, and no game is counted twice, give --item-column ''"


@dataclass(frozen=True)
class Sampling:
    """This is what the user and the question say about how a table is to be compared. None leaves it to the table."""

    arms: ArmCount
    paired: bool | None
    can_pair: bool  # It is false if the question or the noise has no test on shared items.
    period_column: list[str] | None  # An empty list pools all rows.
    clip_to: tuple[float, float] | None


def read_sampled(options: TableArguments, sampling: Sampling) -> Table | Grid:
    """Read a grid if the arms share items, and otherwise a table with its periods and blocks. Files are opened once."""
    opened = list(open_all(options, sampling.arms))
    if sampling.paired:
        return _as_grid(opened, [options] * len(opened), sampling)
    parts = [_read_quietly(each, options, sampling) for each in opened]
    entries = joined([part for _, part in parts])
    dependence, remedy = _dependence(parts, entries, options)
    items = [items_of(*part, options) if sampling.paired is None else None for part in parts]
    if sampling.can_pair and not dependence and _is_fit_for_a_grid(entries, items, options):
        return _as_grid(opened, [replace(options, item_column=each.item_column) for each in items if each], sampling)
    for sheet, _ in parts:
        sheet.release_warnings()
    entries = entries.clipped_to(sampling.clip_to)
    table = table_of(entries, [sheet.account for sheet, _ in parts], options)
    if not dependence:
        labels = _period_labels(opened, parts, options, sampling)
        table = (
            _with_periods(table, entries, labels) if labels else _with_rows(table, parts, entries, options, sampling)
        )
        if _counts_running_totals(table, parts, options):
            dependence, remedy = RUNNING_TOTALS
    if dependence:
        warn(f"{dependence}. {remedy}")
        return replace(table, dependence=dependence, remedy=remedy)
    if sampling.paired is False or options.item_column == "":
        return table
    return replace(table, blocks=[*_by_coverage(entries, items), *table.blocks])


def _as_grid(opened: list[Opened], options: list[TableArguments], sampling: Sampling) -> Grid:
    parts = []
    for each, own in zip(opened, options, strict=True):
        sheet = replace(each.sheet, is_grid=True)
        parts.append((sheet, each.read(sheet, own)))
    if sampling.period_column:
        warn("the arms are compared item by item, so --period-column is not used; --no-paired compares within periods")
    entries = joined([part for _, part in parts])
    grid = grid_of(entries, [sheet.account for sheet, _ in parts], options[0], sampling.clip_to)
    return replace(grid, dependence=head_to_head.sign_of_opponents_on_items(parts, entries))


def _read_quietly(opened: Opened, options: TableArguments, sampling: Sampling) -> Part:
    """Read a copy of the sheet and hold back its warnings, since the sheet may yet be read as a grid."""
    sheet = opened.sheet.quiet_copy()
    with checks.blaming(opened.title):
        if sampling.period_column:
            sheet.period_columns = named_places(sheet, sampling.period_column)
        elif not options.wide and options.gold is None:
            sheet.period_columns = periods.candidate_columns(sheet, may_be_arms=options.arms_in_columns)
    try:
        return sheet, opened.read(sheet, options)
    except ValueError:
        sheet.release_warnings()
        with checks.blaming(opened.title):
            head_to_head.refuse_votes(sheet)
        raise


def _dependence(parts: list[Part], entries: Entries, options: TableArguments) -> tuple[str, str]:
    if not len(entries.arms):
        return "", ""
    dependence, remedy = dependence_of(entries)
    if dependence or options.item_column == "" or options.gold is not None or len(entries.names) == 1:
        return dependence, remedy
    sign = head_to_head.sign_of_opponents(parts, entries)
    return sign, sign and f"{FAIR_GAMES}. {_IF_FAIR}"


def _is_fit_for_a_grid(entries: Entries, items: list[SheetItems | None], options: TableArguments) -> bool:
    """Say whether the arms share items. Repeats are averaged only if the user named the items."""
    if not all(items):
        return False
    sharing = sharing_of(entries.arms, np.concatenate([each.keys for each in items if each]), len(entries.names))
    may_repeat = options.item_column or options.wide
    is_small = sharing.n_items * len(entries.names) <= MOST_CELLS
    return sharing.is_shared and is_small and bool(may_repeat or not sharing.has_repeats)


def _by_coverage(entries: Entries, items: list[SheetItems | None]) -> list[Blocks]:
    """Split each arm's rewards by how many arms have their items, since those that one lacks may be the hard ones."""
    keys = entries.matches if entries.items is None else entries.items
    if all(items):
        keys = np.concatenate([each.keys for each in items if each])
    if keys is None:
        return []
    coverage = sharing_of(entries.arms, keys, len(entries.names)).coverage
    return [_blocks(entries, coverage, Grouping.COVERAGE)] if np.ptp(coverage) else []


def _with_periods(table: Table, entries: Entries, labels: list[periods.PeriodLabels]) -> Table:
    numbers, found = periods.in_order_of_time(labels)
    return replace(table, periods=_blocks(entries, numbers, Grouping.PERIOD), reading=f"{table.reading} {found}")


def _with_rows(table: Table, parts: list[Part], entries: Entries, options: TableArguments, sampling: Sampling) -> Table:
    """Give a table without periods the blocks that its rows form, since those may follow time too."""
    if not _has_counts(options):
        is_long = not (options.wide or options.arms_in_columns or options.gold is not None)
        stretches = stretches_with_uneven_split(entries) if is_long and sampling.period_column is None else None
        return table if stretches is None else replace(table, blocks=[_blocks(entries, stretches, Grouping.STRETCH)])
    offsets = np.cumsum([0, *(len(sheet.cells) for sheet, _ in parts)])
    rows = np.concatenate([part.rows + offset for (_, part), offset in zip(parts, offsets, strict=False)])
    blocks = blocks_of(entries, rows, Grouping.ROW)
    has_several_rows = (np.diff(blocks.arms) == 0).any()
    return replace(table, blocks=[blocks]) if has_several_rows and not options.item_column else table


def _has_counts(options: TableArguments) -> bool:
    return options.successes_column is not None or options.count_columns is not None


def _counts_running_totals(table: Table, parts: list[Part], options: TableArguments) -> bool:
    if not _has_counts(options) or options.item_column is not None:
        return False
    columns = [sheet.header[column] for sheet, part in parts for column in part.reward_columns]
    return any(are_running_totals(blocks, columns) for blocks in [table.periods, *table.blocks] if blocks)


def _blocks(entries: Entries, groups: Ints, grouping: Grouping) -> Blocks:
    """Summarise the groups. The repeats of an item count once, in the first group that has one of them."""
    grouped = replace(entries, groups=groups)
    grouped = averaged(grouped) or grouped
    assert grouped.groups is not None
    return blocks_of(grouped, grouped.groups, grouping)


def _period_labels(
    opened: list[Opened], parts: list[Part], options: TableArguments, sampling: Sampling
) -> list[periods.PeriodLabels]:
    if sampling.period_column == []:
        return []
    found = []
    for each, (sheet, entries) in zip(opened, parts, strict=True):
        if len(entries.arms):
            with checks.blaming(each.title):
                found.append((each.title, _periods_in(sheet, entries, options, sampling)))
    labels = [own for _, own in found if own is not None]
    for title in [title for title, own in found if own is None and labels][:1]:
        raise ValueError(
            f"{title}: it has no periods, while another table has them in {labels[0].source}; add them, or give "
            "--period-column '' to pool all rows"
        )
    return labels


def _periods_in(
    sheet: Sheet, entries: Entries, options: TableArguments, sampling: Sampling
) -> periods.PeriodLabels | None:
    taken = {*entries.columns, *item_places(sheet, options)}
    columns = [column for column in sheet.period_columns if column not in taken]
    if sampling.period_column is None and options.wide:
        return periods.labels_in_header([sheet.header[column] for column in entries.reward_columns], entries.positions)
    if sampling.period_column is None:
        columns = periods.guessed_columns(sheet, columns, entries.rows) if columns else []
    elif len(columns) < len(sheet.period_columns):
        raise ValueError("--period-column needs a column of its own")
    return periods.labels_in_columns(sheet, columns, entries.rows) if columns else None
