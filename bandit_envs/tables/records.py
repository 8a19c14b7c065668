"""Opening typed records as a `Sheet`: DataFrames, Parquet and JSON. A nested field gets a dotted name."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.layout import HeaderHints
from bandit_envs.tables.sheet import Sheet, check_rows, chosen_sheets, is_list
from bandit_envs.tables.sources import Source
from bandit_envs.tables.words import ARMS, REWARDS, keyword, listed, normalized

_SPACE = re.compile(r"\s*")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)  # The group is half a character.
_FIRST_CELLS = 100  # This many cells tell whether a column is nested.


def from_frame(frame: pd.DataFrame, options: TableArguments) -> Sheet:
    check_rows(len(frame))
    if any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index.dtype):  # The index holds names.
        frame = frame.reset_index(allow_duplicates=True)
    header = [str(name) for name in frame.columns]
    if any(map(_may_be_nested, set(frame.dtypes))):
        whole = {normalized(name) for name in (*listed(options.arm_column), *listed(options.item_column))}
        fields = [field for name, cells in frame.items() for field in _flattened(str(name), _in_python(cells), whole)]
        header = [name for name, _ in fields]
        columns = {column: cells.reset_index(drop=True) for column, (_, cells) in enumerate(fields)}
        frame = pd.DataFrame(columns, copy=False)
    return Sheet(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), header, options.decimal)


def parquet_frame(source: Source) -> pd.DataFrame:
    from pyarrow import parquet

    with source.open() as file:
        stored = parquet.ParquetFile(file)
        check_rows(stored.metadata.num_rows)
        table = stored.read()
    # pandas cannot parse the names that it wrote for most of Arrow's types, so they are handed to it.
    noted = (table.schema.pandas_metadata or {}).get("columns", [])
    backed = {each["field_name"] for each in noted if str(each["numpy_type"]).endswith("[pyarrow]")}
    types = {field.type: pd.ArrowDtype(field.type) for field in table.schema if field.name in backed}
    return table.to_pandas(integer_object_nulls=True, types_mapper=types.get)  # Long ids would merge as floats.


def starts_as_json(source: Source, options: TableArguments) -> bool:
    with source.open_text(options.encoding) as file:
        return re.match(r'\s*(\[\s*)?\{\s*"', file.read(1000)) is not None


def from_json(source: Source, options: TableArguments, hints: HeaderHints) -> list[Sheet]:
    with source.open_text(options.encoding) as file:
        text = file.read()
    if "\\ud" in text or "\\uD" in text:  # Half an emoji cannot be printed or stored, so it stays an escape.
        text = _ESCAPE.sub(lambda match: "\\" * bool(match[1]) + match[0], text)
    try:
        values = list(_json_values(text))
        is_document = len(values) == 1 and (source.suffix in (".json", "") or isinstance(values[0], list))
        tables = dict(_json_tables(values[0], "")) if is_document else {"": values}
        sheets = {key: from_frame(_json_frame(table, hints), options) for key, table in tables.items()}
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it must hold JSON, or one JSON object on each line: {error}") from None
    if options.sheet is not None and len(sheets) > 1:
        sheets.pop("", None)
        return [sheets[key].named(name) for key, name in chosen_sheets(sheets, options.sheet).items()]
    fitting = [key for key, sheet in sheets.items() if hints.are_among(sheet.header)]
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


def _json_frame(table: Any, hints: HeaderHints) -> pd.DataFrame:
    """Make a frame whose cells stay objects, since long ids beside a null would merge as floats."""
    kinds = set(map(type, table.values())) if isinstance(table, dict) else set()
    if kinds == {list} and table.keys() - {"index"} == {"columns", "data"}:
        return _indexed(pd.DataFrame(table["data"], columns=table["columns"], dtype=object), table.get("index"))
    if kinds == {dict} and _has_a_key_for_each_row(table, hints):
        return _indexed(pd.DataFrame(list(table.values()), dtype=object), list(table))
    if kinds in ({list}, {dict}):  # Each key is a column.
        return pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in table.items()})
    rows = listed(table)
    if not rows:
        raise ValueError("it is empty")
    if not any(isinstance(row, dict) for row in rows):
        return pd.DataFrame([listed(row) for row in rows], dtype=object)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict | None):
            raise ValueError(f"record {number} must be a JSON object like the others, not {str(row)[:60]!r}")
    return pd.DataFrame([row or {} for row in rows], dtype=object)


def _has_a_key_for_each_row(table: dict[str, dict[str, Any]], hints: HeaderHints) -> bool:
    """Say whether the inner keys of an object of objects look more like the names of columns than the outer ones."""
    wanted = set(map(normalized, hints.names))

    def likeness(keys: list[str]) -> tuple[bool, bool, bool]:
        are_usual = any(keyword(key) in ARMS + REWARDS for key in keys)
        return not wanted.isdisjoint(map(normalized, keys)), are_usual, not _count_from_zero(keys)

    return likeness(list(next(iter(table.values())))) > likeness(list(table))


def _indexed(frame: pd.DataFrame, index: list[Any] | None) -> pd.DataFrame:
    return frame if index is None or _count_from_zero(index) else frame.set_axis(pd.Index(index, object))


def _count_from_zero(keys: list[Any]) -> bool:
    return all(str(key) == str(position) for position, key in enumerate(keys))


def _may_be_nested(dtype: Any) -> bool:
    return pd.api.types.is_object_dtype(dtype) or _needs_objects(dtype)


def _needs_objects(dtype: Any) -> bool:
    """Say whether this is one of Arrow's types on which pandas can do little."""
    kinds = (pa.types.is_nested, pa.types.is_dictionary, pa.types.is_decimal, pa.types.is_null)
    return isinstance(dtype, pd.ArrowDtype) and any(is_kind(dtype.pyarrow_dtype) for is_kind in kinds)


def _in_python(cells: pd.Series) -> pd.Series:
    return pd.Series(pa.array(cells).to_pylist(), dtype=object) if _needs_objects(cells.dtype) else cells


def _flattened(name: str, cells: pd.Series, whole: set[str]) -> Iterator[tuple[str, pd.Series]]:
    """Yield the column or, if its cells hold records, their fields. The columns in `whole` stay as they are."""
    may_hold_records = cells.dtype == object and normalized(name) not in whole
    filled = (cell for cell in cells.dropna() if not is_list(cell) or len(cell)) if may_hold_records else ()
    is_nested = any(record for cell in islice(filled, _FIRST_CELLS) for record in _records_in(cell))
    fields = [dict.fromkeys(key for each in _records_in(cell) for key in each) for cell in cells] if is_nested else []
    keys = dict.fromkeys(key for own in fields for key in own)
    if not 0 < len(keys) <= 10 * max(map(len, fields), default=0):  # Keys that keep changing are data.
        yield name, cells
        return
    for key in keys:
        yield from _flattened(f"{name}.{key}", pd.Series([_field(cell, key) for cell in cells], dtype=object), whole)


def _records_in(cell: Any) -> Iterator[dict[str, Any]]:
    if isinstance(cell, dict):
        yield cell
    elif is_list(cell) and len(cell) and not isinstance(cell[0], str | int | float):
        for each in cell:
            yield from _records_in(each)


def _field(cell: Any, key: str) -> Any:
    """Return a record's field. Lists of records give lists of the same shape, so that their fields keep step."""
    if isinstance(cell, dict):
        return cell.get(key)
    return [_field(each, key) for each in cell] if is_list(cell) else None
