"""Advice on rewards without bounds, and on rewards that are clipped to a cap."""

import json

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import SetupWarning, Study, advise
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from table_support import LENIENT

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SPENT = pd.DataFrame({"arm": ["a", "b"] * 200, "reward": [9, 2, 8, 1] * 99 + [7, 5000, -3, 1]})


@LENIENT
def test_rare_stalls_mislead_a_guessed_range_but_not_the_default():
    rng, runs = np.random.default_rng(0), 20
    wrong = np.zeros(2, int)
    for _ in range(runs):
        stalling = rng.normal(100, 5, 100) + 10_000 * (rng.random(100) < 0.004)
        table = pd.DataFrame({"stalling": stalling, "steady": rng.normal(120, 5, 100)})
        guess = (table.min(axis=None), table.max(axis=None))
        wrong += [
            advise(table, arms_in_columns=True, minimize=True, bounds=each).answer == "stalling"
            for each in (None, guess)
        ]
    assert wrong[0] == 0
    assert chance_of_as_many(int(wrong[1]), runs, 0.05) < 1e-6


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (SPENT, {}),
        (SPENT, {"k": 1}),
        (SPENT, {"threshold": 1e6}),
        (SPENT.assign(day=1), {}),
        (SPENT.assign(reward=7), {}),
    ],
)
def test_without_bounds_there_are_means_and_a_way_to_a_verdict(table, options):
    with pytest.warns(SetupWarning, match="no bounds were stated"):
        advice = advise(table, **options)
    assert (advice.decided, advice.guarantee[:4], advice.ruled_out, advice.settled) == (False, "none", [], {})
    assert advice.arms.set_index("arm")["mean"].to_dict() == pytest.approx(
        table.groupby("arm")["reward"].mean().to_dict()
    )
    assert json.loads(json.dumps(advice.to_dict(), allow_nan=False))["intervals"]["a"] == [None, None]
    ways = [advice.verdict.index(way) for way in ("--bounds", "--clip", "by='wins'", "--sigma unknown")]
    assert ways == sorted(ways)


def test_clipped_rewards_are_counted_and_proved(cli):
    SPENT.to_csv("spent.csv", index=False)
    assert "give --clip" in cli("advise spent.csv --bounds 0,10").err
    facts = json.loads(cli("advise spent.csv --bounds 0,10 --clip --json").out)
    by_hand = advise(SPENT.assign(reward=SPENT["reward"].clip(0, 10)), bounds=(0, 10)).to_dict()
    assert (facts["answer"], facts["clipped"], facts["guarantee"][:6]) == ("a", 2, "proved")
    assert (facts["arms"], facts["intervals"]) == (by_hand["arms"], by_hand["intervals"])
    assert "clipped to lie from 0 to 10. Clipped so far: 2." in facts["note"]


@pytest.mark.parametrize("paired", [True, False])
def test_repeats_are_clipped_before_they_are_averaged(paired):
    table = pd.DataFrame({"arm": list("aab"), "item": "x", "reward": [0, 100, 6]})
    advice = advise(table, item_column="item", bounds=(0, 10), clip=True, paired=paired)
    assert (advice.arms["mean"].tolist(), advice.clipped) == ([6, 5], 1)


def test_counted_rewards_and_missing_cells_are_clipped_too():
    counts = pd.DataFrame({"arm": ["a", "b"], "big": [3, 4], "none": [7, 6]})
    assert advise(counts, count_columns="big=500,none=0", bounds=(0, 10), clip=True).clipped == 7
    cells = pd.DataFrame({"arm": list("aab"), "item": list("xyx"), "reward": [1, 2, 4]})
    advice = advise(cells, item_column="item", missing_as=99, bounds=(0, 10), clip=True)
    assert (advice.arms["mean"].tolist(), advice.clipped) == ([7, 1.5], 1)


def test_clip_needs_bounds_and_a_table(tmp_path, unsynced):
    with pytest.raises(ValueError, match="clip needs bounds"):
        advise(SPENT, clip=True)
    Study(["a", "b"], bounds=(0, 1), log=tmp_path / "log.csv")
    with pytest.raises(ValueError, match="clip is for a table"):
        advise(tmp_path / "log.csv", bounds=(0, 1), clip=True)
