import json
import warnings

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.reader import read_table
from bandit_envs.warning_types import TableWarning
from table_support import LONG, SHAPES, STRICT, arms_of, table_of

pytestmark = STRICT


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("format", ["frame", "jsonl", "parquet", "xlsx"])
def test_every_format_gives_the_same_arms(shape, format, saved, tmp_path):
    text, options, expected = SHAPES[shape]
    frame = pd.read_csv(saved(text), dtype={"model": str}, keep_default_na=False, na_values=[""])
    path = tmp_path / f"table.{format}"
    if format == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif format == "parquet":
        frame.to_parquet(path)
    elif format == "xlsx":
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    assert arms_of(frame if format == "frame" else path, **options) == expected


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet", "table.jsonl"])
def test_a_file_that_is_not_what_its_name_says_is_refused(name, saved):
    with pytest.raises(ValueError, match=name):
        arms_of(saved("model,score\na,1", name), **LONG)


@pytest.mark.parametrize("last_row", ['1, "b, c"', "1, b", "1, 7", " NA,b", "1,  "])
def test_spaces_before_cells_far_down_a_large_file_are_skipped_as_in_a_small_one(saved, monkeypatch, last_row):
    path = saved("reward,arm\n" + "0.25,a\n0.75,b\n" * 80_000 + last_row)

    def outcome():
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                table = read_table(TableArguments(data=path))
        except ValueError as error:
            return str(error)
        return table.names, table.counts.tolist(), [str(each.message) for each in caught]

    expected = outcome()
    monkeypatch.setattr("bandit_envs.tables.formats._LARGE", 0)
    assert outcome() == expected


@pytest.mark.parametrize("format", ["json", "parquet"])
def test_long_ids_beside_a_null_stay_apart(format, saved, tmp_path):
    ids = [1234567890123456789, 1234567890123456788, None]
    path = saved(json.dumps({"model": ids, "score": [1, 0, None]}), f"table.{format}")
    if format == "parquet":
        pd.DataFrame({"model": pd.Series(ids, dtype=object), "score": [1, 0, None]}).to_parquet(path)
    assert arms_of(path, **LONG) == {str(ids[0]): (1, 1), str(ids[1]): (1, 0)}


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#VALUE!", "#REF!"])
def test_an_error_cell_reads_alike_in_a_workbook_and_in_text(error, saved, tmp_path):
    book = openpyxl.Workbook()
    for row in (["model", "score"], ["a", 1], ["a", error], ["b", 0]):
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    readings = set()
    for path in (tmp_path / "table.xlsx", saved(f"model,score / a,1 / a,{error} / b,0")):
        with pytest.warns(TableWarning, match="row 3 has no reward.*error cell"):
            readings.add(table_of(path).reading)
    assert len(readings) == 1


ARMS = {"a": (2, 0.5), "b": (1, 1)}


def test_each_sheet_is_an_arm(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        for name, scores in {"a": [1, 0], "b": [1]}.items():
            pd.DataFrame({"score": scores}).to_excel(book, sheet_name=name, index=False)
    assert arms_of(path, sheet="*") == ARMS
    with pytest.raises(ValueError, match=r"--sheet '\*'.*a, b"):
        arms_of(path)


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


@pytest.mark.parametrize("orient", ["split", "index", "columns", "table", "records"])
def test_each_json_layout_of_pandas_is_read(orient, saved):
    frame = pd.DataFrame({"model": ["a", "a", "b"], "score": [1, 0, 1]})
    assert arms_of(saved(frame.to_json(orient=orient), "t.json"), **LONG) == ARMS


@pytest.mark.parametrize(
    ("scores", "column"),
    [
        ([[1.0, 0.0], [1.0]], "score"),
        ([{"runs": [1, 0]}, {"runs": [1]}], "score.runs"),
        ([[{"x": 1}, {"x": 0}], [{"x": 1}]], "score.x"),
    ],
)
def test_columns_that_arrow_backs_are_read(scores, column, tmp_path):
    table = pa.table({"model": pa.array(["a", "b"]).dictionary_encode(), "score": scores})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet"):
        assert arms_of(data, arm_column="model", reward_column=column) == ARMS


@pytest.mark.parametrize("dtype", ["timedelta64[ns]", "duration[ms][pyarrow]", object])
def test_durations_are_read_as_seconds(dtype, tmp_path):
    frame = pd.DataFrame({"model": ["a", "a", "b"], "score": pd.to_timedelta([1, 0, 1], "s")}).astype({"score": dtype})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert arms_of(frame) == arms_of(tmp_path / "t.csv") == ARMS
    assert "durations in seconds" in table_of(frame).reading


def test_half_an_emoji_stays_an_escape(saved):
    records = [{"model": name, "score": 1, "\ud83d": 0} for name in ("a\ud83d", "a\ud83e", "a😀", "\\ud83e")]
    expected = ["a\\ud83d", "a\\ud83e", "a😀", "\\ud83e"]
    assert table_of(saved(json.dumps(records), "t.json"), **LONG).names == expected
    frame = pd.DataFrame({"model": pd.Series([each["model"] for each in records], dtype=object), "score": 1})
    assert table_of(frame).names == expected


def test_a_merged_name_fills_its_rows_and_a_merged_reward_counts_once(tmp_path):
    frame = pd.DataFrame({"model": ["a", "a", 7, 7], "run": [1, 2, 1, 2], "score": [1, 0, 1, 1]})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        frame.set_index(["model", "run"]).to_excel(book, startrow=1, startcol=1)
        book.book.active.merge_cells("D5:D6")
    with pytest.warns(TableWarning, match="row 6 has no reward"):
        assert arms_of(tmp_path / "t.xlsx", **LONG) == {"a": (2, 0.5), "7": (1, 1)}


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("options", [{"wide": True}, {"arms_in_columns": True}])
def test_a_very_wide_table_reads_like_any_other(separator, options, saved, monkeypatch, recwarn):
    path = saved("model,x,y,z / NA,0.5,pass,1 / 007,NA,fail, / 7,0.25,,0".replace(",", separator))
    options = options | {"columns": "x,y,z"}
    expected = arms_of(path, **options)
    monkeypatch.setattr("bandit_envs.tables.formats._WIDE", 2)
    assert arms_of(path, **options) == expected
