"""Opening the sheets of a workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable
from functools import partial
from itertools import compress, pairwise
from typing import IO

import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.layout import LAYOUT_ROWS, HeaderHints, TextRows, read_header
from bandit_envs.tables.narrowing import label_names
from bandit_envs.tables.numbers import is_value
from bandit_envs.tables.sheet import Sheet, chosen_sheets
from bandit_envs.tables.sources import Source
from bandit_envs.tables.stacked import stacked_tables

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_ROW = re.compile(rb'<row [^>]*?\br="(\d+)"')
_VALUE = re.compile(rb"<(v|is)>")
_FAR = 10_000  # A row is a stray if more empty rows than this lie above it.
_MOST_STRAYS = 10

_Ranges = list[tuple[tuple[int, int], tuple[int, int]]]  # Each has its first and last cell, as a row and a column.


def from_workbook(source: Source, options: TableArguments, hints: HeaderHints) -> list[Sheet]:
    """Parse a workbook with calamine, which reads a cell with an error, such as #DIV/0!, as empty."""
    from python_calamine import CalamineError

    def merged_ranges(name: str) -> _Ranges:
        if source.suffix == ".ods":  # calamine cannot read them there.
            return []
        return list(book.book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges)

    try:
        with source.open() as file:
            trimmed, strays = _without_strays(file) if source.suffix in (".xlsx", ".xlsm") else (file, [])
            with pd.ExcelFile(trimmed, engine="calamine") as book, warnings.catch_warnings():
                # pandas cannot pass this option on, and it uses no merged ranges under either default.
                warnings.filterwarnings("ignore", "The default load_merged_cells", DeprecationWarning)
                names = chosen_sheets(book.sheet_names, "*" if options.sheet is None else options.sheet)
                grids = pd.read_excel(
                    book, list(names), header=None, dtype=object, keep_default_na=False, na_values=[""]
                )
                filled = [key for key, cells in grids.items() if cells.size] or list(grids)[:1]
                if options.sheet is None:
                    names = chosen_sheets(filled, None)
                sheets = [
                    _from_worksheet(grids[key], partial(merged_ranges, key), options, hints).named(names[key])
                    for key in filled
                ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"it is no readable workbook: {error}") from None
    if strays:
        sheets[0].note_left_out(strays[0], len(strays), "lies far below the rest of its sheet")
    return sheets


def _from_worksheet(
    cells: pd.DataFrame, merged_ranges: Callable[[], _Ranges], options: TableArguments, hints: HeaderHints
) -> Sheet:
    cells = cells.dropna(axis="columns", how="all").set_axis(pd.RangeIndex(1, len(cells) + 1))
    header, skipped = read_header(_as_text(cells.head(LAYOUT_ROWS)), options.header_row, hints)
    sheet = Sheet(cells.iloc[skipped:], header, options.decimal)
    if sheet.cells.isna().any(axis=None):
        for table in stacked_tables(_as_text(cells), options):
            if table.start >= max(skipped, 1):
                raise ValueError(f"another table begins in row {table.start + 1}; move it to a sheet of its own")
        _fill_merged(sheet, merged_ranges(), options)
    return sheet


def _as_text(cells: pd.DataFrame) -> TextRows:
    return [["" if pd.isna(cell) else str(cell) for cell in row] for row in cells.to_numpy()]


def _fill_merged(sheet: Sheet, ranges: _Ranges, options: TableArguments) -> None:
    """Copy a merged label into each of its rows. A merged reward was observed once, so it stays in the first."""
    cells = sheet.cells
    named = sheet.known(label_names(options))
    grid = cells.to_numpy(copy=True)
    for (top, left), (bottom, _) in ranges:
        if top + 1 in cells.index and left in cells.columns:
            row, column = cells.index.get_loc(top + 1), cells.columns.get_loc(left)
            if column in named or not is_value(str(grid[row, column])):
                grid[row : row + bottom - top + 1, column] = grid[row, column]
    sheet.cells = pd.DataFrame(grid, cells.index, cells.columns, object)


def _without_strays(file: IO[bytes]) -> tuple[IO[bytes], list[int]]:
    """Return an xlsx without the few rows that lie far below its table, and the numbers of those rows.

    calamine allocates every cell up to the last, so one stray cell can cost gigabytes. It has no option to stop early,
    so the rows are cut from the XML.
    """
    with zipfile.ZipFile(file) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    strays = []
    for name, xml in parts.items():
        if name.startswith("xl/worksheets/"):
            last = list(_ROW.finditer(xml, max(len(xml) - 10**5, 0)))[-_MOST_STRAYS - 1 :]
            gap = next((at for at, (a, b) in enumerate(pairwise(last), 1) if int(b[1]) - int(a[1]) > _FAR), None)
            if gap is not None:
                ends = [*(row.start() for row in last[gap + 1 :]), len(xml)]
                filled = [_VALUE.search(xml, row.end(), end) for row, end in zip(last[gap:], ends, strict=True)]
                strays += [int(row[1]) for row in compress(last[gap:], filled)]
                if any(filled):  # Rows that only have a format cost nothing.
                    parts[name] = xml[: last[gap].start()] + b"</sheetData></worksheet>"
    if not strays:
        file.seek(0)
        return file, []
    trimmed = io.BytesIO()
    with zipfile.ZipFile(trimmed, "w") as book:
        for name, xml in parts.items():
            book.writestr(name, xml)
    trimmed.seek(0)
    return trimmed, strays
