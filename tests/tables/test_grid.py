"""Tables as grids of arms by shared items."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables import grid as grids
from bandit_envs.warning_types import TableWarning
from support import DATA, needs_data
from table_support import STRICT

pytestmark = STRICT

ITEM = {"item_column": "item"}
WIDE = {"wide": True}
COLUMNS = {"arms_in_columns": True}
PARTLY_FILLED = {"a": {"q1": 1, "q2": 0, "q3": None}, "b": {"q1": 0, "q2": None, "q3": None}}


def grid_of(data, **options):
    return grids.read_grid(TableArguments(data=data, **options))


def cells_in(grid):
    rows = [[None if np.isnan(score) else score for score in row] for row in grid.scores.tolist()]
    return {name: dict(zip(grid.items, row, strict=True)) for name, row in zip(grid.names, rows, strict=True)}


def cells_of(data, **options):
    return cells_in(grid_of(data, **options))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("model,item,score / a,q2,0 / b,q1,0 / a,q1,1 / b,q3,", ITEM),
        ("model,item,score / a,q2,0 / b,q1,0 / a, q1 ,1 / b,q2,NA / ,q3,", ITEM),
        ("model,item,score / a,q2,0 / b,q1,0 / a,q1,1 /  / ,q3,", ITEM),
        ("model,q3,q1,q2 / a,,1,0 / b,,0,", WIDE),
        ("item,a,b / q1,1,0 / q3,, / q2,0,", COLUMNS),
        ("item,a,b / q1,1,0 / q2,0, /  / q3,,", COLUMNS),
        ("riddle;a;b / q1;1;0 / q2;0;- / q3", COLUMNS),
        ("a,b,id / 1,0,q1 / 0,,q2 / ,,q3", COLUMNS),
        ("a,b,riddle / 1,0,q1 / 0,,q2 / ,,q3", {**COLUMNS, "item_column": "riddle"}),
        (
            "model,item,ok,n / a,q1,1,1 / a,q2,0,1 / b,q1,0,1 / b,q3,0,0",
            {**ITEM, "successes_column": "ok", "trials_column": "n"},
        ),
    ],
)
def test_every_shape_lists_its_empty_cells_and_unscored_items(saved, text, options):
    assert cells_of(saved(text), **options) == PARTLY_FILLED


def test_a_frames_index_labels_its_items():
    frame = pd.DataFrame(PARTLY_FILLED, dtype=float)
    assert cells_of(frame, **COLUMNS) == cells_of(frame.T, **WIDE) == PARTLY_FILLED


def test_each_file_is_an_arm_even_before_its_first_row(saved):
    files = [
        saved('{"doc": "q2", "acc": 0} / {"doc": "q1", "acc": 1} / {"doc": "q3", "acc": null}', "a.jsonl"),
        saved("doc,acc / q1,0", "b.csv"),
        saved("doc,acc", "c.csv"),
    ]
    expected = PARTLY_FILLED | {"c": dict.fromkeys(["q1", "q2", "q3"])}
    assert cells_of(files, item_column="doc", reward_column="acc") == expected


def test_crowd_labels_are_scored_on_the_tasks_with_a_gold_label(saved):
    labels = saved("task,worker,label / q1,a,cat / q2,a,cat / q1,b,dog / q3,b, / q9,a,cat")
    with pytest.warns(TableWarning, match="no gold label"):
        assert cells_of(labels, gold=saved("task,label / q1,cat / q2,dog / q3,dog", "gold.csv")) == PARTLY_FILLED


def test_labels_stay_text(saved):
    grid = grid_of(saved("model,item,score / a,7,1 / a,007,0 / a,NA,1 / a,7.10,0 / a,7.1,0 / b,7,1"), **ITEM)
    assert grid.items == ["007", "7", "7.1", "7.10", "NA"]


@pytest.mark.parametrize(("one", "other"), [("Q1", "q1"), ("7", "7.0")])
def test_labels_that_look_alike_are_reported_where_they_leave_gaps(saved, one, other):
    with pytest.warns(TableWarning, match=f"'{one}' and '{other}' .* different items"):
        grid_of(saved(f"model,item,score / a,{one},1 / b,{other},0 / a,z,1 / b,z,1"), missing_as=0, **ITEM)
    assert len(grid_of(saved(f"model,{one},{other} / a,1,0 / b,0,0"), **WIDE).items) == 2


def test_several_columns_name_an_item_together(saved):
    path = saved('model,set,n,score / a,x,1,1 / a,"x,1",,0 / a,y,1,0 / b,x,1,0')
    assert cells_of(path, item_column="set,n")["a"] == {"x,1": 1, '"x,1",': 0, "y,1": 0}


def test_unlabelled_rows_are_items_by_their_number(saved):
    with pytest.warns(TableWarning, match="row 4 is empty, so it is no item.*label all rows"):
        grid = grid_of(saved("a,b / 1,0 / 0, / ,"), **COLUMNS)
    assert (grid.items, "keep the rows in place" in grid.reading) == (["row 2", "row 3"], True)


def test_a_total_is_no_item(saved):
    with pytest.warns(TableWarning, match="totals"):
        assert grid_of(saved("item,a,b / q1,1,2 / q2,2,2 / Total,3,4"), **COLUMNS).items == ["q1", "q2"]


def test_the_first_scores_are_not_odd_beside_empty_columns(saved):
    assert cells_of(saved("model,q1,q2,q3,q4,q5 / a,5,,,, / b,4,,,,"), **WIDE)["b"]["q1"] == 4


def test_repeats_count_once_as_their_mean_and_bounds_hold_for_each(saved):
    grid = grid_of(saved("model,item,score / a,q1,3 / a,q1,0 / a,q1, / b,q1,1"), **ITEM)
    assert (grid.scores.tolist(), "count once, as their mean" in grid.reading) == ([[1.5], [1]], True)
    with pytest.raises(ValueError, match="reward of 3, outside the bounds"):
        grid.table.checked_bounds((0, 2))


def test_missing_as_fills_empty_cells_absent_rows_and_failed_repeats(saved):
    grid = grid_of(saved("model,item,score / a,q1,1 / a,q1,NA / a,q2, / b,q1,1"), missing_as=0, **ITEM)
    assert (grid.scores.tolist(), "Missing cells read as 0: 3" in grid.reading) == ([[0.5, 0], [1, 0]], True)


@pytest.mark.slow
@given(st.permutations(range(24)))
def test_the_order_of_the_rows_changes_no_digit(order):
    frame = pd.DataFrame({"arm": ["a", "b"] * 12, "item": list("xyz") * 8, "reward": np.sqrt(np.arange(24))})
    plain, shuffled = grid_of(frame, **ITEM), grid_of(frame.iloc[order], **ITEM)
    assert (shuffled.items, cells_in(shuffled)) == (plain.items, cells_in(plain))


def test_a_replay_keeps_the_items_that_all_arms_have(saved):
    path = saved("model,q1,q2,q3 / a,1,0,1 / b,0,,1 / c,,,")
    with pytest.warns(TableWarning) as caught:
        grid = grid_of(path, **WIDE).complete()
    assert cells_in(grid) == {"a": {"q1": 1, "q3": 1}, "b": {"q1": 0, "q3": 1}}
    assert "keeps the 2 items that all arms have, and leaves out 1." in grid.reading
    arms, items = (str(each.message) for each in caught)
    assert "leaves out 'c'" in arms
    assert all(words in items for words in ("'b' has the fewest, 2 of 3", "--missing-as"))
    problem = gym.make("BestArm-v0", data=path, paired=True, missing_as=0, **WIDE).unwrapped.problem
    assert (problem.n_arms, problem.n_items) == (3, 3)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("model,run,example_id,score / a,1,1,1", {}, "needs items to pair on.*--item-column 'example_id'"),
        ("model,score / a,1 / b,0", {}, "needs items to pair on; name their column.*--wide"),
        ("user,score / a,1 / b,0", {"arm_column": "user"}, "name their column"),
        ("model,item,score / a,a-1,1 / b,b-1,0", ITEM, "share no item.*'a' has 'a-1' and 'b' has 'b-1'"),
        ("model,item,score / a,a-1,1 / b,b-1,0", {"missing_as": 0, **ITEM}, "share no item"),
        ("model,q1,q2 / a,1, / b,,0", WIDE, "share no item: none has a score from all 2"),
        ("model,q1,q2 / a,, / b,,", WIDE, "holds no scores"),
        ("model,item,score", ITEM, "lists no arms"),
        ("model,item,score / a,q1,1 / b,,0", ITEM, "row 3, column 'item': the item is missing"),
        ("item,a,b / q1,1,0 / ,0,1", COLUMNS, "row 3, column 'item': the item is missing"),
        ("item,a,b / q1,1,0 / q1,0,1", COLUMNS, "'item' has repeats; give --item-column"),
        ("model,q1,,q2 / a,1,0,1 / b,0,0,1", WIDE, "column 3 has no name"),
    ],
)
def test_a_table_that_cannot_be_replayed_in_pairs_says_why(saved, text, options, words):
    with pytest.raises(ValueError, match=words):
        gym.make("BestArm-v0", data=saved(text), paired=True, **options)


def test_rows_of_several_files_are_not_paired_by_their_number(saved):
    with pytest.raises(ValueError, match="needs items to pair on"):
        grid_of([saved("a / 1 / 0", "one.csv"), saved("b / 1 / 1", "two.csv")], **COLUMNS)


def test_a_grid_beyond_the_limit_is_refused_before_it_is_made():
    rows = np.arange(10**5)
    with pytest.raises(ValueError, match="100,000 arms by 50,000 items are more than the limit of 50,000,000 cells"):
        grid_of(pd.DataFrame({"arm": rows, "item": rows // 2, "reward": 1}), **ITEM)


@needs_data
def test_the_long_and_the_wide_file_of_a_benchmark_agree():
    long = grid_of(DATA / "llm/humaneval+.jsonl", arm_column="model", item_column="example_id", reward_column="pass1")
    wide = grid_of(DATA / "llm/humaneval_plus_wide.csv", **WIDE)
    assert (long.scores.shape, long.items, cells_in(long)) == ((49, 164), wide.items, cells_in(wide))
