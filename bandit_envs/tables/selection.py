"""The cells of a sheet that hold observations, with an account of every row and cell that is left out."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.guesses import find_totals
from bandit_envs.tables.labels import Labels
from bandit_envs.tables.numbers import is_number
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import matching, quoted

MISSING_AS = "; --missing-as gives an empty, NA or error cell a value"
_NOTE = re.compile(r"\s*(```|~~~|[#*]+ |(notes?|sources?):)", re.IGNORECASE)
_WORDS_IN_PROSE = 4  # Where labels have this many words, a note cannot be told by its length.
_SAMPLE = 1000


@dataclass
class Selection:
    """A selection is a matrix of numbers, with a row for each of the sheet's rows and NaN for a missing cell."""

    sheet: Sheet
    arm_column: int | None
    arms: Labels  # A row that has no arm is not used.
    reward_columns: list[int]  # The list is empty if the numbers were computed, as from crowd labels.
    numbers: Floats
    counted_rewards: list[float] | None = None  # If the numbers are counts, each column counts one of these.
    item_columns: list[int] = field(default_factory=list)  # A shape sets these if it finds the items itself.
    items: Labels | None = None  # A shape sets these if it needs the rows' items to compute the numbers.
    asides: Bools | None = None  # These rows are totals or notes, so they list no item.

    @property
    def is_used(self) -> Bools:
        return self.arms.codes >= 0

    @property
    def reward_names(self) -> list[str]:
        return [self.sheet.header[column] for column in self.reward_columns]

    @property
    def weights(self) -> Ints | None:
        return None if self.counted_rewards is None else np.nan_to_num(self.numbers).astype(np.int64)

    def blank_rows(self) -> Bools:
        is_missing = np.isnan(self.numbers)
        return is_missing[:, 0] if is_missing.shape[1] == 1 else np.asarray(is_missing.all(axis=1))

    def unscored_rows(self) -> Bools:
        """Return the rows that hold no observation, because they are blank or count nothing."""
        return self.blank_rows() if self.counted_rewards is None else ~np.any(self.numbers > 0, axis=1)

    def leave_out(self, rows: Bools, reason: str, advice: str = "") -> None:
        """Stop using these rows, with a warning. Their arms stay listed."""
        if rows.any() and (rows := rows & self.is_used).any():
            self.arms = self.arms.without(rows)
            self.sheet.note_left_out(self.sheet.cells.index[rows.argmax()], int(np.count_nonzero(rows)), reason, advice)

    def leave_out_totals(self) -> None:
        rows = find_totals(self.sheet, self.arm_column, self.arms, self.numbers, self.counted_rewards is not None)
        if rows is not None:
            self.arms = self.arms.without(rows)
            self.asides = rows & ~self.blank_rows()

    def leave_out_notes(self, *, lists_items: bool = False) -> None:
        """Refuse an observation that has no arm, and leave out the notes below the table.

        A note is a lone cell after the last observation. A wider gap than the table's own sets it apart, or it starts
        as only notes do. In a table that lists items, a lone cell that is as short as their labels is one of them.
        """
        is_scored = ~self.unscored_rows() if self.asides is None else ~self.unscored_rows() & ~self.asides
        if self.arm_column is not None and (unnamed := is_scored & ~self.is_used).any():
            fault = "the arm's name is missing; check --arm-column, or drop such rows with --leave-out"
            raise self.sheet.error(unnamed.argmax(), self.arm_column, fault)
        if not is_scored.any() or is_scored[-1]:
            return
        cells = self.sheet.cells
        end = len(is_scored) - int(is_scored[::-1].argmax())
        n_cells = cells.notna().sum(axis="columns").to_numpy()
        filled = np.flatnonzero(n_cells)
        gaps = np.diff(filled)
        after_gap = filled[1:][(gaps > gaps[:1]) & (filled[1:] >= end)].min(initial=len(n_cells))
        notes = (np.arange(len(n_cells)) >= after_gap) & (n_cells == 1)
        firsts = [cell if isinstance(cell, str) else "" for cell in cells.iloc[end:, 0]]
        if lists_items:
            most_words = max(len(str(cell).split()) for cell in cells.iloc[:end, 0].tail(_SAMPLE))
            is_prose = np.array([most_words < min(len(text.split()), _WORDS_IN_PROSE) for text in firsts])
            notes[end:] &= is_prose if self.arm_column is None else is_prose | self.is_used[end:]
        notes[end:] |= np.logical_or.accumulate([bool(_NOTE.match(text)) for text in firsts]) & (n_cells[end:] == 1)
        if notes.any():
            self.arms = self.arms.without(notes)
            self.sheet.note_left_out(cells.index[notes.argmax()], int(np.count_nonzero(notes)), "looks like a note")
        self.asides = notes if self.asides is None else self.asides | notes

    def fill(self, missing_as: float | None) -> None:
        """Give the missing cells of the used rows the value of --missing-as."""
        if missing_as is not None:
            missing = self._missing_cells()
            self.sheet.account.cells_filled += int(np.count_nonzero(missing))
            self.numbers = np.where(missing, missing_as, self.numbers)

    def warn_of_missing_cells(self) -> None:
        """Count the missing cells of the used rows, and name the row that lacks the most."""
        if len(self.reward_columns) < 2:  # A row that lacks its only cell is left out as a whole.
            return
        missing = self._missing_cells()
        if count := int(np.count_nonzero(missing)):
            sheet = self.sheet
            sheet.account.cells_left_out += count
            row = missing.sum(axis=1).argmax()
            codes, names = self.arms
            whose = f"row {sheet.cells.index[row]}" if self.arm_column is None else repr(names[codes[row]])
            columns = quoted((sheet.header[self.reward_columns[at]] for at in np.flatnonzero(missing[row])), 3)
            sheet.warn(
                f"{count:,} {'cell is' if count == 1 else 'cells are'} missing, and left out: {whose} lacks "
                f"{missing[row].sum():,} of its {len(self.reward_columns):,} ({columns}){MISSING_AS}"
            )

    def melt(self, **columns: Any) -> pd.DataFrame:
        """Return a row for each observation, with its value, its weight and these columns, unless they are None.

        Each column is broadcast to the matrix, so it may have an entry for each row or for each reward column.
        """
        shape, weights, is_used = self.numbers.shape, self.weights, self.is_used
        self.sheet.account.rows_used = int(np.count_nonzero(is_used))
        is_observed = is_used[:, None] & (~np.isnan(self.numbers) if weights is None else weights > 0)
        is_already_long = shape[1] == 1 and is_observed.all()  # Such a table may be huge, and needs no copy.
        index = pd.RangeIndex(shape[0]) if is_already_long else pd.Index(np.flatnonzero(is_observed), copy=False)

        def observed(matrix: Any) -> Any:
            matrix = np.broadcast_to(matrix, shape)
            return matrix[:, 0] if is_already_long else matrix[is_observed]

        data = {name: observed(matrix) for name, matrix in columns.items() if matrix is not None}
        data["value"] = observed(self.numbers if weights is None else self.counted_rewards)
        data["weight"] = np.broadcast_to(np.int64(1), len(index)) if weights is None else observed(weights)
        return pd.DataFrame(data, index, copy=False)

    def _missing_cells(self) -> Bools:
        return np.isnan(self.numbers) & self.is_used[:, None]


def select_rows(sheet: Sheet, arm_column: int | None, options: TableArguments, one_arm: str | None = None) -> Labels:
    """Drop the rows that the options filter out, and return the arm of each remaining row.

    Without a column of names, all rows belong to `one_arm` or, if that is None, each row is an arm.
    """
    if options.leave_out is not None:
        drop_matching(sheet, [] if arm_column is None else [arm_column], options.leave_out)
    if arm_column is None:
        return numbered_rows(sheet) if one_arm is None else Labels(np.where(sheet.filled_rows(), 0, -1), [one_arm])
    sheet.account.taken.append(f"arms from {sheet.header[arm_column]!r}")
    written = sheet.labels(arm_column)
    arms = written.merged()
    if len(arms.names) < len(written.names):
        spellings = Counter(filter(None, map(str.strip, written.names)))
        for name in [name for name, count in spellings.most_common(1) if count > 1]:
            sheet.warn(f"{name!r} is also written with spaces around it; these rows are read as one arm")
    return arms


def numbered_rows(sheet: Sheet) -> Labels:
    """Label each row that is not empty by its number in the file."""
    names = [f"row {number}" for number in sheet.cells.index]
    return Labels(np.arange(len(names)), names).without(~sheet.filled_rows())


def drop_matching(sheet: Sheet, arm_columns: list[int], patterns: Any) -> None:
    """Drop the rows in which a text cell matches. An arm's name is text even if it looks like a number."""
    rows = np.zeros(len(sheet.cells), bool)
    for column in {*arm_columns, *sheet.text_columns()}:
        names_arms = column in arm_columns
        codes, texts = sheet.labels(column) if names_arms else sheet.texts(column)
        hits = set().union(*matching(patterns, filter(None, texts)).values())
        rows |= np.array([text in hits and (names_arms or not is_number(text)) for text in [*texts, ""]])[codes]
    sheet.drop(rows, "matches --leave-out")
