"""Advice on a table with periods, and on one whose rows show that its means change."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation import SetupWarning, advise
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.intervals import PeriodEstimates
from bandit_envs.evaluation.verdict.observations import problem_of
from bandit_envs.stopping.mixture import GAPS, STAKES, WEIGHTS
from bandit_envs.stopping.periods import PeriodStats, WithinPeriods

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
COUNTS = {"successes_column": "clicks", "trials_column": "views"}
BINARY = stated_noise(None, (0.0, 1.0), is_binary=True)


def daily(clicks, views):
    """Each argument has a row for each day and a column for each arm."""
    clicks = np.asarray(clicks)
    days, arms = np.indices(clicks.shape).reshape(2, -1)
    views = np.broadcast_to(views, clicks.shape).ravel()
    table = pd.DataFrame({"day": days, "arm": np.array(list("abcd"))[arms], "clicks": clicks.ravel(), "views": views})
    return table[views > 0]


def stats_of(clicks, views):
    views = np.broadcast_to(views, np.shape(clicks)).T
    arms, days = np.nonzero(views)
    rates = np.transpose(clicks)[arms, days] / views[arms, days]
    return PeriodStats(arms, days, views[arms, days], rates, rates * (1 - rates))


RAMP = daily([[130, 1000], [350, 240]], [[1000, 9000], [10_000, 10_000]])


@pytest.mark.parametrize(
    ("days", "epsilon", "log_wealth"), [(1, 0, 0.016025), (2, 0, 1.362042), (1, 0.01, 0.745468), (2, 0.01, 7.104592)]
)
def test_the_wealth_has_its_golden_values(days, epsilon, log_wealth):
    stats = stats_of([[120, 900], [120, 80]][:days], [[1000, 9000], [4000, 4000]][:days])
    evidence = WithinPeriods(problem_of(Goal(), 2, BINARY), stats)
    assert evidence.least_margins(0, np.array([1]), log_wealth) == pytest.approx([epsilon], abs=2e-8)


def most_wealth(own, other, margin, sigma):
    """This follows the formula period by period, for two dictionaries of rewards."""
    wealth, centres, most = WEIGHTS.copy(), [0, 0.5, 1], 0
    for period in sorted(own.keys() & other.keys()):
        sides = own[period], other[period]
        weight = 1 / sum(1 / len(each) for each in sides)
        gain = weight * (sides[0].mean() - sides[1].mean() + margin)
        if sigma:
            wealth *= np.exp(GAPS * gain / sigma - GAPS**2 * weight / 2)
        else:
            rates = [-np.log1p(-STAKES * weight / len(each)) - STAKES * weight / len(each) for each in sides]
            costs = [
                sum(rate * ((each - c) ** 2).sum() for rate, each in zip(rates, sides, strict=True)) for c in centres
            ]
            wealth *= np.exp(STAKES * gain - np.array(costs)).mean(axis=0)
            centres = [np.concatenate(sides).mean()]
        most = max(most, wealth.sum())
    return most


@pytest.mark.parametrize("sigma", [None, 0.4])
def test_each_possible_lead_is_where_the_formula_reaches_its_goal(sigma, monkeypatch):
    monkeypatch.setattr("bandit_envs.stopping.periods._CHUNK", 10)
    rng = np.random.default_rng(0)
    rewards = {
        arm: {day: rng.beta(2 + day % 3, 3, rng.integers(1, 40)) for day in range(12) if rng.random() < 0.8}
        for arm in "abcd"
    }
    rows = [(day, arm, each) for arm, days in rewards.items() for day in days for each in days[day]]
    table = pd.DataFrame(rows, columns=["day", "arm", "reward"]).sample(frac=1, random_state=0)
    advice = advise(table, sigma=sigma, bounds=None if sigma else (0, 1))
    for rival in advice.arms[1:].itertuples():
        wealth = most_wealth(rewards[advice.leader], rewards[rival.arm], rival.possible_lead, sigma)
        assert wealth == pytest.approx(3 / 0.05, rel=1e-5)


def test_a_ramp_is_judged_day_by_day(cli):
    RAMP.assign(day=RAMP["day"].map({0: "2026-05-01", 1: "2026-05-02"})).to_csv("ramp.csv", index=False)
    command = "advise ramp.csv --successes-column clicks --trials-column views --control b"
    facts = json.loads(cli(command + " --json").out)
    assert (facts["answer"], facts["periods"], facts["ruled_out"], facts["guarantee"][:6]) == ("a", 2, ["b"], "proved")
    assert [arm["mean"] for arm in facts["arms"]] == pytest.approx([(0.13 + 2 * 0.035) / 3, (1 / 9 + 2 * 0.024) / 3])
    assert 0 < facts["differences"]["a"][0] < 0.011 < facts["differences"]["a"][1]
    assert "Found 2 periods, from '2026-05-01' to '2026-05-02', in 'day'" in facts["reading"]
    assert "the arms keep their order" in facts["assumption"]


def test_a_ramp_before_a_weekend_misleads_pooling_but_not_the_comparison_within_days():
    rng, runs = np.random.default_rng(0), 20
    views = np.array([[18_000, 2000]] * 5 + [[10_000, 10_000]] * 2)
    rates = np.array([0.04] * 5 + [0.06] * 2)[:, None] - [0, 0.002]
    wrong = np.zeros(2, int)
    for _ in range(runs):
        table = daily(rng.binomial(views, rates), views)
        totals = table.groupby("arm")[["clicks", "views"]].sum()
        wrong += [advise(each, **COUNTS).answer == "b" for each in (table, totals)]
    within, pooled = (chance_of_as_many(int(each), runs, 0.05) for each in wrong)
    assert within > 0.05
    assert pooled < 1e-6


def test_a_split_that_follows_the_leader_keeps_delta_for_the_verdict_and_the_intervals():
    rng, runs, n_days = np.random.default_rng(0), 200, 30
    problem = problem_of(Goal(delta=0.3), 2, BINARY)
    failures = np.zeros(3, int)
    for _ in range(runs):
        rates = rng.uniform(0.4, 0.6, (n_days, 1)) + np.array([1e-4, 0])
        clicks, views = np.zeros((2, n_days, 2), np.int64)
        for day in range(n_days):
            views[day] = rng.integers(200, 400) * np.roll([4, 1], (clicks.sum(0) / (views.sum(0) + 1)).argmax())
            clicks[day] = rng.binomial(views[day], rates[day])
        stats = stats_of(clicks, views)
        margin = WithinPeriods(problem, stats).least_margins(1, np.array([0]), math.log(1 / 0.3))  # This is any day's.
        intervals = PeriodEstimates(problem, stats)
        means, truth = intervals.of_means(), np.average(rates, 0, views.sum(axis=1))
        low, high = intervals.of_differences(1)[0]
        failures += [margin[0] <= 0, ((truth < means[:, 0]) | (truth > means[:, 1])).any(), not low <= 1e-4 <= high]
    assert failures[0] > 0
    assert min(chance_of_as_many(int(each), runs, 0.3) for each in failures) > 0.05


def test_the_top_k_must_each_settle_every_other_arm():
    table = daily([[600, 500, 300, 480], [300, 200, 100, 190]], 2000)
    advice = advise(table, k=2, **COUNTS)
    assert (advice.decided, advice.ruled_out, sorted(advice.sample_next)) == (False, ["c"], ["b", "d"])
    assert advise(table, k=2, epsilon=0.04, **COUNTS).answer == ["a", "b"]
    assert advise(table, k=3, **COUNTS).answer == ["a", "b", "d"]
    assert advise(table, k=4, **COUNTS).decided


def test_lower_may_be_better_in_any_units():
    table = RAMP.assign(others=RAMP["views"] - RAMP["clicks"]).drop(columns="views")
    advice = advise(table, count_columns={"clicks": 110, "others": 10}, minimize=True, control="a")
    plain = advise(RAMP, control="a", **COUNTS)
    assert advice.answer == "b"
    assert advice.differences["b"] == pytest.approx(100 * np.array(plain.differences["b"]))
    assert advice.intervals["a"] == pytest.approx(10 + 100 * np.array(plain.intervals["a"]))


def test_an_arm_that_joins_on_good_days_does_not_lead_for_that():
    advice = advise(daily([[50, 0], [50, 0], [500, 300]], [[2000, 0], [2000, 0], [2000, 2000]]), **COUNTS)
    assert (advice.answer, advice.arms["mean"].is_monotonic_increasing) == ("a", True)
    assert "Not every arm has every period" in advice.note


def test_arms_that_never_met_are_not_compared_unless_one_was_beaten():
    apart = advise(daily([[100, 0], [0, 900]], [[2000, 0], [0, 2000]]), **COUNTS)
    assert (apart.decided, apart.ruled_out, apart.more_samples, len(apart.sample_next)) == (False, [], None, 2)
    assert "shares no period with" in apart.verdict
    relay = advise(daily([[200, 300, 0], [0, 300, 600]], [[2000, 2000, 0], [0, 2000, 2000]]), **COUNTS)
    assert (relay.answer, relay.ruled_out) == ("c", ["b", "a"])


def test_an_arm_without_data_blocks_a_stop():
    table = pd.concat([RAMP, pd.DataFrame({"day": [1], "arm": "new", "clicks": 0, "views": 0})])
    with pytest.warns(UserWarning, match="counts nothing"):
        advice = advise(table, epsilon=1, **COUNTS)
    assert (advice.decided, advice.sample_next, advice.intervals["new"]) == (False, ["new"], (0, 1))


def test_the_forecast_is_within_a_factor_of_two():
    def after(days):
        return advise(daily([[55, 50]] * days, 1000), **COUNTS)

    days = after(3).more_samples / 2000
    assert (after(3 + round(days / 2)).decided, after(3 + round(2 * days)).decided) == (False, True)


def test_sigma_is_about_the_noise_within_a_period():
    days = np.repeat([0, 1], 400)
    is_new = np.arange(800) % 400 < np.where(days, 360, 40)
    noise = np.random.default_rng(0).normal(size=800)
    table = pd.DataFrame(
        {"day": days, "arm": np.where(is_new, "new", "old"), "reward": 1e9 + 50 * days - is_new + noise}
    )
    assert advise(table, sigma=1).answer == "old"
    with pytest.warns(SetupWarning, match="size of the noise"):
        unknown = advise(table, sigma="unknown")
    assert (unknown.leader, unknown.decided, "--clip" in unknown.verdict) == ("old", False, True)
    assert advise(table.assign(day=0), sigma="unknown").guarantee.startswith("approximate")


@pytest.mark.parametrize("period_column", [None, ""])
def test_a_threshold_has_a_verdict_only_while_a_changing_mean_stays_on_one_side(period_column):
    options = {"period_column": period_column, **COUNTS}
    advice = advise(RAMP, threshold=0.01, **options)
    assert (advice.answer, "stays on one side" in advice.guarantee) == (["b", "a"], True)
    with pytest.warns(SetupWarning, match="both sides of the threshold"):
        assert not advise(RAMP, threshold=0.05, **options).decided
    assert advise(daily([[52, 10], [49, 10]], 1000), threshold=0.05, **options).settled == {"b": "below"}


def test_rows_that_refute_one_mean_get_no_verdict_until_their_periods_are_named():
    table = RAMP.rename(columns={"day": "batch"})
    with pytest.warns(SetupWarning, match="differ by more than chance"):
        advice = advise(table, **COUNTS)
    assert (advice.decided, advice.guarantee[:4], "--period-column" in advice.verdict) == (False, "none", True)
    assert advice.to_dict()["intervals"]["a"] == [None, None]
    assert advise(table, period_column="batch", **COUNTS).answer == "a"


def test_a_ramp_shows_in_the_order_of_a_long_tables_rows():
    rng = np.random.default_rng(0)
    is_late = np.arange(20_000) >= 12_000
    is_new = rng.random(len(is_late)) < np.where(is_late, 0.5, 0.1)
    bought = rng.random(len(is_late)) < 0.1 + 0.2 * is_late - 0.01 * is_new
    table = pd.DataFrame({"arm": np.where(is_new, "new", "old"), "reward": bought})
    with pytest.warns(SetupWarning, match="change down the table"):
        assert not advise(table).decided
    assert advise(table, period_column="").answer == "new"
    assert advise(table.assign(day=is_late)).leader == "old"
    for harmless in (table.sort_values("reward"), table.sort_values("arm"), table.assign(arm=["a", "b"] * 10_000)):
        assert advise(harmless).guarantee.startswith("proved")


def test_running_totals_get_no_verdict():
    clicks = np.random.default_rng(0).binomial(1000, 0.05, (8, 2))
    table = daily(clicks.cumsum(axis=0), 1000 * np.arange(1, 9)[:, None])
    named = table[:4].rename(columns={"views": "cumulative views"})
    for totals in (table, table[::-1].drop(columns="day"), named):
        with pytest.warns(UserWarning, match="running totals"):
            assert not advise(totals, successes_column="clicks", trials_column=totals.columns[-1], epsilon=1).decided
    assert advise(table, item_column="", epsilon=1, **COUNTS).decided
    assert advise(table[:8], epsilon=1, **COUNTS).decided


def test_rows_with_one_mean_are_added_up():
    table = daily(np.random.default_rng(0).binomial(1000, [0.06, 0.05], (30, 2)), 1000)
    totals = table.groupby("arm")[["clicks", "views"]].sum()
    assert str(advise(table, period_column="", **COUNTS)) == str(advise(totals, **COUNTS))


def test_the_page_draws_the_differences_within_periods(tmp_path, blank_figures):
    advise(RAMP, control="b", out=tmp_path, **COUNTS)
    page = (tmp_path / "report.html").read_text()
    assert all(
        words in page
        for words in ("No arm is better than a.", "within 2 periods", "<li>the list of arms is fixed;</li>")
    )
    assert "Each arm minus the control" in page
