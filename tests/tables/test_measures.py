import pandas as pd
import pytest

from bandit_envs import advise
from bandit_envs.warning_types import TableWarning
from table_support import LONG, STRICT, arms_of, table_of

pytestmark = STRICT


@pytest.mark.parametrize("name", ["metric", "Metric Name", "filter", "unit", "score_unit", "statistic", "run_type"])
def test_an_arm_that_mixes_measures_is_refused_until_one_is_chosen(name, saved):
    path = saved(f"model,{name},score / a,none,1 / a,other,0 / b,none,0 / b,other,0.5")
    with pytest.raises(ValueError, match=f"rows of 'a' differ in '{name}'.*--where '?{name}=none"):
        advise(path, **LONG)
    assert arms_of(path, where=f"{name}=other", **LONG) == {"a": (1, 0), "b": (1, 0.5)}
    assert arms_of(path, where=f"{name}=*", **LONG) == {"a": (2, 0.5), "b": (2, 0.25)}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("model,metric,x,y / a,acc,1,0 / a,f1,0,0", {"wide": True, "columns": "x,y"}),
        ("metric,a,b / acc,1,0 / f1,0,0", {"arms_in_columns": True}),
        ("arm,metric,n,of / a,click,1,2 / a,buy,0,2", {"successes_column": "n", "trials_column": "of"}),
        ("model,metric,score / a,acc,1 / a,f1,0 / a,auc,0", LONG | {"where": "metric!=auc"}),
        ("model,stat,score / a,,1 / a,stddev,0", LONG),
        ("model,unit,score / a,ops/s,1 / b,s/op,0", LONG),
        ("model,run_type,score / a,iteration,1 / a_mean,aggregate,0", LONG),
    ],
)
@pytest.mark.usefixtures("recwarn")
def test_every_shape_refuses_a_mixture(text, options, saved):
    with pytest.raises(ValueError, match=r"differ in.*--where"):
        table_of(saved(text), **options)


def test_a_mixture_across_files_is_refused(saved):
    files = [saved(f"model,metric,score / a,{name},1 / b,{name},0", f"{name}.csv") for name in ("acc", "f1")]
    with pytest.raises(ValueError, match="rows of 'a' differ in 'metric'"):
        table_of(files, **LONG)


def test_arms_that_differ_in_a_metric_get_a_warning_since_it_may_be_their_setting(saved):
    with pytest.warns(TableWarning, match="the arms differ in 'metric'"):
        assert arms_of(saved("model,metric,score / a,cosine,1 / b,l2,0"), **LONG) == {"a": (1, 1), "b": (1, 0)}


def test_times_are_converted_to_the_smallest_unit_also_across_files(saved):
    files = [
        saved("real_time,time_unit / 500,ns / 0.7,µs", "quick.csv"),
        saved("real_time,time_unit / 2,ms", "slow.csv"),
    ]
    assert arms_of(files, reward_column="real_time") == {"quick": (2, 600), "slow": (1, 2e6)}
    assert "all times in ns, by 'time_unit'" in table_of(files, reward_column="real_time").reading


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"metric": ["acc"] * 60}, {}),
        ({"metric": range(60)}, {}),
        ({"unit": [f"patient {each}" for each in range(60)]}, {}),
        ({"business_unit": ["north", "south"] * 30}, {}),
        ({"time": range(60), "time_unit": ["ns", "ms"] * 30}, {}),
        ({"doc": [{"unit": "kg"}, {"unit": "m"}] * 30}, {}),
        ({"metric": [f"m{each % 30}" for each in range(60)]}, {"item_column": "metric"}),
    ],
)
def test_a_column_that_says_nothing_against_the_rewards_changes_nothing(columns, options):
    frame = pd.DataFrame({"model": ["a"] * 30 + ["b"] * 30, "score": 0.5, **columns})
    assert arms_of(frame, **LONG, **options) == {"a": (30, 0.5), "b": (30, 0.5)}
