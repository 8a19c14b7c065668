import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bandit_envs import Problem
from bandit_envs.evaluation import Study, advise
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from bandit_envs.evaluation.verdict.intervals import IndependentEstimates, PairedEstimates
from bandit_envs.evaluation.verdict.observations import Moments, moments_of_lists
from studies import RATES, finish, reward_of, successes_first

THREE = Problem("best_arm", 3, 1, 0.05, 0.0, 10**6, 0.0, 0.0, "bounded", 0.5, (0.0, 1.0))
KINDS = {
    "known sigma": replace(THREE, family="gaussian", sigma=1.0, bounds=None),
    "0 or 1": replace(THREE, family="bernoulli"),
    "bounded": THREE,
    "unknown": replace(THREE, family="unknown", sigma=None, bounds=None),
    "table": replace(THREE, n_items=200),
    "population": replace(THREE, n_items=200, target="population"),
}


def estimates_of(problem, rewards):
    moments = moments_of_lists(rewards)
    if problem.paired:
        return PairedEstimates(problem, 0, rewards, moments.counts, moments.means)
    return IndependentEstimates(problem, 0, moments, late=False)


@pytest.mark.parametrize(
    ("kind", "variances", "mean", "difference"),
    [
        ("known sigma", [1, 1], [0.3226, 1.0774], [-0.2933, 0.6933]),
        ("0 or 1", [0.21, 0.25], [0.5160, 0.8480], [-0.0414, 0.4182]),
        ("bounded", [0.04, 0.04], [0.5189, 0.8811], [0.0005, 0.3995]),
        ("unknown", [0.04, 0.04], [0.6218, 0.7782], [0.085, 0.315]),
        ("table", None, [0.6325, 0.8441], [0.1659, 0.3697]),
        ("population", None, [0.5824, 0.8842], [0.1311, 0.4122]),
    ],
)
def test_the_reference_values(kind, variances, mean, difference):
    problem = KINDS[kind]
    if problem.paired:
        estimates = estimates_of(problem, [np.tile([1.0, 1, 1, 0], 25), np.tile([1.0, 0], 50), np.zeros(0)])
    else:
        moments = Moments(
            np.array([100, 200, 0]), np.array([0.7, 0.5, np.nan]), np.array([*variances, 0.0]), np.zeros(3)
        )
        estimates = IndependentEstimates(problem, 0, moments, late=False)
    assert estimates.of_means()[0] == pytest.approx(mean, abs=1e-4)
    assert estimates.of_differences(1)[0] == pytest.approx(difference, abs=1.5e-4)
    assert tuple(estimates.of_means()[2]) == (problem.bounds or (-np.inf, np.inf))


def draw(kind, rng):
    """Each arm's rewards in order, and the true means."""
    means = np.array([[0.5], [0.45], [0.3]])
    if kind in ("known sigma", "unknown"):
        deviations = 1 if kind == "known sigma" else np.array([[3], [1], [0.1]])
        return rng.normal(means, deviations, (3, 600)), means[:, 0]
    if kind == "bounded":
        return rng.beta(means / 4, (1 - means) / 4, (3, 600)), means[:, 0]
    if kind == "0 or 1":
        return 1.0 * (rng.random((3, 600)) < means), means[:, 0]
    scores = 1.0 * ((rng.random(200) + rng.random((3, 200)) / 3) % 1 < means)  # arms agree on most items
    return scores, scores.mean(axis=1) if kind == "table" else means[:, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_they_cover_for_someone_who_keeps_looking_and_favours_the_leader(kind):
    """The usual interval for a fixed sample, at the same looks, shows that this could fail."""
    problem, runs, rng = replace(KINDS[kind], delta=0.3), 25, np.random.default_rng(0)
    missed = np.zeros((runs, 3), bool)
    for run in range(runs):
        rewards, truth = draw(kind, rng)
        counts = np.full(3, 100 if kind == "unknown" else 5)
        for _ in range(16):
            seen = [own[:count] for own, count in zip(rewards, counts, strict=True)]
            estimates, moments = estimates_of(problem, seen), moments_of_lists(seen)
            means, differences = estimates.of_means(), estimates.of_differences(0)[1:]
            fixed_sample = moments.means[:, None] + np.outer(np.sqrt(moments.variances / counts), [-1.645, 1.645])
            checked = [(means, truth), (differences, truth[1:] - truth[0]), (fixed_sample, truth)]
            missed[run] |= [((ends[:, 0] > true + 1e-12) | (true > ends[:, 1] + 1e-12)).any() for ends, true in checked]
            counts += 2
            counts[moments.means.argmax()] += counts.max() // 6
            counts = counts.clip(0, rewards.shape[1])
    *ours, fixed = (chance_of_as_many(int(misses), runs, problem.delta) for misses in missed.sum(axis=0))
    assert min(ours) > 0.05 > fixed


def test_a_verdict_can_come_before_the_intervals_part():
    clicks = pd.DataFrame({"arm": ["new", "old"], "clicks": [585, 500], "views": 1000})
    advice = advise(clicks, successes_column="clicks", trials_column="views", control="old")
    assert advice.decided
    assert advice.intervals["new"][0] < advice.intervals["old"][1]
    assert advice.differences == {"new": pytest.approx((-0.0002, 0.1694), abs=1e-4)}
    assert "intervals may overlap when it is decided" in advice.coverage


@pytest.mark.parametrize("options", [{"bounds": (0, 1)}, {"sigma": 0.5, "minimize": True}, {"sigma": "unknown"}])
def test_a_study_its_log_and_its_totals_have_the_same_intervals(options, tmp_path, unsynced):
    result = finish(Study(RATES, log=tmp_path / "log.csv", **options))
    rows = [(name, reward_of(name, pull)) for name, count in result.counts.items() for pull in range(count)]
    totals = advise(pd.DataFrame(rows, columns=["arm", "reward"]), **options).intervals
    assert advise(tmp_path / "log.csv").intervals == result.intervals
    for (name, (low, high)), same in zip(sorted(result.intervals.items()), sorted(totals.items()), strict=True):
        assert low < RATES[name] < high
        assert (low, high) == pytest.approx(same[1], abs=1e-5)


def test_rewards_behind_a_missing_one_do_not_move_an_interval():
    study = Study(["a", "b"], bounds=(0, 1))
    for request in study.ask(60):
        if request.pull:
            study.tell(request, 1)
    assert study.result.intervals == {"a": (0, 1), "b": (0, 1)}
    low, high = successes_first(Study(RATES, bounds=(0, 1)), 20).result.intervals["ç"]
    assert low < RATES["ç"] < high


def test_on_shared_items_pairing_narrows_a_difference_and_a_finished_arm_is_a_point():
    rng = np.random.default_rng(0)
    old = rng.uniform(0, 0.9, 400)
    scores = pd.DataFrame({"item": [f"q{each}" for each in range(400)], "old": old, "new": old + 0.05})
    options = {"arms_in_columns": True, "item_column": "item", "bounds": (0, 1), "control": "old", "paired": True}
    low, high = advise(scores, target="population", **options).differences["new"]
    assert 0 < low < 0.05 < high
    assert advise(scores[["old", "new"]], arms_in_columns=True, bounds=(0, 1), control="old").differences["new"][0] < 0
    exact = advise(scores, **options)
    assert exact.intervals["old"] == pytest.approx((old.mean(), old.mean()))
    assert exact.differences["new"] == pytest.approx((0.05, 0.05))


def test_rewards_far_from_zero_keep_their_intervals():
    rewards = pd.DataFrame({"arm": ["a", "b"] * 50, "reward": np.random.default_rng(0).normal(size=100)})
    near, far = (advise(rewards.assign(reward=rewards.reward + by), sigma=1, control="a") for by in (0, 1e9))
    assert np.subtract(far.intervals["b"], 1e9) == pytest.approx(near.intervals["b"], abs=1e-4)
    assert far.differences["b"] == pytest.approx(near.differences["b"], abs=1e-4)


def test_data_that_refute_sigma_get_no_intervals():
    with pytest.warns(UserWarning, match="refute"):
        advice = advise(pd.DataFrame({"arm": ["a", "b"] * 50, "reward": range(100)}), sigma=0.1, control="a")
    assert advice.to_dict()["intervals"] == {"a": [None, None], "b": [None, None]}
    assert advice.to_dict()["differences"] == {"b": [None, None]}


def test_the_command_shows_them(cli, tmp_path):
    (tmp_path / "clicks.csv").write_text("arm,clicks,views\n1,585,1000\n2,500,1000\n")
    command = "advise clicks.csv --arm-column arm --successes-column clicks --trials-column views --control "
    facts = json.loads(cli(command + "2 --json").out)
    assert (list(facts["intervals"]), list(facts["differences"]), facts["answer"]) == (["1", "2"], ["1"], "1")
    assert "0.528 to 0.64" in cli(command + "2").out
    assert cli(command + "3").err == "error: unknown control '3'; choose from: 1, 2\n"
