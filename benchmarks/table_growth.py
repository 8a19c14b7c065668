"""How the time to read a table grows with its rows, in each format and shape."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.reader import read_table
from bandit_envs.warning_types import TableWarning
from timing import Figure, Work, relative_rate

_LAST_ROW = 1_048_576
_LONG = {"arm_column": "model", "reward_column": "score"}
_WRITERS: dict[str, Callable[[pd.DataFrame, Path], Any]] = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def growth() -> Iterator[Figure]:
    cases: list[tuple[str, str, Callable[[int], pd.DataFrame], int, dict[str, Any]]] = [
        ("long", "csv", _long, 100_000, _LONG),
        ("long", "parquet", _long, 100_000, _LONG),
        ("long", "jsonl", _long, 10_000, _LONG),
        ("long", "xlsx", _long, 5_000, _LONG),
        ("repeated items", "csv", _with_items, 50_000, _LONG | {"item_column": "item"}),
        ("an arm a row", "csv", _counts, 10_000, {"successes_column": "clicks", "trials_column": "views"}),
        ("wide", "csv", _wide, 2_000, {"wide": True}),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for shape, ending, make, rows, options in cases:
            small, large = Path(folder, f"small.{ending}"), Path(folder, f"large.{ending}")
            _WRITERS[ending](make(rows), small)
            _WRITERS[ending](make(10 * rows), large)
            ratio = relative_rate(_reading(small, options), _reading(large, options))
            yield Figure(f"a table ({shape}, {ending}): time for {10 * rows:,} rows / for {rows:,}", ratio, 15, True)
        yield _stray_cell(Path(folder))


def _stray_cell(folder: Path) -> Figure:
    clean, stray = folder / "clean.xlsx", folder / "stray.xlsx"
    _WRITERS["xlsx"](_long(1000), clean)
    book = openpyxl.load_workbook(clean)
    book.active.cell(_LAST_ROW, 20, "x")
    book.save(stray)
    ratio = relative_rate(_reading(clean, _LONG), _reading(stray, _LONG))
    return Figure(f"an xlsx of 1,000 rows: time with a stray cell at row {_LAST_ROW:,} / without", ratio, 2, True)


def _reading(path: Path, options: dict[str, Any]) -> Work:
    def work() -> float:
        with warnings.catch_warnings(action="ignore", category=TableWarning):
            read_table(TableArguments(data=path, **options))
        return 1

    return work


def _long(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    names = [f"model {each}" for each in rng.integers(100, size=rows)]
    return pd.DataFrame({"model": names, "score": rng.random(rows).round(4)})


def _with_items(rows: int) -> pd.DataFrame:
    return _long(rows).assign(item=np.random.default_rng(1).integers(rows // 200, size=rows))


def _counts(rows: int) -> pd.DataFrame:
    clicks = np.random.default_rng(0).integers(100, size=rows)
    return pd.DataFrame({"page": [f"page {each}" for each in range(rows)], "clicks": clicks, "views": 100})


def _wide(rows: int) -> pd.DataFrame:
    scores = pd.DataFrame(np.random.default_rng(0).random((rows, 20)).round(4)).add_prefix("fold")
    return scores.rename(index="model {}".format).reset_index(names="model")
