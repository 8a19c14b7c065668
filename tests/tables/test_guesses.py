import pytest

from bandit_envs.warning_types import TableWarning
from table_support import CLICKS, LENIENT, STRICT, WIDE, arms_of, table_of

pytestmark = STRICT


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


@pytest.mark.parametrize(
    ("text", "options"),
    [("variant,day,score / a,1,1 / b,1,0", {"reward_column": "score"}), ("page,clicks,views / a,1,2 / b,0,2", CLICKS)],
)
def test_a_file_that_may_hold_several_arms_is_not_merged_silently(text, options, saved):
    with pytest.warns(TableWarning, match="read as one arm.*--arm-column"):
        assert list(arms_of([saved(text, "may.csv"), saved(text, "june.csv")], **options)) == ["may", "june"]
