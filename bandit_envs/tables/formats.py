"""Opening a table in any format as a `Sheet`, and parsing delimited text."""

import csv
import io
import lzma
import re
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.inputs.options import or_default
from bandit_envs.tables.folders import parquet_parts
from bandit_envs.tables.labels import TEXT
from bandit_envs.tables.layout import LAYOUT_ROWS, HeaderHints, TextRows, read_header, rows_in, split_rows
from bandit_envs.tables.narrowing import label_names
from bandit_envs.tables.numbers import MISSING_MARKS, decimal_marks, is_value
from bandit_envs.tables.records import from_frame, from_json, parquet_frame, starts_as_json
from bandit_envs.tables.sheet import MOST_ROWS, Sheet
from bandit_envs.tables.sources import PARQUET, Source, source_of
from bandit_envs.tables.stacked import Stacked, chosen_tables, stacked_tables
from bandit_envs.tables.words import listed, normalized
from bandit_envs.tables.workbooks import WORKBOOKS, from_workbook

_LARGE = 2**23  # Above this many bytes, a quicker parse is tried first.
_ROWS_OF_A_TABLE = 2  # The smallest table has a header and one row.
_WIDE = 1000  # Above this many columns, nothing is done for each column that can be done for all.


def open_sheets(given: Any, options: TableArguments, hints: HeaderHints) -> list[Sheet]:
    """Open a path or a DataFrame, and return its one sheet or those that --sheet matches."""
    if isinstance(given, pd.DataFrame):
        return [from_frame(given, options)]
    try:
        if parts := parquet_parts(given):
            frames = [parquet_frame(source_of(file)).assign(**columns) for file, columns in parts.items()]
            return [from_frame(pd.concat(frames), options)]
        source = source_of(given)
        if source.suffix in PARQUET:
            return [from_frame(parquet_frame(source), options)]
        if source.suffix in WORKBOOKS:
            return from_workbook(source, options, hints)
        if source.suffix == ".zip":
            raise ValueError("it is an archive; unpack it, and name the files in it")
        if source.suffix in (".jsonl", ".ndjson", ".json") or (not source.suffix and starts_as_json(source, options)):
            return from_json(source, options, hints)
        return _from_text(source, options, hints)
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding or 'UTF-8'} text; save it as CSV UTF-8, or give --encoding (cp1252, utf-16). "
            "A workbook, Parquet or a compressed file needs its usual ending, such as .xlsx or .gz"
        ) from None
    except (OSError, LookupError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(str(error)) from None


def _from_text(source: Source, options: TableArguments, hints: HeaderHints) -> list[Sheet]:
    """Parse the file as one table. Only if that shows a gap or fails is it searched for several, which is slow."""
    whole = fault = searched = None
    try:
        whole = _parsed(source, options, hints)
        if options.sheet is None and not _has_gaps(whole, is_large=source.size > _LARGE):
            if whole.cells.index.start <= _ROWS_OF_A_TABLE + 1:
                return [whole]
            searched = whole.cells.index.start + LAYOUT_ROWS  # Another table can only stand above this one.
    except UnicodeError:
        raise
    except ValueError as error:
        fault = error
    separator, _ = split_rows(_start_of(source, options), options.separator, hints.names)
    with source.open_text(options.encoding) as file:
        tables = stacked_tables(islice(rows_in(file, separator), searched), options)
    above = whole.cells.index.start - 1 if whole is not None else options.header_row or 0
    chosen = chosen_tables(tables, options, hints, rows_above=above)
    if not chosen and fault is not None:
        raise fault
    sheets = [_part(source, separator, table, options, hints).named(name) for name, table in chosen.items()]
    return sheets or listed(whole)


def _part(source: Source, separator: str, table: Stacked, options: TableArguments, hints: HeaderHints) -> Sheet:
    """Parse one of a file's tables as if it were a file of its own, but with its rows' true numbers."""
    text = io.StringIO()
    with source.open_text(options.encoding) as file:
        csv.writer(text, delimiter=separator).writerows(islice(rows_in(file, separator), table.start, table.stop))
    layout = replace(options, separator=separator, encoding=None, header_row=or_default(options.header_row, 1))
    sheet = _parsed(Source("", text.getvalue().encode()), layout, hints, first_row=table.start + 1)
    sheet.account.taken.append(f"the table in rows {sheet.cells.index.start} to {sheet.cells.index.stop - 1}")
    return sheet


def _has_gaps(sheet: Sheet, *, is_large: bool) -> bool:
    """Say whether a sheet has rows with at most their first cell or, if it is large, empty rows among the others."""
    cells = sheet.cells
    if not is_large:
        return bool(cells.shape[1] > 1 and cells.iloc[:, 1].hasnans)
    return cells.iloc[:, 0].hasnans and not np.trim_zeros(sheet.filled_rows()).all()


def _start_of(source: Source, options: TableArguments) -> str:
    with source.open_text(options.encoding) as file:
        start = "".join([*islice(file, 3), file.read(2**20), file.readline()])  # A wide table's line may be longer.
    if "\0" in start:
        raise UnicodeError
    return start


def _parsed(source: Source, options: TableArguments, hints: HeaderHints, first_row: int = 1) -> Sheet:
    """Parse CSV, TSV or their like, after finding the separator, the header and the decimal mark in the first rows."""
    start = _start_of(source, options)
    separator, rows = split_rows(start, options.separator, hints.names)
    header, skipped = read_header(rows, options.header_row, hints, may_name_rows=separator != ",")
    rows = rows[skipped:]
    width = max([len(header), *map(len, rows)])
    names = _columns_of_names(header, options)
    types = dict.fromkeys(names, TEXT)
    if width <= _WIDE:
        types |= {column: "category" for column in range(width) if _repeats_words(rows, column)}
    if options.arm_column is None:
        names.append(0)  # Names usually come first, and the version 3.1 says nothing of the decimal mark.
    decimal = options.decimal
    if decimal is None and separator != ",":
        marks, _ = decimal_marks(cell for row in rows for column, cell in enumerate(row) if column not in names)
        decimal = marks.pop() if len(marks) == 1 else None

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
        return cells.set_axis(pd.RangeIndex(first_row + skipped, first_row + skipped + len(cells)))

    if width > _WIDE:
        # pandas would keep a set of the missing marks for each column, and a block of its own for each column's cells.
        texts: dict[int, list[str]] = {column: [] for column in names}
        converters = {column: partial(_kept_in, own) for column, own in texts.items()}
        wide = parse(converters=converters, na_values=MISSING_MARKS, low_memory=False)
        intact = {column: pd.Series([each or None for each in own], wide.index, TEXT) for column, own in texts.items()}
        for column in types:
            wide[column] = intact[column]
        all_text = cache(lambda: parse(dtype=object, na_values=[""], low_memory=False).copy())
        return Sheet(wide.copy(), header, decimal, separator, lambda at: intact[at] if at in intact else all_text()[at])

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


def _kept_in(texts: list[str], text: str) -> str:
    texts.append(text)
    return text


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
    names = {normalized(name) for name in ("arm", *label_names(options))}
    return [column for column, name in enumerate(header) if name and normalized(name) in names]


def _repeats_words(rows: TextRows, column: int) -> bool:
    """Say whether a column repeats words, and so is parsed faster as a category.

    It must hold a real word, since pandas would otherwise make one number of 1.10 and 1.1.
    """
    cells = [row[column].strip() for row in rows if column < len(row) and row[column][:1].isalpha()]
    return len(set(cells)) < len(cells) and not all(
        is_value(cell) or normalized(cell)[:3] == "inf" for cell in set(cells)
    )
