"""From a sheet's rows to `Entries`: naming the arms, and accounting for every row and cell that is left out."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.codes import merged, occurring
from bandit_envs.tables.entries import Entries, Keys
from bandit_envs.tables.items import Items, items_in
from bandit_envs.tables.numbers import is_number
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.totals import find_totals
from bandit_envs.tables.words import ITEMS, MATCHES, listed, matching, plain, quoted

MISSING_AS = "; --missing-as gives an empty, NA or error cell a value"


@dataclass
class Rows:
    """The arm of each of a sheet's rows, or -1 for a row that is not used."""

    sheet: Sheet
    place: int | None  # of the column of names
    arms: Ints
    names: list[str]
    named: Bools | None = None  # once rows are left out for being empty: the arms that the table names
    totals: Bools | None = None  # the rows that sum up others, whose labels are no items

    def set_aside_summaries(self, values: Floats, *, are_counts: bool = False) -> None:
        """Leave out totals and the notes below the table, and refuse an observation that has no arm."""
        for rows, reason in find_totals(self.sheet, self.place, self.arms, self.names, values, are_counts):
            self._leave_out(rows, reason)
            self.totals = rows & ~blank_rows(values)
            values = np.where(rows[:, None], np.nan, values)
        self.set_aside_notes(~blank_rows(np.where(values > 0, values, np.nan) if are_counts else values))

    def set_aside_notes(self, filled: Bools) -> None:
        if self.place is not None and (unnamed := filled & (self.arms < 0)).any():
            fault = "the arm's name is missing; check --arm-column, or drop such rows with --leave-out"
            raise self.sheet.error(unnamed.argmax(), self.place, fault)
        may_list_items = self.sheet.is_grid and self.place is None  # a table that lost those would look full
        if filled.any() and not filled[-1] and not may_list_items:
            end = len(filled) - int(filled[::-1].argmax())
            self._leave_out(self._notes(end) & (self.arms >= 0), "looks like a note")

    def fill(self, values: Floats, missing_as: float | None) -> Floats:
        if missing_as is None:
            return values
        missing = np.isnan(values) & (self.arms >= 0)[:, None]
        self.sheet.account.cells_filled += int(np.count_nonzero(missing))
        return np.where(missing, missing_as, values)

    def leave_out_empty(self, rows: Bools, reason: str, advice: str = "") -> None:
        """Their arms stay, with or without other rows."""
        if rows.any():
            self.named = self._present() if self.named is None else self.named
            self._leave_out(rows & (self.arms >= 0), reason, advice)

    def leave_out_unscored(self, rows: Bools, reason: str, advice: str = MISSING_AS) -> None:
        """In a grid they stay, as cells that are still to be scored."""
        if not self.sheet.is_grid:
            self.leave_out_empty(rows, reason, advice)

    def note_gaps(self, values: Floats, places: list[int]) -> None:
        """The missing cells of rows that are used. A grid counts its own."""
        if self.sheet.is_grid:
            return
        gaps = np.isnan(values) & (self.arms >= 0)[:, None]
        if count := int(np.count_nonzero(gaps)):
            self.sheet.account.cells_left_out += count
            row = gaps.sum(axis=1).argmax()
            whose = f"row {self.sheet.cells.index[row]}" if self.place is None else repr(self.names[self.arms[row]])
            columns = quoted((self.sheet.header[places[at]] for at in np.flatnonzero(gaps[row])), 3)
            self.sheet.warn(
                f"{count:,} {'cell is' if count == 1 else 'cells are'} missing, and left out: {whose} lacks "
                f"{gaps[row].sum():,} of its {len(places):,} ({columns}){MISSING_AS}"
            )

    def entries(self, values: Floats, weights: Ints | None = None, **keys: Keys | Ints | None) -> Entries:
        """`values` has a row for each of the sheet's, with NaN for no observation. The rest is broadcast to it."""
        has_arm = self.arms >= 0
        self.sheet.account.rows_used = int(np.count_nonzero(has_arm))
        used = has_arm[:, None] & ~np.isnan(values)
        if weights is not None:
            used &= weights > 0
        whole = values.shape[1] == 1 and used.all()

        def taken(array: Any) -> Any:
            array = np.broadcast_to(array, values.shape)
            return array[:, 0] if whole else array[used]

        arms = self.arms if whole else taken(self.arms[:, None])
        named = self._present() if self.named is None else self.named
        return Entries(
            [name for name, kept in zip(self.names, named, strict=True) if kept],
            arms if named.all() else (named.cumsum() - 1)[arms],
            taken(values),
            np.broadcast_to(np.int64(1), len(arms)) if weights is None else taken(weights),
            is_used=used,
            arm_column=self.place,
            **{role: taken(each) for role, each in keys.items() if each is not None},
        )

    def entries_on_items(
        self, options: TableArguments, besides: list[int], values: Floats, weights: Ints | None = None
    ) -> Entries:
        """With each row's item: from --item-column or, to look for repeats, from the columns that are called so."""
        sheet = self.sheet
        others = [self.place, *besides]
        places = item_places(sheet, options)
        if set(places) & set(others):
            raise ValueError("--item-column needs a column of its own")
        if sheet.is_grid:
            return replace(self.entries_on_columns(places, values, weights), reward_columns=besides)
        suspected = [] if options.item_column is not None else sheet.called(ITEMS, others)
        items = sheet.keys(places or suspected) if places or suspected else None
        if places and items is not None:
            self._take_items(places, lacking=items == 0)
        occasions = sheet.called(MATCHES, others)
        matches = sheet.keys(occasions)[:, None] if occasions else None
        entries = self.entries(values, weights, items=None if items is None else items[:, None], matches=matches)
        entries.suspected = [sheet.header[place] for place in suspected]
        entries.reward_columns = besides
        return entries

    def entries_on_columns(self, places: list[int], values: Floats, weights: Ints | None = None) -> Entries:
        """For a grid, whose items these columns name together."""
        items = items_in(self.sheet, places)
        self._take_items(places, lacking=(items.places < 0) & ~blank_rows(values))
        return self.entries_on_labels(items, values, weights)

    def entries_on_labels(self, items: Items, values: Floats, weights: Ints | None = None) -> Entries:
        """For a grid. A row lists its item even if it has neither an arm nor a reward."""
        items = items.listed_by(True if self.totals is None else ~self.totals)
        if self.place is None and len(self.names) == 1:  # a file is an arm even before its first row
            self.named = np.ones(1, bool)
        entries = self.entries(values, weights, item_places=items.places[:, None])
        return replace(entries, item_labels=items.labels)

    def _take_items(self, places: list[int], lacking: Bools) -> None:
        self.sheet.account.taken.append(f"items from {quoted(self.sheet.header[place] for place in places)}")
        if (lacking := lacking & (self.arms >= 0)).any():
            fault = "the item is missing; check --item-column, or drop such rows with --leave-out"
            raise self.sheet.error(lacking.argmax(), places[0], fault)

    def _present(self) -> Bools:
        return occurring(self.arms, len(self.names))

    def _notes(self, end: int) -> Bools:
        """Lone cells after the last observation, which a wider gap than the table's own sets apart."""
        counts = self.sheet.cells.notna().sum(axis="columns").to_numpy()
        filled = np.flatnonzero(counts)
        gaps = np.diff(filled)
        apart = filled[1:][(gaps > gaps[:1]) & (filled[1:] >= end)]
        return (np.arange(len(counts)) >= apart.min(initial=len(counts))) & (counts == 1)

    def _leave_out(self, rows: Bools, reason: str, advice: str = "") -> None:
        if count := int(np.count_nonzero(rows)):
            self.arms = np.where(rows, -1, self.arms)
            self.sheet.note_left_out(self.sheet.cells.index[rows.argmax()], count, reason, advice)


def rows_of(sheet: Sheet, place: int | None, options: TableArguments, *, one_arm: str | None = None) -> Rows:
    """Drops what --leave-out matches. With no column of names, all rows are of `one_arm`, or else each is an arm."""
    if options.leave_out is not None:
        _drop_matching(sheet, place, options.leave_out)
    if place is None:
        filled = sheet.filled_rows()
        if one_arm is not None:
            return Rows(sheet, None, np.where(filled, 0, -1), [one_arm])
        names = [f"row {number}" for number in sheet.cells.index]
        return Rows(sheet, None, np.where(filled, np.arange(len(names)), -1), names)
    sheet.account.taken.append(f"arms from {sheet.header[place]!r}")
    codes, texts = sheet.labels(place)
    stripped = [text.strip() for text in texts]
    codes, names = merged(codes, stripped)
    if len(stripped) - stripped.count("") > len(names):
        ((name, _),) = Counter(filter(None, stripped)).most_common(1)
        sheet.warn(f"{name!r} is also written with spaces around it; these rows are read as one arm")
    return Rows(sheet, place, codes, names)


def blank_rows(values: Floats) -> Bools:
    is_missing = np.isnan(values)
    return is_missing[:, 0] if values.shape[1] == 1 else np.asarray(is_missing.all(axis=1))


def item_places(sheet: Sheet, options: TableArguments) -> list[int]:
    return named_places(sheet, options.item_column)


def named_places(sheet: Sheet, columns: Any) -> list[int]:
    """Several columns may name an item or a period together."""
    given = list(map(str, listed(columns)))
    known = set(map(plain, sheet.header)) if given else set()
    names = [part for whole in given for part in ([whole] if plain(whole) in known else whole.split(","))]
    return [sheet.find(name) for name in names if name]


def _drop_matching(sheet: Sheet, names: int | None, patterns: Any) -> None:
    """An arm's name is text even if it looks like a number."""
    rows = np.zeros(len(sheet.cells), bool)
    for place in range(len(sheet.header)):
        if place == names or sheet.may_hold_text(place):
            codes, texts = sheet.labels(place) if place == names else sheet.texts(place)
            hits = set().union(*matching(patterns, filter(None, texts)).values())
            rows |= np.array([text in hits and (place == names or not is_number(text)) for text in [*texts, ""]])[codes]
    if rows.any():
        sheet.drop(rows, "matches --leave-out")
