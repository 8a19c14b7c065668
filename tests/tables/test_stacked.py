"""What stands below a table: another table, a note or a row of means."""

import openpyxl
import pytest

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.grid import read_grid
from bandit_envs.warning_types import TableWarning
from table_support import CLICKS, LONG, STRICT, arms_of, table_of

pytestmark = STRICT

FIRST = "# May / page,clicks,views / a,1,2 / b,0,2"


@pytest.mark.parametrize("gap", [" /  / # May, again / ", " /  / ", " / ,, / By country / "])
@pytest.mark.parametrize("second", ["country,clicks,views / x,3,4", "country,clicks,views,cost / x,3,4,9"])
@pytest.mark.parametrize("large", [0, 2**23])
def test_a_second_table_is_named_and_can_be_chosen(gap, second, large, saved, monkeypatch):
    monkeypatch.setattr("bandit_envs.tables.formats._LARGE", large)
    path = saved(FIRST + gap + second)
    with pytest.raises(ValueError, match=rf"2 tables.*--sheet 2 begins in row {4 + gap.count('/')} \(country\)"):
        table_of(path, leave_out="country,#*", **CLICKS)
    assert arms_of(path, sheet=1, **CLICKS) == arms_of(path, header_row=2, **CLICKS) == {"a": (2, 0.5), "b": (2, 0)}
    assert arms_of(path, sheet="2", **CLICKS) == arms_of(path, arm_column="country", **CLICKS) == {"x": (4, 0.75)}


def test_a_fault_in_a_later_table_has_its_row_in_the_file(saved):
    path = saved(FIRST + " /  / country,clicks,views / x,3,4 / y,5,4")
    with pytest.raises(ValueError, match="row 8, column 'clicks'"):
        table_of(path, sheet=2, **CLICKS)
    with pytest.raises(ValueError, match="--sheet '3'; choose from: 1, 2"):
        table_of(path, sheet=3, **CLICKS)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Report,Sales / Year,2026 /  / model,day,score / a,x,1 / b,x,0", LONG),
        ("model,score / a,1 /  / c,timeout / b,0", {"leave_out": "timeout"}),
        ("model,score / a,1 /  / model,score / b,0", {"leave_out": "model"}),
        ("model,score / a,pass /  / b,fail", {}),
    ],
)
def test_a_gap_alone_makes_no_second_table(text, options, saved):
    assert arms_of(saved(text), **options) == {"a": (1, 1), "b": (1, 0)}


def test_a_second_table_in_a_worksheet_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in (["model", "score"], ["a", 1], [], ["country", "score"], ["x", 0]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="another table begins in row 4"):
        table_of(tmp_path / "t.xlsx")


@pytest.mark.parametrize("below", ["```", " / Exported by hand", "Source: our logs", "means"])
@pytest.mark.parametrize(
    ("text", "means", "options"),
    [
        ("item,a,b / q1,1,0 / q2,0,0", "Mean,0.5,0", {"arms_in_columns": True}),
        ("item,a,b / q1,1,0 / q2,1,0", "Average,1,0", {"arms_in_columns": True}),
        ("item,a,b / q1,1,0 / q2,0,1 / q3,0,1", "mean,0.33,0.67", {"arms_in_columns": True, "item_column": "item"}),
        ("item,a,b / q1,1,0 / q2,0,1 / q3,0,1", "pass@1,0.33,0.67", {"arms_in_columns": True}),
        ("item,a,b / q1,0.5,0 / q2,0,1 / q3,1,0.2", "Accuracy,0.5,0.4", {"arms_in_columns": True}),
        ("item,a,b / q1,1,0 / q2,0,1 / q3,0,1", ",0.333,0.667", {"arms_in_columns": True}),
        ("item,model,score / q1,a,1 / q2,a,0 / q1,b,0 / q2,b,0", "mean,a,0.5", LONG | {"item_column": "item"}),
    ],
)
def test_what_stands_below_a_grid_is_no_item(below, text, means, options, saved):
    clean = read_grid(TableArguments(data=saved(text), **options))
    with pytest.warns(TableWarning, match="looks like a"):
        grid = read_grid(TableArguments(data=saved(f"{text} / {below.replace('means', means)}"), **options))
    assert (grid.names, grid.items, grid.scores.tolist()) == (clean.names, clean.items, clean.scores.tolist())


@pytest.mark.parametrize(
    "text", ["item,a,b / q1,1,0 / q2,0,1 / q3,1,1 / q4,0.5,0.5", "a,b / 1,0 / 0,1 / 1,1 / 0.67,0.67"]
)
def test_a_last_row_stays_unless_it_has_a_label_and_the_means(text, saved):
    assert read_grid(TableArguments(data=saved(text), arms_in_columns=True)).scores.shape == (2, 4)
