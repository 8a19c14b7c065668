"""Opening a table, whatever its format. pandas does all the parsing."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bandit_envs import checks
from bandit_envs.arguments import TableArguments
from bandit_envs.tables.layout import PEEK, Rows, extent, find_header, plain, split_rows
from bandit_envs.tables.numbers import decimal_marks
from bandit_envs.tables.sheet import Sheet

LARGEST_FILE = 2 * 10**9
MOST_ROWS = 10**8
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_LITERALS = ("true", "false", "inf", "infinity", "nan")


class Expected(NamedTuple):
    """What a shape of table knows about its file."""

    columns: Sequence[str]  # the names that the user gave
    is_header: Callable[[list[str], Rows], bool]  # given the first full row, and the rows below it
    holds_names: Callable[[int, list[str]], bool]  # given a column's place and the header: is "007" text there?


def open_sheet(source: Any, options: TableArguments, expected: Expected) -> Sheet:
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , and not {options.decimal!r}")
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, options, has_nan=True)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"a table must be a file's path or a pandas DataFrame, not {type(source).__name__}")
    path = Path(source)
    if not path.is_file():
        raise ValueError("it is a folder, not a file" if path.is_dir() else "there is no such file")
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"it is larger than the limit of {LARGEST_FILE / 1e9:g} GB; give each arm's counts instead")
    suffix, encoding = path.suffix.lower(), options.encoding or "utf-8-sig"
    try:
        if suffix in (".parquet", ".pq"):
            return _from_parquet(path, options)
        if suffix in (".jsonl", ".ndjson", ".json"):
            return _from_json(path, options, encoding)
        if suffix in _WORKBOOKS:
            return _from_workbook(path, options, expected)
        return _from_text(path, options, expected, encoding)
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding or 'UTF-8'} text; save it as CSV UTF-8, or give --encoding (cp1252, utf-16)"
        ) from None
    except (OSError, LookupError) as error:
        raise ValueError(str(error)) from None


def _from_frame(frame: pd.DataFrame, options: TableArguments, *, has_nan: bool) -> Sheet:
    _check_rows(len(frame))
    if any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index.dtype):  # the index holds names
        frame = frame.reset_index(allow_duplicates=True)
    return Sheet(frame, [str(name) for name in frame.columns], decimal=options.decimal, has_nan=has_nan)


def _from_parquet(path: Path, options: TableArguments) -> Sheet:
    from pyarrow import parquet

    _check_rows(parquet.read_metadata(path).num_rows)
    return _from_frame(pd.read_parquet(path), options, has_nan=True)


def _from_json(path: Path, options: TableArguments, encoding: str) -> Sheet:
    lines = path.suffix.lower() != ".json"
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pandas 2 needs convert_dates
            frame = pd.read_json(
                path,
                lines=lines,
                dtype=False,
                convert_dates=False,
                convert_axes=False,
                precise_float=True,
                encoding=encoding,
            )
    except UnicodeError:
        raise
    except (ValueError, TypeError) as error:
        form = "one JSON object on each line" if lines else "a JSON list of objects (JSON Lines end in .jsonl)"
        raise ValueError(f"it must hold {form}: {error}") from None
    return _from_frame(frame, options, has_nan=False)


def _from_workbook(path: Path, options: TableArguments, expected: Expected) -> Sheet:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, keep_default_na=False, na_values=[""], engine="calamine"
        )
    except CalamineError as error:
        raise ValueError(f"it is no readable workbook: {error}") from None
    filled = [name for name, cells in sheets.items() if cells.size] or list(sheets)[:1]
    if options.sheet is None and len(filled) > 1:
        raise ValueError(f"it has several sheets; choose with --sheet from: {', '.join(filled)}")
    cells = sheets[filled[0] if options.sheet is None else checks.choice("sheet", str(options.sheet), sheets)]
    cells = cells.dropna(axis="columns", how="all")
    rows = [["" if pd.isna(cell) else str(cell) for cell in row] for row in cells.head(PEEK).to_numpy()]
    header, skipped = _header(rows, options, expected)
    return _checked_width(Sheet(cells.iloc[skipped:], header, skipped + 1, options.decimal))


def _from_text(path: Path, options: TableArguments, expected: Expected, encoding: str) -> Sheet:
    with path.open(encoding=encoding, newline="") as file:
        text = "".join(file.readlines(2**20))
    if "\0" in text:
        raise UnicodeError
    separator, rows = split_rows(text, options.separator, expected.columns)
    header, skipped = _header(rows, options, expected)
    width = max(len(header), *map(len, rows[skipped:] or [[]]))
    texts = [place for place in range(len(header)) if expected.holds_names(place, header)]
    marks, _ = decimal_marks(cell for row in rows[skipped:] for place, cell in enumerate(row) if place not in texts)
    decimal = options.decimal or (marks.pop() if len(marks) == 1 and separator != "," else None)
    if decimal is None and separator == ";":  # 1.234 must be seen as it is written
        texts = list(range(width))
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        try:
            cells = pd.read_csv(
                path,
                sep=separator,
                header=None,
                names=range(width),
                skiprows=skipped,
                dtype={place: _text_type(rows[skipped:], place) for place in texts},
                decimal=decimal if decimal and decimal != separator else ".",
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                encoding=encoding,
                compression=None,
                nrows=MOST_ROWS + 1 if path.stat().st_size > 2 * MOST_ROWS else None,
            )
        except pd.errors.ParserError as error:
            fault = re.sub(r".*C error: ", "", str(error)).strip()
            raise ValueError(f"{fault}; check its quotes, or give --separator") from None
    _check_rows(len(cells))
    return _checked_width(Sheet(cells, header, skipped + 1, decimal, dots_may_group=separator == ";"))


def _text_type(rows: Rows, place: int) -> str:
    """A category is quicker, but if none of its cells is a word, pandas makes one number of 1.10 and 1.1."""
    cells = (plain(row[place]) for row in rows if place < len(row))
    return "category" if any(cell[:1].isalpha() and cell not in _LITERALS for cell in cells) else "string"


def _header(rows: Rows, options: TableArguments, expected: Expected) -> tuple[list[str], int]:
    """The columns' names, and the number of rows above the data."""
    if options.header_row is None:
        place = find_header(rows, expected.columns)
        named = expected.columns and {plain(name) for name in expected.columns} <= {plain(c) for c in rows[place]}
        skipped = place + bool(
            named or expected.is_header(rows[place], [row for row in rows[place + 1 :] if extent(row)])
        )
    else:
        skipped = checks.integer("--header-row", options.header_row, 0, len(rows))
        place = max(skipped - 1, 0)
    if skipped > place:
        return [cell.strip() for cell in rows[place][: extent(rows[place])]], skipped
    return [str(number + 1) for number in range(max(map(extent, rows[place:]), default=0))], skipped


def _checked_width(sheet: Sheet) -> Sheet:
    """Cells beyond the header mean that a row has slipped, as when a comma in a cell is not quoted."""
    for place in range(len(sheet.header), sheet.cells.shape[1]):
        filled = sheet.cells.iloc[:, place].notna().to_numpy()
        if filled.any():
            raise ValueError(
                f"row {sheet.first_row + filled.argmax()} has more cells than the header's {len(sheet.header)}; quote "
                "the cells that hold the separator, or give --separator or --header-row"
            )
    return sheet


def _check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise ValueError(f"it has more than the limit of {MOST_ROWS:,} rows; give each arm's counts instead")
