"""A table as a grid of arms by the items that they share. docs/tables.md has the rules."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.long_frame import LongFrame
from bandit_envs.tables.melting import melt_for_grid
from bandit_envs.tables.reader import read_frame, shape_of
from bandit_envs.tables.reading import (
    counted,
    describe,
    range_of_words,
    warn_of_empty_arms,
    warn_of_similar_names,
    warn_of_typos,
)
from bandit_envs.tables.sheet import Account, warn
from bandit_envs.tables.sources import title_of
from bandit_envs.tables.table import Table

MOST_CELLS = 5 * 10**7
_MISSING_AS = "--missing-as gives each missing cell a score instead"


@dataclass(frozen=True)
class Grid:
    """`scores` has a row for each arm and a column for each item, with NaN for a missing cell."""

    names: list[str]
    items: list[str]
    scores: Floats
    reading: str = ""  # This says in words what was read.
    unaveraged: Table | None = None  # If some cells are means of repeats, this has the scores as written.
    clipped: int = 0  # This many scores were moved to a bound.
    range_of_words: tuple[float, float] | None = None  # If all scores were words, none can be worth more or less.
    dependence: str = ""  # This is a clause if the table shows that the arms met different conditions on an item.

    @cached_property
    def table(self) -> Table:
        """Return the filled cells, without their items."""
        is_filled = ~np.isnan(self.scores)
        arms = np.repeat(np.arange(len(self.names)), is_filled.sum(axis=1))
        weights = np.broadcast_to(np.int64(1), len(arms))
        table = Table(self.names, arms, self.scores[is_filled], weights, self.reading, unaveraged=self.unaveraged)
        return replace(table, range_of_words=self.range_of_words)

    def complete(self) -> "Grid":
        """Return what can be replayed: the arms that have a score, on the items that all of those have."""
        is_filled = ~np.isnan(self.scores)
        if is_filled.all():
            return self
        has_scores = np.any(is_filled, axis=1)
        if not has_scores.any():
            raise ValueError("the table holds no scores, so there is nothing to replay")
        names = list(compress(self.names, has_scores))
        is_shared = np.all(is_filled[has_scores], axis=0)
        items = list(compress(self.items, is_shared))
        counts = is_filled[has_scores].sum(axis=1)
        sparsest = f"{names[counts.argmin()]!r} has the fewest, {counts.min():,} of {len(self.items):,}"
        if not items:
            raise ValueError(
                f"the arms share no item: none has a score from all {len(names):,} ({sparsest}). "
                f"Drop such arms with --leave-out or --columns; {_MISSING_AS}"
            )
        reading = self.reading + warn_of_empty_arms(self.table)
        if lost := len(self.items) - len(items):
            loss = f"replay keeps the {counted(len(items), 'item')} that all arms have, and leaves out {lost:,}"
            warn(f"the {loss}, so its answer is about those kept ({sparsest}); {_MISSING_AS}")
            reading += f" The {loss}."
        return Grid(names, items, self.scores[np.ix_(has_scores, is_shared)], reading, self.unaveraged)


def read_grid(options: TableArguments) -> Grid:
    shape = shape_of(options)
    return grid_of(*read_frame(shape, melt_for_grid), shape.options)


def grid_of(
    frame: LongFrame, accounts: list[Account], options: TableArguments, clip_to: tuple[float, float] | None = None
) -> Grid:
    """Pivot a long frame. Any number of cells may be missing, even all.

    The items are sorted by label, so the order of the rows does not matter.
    """
    frame = frame.clipped_to(clip_to)
    clipped, labels = frame.clipped, frame.item_names or []
    with checks.blaming(title_of(options.data, "the table")):
        _check_size(len(frame.names), len(labels))
        if not options.wide and not options.arms_in_columns:  # In those shapes, all arms have the same labels.
            _check_sharing(frame, labels)
    warn_of_typos(frame.names, accounts, options)
    by_label = np.argsort(np.array(labels, object))
    items = [labels[item] for item in by_label]
    cells = frame.arms.astype(np.int64) * len(items) + by_label.argsort()[frame.items]
    values = frame.values
    weights = frame.weights
    scores = np.full((len(frame.names), len(items)), np.nan)
    scores.flat[cells] = values
    warn_of_similar_names(list(compress(items, np.any(np.isnan(scores), axis=0))), "items")  # A typo leaves gaps.
    if options.missing_as is not None:  # This also fills the cells for which a long table has no row.
        absent = np.flatnonzero(np.isnan(scores))
        accounts[0].cells_filled += len(absent)
        score = options.missing_as if clip_to is None else np.clip(options.missing_as, *clip_to)
        clipped += len(absent) if score != options.missing_as else 0
        scores.flat[absent] = score
        cells = np.append(cells, absent)
        values = np.append(values, scores.flat[absent])
        weights = np.append(weights, np.ones(len(absent), np.int64))
    filled = np.count_nonzero(~np.isnan(scores))
    written = None
    if filled < weights.sum():
        written = Table(frame.names, cells // len(items), values, weights)
        _average(scores, cells, values, weights)
    grid = Grid(
        frame.names,
        items,
        scores,
        unaveraged=written,
        clipped=clipped,
        range_of_words=range_of_words(accounts, options),
    )
    share = "every cell has a score" if filled == scores.size else f"{filled:,} of its {scores.size:,} cells are filled"
    size = f"The grid has {counted(len(scores), 'arm')} by {counted(len(items), 'item')}, and {share}."
    return replace(grid, reading=f"{describe(grid.table, accounts, options)} {size}")


def _check_size(arms: int, items: int) -> None:
    if not arms or not items:
        raise ValueError(f"it lists no {'items' if arms else 'arms'}; check --header-row, and any --leave-out")
    if arms * items > MOST_CELLS:
        raise ValueError(
            f"{arms:,} arms by {items:,} items are more than the limit of {MOST_CELLS:,} cells; "
            "check --arm-column and --item-column, or take a random sample of the items"
        )


def _check_sharing(frame: LongFrame, labels: list[str]) -> None:
    """Refuse labels that each belong to one arm. They most likely name the rows, or are spelled anew for each arm."""
    owners = np.full(len(labels), -1)
    owners[frame.items] = frame.arms
    if 0 <= owners.min() < owners.max() and (owners[frame.items] == frame.arms).all():
        examples = (
            f"{frame.names[owners[item]]!r} has {labels[item]!r}" for item in (owners.argmin(), owners.argmax())
        )
        raise ValueError(
            f"the arms share no item: each item has a score from one arm alone ({' and '.join(examples)}). "
            "An item needs the same label for every arm; check --item-column, or leave out --paired"
        )


def _average(scores: Floats, cells: Ints, values: Floats, weights: Ints) -> None:
    """Put the mean of each cell's repeats into `scores`. Sorting makes its last digit independent of the row order."""
    order = np.lexsort((weights, values, cells))
    cells, values, weights = cells[order], values[order], weights[order]
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    means = np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
    scores.flat[cells[starts]] = means.clip(values[starts], np.maximum.reduceat(values, starts))
