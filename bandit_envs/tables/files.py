"""Opening a table, whatever its format."""

import lzma
import zlib
from typing import Any

import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.delimited import from_text
from bandit_envs.tables.layout import Expected
from bandit_envs.tables.records import from_frame, from_json, starts_as_json
from bandit_envs.tables.sheet import Sheet, check_rows
from bandit_envs.tables.sources import Source, source_of
from bandit_envs.tables.workbooks import from_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def open_sheets(given: Any, options: TableArguments, expected: Expected) -> list[Sheet]:
    """One sheet, or those that --sheet matches."""
    if isinstance(given, pd.DataFrame):
        return [from_frame(given, options)]
    try:
        source = source_of(given)
        if source.suffix in (".parquet", ".pq"):
            return [_from_parquet(source, options)]
        if source.suffix in _WORKBOOKS:
            return from_workbook(source, options, expected)
        if source.suffix == ".zip":
            raise ValueError("it is an archive; unpack it, and name the files in it")
        if source.suffix in (".jsonl", ".ndjson", ".json") or (not source.suffix and starts_as_json(source, options)):
            return from_json(source, options, expected)
        return [from_text(source, options, expected)]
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
        return from_frame(stored.read().to_pandas(integer_object_nulls=True), options)  # as floats, long ids merge
