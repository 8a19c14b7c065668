"""Tables whose arms share items are paired by default, under a test that lets them grow."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import SetupWarning, advise
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from bandit_envs.stopping.certificate import rejects_mean_below
from bandit_envs.stopping.growing_certificate import GrowingTable
from table_support import LENIENT, LONG

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def long_table(**scores):
    rows = [(model, f"q{item}", score) for model, own in scores.items() for item, score in enumerate(own)]
    return pd.DataFrame(rows, columns=["model", "item", "score"]).astype({"score": float})


def sorted_benchmark(seed):
    """The items run from easy to hard, and the worse model has had only the first quarter."""
    draws, chances = np.random.default_rng(seed).random((2, 600)), np.linspace(1, 0.1, 600)
    return long_table(good=draws[0] < chances, bad=(draws[1] < chances - 0.1)[:150])


def test_a_half_scored_sorted_benchmark_misleads_only_unpaired_advice():
    runs = 12
    paired, unpaired = (
        sum(advise(sorted_benchmark(seed), paired=each, **LONG).answer == "bad" for seed in range(runs))
        for each in (None, False)
    )
    assert chance_of_as_many(paired, runs, 0.05) > 0.05
    assert chance_of_as_many(unpaired, runs, 0.05) < 1e-6


def test_the_leader_is_the_arm_that_does_better_on_the_same_items():
    advice = advise(sorted_benchmark(0), **LONG)
    assert (advice.leader, advice.arms["mean"].is_monotonic_increasing) == ("good", True)
    assert "means are over different items" in advice.note


def in_columns(table):
    return table.pivot(index="item", columns="model", values="score")


@pytest.mark.parametrize(
    "layout",
    [
        lambda table: (table, {"item_column": "item"}),
        lambda table: (table.rename(columns={"item": "id"}), LONG),
        lambda table: (table.assign(reply=list("uvwxyz"), kind="sums", file=table["item"]).drop(columns="item"), LONG),
        lambda table: (table.assign(date=np.where(table["model"] == "bad", "2026-01-01", None)), LONG),
        lambda table: (in_columns(table), {"arms_in_columns": True}),
        lambda table: (in_columns(table).rename_axis(None), {"arms_in_columns": True}),
        lambda table: (in_columns(table).T, {"wide": True}),
    ],
)
def test_every_layout_with_items_is_paired(layout):
    table = long_table(good=[1, 1, 0, 1], bad=[1, 0])
    data, options = layout(table)
    advice = advise(data, **options)
    assert str(advice) == str(advise(table, item_column="item", paired=True, target="population"))
    assert "--no-paired" in advice.reading


def test_files_are_paired_by_their_own_columns_and_the_flag_turns_that_off(cli, tmp_path):
    (tmp_path / "old.csv").write_text("doc_id,acc\n1,0\n2,1\n")
    (tmp_path / "new.csv").write_text("question,acc\n2,1\n1,1\n")
    facts = [
        json.loads(cli(f"advise old.csv new.csv --reward-column acc --json {flags}").out)
        for flags in ("", "--no-paired", "--target table")
    ]
    assert [(each["target"], each["answer"]) for each in facts] == [
        ("population", None),
        (None, None),
        ("table", "new"),
    ]


@pytest.mark.parametrize(
    ("items", "options", "target"),
    [
        ("abcd cdxy", {}, "population"),
        ("abcd dxyz", {}, None),
        ("abcd abcd", {"threshold": 0.5}, None),
        ("abcd abcd", {"sigma": 1}, None),
        ("abcd abcd", {"item_column": ""}, None),
        ("abcd aabc", {"item_column": "item"}, "population"),
    ],
)
def test_it_takes_half_of_an_arms_items_and_a_question_that_can_be_paired(items, options, target):
    table = pd.DataFrame({"model": list("aaaabbbb"), "item": list(items.replace(" ", "")), "score": [0, 1] * 4})
    assert advise(table, **LONG, **options).target == target


@pytest.mark.parametrize("columns", [["0", "1", "2"], ["run1", "run2", "run3"], ["x1", "x2", "x3"]])
def test_numbered_runs_are_no_items(columns):
    assert advise(pd.DataFrame([[1, 0, 1], [0, 0, 1]], ["a", "b"], columns), wide=True).target is None


def test_a_grid_beyond_the_limit_is_not_built(monkeypatch):
    monkeypatch.setattr("bandit_envs.tables.sampling.MOST_CELLS", 3)
    assert advise(long_table(a=[1, 0], b=[1, 1]), **LONG).target is None


def test_pairing_comes_before_periods():
    with pytest.warns(UserWarning, match="--period-column is not used"):
        advice = advise(long_table(a=[1, 0], b=[1, 1]).assign(day=1), period_column="day", **LONG)
    assert (advice.target, advice.periods) == ("population", None)


@pytest.mark.parametrize("options", [{"threshold": 0.6}, {"sigma": 0.5}])
def test_what_cannot_be_paired_gets_no_verdict_if_the_unshared_items_differ(options):
    with pytest.warns(SetupWarning, match="good scores differently on the items that other arms lack"):
        assert not advise(sorted_benchmark(0), **LONG, **options).decided


@pytest.mark.parametrize(
    ("scores", "options", "finding"),
    [
        ({"a": [1, 1, 0], "b": [1, 0, 0]}, {}, "the best is a."),
        ({"a": [1, 1, 0], "b": [1, 0, 0], "c": [0, 1, 1]}, {}, "the lead is shared by a; c."),
        ({"a": [1, 1, 0], "b": [1, 0, 0], "c": [0, 0, 0]}, {"k": 2, "minimize": True}, "the top 2 are c; b."),
        ({"a": [1, 0.02, 1, 0.02], "b": [0.5] * 4}, {"bounds": (0, 1)}, "the best is a."),
        ({"a": [70, 5], "b": [30, 50]}, {}, "the best is b."),
    ],
)
@LENIENT
def test_a_full_table_that_leaves_the_population_open_says_what_is_exact(scores, options, finding):
    advice = advise(long_table(**scores), **LONG, **options)
    assert not advice.decided
    assert advice.leader in finding.split("the")[-1].replace(";", "").rstrip(".").split()
    assert f"On these items alone, {finding} That is exact, and --target table" in str(advice)
    assert advise(long_table(**scores), target="table", **LONG, **options).is_exact


def wealth(outcomes, hashes, mean):
    odds, weights = 9 / 3.0 ** np.arange(8), 0.6 ** np.arange(8)
    subsets = [outcomes[hashes < 2 ** (-step / 2), None] for step in range(21)]
    wealths = [np.average(((1 + odds * each) / (1 + odds * mean)).prod(axis=0), weights=weights) for each in subsets]
    return wealths[0] / 2 + sum(wealths[1:]) / 40


def test_the_intervals_end_where_the_formula_reaches_its_goal_with_empty_cells_at_their_worst():
    rng = np.random.default_rng(0)
    a, b = np.where(rng.random((2, 200)) < 0.05, np.nan, rng.random((2, 200)))
    advice = advise(long_table(a=10 * a + 1, b=10 * b + 1), bounds=(1, 11), seed=5, control="b", **LONG)
    digests = [hashlib.sha256(f"5:q{item}".encode()).digest() for item in range(200)]
    hashes = np.array([int.from_bytes(each[:8], "big") / 2**64 for each in digests])
    low, high = (np.array(advice.intervals["a"]) - 1) / 10
    least, most = np.array(advice.differences["a"]) / 10
    ends = [
        (np.nan_to_num(a, nan=0), low, 4),
        (1 - np.nan_to_num(a, nan=1), 1 - high, 4),
        ((1 + np.nan_to_num(a, nan=0) - np.nan_to_num(b, nan=1)) / 2, (1 + least) / 2, 2),
        ((1 + np.nan_to_num(b, nan=0) - np.nan_to_num(a, nan=1)) / 2, (1 - most) / 2, 2),
    ]
    for outcomes, mean, tests in ends:
        assert wealth(outcomes, hashes, mean) == pytest.approx(tests / 0.05)


def test_the_shortfall_is_the_epsilon_that_would_do():
    table = long_table(**dict(zip("abc", np.random.default_rng(0).random((3, 100)) < 0.5, strict=True)))
    shortfall = advise(table, **LONG).shortfall
    assert [advise(table, epsilon=shortfall * each, **LONG).decided for each in (0.999, 1.001)] == [False, True]


def test_a_table_that_grows_keeps_its_risk_where_the_test_on_prefixes_does_not():
    rng, runs, risk = np.random.default_rng(0), 120, 0.1
    wrong = np.zeros(2, int)
    for _ in range(runs):
        outcomes, hashes = 1.0 * (rng.random(1000) < 0.5), rng.random(1000)
        orders = [hashes[:size].argsort() for size in np.geomspace(10, 1000, 16).astype(int)]
        wrong += [
            any(GrowingTable(outcomes[None, order], hashes[order]).floors(risk)[0] >= 0.5 for order in orders),
            any(rejects_mean_below(outcomes[order], 0.5, risk, 0) for order in orders),
        ]
    growing, on_prefixes = (chance_of_as_many(int(each), runs, risk) for each in wrong)
    assert growing > 0.05
    assert on_prefixes < 0.001


def test_the_default_seed_follows_from_the_arms_names_alone():
    def seed(**scores):
        return advise(long_table(**scores), **LONG).seed

    documented = int(hashlib.sha256(b'["a", "b"]').hexdigest()[:8], 16)
    assert seed(a=[1], b=[0]) == seed(b=[1, 1], a=[0, 1]) == documented != seed(a=[1], b2=[0])
