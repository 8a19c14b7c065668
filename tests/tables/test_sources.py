import bz2
import gzip
import io
import json
import lzma
import tracemalloc

import pytest

from bandit_envs.evaluation import evaluate
from bandit_envs.tables import sources
from table_support import LONG, STRICT, arms_of

pytestmark = STRICT

ARMS = {"a": (2, 0.5), "b": (1, 1)}


@pytest.fixture
def file_for_each_arm(saved):
    return [
        saved('{"doc": 0, "acc": 1} / {"doc": 1, "acc": 0}', "a.jsonl"),
        saved('{"doc": 0, "acc": 1}', "b.jsonl"),
    ]


def test_each_file_is_an_arm(file_for_each_arm):
    assert arms_of(file_for_each_arm, reward_column="acc") == ARMS


def test_files_of_one_name_are_told_apart_by_their_folders(saved):
    files = [saved("score / 1 / 0", "a/scores.csv"), saved("score / 1", "b/scores.csv")]
    assert arms_of(files) == {"a/scores": (2, 0.5), "b/scores": (1, 1)}
    with pytest.raises(ValueError, match="given twice"):
        arms_of([files[0], files[0]])


def test_files_with_a_column_of_names_are_joined(saved):
    files = [saved("model,score / a,1", "may.csv"), saved("score,model / 0,a / 1,b", "june.csv")]
    assert arms_of(files, **LONG) == ARMS


def test_a_fault_names_its_file(saved):
    with pytest.raises(ValueError, match=r"b\.csv: row 3"):
        arms_of([saved("score / 1", "a.csv"), saved("score / 1 / soon", "b.csv")])


def test_advise_takes_several_files(file_for_each_arm, cli):
    assert json.loads(cli("advise a.jsonl b.jsonl --reward-column acc --no-paired --json").out)["leader"] == "b"


def test_a_suite_finds_several_files_beside_it(saved):
    saved("score / 0 / 0", "suite/a.csv")
    saved("score / 1 / 1", "suite/b.csv")
    text = 'version = 1 / track = "guaranteed" / [[problems]] / name = "files" / env = "BestArm-v0"'
    suite = saved(text + ' / data = ["a.csv", "b.csv"]', "suite/mine.toml")
    assert set(evaluate(str(suite), ["auto"], episodes=2, jobs=1).episodes["outcome"]) == {"correct"}


TEXT = "model,score\na,1\na,0\nb,1\n"


@pytest.mark.parametrize(("ending", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_is_read(ending, packer, tmp_path):
    path = tmp_path / f"table.csv.{ending}"
    packed = packer.compress(TEXT.encode())
    path.write_bytes(packed)
    assert arms_of(path) == ARMS
    path.write_bytes(packed[:-12])
    with pytest.raises(ValueError, match=r"table\.csv.*ended before"):
        arms_of(path)


@pytest.mark.parametrize("text", [TEXT, '{"model": "a", "score": [1, 0]}\n{"model": "b", "score": 1}'])
def test_standard_input_is_read(text, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert json.loads(cli("advise - --json").out)["leader"] == "b"
    assert arms_of("-") == ARMS


@pytest.mark.parametrize("name", ["table.csv.gz", "-"])
def test_a_stream_takes_memory_by_its_size_and_not_by_the_limit(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    (tmp_path / "piped").write_bytes(TEXT.encode())
    with open("piped") as piped:
        monkeypatch.setattr("sys.stdin", piped)
        tracemalloc.start()
        try:
            content = sources.source_of(name).content
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert content == TEXT.encode()
    assert peak < 10**7


def test_a_stream_is_read_whole_up_to_the_limit_and_refused_beyond(tmp_path, monkeypatch):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(bytes(3 * 10**6)))
    assert sources.source_of(path).size == 3 * 10**6
    monkeypatch.setattr(sources, "LARGEST_FILE", 2**21)
    with pytest.raises(ValueError, match="larger than the limit"):
        sources.source_of(path)
