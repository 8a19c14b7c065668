"""Spreadsheets. calamine does all the parsing, and reads a cell with an error, such as #DIV/0!, as empty."""

import io
import re
import zipfile
from itertools import compress, pairwise
from typing import IO

import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.layout import PEEK, Expected, read_header
from bandit_envs.tables.sheet import Sheet, chosen_sheets
from bandit_envs.tables.sources import Source

_ROW = re.compile(rb'<row [^>]*?\br="(\d+)"')
_VALUE = re.compile(rb"<(v|is)>")
_FAR = 10_000  # empty rows
_MOST_STRAYS = 10


def from_workbook(source: Source, options: TableArguments, expected: Expected) -> list[Sheet]:
    from python_calamine import CalamineError

    try:
        with source.open() as file:
            trimmed, strays = _without_strays(file) if source.suffix in (".xlsx", ".xlsm") else (file, [])
            with pd.ExcelFile(trimmed, engine="calamine") as book:
                names = chosen_sheets(book.sheet_names, "*" if options.sheet is None else options.sheet)
                grids = pd.read_excel(
                    book, list(names), header=None, dtype=object, keep_default_na=False, na_values=[""]
                )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"it is no readable workbook: {error}") from None
    filled = [key for key, cells in grids.items() if cells.size] or list(grids)[:1]
    if options.sheet is None:
        names = chosen_sheets(filled, None)
    sheets = [_sheet(grids[key], options, expected).named(names[key]) for key in filled]
    if strays:
        sheets[0].note_left_out(strays[0], len(strays), "lies far below the rest of its sheet")
    return sheets


def _sheet(cells: pd.DataFrame, options: TableArguments, expected: Expected) -> Sheet:
    cells = cells.dropna(axis="columns", how="all").set_axis(pd.RangeIndex(1, len(cells) + 1))
    rows = [["" if pd.isna(cell) else str(cell) for cell in row] for row in cells.head(PEEK).to_numpy()]
    header, skipped = read_header(rows, options.header_row, expected)
    return Sheet(cells.iloc[skipped:], header, options.decimal)


def _without_strays(file: IO[bytes]) -> tuple[IO[bytes], list[int]]:
    """An xlsx without the few rows far below a table, and their numbers. calamine would fill in all rows between."""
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
                if any(filled):  # rows that only have a format cost nothing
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
