"""--where, --values, several arm columns and nested lists, through every interface."""

import json
import shlex

import gymnasium as gym
import pandas as pd
import pytest

from bandit_envs import advise, evaluate
from bandit_envs.evaluation.planning.repeat_command import command, typable
from bandit_envs.warning_types import TableWarning
from table_support import LENIENT, LONG, STRICT, arms_of, table_of

pytestmark = STRICT

RUNS = "model,code,ok,rate,error,score / a,0,TRUE,0.10,,1 / a,1,FALSE,0.5,crash,0 / b,0.0,true,0.1,NA,0.5"


@pytest.mark.parametrize(
    "where",
    ["code=0", "code!=1", "code == 0.0", "ok=true", "OK=1", "rate=.1", "error=", "error!=c*", "error != 'crash'"],
)
@pytest.mark.parametrize("format", ["csv", "semicolons", "frame"])
def test_where_matches_by_text_number_or_truth(where, format, saved):
    data = saved(RUNS.replace(",", ";").replace(".", ",") if format == "semicolons" else RUNS)
    data = pd.read_csv(data) if format == "frame" else data
    assert arms_of(data, where=where, **LONG) == {"a": (1, 1), "b": (1, 0.5)}


def test_conditions_all_hold_and_commas_give_a_choice(saved):
    path = saved("model,version,score / a,3.1,1 / a,3.10,0 / b,3.1,0.5 / c,3.1,0")
    table = table_of(path, where=["version=3.1", "model=a,b"], **LONG)
    assert (table.names, table.means.tolist()) == (["a", "b"], [1, 0.5])
    assert "2 that are ruled out by --where" in table.reading


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("cod=0", r"--where 'cod=0': unknown column 'cod' \(did you mean 'code'\?\)"),
        ("error=hang", "--where 'error=hang' matches no row; that column holds 'crash'"),
        (["model=a", "model=b"], "no row meets every --where.*COLUMN=a,b"),
        *[(each, "takes COLUMN=VALUE") for each in ("code", "code>=1", "=1", {"code": 0})],
    ],
)
def test_a_where_that_cannot_be_met_names_the_cause(where, message, saved):
    with pytest.raises(ValueError, match=message):
        table_of(saved(RUNS), where=where, **LONG)


def test_a_file_that_loses_all_its_rows_is_named(saved):
    files = [saved(f"code,score / {code},1", f"{name}.csv") for name, code in zip("abc", "001", strict=True)]
    with pytest.warns(TableWarning, match="no row of 'c' matches --where"):
        assert list(arms_of(files, where="code=0")) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("model,size,score / a,1.0,1 / a,07,0 / b,1.0,1", {}),
        ("size,x,model / 1.0,1,a / 07,0,a / 1.0,1,b", {"wide": True}),
        ("model,size,n,of / a,1.0,1,1 / a,07,0,1 / b,1.0,1,1", {"successes_column": "n", "trials_column": "of"}),
        ("model,size,score / a,1.0,1 / a,07,0 / c,2,1 / b,1.0,1", {"leave_out": "c"}),
    ],
)
@pytest.mark.parametrize("columns", [["model", "size"], "model,size"])
def test_each_combination_of_the_arm_columns_is_an_arm(text, options, columns, saved):
    assert arms_of(saved(text), arm_column=columns, **options) == {"a,07": (1, 0), "a,1.0": (1, 1), "b,1.0": (1, 1)}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("model,score / a,C / a,I / b,P / b,P", {}),
        ("a,C / a,N / b,P / b,P", {}),
        ("model,q1,q2 / a,C,I / b,P,P", {"wide": True}),
        ("a,Good / a,None / b,fair / b,0.5", {"values": "good=1,fair=0.5,none=0"}),
        ("a,b / 0,2 / 1.0,2", {"values": {0: 1, 1: 0, 2: 0.5}, "arms_in_columns": True}),
        ("model,score / a,1 s / a,0ms / b,500 ms / b,0:00:00.5", {}),
    ],
)
def test_words_and_durations_have_values(text, options, saved):
    assert arms_of(saved(text), **options) == {"a": (2, 0.5), "b": (2, 0.5)}


@pytest.mark.parametrize("cells", [("good", "bad"), ("P", "F"), ("A", "C"), ("C", "3")])
def test_other_words_are_refused_with_the_flag_that_reads_them(cells, saved):
    with pytest.raises(ValueError, match=r"row 2.*--values good=1,bad=0"):
        table_of(saved("model,score / a,{} / b,{}".format(*cells)))


@LENIENT
def test_the_words_give_the_bounds_unless_numbers_stand_among_them():
    frame = pd.DataFrame({"model": ["a", "b"] * 100, "score": ["good", "bad", "fair", "bad"] * 50})
    assert advise(frame, values="good=3,fair=2,bad=1").decided
    assert not advise(frame.replace("fair", "2"), values="good=3,bad=1").decided


@pytest.mark.parametrize(
    ("records", "options"),
    [
        ([{"arm": "a", "t": [[1, 0], [[0.5]]]}, {"arm": "b", "t": 1}], {"reward_column": "t"}),
        (
            [{"arm": "a", "t": [1, 0, 9, 0.5], "code": [0, 0, 1, 0]}, {"arm": "b", "t": [1], "code": 0}],
            {"reward_column": "t", "where": "code=0"},
        ),
        (
            [{"x": [{"by": "a", "y": [{"z": [1, 0]}, {"z": [0.5]}]}, {"by": "b", "y": [{"z": [1]}]}]}],
            {"arm_column": "x.by", "reward_column": "x.y.z"},
        ),
    ],
)
def test_lists_unroll_at_any_depth(records, options, saved):
    assert arms_of(saved(json.dumps(records), "t.json"), **options) == {"a": (3, 0.5), "b": (1, 1)}


def test_a_list_that_names_an_arm_stays_whole_and_one_out_of_step_is_refused():
    frame = pd.DataFrame({"layers": [[8, 8], [4, 2]], "t": [[1, 0], [1, 1]], "tags": [["x"], ["y"]]})
    assert arms_of(frame, arm_column="layers", reward_column="t") == {"[8, 8]": (2, 0.5), "[4, 2]": (2, 1)}
    with pytest.raises(ValueError, match="not as long as those of the rewards"):
        table_of(frame, arm_column="layers", reward_column="t", where="tags=x")


def test_the_flags_reach_an_env_a_suite_and_the_repeat_command(saved, cli):
    saved("model,size,filter,score / a,1,x,good / a,2,x,bad / a,1,y,bad / a,2,z,good", "t.csv")
    options = {"arm_column": ["model", "size"], "where": ["filter!=y", "filter!=z"], "values": {"good": 1, "bad": 0}}
    assert list(gym.make("BestArm-v0", data="t.csv", **options).unwrapped.arm_names) == ["a,1", "a,2"]
    suite = saved(
        'version = 1 / track = "guaranteed" / [[problems]] / env = "BestArm-v0" / data = "t.csv" / '
        'arm_column = ["model", "size"] / where = "filter=x" / values = {good = 1, bad = 0}',
        "mine.toml",
    )
    assert set(evaluate(str(suite), ["auto"], episodes=2, jobs=1).episodes["outcome"]) == {"correct"}
    line = command("BestArm-v0", {}, {key: typable(value) for key, value in options.items()})
    advice = json.loads(cli(f"advise t.csv --json {shlex.join(shlex.split(line)[3:])}").out)
    assert advice["leader"] == "a,1"
