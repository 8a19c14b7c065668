import pytest

from bandit_envs.warning_types import TableWarning
from table_support import STRICT, arms_of, table_of

pytestmark = STRICT

SEARCH = (
    "mean_fit_time,params,split0_score,split1_score,rank_test_score / "
    "0.2,small,0.8,0.9,1 / 1.7,large,0.6,0.7,2 / 0.9,medium,0.5,0.6,3"
)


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
    ("text", "options"),
    [("model,x,y,z / a,1,,NA / b,0,1,1", {"wide": True}), ("a,b / 1,0 / ,1 / NA,1", {"arms_in_columns": True})],
)
def test_gaps_in_a_wide_table_are_counted(text, options, saved):
    with pytest.warns(TableWarning, match="2 cells are missing.*--missing-as"):
        table = table_of(saved(text), **options)
    assert table.counts.tolist() == [1, 3]
    assert "Missing cells left out: 2" in table.reading
    assert table_of(saved(text), missing_as=0, **options).means == pytest.approx([1 / 3, 2 / 3])
