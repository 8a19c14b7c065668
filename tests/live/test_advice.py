import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandit_envs.evaluation import advise
from bandit_envs.evaluation.intervals import chance_of_as_many
from bandit_envs.evaluation.plan import SetupWarning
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


def test_guessed_bounds_are_never_silent():
    with pytest.warns(SetupWarning, match="no bounds were stated"):
        assert "GUESS" in str(advise(pd.DataFrame({"arm": ["a", "b"], "reward": [3, 5]})))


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
