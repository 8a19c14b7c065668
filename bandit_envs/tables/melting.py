"""The steps that melt a sheet of any shape into a long frame. A shape fills in only what is particular to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import pandas as pd

from bandit_envs.arrays import Bools
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.labels import Keys, Labels, combined
from bandit_envs.tables.layout import HeaderHints
from bandit_envs.tables.long_frame import LongFrame, MeltedSheet
from bandit_envs.tables.selection import MISSING_AS, Selection
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import ITEMS, MATCHES, OCCASIONS, keyword, normalized, quoted


class Occasions(NamedTuple):
    """These keys say which observations share an item or a match. Each array broadcasts to the selection."""

    items: Keys | None
    matches: Keys | None = None
    guessed_item_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shape(ABC):
    """A shape says where in a sheet the arms, the rewards and the items stand.

    A new shape needs `header_hints` and `select`. By default, each row has one arm, and --item-column names its item.
    """

    options: TableArguments
    unscored_reason: ClassVar[str] = "has no rewards"  # A warning says this of a row without an observation.
    unscored_advice: ClassVar[str] = MISSING_AS

    @abstractmethod
    def header_hints(self) -> HeaderHints: ...

    @abstractmethod
    def select(self, sheet: Sheet) -> Selection:
        """Choose the columns, and read the arms and the numbers."""

    def select_for_grid(self, sheet: Sheet) -> Selection:
        """Do the same for a sheet that must have items."""
        if not self.item_columns(sheet):
            raise no_items_error(sheet, self.options.arm_column)
        return self.select(sheet)

    def prepare(self, selection: Selection) -> None:
        """Check and complete the numbers, once the totals and the notes are left out."""
        selection.fill(self.options.missing_as)

    def check_rows(self, selection: Selection) -> None:  # noqa: B027
        """Check the rows that are still in use just before they are melted."""

    def arms(self, selection: Selection) -> Labels:
        """Return the arm of each cell, with codes that broadcast to the selection."""
        return Labels(selection.arms.codes[:, None], selection.arms.names)

    def occasions(self, selection: Selection) -> Occasions:
        """Find the items in --item-column or, to look for repeats, in the columns that are named like items."""
        sheet = selection.sheet
        used = [selection.arm_column, *selection.reward_columns]
        stated = self._own_item_columns(selection)
        guessed = sheet.called(ITEMS, used) if self.options.item_column is None else []
        guessed = [column for column in guessed if not _is_cpu_time(sheet, column)]
        items = sheet.keys(stated or guessed)[:, None] if stated or guessed else None
        if stated and items is not None:
            _take_items(selection, stated, lacking=items[:, 0] == 0)
        match_columns = sheet.called(MATCHES, used)
        matches = sheet.keys(match_columns)[:, None] if match_columns else None
        return Occasions(items, matches, tuple(sheet.header[column] for column in guessed))

    def items(self, selection: Selection) -> Labels:
        """Return the item of each cell by its label, with codes that broadcast to the selection."""
        columns = selection.item_columns or self._own_item_columns(selection)
        items = combined([selection.sheet.labels(column).merged() for column in columns])
        needs_item = selection.counted_rewards is not None or ~selection.blank_rows()
        _take_items(selection, columns, lacking=(items.codes < 0) & needs_item)
        return items_of_rows(selection, items)

    def counts_both_sides(self, selection: Selection) -> bool:
        """Say whether each win in the table is also counted as a loss."""
        return False

    def item_columns(self, sheet: Sheet) -> list[int]:
        return sheet.find_all(self.options.item_column)

    def _own_item_columns(self, selection: Selection) -> list[int]:
        columns = self.item_columns(selection.sheet)
        if set(columns) & {selection.arm_column, *selection.reward_columns}:
            raise ValueError("--item-column needs a column of its own")
        return columns


def melt_for_table(shape: Shape, sheet: Sheet) -> MeltedSheet:
    """Melt independent rewards. A missing one is a loss of data, so it is left out with a warning."""
    selection = shape.select(sheet)
    selection.leave_out_notes()
    selection.arms = selection.arms.compacted()
    shape.prepare(selection)
    selection.leave_out(selection.unscored_rows(), shape.unscored_reason, shape.unscored_advice)
    selection.warn_of_missing_cells()
    shape.check_rows(selection)
    arms, occasions = shape.arms(selection), shape.occasions(selection)
    frame = LongFrame(
        selection.melt(arm=arms.codes, item=occasions.items, match=occasions.matches),
        arms.names,
        guessed_item_columns=list(occasions.guessed_item_columns),
        counts_both_sides=shape.counts_both_sides(selection),
    )
    return MeltedSheet(sheet, frame, selection.arm_column, selection.reward_columns)


def melt_for_grid(shape: Shape, sheet: Sheet) -> MeltedSheet:
    """Melt scores on shared items. A missing one is still to be scored, so its row still lists its arm and item."""
    selection = shape.select_for_grid(sheet)
    selection.leave_out_notes(lists_items=True)
    if selection.arm_column is not None or len(selection.arms.names) > 1:  # A file is an arm even without a row.
        selection.arms = selection.arms.compacted()
    shape.prepare(selection)
    shape.check_rows(selection)
    arms, items = shape.arms(selection), shape.items(selection)
    frame = LongFrame(selection.melt(arm=arms.codes, item=items.codes), arms.names, items.names)
    return MeltedSheet(sheet, frame, selection.arm_column, selection.reward_columns)


def items_of_rows(selection: Selection, labels: Labels) -> Labels:
    """Make the rows' labels the items of their cells. The label of a note or a row of totals is no item."""
    codes, names = (labels if selection.asides is None else labels.without(selection.asides)).compacted()
    return Labels(codes[:, None], names)


def no_items_error(sheet: Sheet, arm_column: object = None) -> ValueError:
    for name in (sheet.header[column] for column in sheet.called((*OCCASIONS, "id"))):
        if normalized(name) != normalized(arm_column):
            return ValueError(f"--paired needs items to pair on; if {name!r} names them, give --item-column {name!r}")
    return ValueError(
        f"--paired needs items to pair on; name their column with --item-column, from: {quoted(sheet.header)}. "
        "If each column is an item, give --wide; if each row of a single table is one, --arms-in-columns"
    )


def _is_cpu_time(sheet: Sheet, column: int) -> bool:
    """Say whether a column called user holds seconds, as timing tools write them, and so is nobody's id."""
    if keyword(sheet.header[column]) != "user" or sheet.holds_text(column):
        return False
    fractions = pd.to_numeric(sheet.cells.iloc[:, column], errors="coerce").astype(float) % 1
    return bool((fractions > 0).any()) or any(not sheet.holds_text(at) for at in sheet.called(["system", "sys"]))


def _take_items(selection: Selection, columns: list[int], lacking: Bools) -> None:
    """Record where the items come from, and refuse a used row that lacks one."""
    sheet = selection.sheet
    sheet.account.taken.append(f"items from {quoted(sheet.header[column] for column in columns)}")
    if (lacking := lacking & selection.is_used).any():
        fault = "the item is missing; check --item-column, or drop such rows with --leave-out"
        raise sheet.error(lacking.argmax(), columns[0], fault)
