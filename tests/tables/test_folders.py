import pandas as pd
import pytest

from bandit_envs.warning_types import TableWarning
from table_support import LONG, STRICT, arms_of, table_of

pytestmark = STRICT

ARMS = {"a": (2, 0.5), "b": (1, 1)}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folders_files_are_arms_and_so_are_its_subfolders(saved):
    for name, text in {"a": "score / 1 / 0", "b": "score / 1"}.items():
        saved(text, f"flat/{name}.csv")
        saved(text, f"deep/run/{name}/scores.csv")
    saved("Read me", "flat/notes.txt")
    saved("score / 9", "flat/.hidden/c.csv")
    assert arms_of("flat") == arms_of("deep") == arms_of(["deep/run/a", "deep/run/b"]) == ARMS


def test_files_that_differ_only_in_a_timestamp_are_named_by_their_folders(saved):
    files = [saved("score / 1 / 0", "a/sums_2026-01-02T10-00-00.5.csv"), saved("score / 1", "b/sums_2026-01-03.csv")]
    assert arms_of(files) == ARMS


def test_an_arms_files_about_different_things_are_not_averaged(saved):
    for name in "ab":
        saved('{"doc_id": 0, "acc": 1}', f"out/{name}/sums_2026-01-02.jsonl")
        saved('{"doc_id": 0, "acc": 0}', f"out/{name}/maps_2026-01-02.jsonl")
    with pytest.raises(ValueError, match=r"'a' has files with different names.*--where file=maps"):
        table_of("out", reward_column="acc")
    assert arms_of("out", reward_column="acc", item_column="file,doc_id") == {"a": (2, 0.5), "b": (2, 0.5)}
    saved('{"doc_id": 0, "f1": 0}', "out/a/other.jsonl")
    assert arms_of("out", reward_column="acc", where="file=sums") == {"a": (1, 1), "b": (1, 1)}
    saved('{"doc_id": 1, "acc": 0}', "out/a/sums_2026-01-03.jsonl")
    with pytest.warns(TableWarning, match="'a' has 2 files, which are read as one arm"):
        table_of("out", reward_column="acc", where="file=sums")


def test_a_partitioned_parquet_folder_has_its_partition_column(tmp_path):
    pd.DataFrame({"model": ["a/1", "a/1", "007"], "score": [1, 0, 1]}).to_parquet("t", partition_cols=["model"])
    expected = {"a/1": (2, 0.5), "007": (1, 1)}
    assert arms_of("t", **LONG) == arms_of(list(tmp_path.glob("t/*/*.parquet")), **LONG) == expected


def test_a_folder_without_tables_is_refused(saved):
    with pytest.raises(ValueError, match="empty: it is a folder with no"):
        table_of(saved("Read me", "empty/notes.txt").parent)
