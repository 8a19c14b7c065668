"""Several files and sheets, nested JSON, compressed files, standard input, and what other programs write."""

import bz2
import gzip
import io
import json
import lzma
import tracemalloc

import openpyxl
import pandas as pd
import pytest

from bandit_envs.evaluation import evaluate
from bandit_envs.tables import sources
from bandit_envs.warning_types import TableWarning
from table_support import CLICKS, LONG, STRICT, arms_of, table_of

pytestmark = STRICT

TEXT = "model,score\na,1\na,0\nb,1\n"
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


@pytest.mark.parametrize(
    ("text", "options"),
    [("variant,day,score / a,1,1 / b,1,0", {"reward_column": "score"}), ("page,clicks,views / a,1,2 / b,0,2", CLICKS)],
)
def test_a_file_that_may_hold_several_arms_is_not_merged_silently(text, options, saved):
    with pytest.warns(TableWarning, match="read as one arm.*--arm-column"):
        assert list(arms_of([saved(text, "may.csv"), saved(text, "june.csv")], **options)) == ["may", "june"]


def test_a_fault_names_its_file(saved):
    with pytest.raises(ValueError, match=r"b\.csv: row 3"):
        arms_of([saved("score / 1", "a.csv"), saved("score / 1 / soon", "b.csv")])


def test_each_sheet_is_an_arm(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        for name, scores in {"a": [1, 0], "b": [1]}.items():
            pd.DataFrame({"score": scores}).to_excel(book, sheet_name=name, index=False)
    assert arms_of(path, sheet="*") == ARMS
    with pytest.raises(ValueError, match=r"--sheet '\*'.*a, b"):
        arms_of(path)


def test_advise_takes_several_files(file_for_each_arm, cli):
    assert json.loads(cli("advise a.jsonl b.jsonl --reward-column acc --no-paired --json").out)["leader"] == "b"


def test_a_suite_finds_several_files_beside_it(saved):
    saved("score / 0 / 0", "suite/a.csv")
    saved("score / 1 / 1", "suite/b.csv")
    text = 'version = 1 / track = "guaranteed" / [[problems]] / name = "files" / env = "BestArm-v0"'
    suite = saved(text + ' / data = ["a.csv", "b.csv"]', "suite/mine.toml")
    assert set(evaluate(str(suite), ["auto"], episodes=2, jobs=1).episodes["outcome"]) == {"correct"}


@pytest.mark.parametrize(
    ("document", "options"),
    [
        ({"results": [{"model": "a", "times": [1, 0]}, {"model": "b", "times": [1]}]}, {"reward_column": "times"}),
        (
            [{"of": {"model": name}, "got": {"score": score}} for name, score in zip("aab", (1, 0, 1), strict=True)],
            {"arm_column": "of.model", "reward_column": "got.score"},
        ),
        (
            [{"model": "a", "runs": [{"score": 1}, {"score": 0}]}, {"model": "b", "runs": [{"score": 1}]}],
            {"reward_column": "runs.score"},
        ),
        ({"a": [{"score": 1}, {"score": 0}], "b": [{"score": 1}]}, {"sheet": "*"}),
        ({"model": ["a", "a", "b"], "score": [1, 0, 1]}, {}),
    ],
)
def test_nested_json_is_read(document, options, saved):
    assert arms_of(saved(json.dumps(document, indent=1), "table.json"), **options) == ARMS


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


@pytest.mark.parametrize(("one", "zero"), [("pass", "fail"), ("Y", "N"), ("T", "F"), ("yes", "No"), ("100%", "0%")])
def test_words_for_success_and_failure_are_rewards(one, zero, saved):
    assert arms_of(saved(f"model,score / a,{one} / a,{zero} / b,{one}")) == ARMS


@pytest.mark.parametrize("separator", [" ", "\t", ";"])
def test_what_r_writes_is_read(separator, saved):
    text = '"model","score"\n"1","a",1\n"2","a",0\n"3","b",1\n'
    assert arms_of(saved(text.replace(",", separator), "table.txt")) == ARMS


@pytest.mark.parametrize("stray", ["x", None])
def test_a_cell_far_below_a_workbooks_table_is_left_out(stray, tmp_path, recwarn):
    book = openpyxl.Workbook()
    for row in (["model", "score"], ["a", 1], ["a", 0], ["b", 1]):
        book.active.append(row)
    book.active.cell(2**20, 1, stray).number_format = "0.0"
    book.save(tmp_path / "table.xlsx")
    table = table_of(tmp_path / "table.xlsx")
    assert (table.names, table.counts.tolist()) == (["a", "b"], [2, 1])
    warnings = [str(each.message) for each in recwarn if each.category is TableWarning]
    assert warnings == ["row 1048576 lies far below the rest of its sheet, so it is left out"] * (stray is not None)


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
