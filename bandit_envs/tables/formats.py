"""Opening a table in any format as a `Sheet`: delimited text, workbooks, JSON, Parquet and DataFrames."""

import io
import json
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import compress, pairwise
from pathlib import Path
from typing import IO, Any

import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.labels import TEXT
from bandit_envs.tables.layout import LAYOUT_ROWS, HeaderHints, TextRows, read_header, split_rows
from bandit_envs.tables.numbers import MISSING_MARKS, decimal_marks, is_value
from bandit_envs.tables.sheet import MOST_ROWS, Sheet, check_rows, chosen_sheets, is_list
from bandit_envs.tables.sources import Source, source_of
from bandit_envs.tables.words import listed, normalized

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_LARGE = 2**23  # Above this many bytes, a quicker parse is tried first.
_ROW = re.compile(rb'<row [^>]*?\br="(\d+)"')
_VALUE = re.compile(rb"<(v|is)>")
_FAR = 10_000  # A row is a stray if more empty rows than this lie above it.
_MOST_STRAYS = 10
_SPACE = re.compile(r"\s*")


def open_sheets(given: Any, options: TableArguments, hints: HeaderHints) -> list[Sheet]:
    """Open a path or a DataFrame, and return its one sheet or those that --sheet matches."""
    if isinstance(given, pd.DataFrame):
        return [_from_frame(given, options)]
    try:
        source = source_of(given)
        if source.suffix in (".parquet", ".pq"):
            return [_from_parquet(source, options)]
        if source.suffix in _WORKBOOKS:
            return _from_workbook(source, options, hints)
        if source.suffix == ".zip":
            raise ValueError("it is an archive; unpack it, and name the files in it")
        if source.suffix in (".jsonl", ".ndjson", ".json") or (not source.suffix and _starts_as_json(source, options)):
            return _from_json(source, options, hints)
        return [_from_text(source, options, hints)]
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding or 'UTF-8'} text; save it as CSV UTF-8, or give --encoding (cp1252, utf-16). "
            "A workbook, Parquet or a compressed file needs its usual ending, such as .xlsx or .gz"
        ) from None
    except (OSError, LookupError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(str(error)) from None


def _from_parquet(source: Source, options: TableArguments) -> Sheet:
    from pyarrow import parquet

    with source.open() as file:
        stored = parquet.ParquetFile(file)
        check_rows(stored.metadata.num_rows)
        frame = stored.read().to_pandas(integer_object_nulls=True)  # Long ids would merge as floats.
    return _from_frame(frame, options)


def _from_text(source: Source, options: TableArguments, hints: HeaderHints) -> Sheet:
    """Parse CSV, TSV or their like, after finding the separator, the header and the decimal mark in the first rows."""
    with source.open_text(options.encoding) as file:
        start = "".join(file.readlines(2**20))
    if "\0" in start:
        raise UnicodeError
    separator, rows = split_rows(start, options.separator, hints.names)
    header, skipped = read_header(rows, options.header_row, hints, may_name_rows=separator != ",")
    rows = rows[skipped:]
    width = max([len(header), *map(len, rows)])
    names = _columns_of_names(header, options)
    types = dict.fromkeys(names, TEXT)
    types |= {column: "category" for column in range(width) if _repeats_words(rows, column)}
    if options.arm_column is None:
        names.append(0)  # Names usually come first, and the version 3.1 says nothing of the decimal mark.
    marks, _ = decimal_marks(cell for row in rows for column, cell in enumerate(row) if column not in names)
    decimal = options.decimal or (marks.pop() if len(marks) == 1 and separator != "," else None)

    def parse(*, skips_spaces: bool = True, **settings: Any) -> pd.DataFrame:
        file = source.content if isinstance(source.content, Path) else source.open()  # pandas reads a path faster.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            try:
                cells = pd.read_csv(
                    file,
                    sep=separator,
                    header=None,
                    names=range(width),
                    skiprows=skipped,
                    decimal=decimal if decimal and decimal != separator else ".",
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=skips_spaces,
                    encoding=options.encoding or "utf-8-sig",
                    compression=None,
                    nrows=MOST_ROWS + 1 if source.size > 2 * MOST_ROWS else None,
                    **settings,
                )
            except pd.errors.ParserError as error:
                fault = re.sub(r".*C error: ", "", str(error)).strip()
                raise ValueError(f"{fault}; check its quotes, or give --separator or --header-row") from None
        return cells.set_axis(pd.RangeIndex(skipped + 1, skipped + 1 + len(cells)))

    missing = {column: [""] if column in types else MISSING_MARKS for column in range(width)}
    parse_all = partial(parse, dtype=types, na_values=missing)
    may_keep_spaces = source.size > _LARGE and f"{separator} " not in start
    cells = _without_skipping_spaces(parse_all) if may_keep_spaces else None
    if cells is None:
        cells = parse_all()

    @cache
    def as_written(column: int) -> pd.Series:
        if column in types:
            return cells[column]
        return parse(dtype=TEXT, na_values=[""], usecols=[column] if len(rows[0]) == width else None)[column]

    return Sheet(cells, header, decimal, separator, as_written)


def _without_skipping_spaces(parse: Callable[..., pd.DataFrame]) -> pd.DataFrame | None:
    """Parse without looking for spaces before cells, which takes a sixth less time. Return None if there are some."""
    with suppress(ValueError):
        cells = parse(skips_spaces=False)
        if not any(_has_leading_space(cells[column]) for column in cells):
            return cells
    return None


def _has_leading_space(series: pd.Series) -> bool:
    cells = series.array.categories if isinstance(series.dtype, pd.CategoricalDtype) else series
    return not pd.api.types.is_numeric_dtype(cells) and bool(cells.astype(TEXT).str.startswith(" ").any())


def _columns_of_names(header: list[str], options: TableArguments) -> list[int]:
    """Return the columns to parse as text. Any other that turns out to hold names is parsed again when needed."""
    if options.gold is not None:
        return list(range(len(header)))
    names = {normalized(name) for name in ("arm", *listed(options.arm_column), *listed(options.item_column))}
    return [column for column, name in enumerate(header) if name and normalized(name) in names]


def _repeats_words(rows: TextRows, column: int) -> bool:
    """Say whether a column repeats words, and so is parsed faster as a category.

    It must hold a real word, since pandas would otherwise make one number of 1.10 and 1.1.
    """
    cells = [row[column].strip() for row in rows if column < len(row) and row[column][:1].isalpha()]
    return len(set(cells)) < len(cells) and not all(
        is_value(cell) or normalized(cell)[:3] == "inf" for cell in set(cells)
    )


def _from_workbook(source: Source, options: TableArguments, hints: HeaderHints) -> list[Sheet]:
    """Parse a workbook with calamine, which reads a cell with an error, such as #DIV/0!, as empty."""
    from python_calamine import CalamineError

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
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"it is no readable workbook: {error}") from None
    filled = [key for key, cells in grids.items() if cells.size] or list(grids)[:1]
    if options.sheet is None:
        names = chosen_sheets(filled, None)
    sheets = [_from_worksheet(grids[key], options, hints).named(names[key]) for key in filled]
    if strays:
        sheets[0].note_left_out(strays[0], len(strays), "lies far below the rest of its sheet")
    return sheets


def _from_worksheet(cells: pd.DataFrame, options: TableArguments, hints: HeaderHints) -> Sheet:
    cells = cells.dropna(axis="columns", how="all").set_axis(pd.RangeIndex(1, len(cells) + 1))
    rows = [["" if pd.isna(cell) else str(cell) for cell in row] for row in cells.head(LAYOUT_ROWS).to_numpy()]
    header, skipped = read_header(rows, options.header_row, hints)
    return Sheet(cells.iloc[skipped:], header, options.decimal)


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


def _from_frame(frame: pd.DataFrame, options: TableArguments) -> Sheet:
    """Make a sheet of typed records. A nested field gets a dotted name."""
    check_rows(len(frame))
    if any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index.dtype):  # The index holds names.
        frame = frame.reset_index(allow_duplicates=True)
    whole = {normalized(name) for name in (*listed(options.arm_column), *listed(options.item_column))}
    fields = [field for name, cells in frame.items() for field in _flattened(str(name), cells, whole)]
    if [name for name, _ in fields] != [str(name) for name in frame.columns]:
        frame = pd.DataFrame({column: cells.reset_index(drop=True) for column, (_, cells) in enumerate(fields)})
    return Sheet(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), [name for name, _ in fields], options.decimal)


def _starts_as_json(source: Source, options: TableArguments) -> bool:
    with source.open_text(options.encoding) as file:
        return re.match(r'\s*(\[\s*)?\{\s*"', file.read(1000)) is not None


def _from_json(source: Source, options: TableArguments, hints: HeaderHints) -> list[Sheet]:
    with source.open_text(options.encoding) as file:
        text = file.read()
    try:
        values = list(_json_values(text))
        is_document = len(values) == 1 and (source.suffix in (".json", "") or isinstance(values[0], list))
        tables = dict(_json_tables(values[0], "")) if is_document else {"": values}
        sheets = {key: _from_frame(_json_frame(table), options) for key, table in tables.items()}
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it must hold JSON, or one JSON object on each line: {error}") from None
    if options.sheet is not None and len(sheets) > 1:
        sheets.pop("", None)
        return [sheets[key].named(name) for key, name in chosen_sheets(sheets, options.sheet).items()]
    wanted = {normalized(name) for name in hints.names}
    fitting = [key for key, sheet in sheets.items() if wanted <= set(map(normalized, sheet.header))]
    keys = [key for key in fitting or sheets if key] or [""]
    return [sheets[key] for key in chosen_sheets(keys, None)]


def _json_values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False)
    end = 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = decoder.raw_decode(text, start)
        yield value


def _json_tables(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Yield the document itself, and each list of records under a key."""
    if not key or (isinstance(value, list) and value and isinstance(value[0], dict)):
        yield key, value
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _json_tables(inner, f"{key}.{name}" if key else name or ".")


def _json_frame(table: Any) -> pd.DataFrame:
    """Make a frame whose cells stay objects, since long ids beside a null would merge as floats."""
    if isinstance(table, dict) and set(map(type, table.values())) in ({list}, {dict}):  # Each key is a column.
        return pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in table.items()})
    rows = listed(table)
    if not rows:
        raise ValueError("it is empty")
    if not any(map(_is_record, rows)):
        return pd.DataFrame([listed(row) for row in rows], dtype=object)
    for number, row in enumerate(rows, 1):
        if row is not None and not _is_record(row):
            raise ValueError(f"record {number} must be a JSON object like the others, not {str(row)[:60]!r}")
    return pd.DataFrame([row or {} for row in rows], dtype=object)


def _is_record(cell: Any) -> bool:
    return isinstance(cell, dict)


def _flattened(name: str, cells: pd.Series, whole: set[str]) -> Iterator[tuple[str, pd.Series]]:
    """Yield the column or, if its cells are records, their fields. The columns in `whole` stay as they are."""
    first = cells.dropna().head(100) if cells.dtype == object and normalized(name) not in whole else []
    records = [_as_record(cell) for cell in cells] if any(map(_as_record, first)) else []
    keys = dict.fromkeys(key for record in records for key in record)
    if not 0 < len(keys) <= 10 * max(map(len, records), default=0):  # Keys that keep changing are data.
        yield name, cells
        return
    for key in keys:
        yield from _flattened(f"{name}.{key}", pd.Series([record.get(key) for record in records], dtype=object), whole)


def _as_record(cell: Any) -> dict[str, Any]:
    """Return a cell as a record. A list of records becomes one record with a list in each field."""
    if is_list(cell) and all(map(_is_record, cell)):
        return {key: [each.get(key) for each in cell] for key in dict.fromkeys(key for each in cell for key in each)}
    return cell if _is_record(cell) else {}
