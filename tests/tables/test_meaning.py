"""The reader may guess a layout, but never silently a meaning."""

import json

import pandas as pd
import pytest

from bandit_envs.warning_types import TableWarning
from table_support import CLICKS, LENIENT, LONG, STRICT, arms_of, table_of

pytestmark = STRICT

WIDE = {"wide": True}
SEARCH = (
    "mean_fit_time,params,split0_score,split1_score,rank_test_score / "
    "0.2,small,0.8,0.9,1 / 1.7,large,0.6,0.7,2 / 0.9,medium,0.5,0.6,3"
)
GOLD = "task,label / p1,cat / p2,dog"


@pytest.mark.parametrize("names", [("3.1", "3.10"), ("007", "7"), ("1e3", "1000"), ("TRUE", "True"), ("NA", "null")])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("version,clicks,views / {},0,1 / {},1,1", CLICKS),
        ("clicks,views,version / 0,1,{} / 1,1,{}", CLICKS),
        (",version,score / 0,{},0 / 1,{},1", {}),
        ("version,first / {},0 / {},1", WIDE),
        ("{},{} / 0,1", {"arms_in_columns": True, "header_row": 1}),
    ],
)
@LENIENT
def test_names_stay_text(names, text, options, saved):
    assert arms_of(saved(text.format(*names)), **options) == {names[0]: (1, 0), names[1]: (1, 1)}


@pytest.mark.parametrize("format", ["json", "parquet"])
def test_long_ids_beside_a_null_stay_apart(format, saved, tmp_path):
    ids = [1234567890123456789, 1234567890123456788, None]
    path = saved(json.dumps({"model": ids, "score": [1, 0, None]}), f"table.{format}")
    if format == "parquet":
        pd.DataFrame({"model": pd.Series(ids, dtype=object), "score": [1, 0, None]}).to_parquet(path)
    assert arms_of(path, **LONG) == {str(ids[0]): (1, 1), str(ids[1]): (1, 0)}


@pytest.mark.parametrize("options", [{}, WIDE])
@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("control,treatment / 0,1 / 1,1", [0.5, 1]),
        ("control,treatment / 12.5,13.5 / 11.5,14.5", [12, 14]),
        ("control,treatment / fail,pass / pass,pass", [0.5, 1]),
        ("control,variant1,variant2 / 3,4,5 / 4,4,2", [3.5, 4, 3.5]),
    ],
)
def test_a_column_for_each_arm_is_refused_until_it_is_stated(text, means, options, saved):
    with pytest.raises(ValueError, match="--arms-in-columns") as refusal:
        arms_of(saved(text), **options)
    assert "--arm-column" in str(refusal.value)
    assert list(arms_of(saved(text), arms_in_columns=True).values()) == [(2, mean) for mean in means]


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("group,spent / 0,1 / 1,0", {}, ["0", "1"]),
        ("treated,bought / 0,1 / 1,0", {}, ["0", "1"]),
        ("treated,came / 0,1 / 1,0", {"arm_column": "treated"}, ["0", "1"]),
        ("1,5 / 2,3 / 1,4", {}, ["1", "2"]),
        ("dose,pulse / 2,1 / 3,2 / 2,3 / 3,4 / 2,5 / 3,6", {}, ["2", "3"]),
        ("rate,fold1,fold2 / 0.1,0.5,0.6 / 0.3,0.2,0.3", WIDE, ["0.1", "0.3"]),
        ("score,model / 1,a / 0,b", {}, ["a", "b"]),
    ],
)
@LENIENT
def test_the_column_of_names_is_found_where_something_shows_it(text, options, names, saved):
    assert list(arms_of(saved(text), **options)) == names


def test_a_wide_table_lists_its_columns_and_warns_of_odd_ones(saved):
    with pytest.warns(TableWarning, match="'mean_fit_time', 'rank_test_score' may hold no rewards.*--columns"):
        table = table_of(saved(SEARCH), wide=True, arm_column="params")
    assert "rewards from 'mean_fit_time', 'split0_score', 'split1_score', 'rank_test_score'" in table.reading


@pytest.mark.parametrize("columns", ["split*_score", "split0_score,Split1_score", ["split0*", "split1*"]])
def test_columns_chooses_the_rewards(columns, saved):
    table = table_of(saved(SEARCH), wide=True, arm_column="params", columns=columns)
    assert table.means == pytest.approx([0.85, 0.65, 0.55])
    assert "Columns left out: 'mean_fit_time', 'rank_test_score'" in table.reading


@pytest.mark.parametrize("text", [",model,a,b / 0,x,1,0 / 1,y,1,1", "model,a,b,Mean / x,1,0,0.5 / y,1,1,1"])
def test_an_index_or_a_summary_column_is_left_out(text, saved):
    with pytest.warns(TableWarning, match="does not look like observations.*--columns"):
        assert arms_of(saved(text), wide=True, arm_column="model") == {"x": (2, 0.5), "y": (2, 1)}


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("a,1,10 / b,2,10 / Total: Account,3,20 / Total: Search,3,20", "row 4 looks like a row of totals.*1 more"),
        ("Total,3,20 / a,1,10 / b,2,10", "row 2 looks like a row of totals"),
        ("a,1,10 / b,2,10 / all,3,20", "row 4 looks like a row of totals"),
        ("a,1,10 / b,2,10 / Overall,3,19", "row 4 looks like a row of totals"),
        ("a,1,10 / north Total,1,10 / b,2,10 / south Total,2,10 / Grand Total,3,20", "totals.*2 more"),
        ("a,1,10 / b,2,10 /  / Exported on Monday", "row 5 looks like a note"),
    ],
)
def test_summaries_are_left_out_with_a_warning(rows, warning, saved):
    with pytest.warns(TableWarning, match=warning):
        assert arms_of(saved("page,clicks,views / " + rows), **CLICKS) == {"a": (10, 0.1), "b": (10, 0.2)}


def test_a_total_is_known_by_a_label_outside_the_column_of_names(saved):
    path = saved("state,page,clicks,views / On,a,1,10 / On,b,2,10 / Total: Pages, --,3,20 / Total: Account,,3,20")
    with pytest.warns(TableWarning, match="totals"):
        table = table_of(path, arm_column="page", **CLICKS)
    assert table.names == ["a", "b"]
    assert "Rows left out: 2 that look like" in table.reading


@pytest.mark.parametrize("name", ["all", "Total Recall", "mean"])
def test_an_arm_whose_numbers_are_no_total_stays(name, saved):
    path = saved(f"page,clicks,views / a,1,10 / b,2,10 / {name},9,10")
    with pytest.warns(TableWarning, match=f"are kept.*--leave-out '{name}'"):
        assert arms_of(path, **CLICKS)[name] == (10, 0.9)


@pytest.mark.parametrize("patterns", ["Summe*,test", ["Summe*", "test"]])
def test_leave_out_drops_the_rows_in_which_any_text_matches(patterns, saved):
    path = saved("model,phase,score / a,live,1 / a,test,0 / b,live,0 / Summe 2024,,many")
    table = table_of(path, leave_out=patterns, **LONG)
    assert (table.names, table.means.tolist()) == (["a", "b"], [1, 0])
    assert "2 that match --leave-out" in table.reading


def test_a_pattern_that_leaves_nothing_out_gets_a_warning(saved):
    with pytest.warns(TableWarning, match="matches no cell"):
        arms_of(saved("model,score / a,1 / b,0"), leave_out="c*")


@pytest.mark.parametrize(
    "text",
    [
        "photo,kind,who / p1,cat,w1 / p2,dog,w1 / p1,dog,w2 / p2,dog,w2",
        "who,photo,kind / w1,p1,cat / w1,p2,dog / w2,p1,dog / w2,p2,dog",
        "hit,who,photo,kind / h1,w1,p1,cat / h2,w1,p2,dog / h1,w2,p1,dog / h2,w2,p2,dog",
    ],
)
def test_unknown_crowd_columns_are_refused_until_they_are_named(text, saved):
    gold = saved(GOLD, "gold.csv")
    with pytest.raises(ValueError, match="--item-column"):
        arms_of(saved(text), gold=gold)
    named = {"item_column": "photo", "arm_column": "who", "reward_column": "kind"}
    assert arms_of(saved(text), gold=gold, **named) == {"w1": (2, 1), "w2": (2, 0.5)}


def test_crowd_columns_that_are_taken_in_order_get_a_warning(saved):
    with pytest.warns(TableWarning, match="in this order.*--item-column"):
        assert arms_of(saved("photo,who,kind / p1,w1,cat / p2,w1,cat"), gold=saved(GOLD, "gold.csv")) == {
            "w1": (2, 0.5)
        }


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,0 / b,1 / a,1", {"arm_column": "1"}),
        ("a,1 / b,1 / a,0", {"arm_column": 1}),
        ("a,1,x / b,1,y / a,0,z", {"arm_column": "1", "reward_column": "2"}),
        ("1,2,x / 2,1,y / 1,0,z", {"arm_column": "1", "reward_column": "2"}),
        ("a,1,9 / b,2,3 / c,1,5", {"successes_column": "2", "trials_column": "3"}),
        ("ann,11,0 / bob,11,0 / ann,12,1 / bob,12,0", {"arm_column": "1", "gold": "11,0 / 12,1"}),
    ],
)
def test_a_columns_number_is_not_looked_for_among_the_data(text, options, saved):
    if "gold" in options:
        options = options | {"gold": saved(options["gold"], "gold.csv")}
    table = table_of(saved(text), **options)
    assert table.reading == table_of(saved(text), header_row=0, **options).reading
    assert f"in {text.count('/') + 1} rows" in table.reading


def test_columns_may_be_named_by_numbers(saved):
    assert arms_of(saved("film,1,2,3 / a,1,0,1"), count_columns="1=1,2=2,3=3") == {"a": (2, 2)}
    assert arms_of(saved("town,2023 / a,1 / b,3"), reward_column="2023") == {"a": (1, 1), "b": (1, 3)}


def test_a_first_row_that_could_be_data_is_not_dropped(saved):
    path = saved("a,Y / b,N / c,Y")
    with pytest.raises(ValueError, match="--header-row"):
        arms_of(path)
    assert list(arms_of(path, header_row=0)) == ["a", "b", "c"]
    assert arms_of(saved("a,pass / b,fail / a,fail")) == {"a": (2, 0.5), "b": (1, 0)}
    assert arms_of(saved("prompt,pass / a,1 / b,0")) == {"a": (1, 1), "b": (1, 0)}


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_a_dot_that_may_group_thousands_needs_the_decimal_mark(separator, saved):
    path = saved("page,clicks,views / a,5,10.000 / b,2,20.000".replace(",", separator))
    with pytest.raises(ValueError, match=r"'10\.000' could be.*--decimal"):
        arms_of(path, **CLICKS)
    assert arms_of(path, decimal=",", **CLICKS) == {"a": (10_000, 0.0005), "b": (20_000, 0.0001)}
    assert arms_of(path, decimal=".", **CLICKS) == {"a": (10, 0.5), "b": (20, 0.1)}


def test_thousands_in_a_count_are_read_between_commas_too(saved):
    assert arms_of(saved('page,clicks,views / a,5,"10,000"'), **CLICKS) == {"a": (10_000, 0.0005)}
    assert arms_of(saved("page,clicks,views / a,5,10.000"), decimal=",", **CLICKS) == {"a": (10_000, 0.0005)}


def test_another_cell_may_prove_the_decimal_mark(saved):
    assert arms_of(saved("model\tscore / a\t1.234 / b\t0.567")) == {"a": (1, 1.234), "b": (1, 0.567)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wide": True, "arms_in_columns": True}, "different shapes"),
        ({"columns": "score"}, "--columns goes with --wide"),
        ({"wide": True, "columns": "fold*"}, r"--columns 'fold\*' matches none of 'score'"),
        ({"wide": True, "item_column": "score"}, "--item-column does not go with --wide"),
        ({"item_column": "model", **LONG}, "--item-column needs a column of its own"),
        ({"missing_as": "none"}, "--missing-as must be a finite number"),
        ({"leave_out": "*"}, "no observations.*--leave-out"),
    ],
)
def test_flags_that_cannot_apply_are_refused(options, message, saved):
    with pytest.raises(ValueError, match=message):
        arms_of(saved("model,score / a,1 / b,0"), **options)
