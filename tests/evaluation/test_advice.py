import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs.evaluation import advise
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from bandit_envs.evaluation.planning.plan import SetupWarning
from support import DATA, needs_data


def on_counts(clicks, views, **options):
    table = pd.DataFrame({"arm": list("abcd"[: len(clicks)]), "clicks": clicks, "views": views})
    return advise(table, successes_column="clicks", trials_column="views", **options)


def test_it_says_who_leads_who_is_out_and_what_comes_next(cli, tmp_path):
    (tmp_path / "pages.csv").write_text("page;clicks;views\nred;210;10000\nblue;200;10000\ngreen;60;10000\n")
    command = "advise pages.csv --successes-column clicks --trials-column views"
    out = cli(command).out
    assert all(words in out for words in ("Read 3 arms", "Leader: red", "Do not stop yet", "Ruled out: green."))
    facts = json.loads(cli(command + " --json").out)
    assert (facts["leader"], facts["decided"], sorted(facts["sample_next"])) == ("red", False, ["blue", "red"])
    assert "You may stop" in cli(command + " --epsilon 0.01").out
    assert json.loads(cli(command + " --minimize --json").out)["leader"] == "green"


def test_it_gains_from_low_variance():
    assert on_counts([600, 400], 20_000).decided
    assert not on_counts([600, 400], 20_000, sigma=0.5).decided
    assert on_counts([600, 400], 20_000, bounds=(0, 1.0001)).decided


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 5000)), min_size=2, max_size=4), st.floats(0.001, 0.3))
def test_the_printed_bounds_are_those_behind_the_verdict(arms, epsilon):
    counts = [round(rate * views) for rate, views in arms], [views for _, views in arms]
    advice = on_counts(*counts, epsilon=epsilon)
    assert advice.decided == (advice.shortfall <= epsilon * (1 + 1e-9))
    assert advice.shortfall == advice.arms["possible_lead"].max()
    assert on_counts(*counts, epsilon=advice.shortfall * 1.001).decided
    assert advice.shortfall < 0.001 or not on_counts(*counts, epsilon=advice.shortfall * 0.99).decided


def test_it_keeps_delta_for_someone_who_looks_often_and_favours_the_leader():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(40):
        views = np.array([2, 2])
        clicks = rng.binomial(views, 0.1)
        while views.sum() < 10**4 and not (advice := on_counts(clicks, views, delta=0.5)).decided:
            more = np.where(np.array(["a", "b"]) == advice.leader, views, views // 2)
            clicks, views = clicks + rng.binomial(more, [0.1001, 0.1]), views + more
        wrong += advice.decided and advice.leader == "b"
    assert chance_of_as_many(wrong, 40, 0.5) > 0.5


@pytest.mark.parametrize("rates", [(0.03, 0.02), (0.6, 0.5, 0.45)])
def test_its_estimate_of_what_it_will_take_is_within_a_factor_of_two(rates):
    more = on_counts(np.multiply(rates, 100).round(), 100).arms["more_samples"].to_numpy(float)
    for factor, decided in ((0.5, False), (2, True)):
        views = 100 + (factor * more).round()
        assert on_counts((views * rates).round(), views).decided == decided


def test_a_tie_asks_for_an_epsilon():
    advice = on_counts([5, 5], 10)
    assert (advice.more_samples, "Give an epsilon" in str(advice)) == (None, True)


def test_the_rival_behind_a_tie_still_gets_a_forecast_and_the_tie_is_named():
    folds = pd.DataFrame([[0.9, 0.8, 0.7], [0.7, 0.9, 0.8], [0.5, 0.6, 0.4]], list("abc")).add_prefix("fold")
    advice = advise(folds, wide=True, bounds=(0, 1))
    assert advice.arms["more_samples"].iloc[2] > 10
    assert f"It has the same mean as {advice.arms['arm'][1]}." in str(advice)
    assert advice.coverage.startswith("With so few observations, every interval still spans all possible rewards.")
    assert "so few" not in on_counts([60, 50], 100).coverage


@needs_data
def test_on_real_decisions():
    cats = {"data": DATA / "ab/cookie_cats.csv", "arm_column": "version", "reward_column": "retention_7"}
    assert [(each.leader, each.decided) for each in (advise(**cats), advise(**cats, epsilon=0.005))] == [
        ("gate_30", False),
        ("gate_30", True),
    ]
    captions = advise(
        DATA / "captions/559_summary_RandomSamping.csv", count_columns="funny=3,somewhat_funny=2,unfunny=1"
    )
    assert (len(captions.arms), captions.decided) == (138, False)
    assert 0 < len(captions.ruled_out) < 136


def test_delta_is_shared_among_the_rivals():
    alone, crowded = on_counts([60, 50], 100, delta=0.01), on_counts([60, 50, 0, 0], 100, delta=0.03)
    assert crowded.shortfall == pytest.approx(alone.shortfall, abs=1e-5)


def test_an_arm_without_data_blocks_a_stop_and_is_sampled_first(cli, tmp_path):
    (tmp_path / "pages.csv").write_text("page,clicks,views\nold,100,1000\nbold,300,1000\nnew,0,0\n")
    command = "advise pages.csv --successes-column clicks --trials-column views"
    facts = json.loads(cli(command + " --json").out)
    assert (facts["leader"], facts["decided"], facts["sample_next"]) == ("bold", False, ["new"])
    assert (facts["arms"][-1]["arm"], facts["arms"][-1]["mean"]) == ("new", None)
    assert "nothing is known about new" in cli(command + " --minimize --sigma 1 --epsilon 5").out


def test_one_arm_has_nothing_to_beat():
    with pytest.warns(SetupWarning, match="only one arm"):
        advice = on_counts([5], 10)
    assert (advice.decided, advice.guarantee[:4]) == (False, "none")
    assert "confidence" not in str(advice)


def normal_table(means, deviation, count, seed=0):
    rewards = np.repeat(means, count) + np.random.default_rng(seed).normal(0, deviation, len(means) * count)
    return pd.DataFrame({"arm": np.repeat(list("abcd"[: len(means)]), count), "reward": rewards})


def test_a_refuted_sigma_gives_no_verdict():
    with pytest.warns(SetupWarning, match="refute sigma=1"):
        advice = advise(normal_table([0, 1], 100, 5), sigma=1)
    assert (advice.decided, advice.ruled_out, advice.guarantee[:4]) == (False, [], "none")
    assert json.loads(json.dumps(advice.to_dict(), allow_nan=False))["shortfall"] is None
    assert advise(normal_table([0, 1], 1, 5000), sigma=1).guarantee.startswith("proved")


def test_head_to_head_records_give_no_verdict():
    wins = np.random.default_rng(0).random(300) < 0.8
    table = pd.DataFrame({"arm": ["a", "b"] * 300, "reward": np.column_stack([wins, ~wins]).ravel().astype(int)})
    with pytest.warns(UserWarning, match="not independent"):
        advice = advise(table)
    assert (advice.decided, advice.guarantee[:4]) == (False, "none")


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(("scale", "offset"), [(1e-13, 0), (1e6, 0), (1, 9e13)])
def test_the_units_of_the_rewards_change_nothing(scale, offset, minimize):
    table = normal_table([0, 0.02, 0.01], 1, 2000)
    table["reward"] = (table["reward"] * 64).round() / 64  # these fit beside the offset
    plain = advise(table, sigma=1, minimize=minimize)
    moved = advise(table.assign(reward=table["reward"] * scale + offset), sigma=scale, minimize=minimize)
    assert moved.arms["arm"].tolist() == plain.arms["arm"].tolist()
    assert moved.shortfall / scale == pytest.approx(plain.shortfall, rel=1e-3)


def test_a_tiny_margin_is_as_sharp_as_a_large_one():
    rare, common = on_counts([100, 110], 10**8), on_counts([100, 110], 10**5)
    assert rare.shortfall * 1000 == pytest.approx(common.shortfall, rel=0.05)


def test_close_means_are_printed_apart(cli, tmp_path):
    (tmp_path / "times.csv").write_text("arm,reward\na,12000.1\nb,12000.2\n")
    out = cli("advise times.csv --sigma 1").out
    assert (out.count("12,000.2"), out.count("12,000.1")) == (2, 1)


def test_a_ruled_out_arm_is_not_said_to_trail_the_leader():
    advice = on_counts([3, 8000, 7000], [3, 10_000, 10_000])
    assert (advice.leader, advice.ruled_out) == ("a", ["c"])
    assert 0 < advice.arms["possible_lead"].iloc[2] <= advice.shortfall
