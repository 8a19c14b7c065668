"""Tables of typed records: JSON, JSON Lines and DataFrames. A nested field gets a dotted name."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.layout import Expected
from bandit_envs.tables.sheet import Sheet, check_rows, chosen_sheets, is_list
from bandit_envs.tables.sources import Source
from bandit_envs.tables.words import listed, plain

_SPACE = re.compile(r"\s*")


def from_frame(frame: pd.DataFrame, options: TableArguments) -> Sheet:
    check_rows(len(frame))
    if any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index.dtype):  # the index holds names
        frame = frame.reset_index(allow_duplicates=True)
    whole = {plain(name) for name in (*listed(options.arm_column), *listed(options.item_column))}
    fields = [field for name, column in frame.items() for field in _fields(str(name), column, whole)]
    if [name for name, _ in fields] != [str(name) for name in frame.columns]:
        frame = pd.DataFrame({place: column.reset_index(drop=True) for place, (_, column) in enumerate(fields)})
    return Sheet(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), [name for name, _ in fields], options.decimal)


def starts_as_json(source: Source, options: TableArguments) -> bool:
    with source.open_text(options.encoding) as file:
        return re.match(r'\s*(\[\s*)?\{\s*"', file.read(1000)) is not None


def from_json(source: Source, options: TableArguments, expected: Expected) -> list[Sheet]:
    with source.open_text(options.encoding) as file:
        text = file.read()
    try:
        values = list(_values(text))
        is_document = len(values) == 1 and (source.suffix in (".json", "") or isinstance(values[0], list))
        tables = dict(_tables(values[0], "")) if is_document else {"": values}
        sheets = {key: from_frame(_frame(table), options) for key, table in tables.items()}
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it must hold JSON, or one JSON object on each line: {error}") from None
    if options.sheet is not None and len(sheets) > 1:
        sheets.pop("", None)
        return [sheets[key].named(name) for key, name in chosen_sheets(sheets, options.sheet).items()]
    wanted = {plain(name) for name in expected.names}
    fitting = [key for key, sheet in sheets.items() if wanted <= set(map(plain, sheet.header))]
    keys = [key for key in fitting or sheets if key] or [""]
    return [sheets[key] for key in chosen_sheets(keys, None)]


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False)
    end = 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = decoder.raw_decode(text, start)
        yield value


def _tables(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """The document itself, and each list of records under a key."""
    if not key or (isinstance(value, list) and value and isinstance(value[0], dict)):
        yield key, value
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _tables(inner, f"{key}.{name}" if key else name or ".")


def _frame(table: Any) -> pd.DataFrame:
    """Cells stay objects, since long ids beside a null would merge as floats."""
    if isinstance(table, dict) and set(map(type, table.values())) in ({list}, {dict}):  # a key for each column
        return pd.DataFrame({name: pd.Series(column, dtype=object) for name, column in table.items()})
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


def _fields(name: str, column: pd.Series, whole: set[str]) -> Iterator[tuple[str, pd.Series]]:
    """The column or, if its cells are records, their fields. A list of records gives a list for each field."""
    first = column.dropna().head(100) if column.dtype == object and plain(name) not in whole else []
    records = [_as_record(cell) for cell in column] if any(map(_as_record, first)) else []
    keys = dict.fromkeys(key for record in records for key in record)
    if not 0 < len(keys) <= 10 * max(map(len, records), default=0):  # keys that keep changing are data, not fields
        yield name, column
        return
    for key in keys:
        yield from _fields(f"{name}.{key}", pd.Series([record.get(key) for record in records], dtype=object), whole)


def _as_record(cell: Any) -> dict[str, Any]:
    if is_list(cell) and all(map(_is_record, cell)):
        return {key: [each.get(key) for each in cell] for key in dict.fromkeys(key for each in cell for key in each)}
    return cell if _is_record(cell) else {}
