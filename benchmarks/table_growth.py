"""How the time and memory to read a table grow with its size, in each format and shape."""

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
from timing import ROOT, Figure, Work, in_new_process, relative_rate, unpack_commit

_LAST_ROW = 1_048_576
_EARLIER = "0c87579"  # This commit's reader did not yet look for mixed measures or for several tables in a file.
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


def width() -> Iterator[Figure]:
    setup = "import pandas; from bandit_envs.inputs.arguments import TableArguments as Arguments; "
    setup += "from bandit_envs.tables.reader import read_table"
    idle = in_new_process("", setup).megabytes
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wide.csv")
        ours = []
        for columns in (20_000, 200_000):
            scores = np.random.default_rng(0).integers(2, size=(3, columns))
            rows = [["model", *map("q{}".format, range(columns))], *([f"m{at}", *own] for at, own in enumerate(scores))]
            path.write_text("\n".join(",".join(map(str, row)) for row in rows))
            ours.append(in_new_process(f"read_table(Arguments(data='{path}', wide=True))", setup, "process_time"))
        library = in_new_process(f"pandas.read_csv('{path}')", setup, "process_time")
    small, large = ours
    growth = (large.megabytes - idle) / (small.megabytes - idle)
    yield Figure("a wide table of 3 rows: added memory for 200,000 columns / for 20,000", growth, 12, True)
    note = f" ({large.megabytes:,.0f} MB)"
    yield Figure("200,000 columns: memory / pandas.read_csv's", large.megabytes / library.megabytes, 1.5, True, note)
    yield Figure("the same: time / pandas.read_csv's", large.seconds / library.seconds, 2.5, True)


def against_earlier() -> Iterator[Figure]:
    """Load ten million rows with today's code and with that of an earlier commit, which git must have."""
    rng = np.random.default_rng(0)
    arms, rewards = rng.integers(100, size=10**7), rng.random(10**7).round(4)
    make, advise = "gymnasium.make('BestArm-v0', data={}, **columns)", "advise({}, bounds=(0, 1), **columns)"
    cases = [
        ("named arms into an environment", "variant ", {}, make),
        ("numbered arms into an environment", "", {}, make),
        ("named arms and a column of metrics into advise", "variant ", {"metric": "accuracy"}, advise),
    ]
    imports = f"import gymnasium, pandas; from bandit_envs import advise; columns = {_LONG}"
    tiny = "pandas.DataFrame({'model': ['a', 'b'], 'score': [0.5, 1]})"
    with tempfile.TemporaryDirectory() as folder:
        unpack_commit(_EARLIER, folder)
        path = Path(folder, "rewards.csv")
        for work, prefix, others, call in cases:
            names = pd.Categorical.from_codes(arms, [f"{prefix}{each}" for each in range(100)])
            pd.DataFrame({"model": names, "score": rewards, **others}).to_csv(path, index=False)
            setups = [
                f"import sys; sys.path.insert(0, '{at}'); {imports}; {call.format(tiny)}" for at in (ROOT, folder)
            ]
            load = call.format(repr(str(path)))
            runs = [[in_new_process(load, each, "process_time").seconds for each in setups] for _ in range(4)]
            today, earlier = np.min(runs, axis=0)
            yield Figure(f"ten million rows of {work}: time / at {_EARLIER}", today / earlier, 1, True)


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
