"""What a run prints to repeat itself does so, whatever its values are."""

import shlex
from fractions import Fraction

import pandas as pd
import pytest

from bandit_envs.evaluation import evaluate, load_results
from bandit_envs.evaluation.text import printable
from bandit_envs.inputs.specs import parse_spec, spec_with_path
from support import untimed

COUNTS = 'arm,"good, fast",bad\na,3,1\nb,1,3\n'
FILES = {"counts.csv": COUNTS, "wide.csv": "arm,1,2,3\na,1,0,9\nb,0,0,9\n", "\x1b[1m.csv": "arm,reward\na,1\nb,0\n"}


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize(
    "arguments",
    [
        {"sweep": {"means": {"python": [1, 0], "rust": [0, 2]}}},
        {"sweep": {"means": {1: [1, 0], 2: [2, 0]}}},
        {"data": "counts.csv", "count_columns": {"good, fast": 1, "bad": 0}},
        {"data": "counts.csv", "sweep": {"count_columns": [{"good, fast": reward, "bad": 0} for reward in (1, 2)]}},
        {"data": "wide.csv", "wide": True, "columns": [1, 2], "sweep": {"delta": [0.1]}},
        {"data": "\x1b[1m.csv"},
        {"means": range(3), "deviations": pd.Series([1, 2, 3]), "delta": Fraction(1, 10)},
    ],
)
def test_the_printed_command_gives_the_same_episodes(arguments, cli, tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    results = evaluate("BestArm-v0", "uniform,pulls=2", episodes=3, jobs=1, **arguments)
    printed = printable(results.command)
    if printed.startswith("evaluate("):
        again = eval(printed)
    else:
        assert cli(shlex.join([*shlex.split(printed)[1:], "--jobs", "1", "--out", "again"])).status == 0
        again = load_results("again")
    pd.testing.assert_frame_equal(untimed(again.episodes), untimed(results.episodes))


@pytest.mark.parametrize("path", ["a.zip", "cost=1,seed=2.zip", "it's,a=1.zip", "1e3", "none", " a", r"C:\new,a=1.zip"])
def test_a_spec_gives_back_any_path(path):
    assert parse_spec(spec_with_path("sb3", path) + ",growth=0.1") == ("sb3", {"path": path, "growth": 0.1})


def test_an_ordinary_path_needs_no_quotes():
    assert spec_with_path("sb3", "my models/a,b.zip") == "sb3,path=my models/a,b.zip"
