"""Input that is too large or too deep is refused at once, with its cause."""

import functools
import itertools
import os

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import audit, evaluate, record, train
from bandit_envs.evaluation.planning import sweeps

DELTAS = np.linspace(0.01, 0.3, 300).tolist()
PROBLEM = 'env = "BestArm-v0"\n[[problems]]\n'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_arms": 10**6, "sweep": {"delta": DELTAS}}, "at least 4.8 GB"),
        ({"means": range(10**12)}, "means may have at most 10,000,000 numbers"),
        ({"deviations": range(10**30)}, "deviations may have at most"),
        ({"sweep": {"means": [range(10**12)]}}, "means may have at most"),
        ({"n_arms": functools.reduce(lambda inner, _: [inner], range(5000), [])}, "n_arms must be a whole number"),
        ({"means": "power,alpha=" + "-" * 5000 + "1"}, "alpha must be a finite number"),
        ({"agents": itertools.repeat("random")}, "at most 10,000 agents"),
    ],
)
def test_a_run_is_refused_in_a_few_lines(arguments, message):
    with pytest.raises(ValueError, match=message) as raised:
        evaluate("BestArm-v0", **{"agents": "random"} | arguments)
    assert len(str(raised.value)) < 300


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("means = " + "[" * 5000 + "]" * 5000, "cannot read it as TOML"),
        ("means" + ".a" * 100 + " = 1", "nested more than 20 deep"),
        (f"n_arms = 1000000\nsweep.delta = {DELTAS}", "at least 4.8 GB"),
    ],
    ids=["lists", "tables", "sweep"],
)
def test_a_suite_is_refused(text, message, saved):
    with pytest.raises(ValueError, match=message):
        evaluate(saved(PROBLEM + text, "suite.toml"), "random")


def test_tables_and_different_problems_count_towards_the_memory(monkeypatch):
    monkeypatch.setattr(sweeps, "MOST_NUMBERS", 1000)
    table = pd.DataFrame({"arm": ["a", "b"] * 200, "reward": np.arange(400.0)})
    for arguments in ({"data": table, "sweep": {"delta": DELTAS[:3]}}, {"sweep": {"n_arms": [200, 201, 202]}}):
        with pytest.raises(ValueError, match="split the problems among several runs"):
            evaluate("BestArm-v0", "random", **arguments)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_named_pipe_is_no_suite(tmp_path):
    os.mkfifo(tmp_path / "suite.toml")
    with pytest.raises(ValueError, match="no ordinary file"):
        evaluate(tmp_path / "suite.toml")


def test_other_jobs_have_limits_too(tmp_path):
    with pytest.raises(ValueError, match="episodes must be at most"):
        record("random", gym.make("BestArm-v0"), episodes=10**15)
    with pytest.raises(ValueError, match="at most 16"):
        train("BestArm-v0", tmp_path / "model.zip", network="set", sizes=range(2, 10**12))
    with pytest.raises(ValueError, match="n_arms must be at most 1,000,000"):
        audit("BestArm-v0", "random", n_arms=10**7)
