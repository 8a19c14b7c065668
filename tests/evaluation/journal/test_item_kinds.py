"""What may be an item, and how a later run knows it again."""

import os
import re
import subprocess
import sys
import threading
from array import array
from collections import deque, namedtuple
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import BaseModel

from bandit_envs.evaluation import Study
from benchmark_tables import order_of

pytestmark = pytest.mark.usefixtures("unsynced")
Pair = namedtuple("Pair", ["question", "answer"])


@dataclass
class Task:
    text: str
    tags: frozenset = frozenset("abcdef")


class Record(BaseModel):
    number: int


class Plain:
    def __init__(self, number):
        self.number, self.lock, self.itself = number, threading.Lock(), self

    @cached_property
    def square(self):
        return self.number**2


class Slotted:
    __slots__ = ("number",)

    def __init__(self, number):
        self.number = number


class Dataset:
    """Like many, it never raises IndexError."""

    def __init__(self, numbers):
        self.numbers, self.fetched = numbers, 0

    def __len__(self):
        return len(self.numbers)

    def __getitem__(self, place):
        self.fetched += 1
        return {"x": self.numbers[place % len(self)]}


def each(make):
    return lambda numbers: [make(number) for number in numbers]


KINDS = {
    "tuple": tuple,
    "set": lambda numbers: set(map(str, numbers)),
    "deque": deque,
    "keys": lambda numbers: dict.fromkeys(numbers).keys(),
    "values": lambda numbers: dict(enumerate(numbers)).values(),
    "array": np.array,
    "long rows": lambda numbers: np.array([np.arange(5000) == 2500 + number for number in numbers]),
    "series": lambda numbers: pd.Series(numbers, index=range(100, 100 + len(numbers))),
    "frame": lambda numbers: pd.DataFrame({"x": numbers, "y": np.nan, "z": "text"}),
    "frame by its index": lambda numbers: pd.DataFrame({"x": 0}, index=pd.Index(numbers, name="number")),
    "frame with two columns of a name": lambda numbers: pd.DataFrame([[x, 0] for x in numbers], columns=["x", "x"]),
    "arrow": lambda numbers: pa.table({"x": numbers}),
    "data set": Dataset,
    "long texts": each(lambda number: f"{'=' * 40_000}{number}\r\n\0\ud800{'é' * 100}"),
    "dicts": each(lambda number: {"a": [number, {1: None}], "b": b"\xff"}),
    "named tuples": each(lambda number: Pair("why", number)),
    "dataclasses": each(lambda number: Task(str(number))),
    "pydantic": each(lambda number: Record(number=number)),
    "objects": each(Plain),
    "slots": each(Slotted),
    "paths and dates": each(lambda number: (Path("data"), date(2020, 1, 1 + number))),
    "patterns": each(lambda number: re.compile(f"{number}+")),
    "closures": each(lambda number: lambda: number),
}


def opened(items, log=None):
    return Study(["a", "b"], items=items, bounds=(0, 1), seed=0, log=log)


def labels_in(log):
    return pd.read_csv(log, dtype=str).query("event == 'item'")["item"].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_items_are_known_again_in_any_order_and_told_from_others(kind, tmp_path):
    log = tmp_path / "cells.csv"
    opened(KINDS[kind]([1, 2, 3]), log)
    content = log.read_bytes()
    opened(KINDS[kind]([3, 1, 2]), log)
    with pytest.raises(ValueError, match="its study has other items"):
        opened(KINDS[kind]([1, 2, 4]), log)
    assert log.read_bytes() == content
    assert len(set(labels_in(log))) == 3
    assert len(content) < 3000


@pytest.mark.slow
def test_another_process_knows_them_and_draws_the_same_order(tmp_path):
    script = (
        "from test_item_kinds import KINDS, opened\n"
        "for kind, make in KINDS.items(): opened(make([1, 2, 3, 5, 8]), f'{kind}.csv')"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    for kind, make in KINDS.items():
        opened(make([1, 2, 3, 5, 8]), tmp_path / "ours" / f"{kind}.csv")
        assert (tmp_path / "ours" / f"{kind}.csv").read_bytes() == (tmp_path / f"{kind}.csv").read_bytes()


def test_another_reader_of_the_same_file_gives_the_same_items(tmp_path):
    opened(pd.DataFrame({"id": [1.0, 2.0], "hint": [np.nan, "think"]}), tmp_path / "cells.csv")
    study = opened([{"hint": "think", "id": 2}, {"hint": None, "id": 1}], tmp_path / "cells.csv")
    assert [str(item["id"]) for item in order_of(study, 2)] == labels_in(tmp_path / "cells.csv")


def test_a_row_keeps_its_types_and_its_index_label():
    frame = pd.DataFrame({"number": [2**60 + 1], "weight": [0.5]}, index=["first"])
    (row,) = order_of(opened(frame), 1)
    assert (row.name, row["number"], type(row.number), row.weight) == ("first", 2**60 + 1, int, 0.5)


def test_the_very_objects_are_handed_out_whatever_becomes_of_their_list():
    items = [object() for _ in range(5)]
    study = opened(items)
    expected = set(items)
    items.clear()
    assert set(order_of(study, 5)) == expected


class Tensor:
    """It is copied as PyTorch's is, which is slow to import."""

    def __init__(self, numbers):
        self.numbers = np.array(numbers)

    def __array__(self, dtype=None, copy=None):
        return self.numbers

    def __len__(self):
        return len(self.numbers)

    def __getitem__(self, place):
        return self.numbers[place]

    def __setitem__(self, place, number):
        self.numbers[place] = number

    def clone(self):
        return Tensor(self.numbers)


@pytest.mark.parametrize(
    "make", [np.array, np.vstack, deque, partial(array, "i"), pd.array, pd.Series, pd.DataFrame, Tensor]
)
def test_all_arms_get_the_same_items_after_the_caller_reorders_them(make):
    items = make([1, 2, 3])
    study = opened(items)
    before = np.ravel(order_of(study, 3, "a")).tolist()
    positions = getattr(items, "iloc", items)
    positions[0], positions[2] = 3, 1
    assert np.ravel(order_of(study, 3, "b")).tolist() == before


def test_a_memory_map_stays_on_the_disk(tmp_path):
    np.save(tmp_path / "images.npy", np.eye(3))
    images = np.load(tmp_path / "images.npy", mmap_mode="r")
    assert np.shares_memory(opened(images).item(("a", 0)), images)


def test_a_data_set_is_read_once_and_then_only_where_it_is_asked_for():
    dataset = Dataset(range(500))
    study = opened(dataset)
    study.item(study.ask())
    assert dataset.fetched == 501


@pytest.mark.parametrize("size", [10**7, 10**30])
def test_too_many_items_are_refused_at_once(size):
    with pytest.raises(ValueError, match=r"1,000,000.*give a random sample"):
        opened(range(size))


def test_a_data_set_without_positions_is_refused():
    with pytest.raises(ValueError, match="the item at position 0 cannot be read: KeyError"):
        opened(Dataset({"x": 1}))


def test_what_all_items_refer_to_is_not_read_for_each():
    class Shelf(list):
        reads = 0

        def __iter__(self):
            Shelf.reads += 1
            return super().__iter__()

    shelf = Shelf()
    shelf += [{"title": f"{number:0>100}", "shelf": shelf} for number in range(200)]
    opened(shelf)
    assert 0 < Shelf.reads < 50


def test_using_a_cached_property_changes_no_item(tmp_path):
    class Lazy(Plain):
        def __init__(self, number):
            self.number = number

    items = [Lazy(2), Lazy(3)]
    opened(items, tmp_path / "cells.csv")
    assert items[0].square == 4
    opened(items, tmp_path / "cells.csv")
