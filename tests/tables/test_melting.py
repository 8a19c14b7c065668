"""One table, written in every shape and format, reads back as the same arms and rewards."""

import json
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from table_support import table_of

pytestmark = pytest.mark.filterwarnings("ignore::bandit_envs.TableWarning")

AWKWARD = [
    "3.1",
    "3.10",
    "007",
    "7",
    "1e3",
    "NA",
    "null",
    "TRUE",
    "pass",
    "a,b",
    "a;b",
    'say "hi"',
    "x y",
    "Ünï",
    "模型",
]
NAMES = st.sampled_from([*AWKWARD, "1234567890123456789"]) | st.text("bcxyz019-_", min_size=1, max_size=5)
BINARY = [0, 1]
GRADED = [-2.5, 0, 0.1, 1, 1.25, 1e-7, 12000.5]


def rewards_of(values):
    return st.dictionaries(NAMES, st.lists(st.sampled_from(values), min_size=1, max_size=6), min_size=2, max_size=4)


def long(arms):
    rows = [(name, reward) for name, rewards in arms.items() for reward in rewards]
    return pd.DataFrame(rows, columns=["model", "score"]), {}


def long_with_items(arms):
    rows = [(item, reward, name) for name, rewards in arms.items() for item, reward in enumerate(rewards)]
    options = {"arm_column": "setup", "reward_column": "gain", "item_column": "case"}
    return pd.DataFrame(rows * 2, columns=["case", "gain", "setup"]), options


def in_columns(arms):
    frame = pd.DataFrame({name: pd.Series(rewards, dtype=float) for name, rewards in arms.items()})
    return frame, {"arms_in_columns": True, "header_row": 1}


def wide(arms):
    return in_columns(arms)[0].T.add_prefix("run").reset_index(names="model"), {"wide": True}


def votes(arms):
    columns = {f"grade {place}": value for place, value in enumerate(GRADED)}
    rows = [(name, *map(rewards.count, GRADED)) for name, rewards in arms.items()]
    return pd.DataFrame(rows, columns=["model", *columns]), {"count_columns": columns}


def trials(arms):
    rows = [(sum(rewards), len(rewards), name) for name, rewards in arms.items()]
    options = {"successes_column": "clicks", "trials_column": "views"}
    return pd.DataFrame(rows, columns=["clicks", "views", "page"]), options


def crowd(arms):
    labels = ["cat", "dog"]
    rows = [
        (task, name, labels[(task + 1 + reward) % 2])
        for name, rewards in arms.items()
        for task, reward in enumerate(rewards)
    ]
    gold = pd.DataFrame({"task": range(6), "label": labels * 3})
    return pd.DataFrame(rows, columns=["task", "worker", "label"]), {"gold": gold}


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


WRITERS = {
    "table.csv": lambda frame, path: frame.to_csv(path, index=False),
    "table.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "table.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", na_rep="NA"),
    "german.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "table.jsonl": lambda frame, path: path.write_text("\n".join(map(json.dumps, records(frame)))),
    "table.json": lambda frame, path: path.write_text(json.dumps({"version": 1, "results": records(frame)})),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
    "table.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def read_back(data, options):
    table = table_of(data, **options)
    return {
        name: sorted(table.values[table.arms == arm].repeat(table.weights[table.arms == arm]).tolist())
        for arm, name in enumerate(table.names)
    }


@pytest.mark.slow
@pytest.mark.parametrize("shape", [long, long_with_items, wide, in_columns, votes, trials, crowd])
@settings(max_examples=15)
@given(st.data())
def test_every_shape_and_format_reads_back(shape, data):
    arms = data.draw(rewards_of(BINARY) if shape in (trials, crowd) else rewards_of(BINARY) | rewards_of(GRADED))
    expected = {name: sorted(rewards) for name, rewards in arms.items()}
    frame, options = shape(arms)
    assert read_back(frame, options) == expected
    with tempfile.TemporaryDirectory() as folder:
        for name, write in WRITERS.items():
            write(frame, Path(folder, name))
            assert read_back(Path(folder, name), options) == expected, name


@pytest.mark.slow
@settings(max_examples=10)
@given(st.dictionaries(st.sampled_from(["3.1", "3.10", "007", "NA"]), st.lists(st.sampled_from(GRADED), min_size=1)))
def test_a_file_for_each_arm_reads_back(arms):
    arms |= {"base": [0.1], "new": [1]}
    with tempfile.TemporaryDirectory() as folder:
        for name, write in WRITERS.items():
            files = [Path(folder, f"{arm}.{name.partition('.')[2]}") for arm in arms]
            for path, rewards in zip(files, arms.values(), strict=True):
                write(pd.DataFrame({"score": rewards}), path)
            assert read_back(files, {"reward_column": "score"}) == {arm: sorted(arms[arm]) for arm in arms}, name
