"""A study in rounds: its ties, its additions, and its log."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import Study, advise, find_best
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from bandit_envs.evaluation.study.round_judges import least_credits
from studies import RATES, finish, reward_of, successes_first
from support import WEIGHTS

pytestmark = [pytest.mark.usefixtures("unsynced"), pytest.mark.filterwarnings("error", "ignore::ResourceWarning")]
CLOSE = {"a": 0.6, "b": 0.55, "c": 0.2}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def rounds_in(log):
    return [json.loads(detail) for detail in pd.read_csv(log).query("event == 'round'")["detail"]]


def test_requests_come_in_the_logged_order_of_their_rounds(log):
    names = list("abcdefghij")
    asked = [names.index(request.arm) for request in Study(names, bounds=(0, 1), log=log).ask(25)]
    first, second, third = rounds_in(log)
    assert asked == (first["calls"] + second["calls"] + third["calls"])[:25]
    assert sorted(first["calls"]) == list(range(10))
    assert sorted(second["calls"]) == sorted([*range(10), *[second["champion"]] * 2])
    assert second["calls"] != third["calls"]


def test_delays_that_depend_on_the_reward_keep_the_guarantee():
    rates = {"a": 0.5001, "b": 0.5}
    studies = [Study(rates, bounds=(0, 1), delta=0.3, budget=150, seed=seed) for seed in range(40)]
    answers = [successes_first(study, 12, rates=rates, seed=seed).result.answer for seed, study in enumerate(studies)]
    assert chance_of_as_many(answers.count("b"), 40, 0.3) > 1e-3


def test_the_shortfall_has_its_known_value():
    payoffs = np.repeat([1.0, -1.0], 50)
    credits = least_credits(payoffs, np.ones(100, bool), np.array([0, 100, 100]), np.outer([0.9, 0.9], WEIGHTS), 20.0)
    assert credits == pytest.approx([0.311068, 1], abs=1e-6)


def test_a_tie_ends_at_the_default_budget_with_a_proved_shortfall():
    rng = np.random.default_rng(0)
    result = find_best(dict.fromkeys("ab", lambda: 10 * (rng.random() < 0.7)), bounds=(0, 10))
    assert (result.outcome, result.samples, result.guarantee.kind) == ("undecided", 20_000, "proved")
    assert 0.05 < result.shortfall < 0.4
    assert f"could still beat {result.leader} by up to 0." in str(result)
    assert Study(["a", "b"], bounds=(0, 1), epsilon=0.01).budget == 10**6


@pytest.mark.parametrize("options", [{}, {"minimize": True}, {"k": 1}, {"threshold": 0.5}, {"items": range(500)}])
def test_the_shortfall_covers_the_leaders_true_regret(options):
    rates = {"a": 0.6, "b": 0.4}
    misses, shortfalls = 0, []
    for seed in range(25):
        result = finish(Study(rates, bounds=(0, 1), budget=30, seed=seed, **options), rates=rates, seed=seed)
        is_right = result.leader in (("b",) if "minimize" in options else ("a", ["a"]))
        shortfalls.append(result.shortfall)
        misses += not is_right and result.shortfall < (0.1 if "threshold" in options else 0.2)
    assert np.median(shortfalls) < 0.9
    assert chance_of_as_many(misses, 25, 0.05) > 1e-3


def test_a_decided_study_says_that_no_arm_is_better():
    exact, near = (finish(Study(CLOSE, bounds=(0, 1), epsilon=epsilon), rates=CLOSE) for epsilon in (0, 0.1))
    assert (exact.shortfall, exact.verdict) == (0, "Decided: with 95% confidence, no arm is better than a (epsilon 0).")
    assert 0 < near.shortfall <= 0.1
    assert "no arm is better than a by more than 0." in near.verdict


def test_an_added_arm_meets_only_the_champion_and_needs_no_more_delta(log):
    rates = RATES | {"new": 0.99}
    study = Study(RATES, bounds=(0, 1), log=log)
    before = finish(study)
    assert study.add_arm("new") == before.guarantee
    assert (study.result.outcome, study.result.contenders) == ("running", [before.answer, "new"])
    after = finish(study, rates=rates)
    assert (after.answer, after.guarantee) == ("new", before.guarantee)
    assert [after.counts[name] == before.counts[name] for name in RATES] == [False, True, True]
    assert Study(rates, log=log).result == after
    assert advise(log).answer == "new"


def test_reopening_a_log_with_more_arms_is_an_addition(log):
    rates = RATES | {"new": 0.99}
    added = Study(RATES, bounds=(0, 1))
    finish(added)
    added.add_arm("new")
    finish(Study(RATES, bounds=(0, 1), log=log))
    assert finish(Study(rates, log=log), rates=rates) == finish(added, rates=rates)


def test_a_larger_epsilon_ends_a_tie_without_a_second_test_or_another_call(log):
    tied = {"a": 0.7, "b": 0.7}
    first = finish(Study(tied, bounds=(0, 1), budget=2000, log=log), rates=tied)
    assert advise(log, epsilon=0.2).decided
    second = Study(tied, epsilon=0.2, log=log).result
    assert (second.answer, second.samples, second.guarantee) == (first.leader, 2000, first.guarantee)
    assert Study(tied, epsilon=0.2, log=log).result == second
    assert Study(tied, log=log).result == first


def test_a_smaller_delta_brings_dropped_arms_back(log):
    study = Study(RATES, bounds=(0, 1), delta=0.3, log=log)
    while requests := study.ask(10):
        for request in requests:
            study.tell(request, reward_of(*request))
    strict = Study(RATES, delta=1e-6, log=log)
    assert (study.result.outcome, len(strict.result.contenders)) == ("decided", 3)
    result = finish(strict)
    assert (result.answer, "the whole study has a delta of 0.3" in result.guarantee) == (study.result.answer, True)
    assert Study(RATES, delta=1e-6, log=log).result == result
    assert advise(log).guarantee == result.guarantee


@pytest.mark.parametrize(
    "change",
    [{"agent": "betting-race"}, {"k": 2}, {"threshold": 0.5}, {"bounds": (0, 2)}, {"by": "wins"}, {"sigma": 1}],
)
def test_a_log_of_rounds_refuses_another_test_and_keeps_its_seed(change, log):
    result = finish(Study(RATES, bounds=(0, 1), budget=20, seed=7, log=log))
    content = log.read_bytes()
    with pytest.raises(ValueError, match="its study runs in rounds"):
        Study(RATES, log=log, **change)
    assert Study(RATES, seed=8, log=log).result == result
    assert log.read_bytes() == content


def test_rounds_cannot_take_over_from_another_agent(log):
    finish(Study(RATES, bounds=(0, 1), budget=20, agent="betting-race", log=log))
    with pytest.raises(ValueError, match="were not drawn in rounds"):
        Study(RATES, agent="round-race", log=log)


@pytest.mark.parametrize(
    ("rows", "message"), [('number"":1,', "row of round 1 is missing"), ('number"":2,', "in none of")]
)
def test_a_log_that_lacks_a_round_is_refused(rows, message, log):
    finish(Study(["a", "b"], bounds=(0, 1), budget=6, log=log), rates=CLOSE)
    log.write_text("".join(row for row in log.read_text().splitlines(True) if rows not in row))
    with pytest.raises(ValueError, match=message):
        Study(["a", "b"], log=log)


@pytest.mark.parametrize("seed", range(6))
def test_an_arm_that_never_gave_a_reward_can_be_left_out_and_put_back(seed, log):
    study = Study(CLOSE, bounds=(0, 1), seed=seed, log=log)
    for request in study.ask(2):
        if request.arm != "b":
            study.tell(request, reward_of(*request, CLOSE))
    with warnings.catch_warnings(action="ignore"):
        assert finish(Study(["a", "c"], log=log), rates=CLOSE).answer == "a"
        assert set(finish(Study(CLOSE, budget=600, log=log), rates=CLOSE).contenders) == {"a", "b"}


def test_another_question_about_a_drifting_log_gets_no_verdict(log):
    study = Study(["a", "b", "c"], bounds=(0, 1), budget=1500, log=log)
    rng = np.random.default_rng(0)
    for number, request in enumerate(iter(study.ask, None)):
        study.tell(request, rng.random() < (0.1 if number < 700 else 0.9))
    assert advise(log).guarantee.kind == "proved"
    assert "assume that no arm's mean changes" in study.result.coverage
    with pytest.warns(UserWarning) as caught:
        assert advise(log, k=2).guarantee.kind == "none"
    assert "has changed during the study" in str(caught[-1].message)


def test_clipped_rewards_are_counted_and_logged_as_they_came(log):
    rng = np.random.default_rng(0)
    arms = {"steady": lambda: 40 * rng.random(), "rare": lambda: 1000.0 * (rng.random() < 0.05)}
    result = find_best(arms, bounds=(0, 50), clip=True, log=log)
    logged = pd.read_csv(log)["reward"]
    assert (result.answer, result.clipped) == ("steady", (logged == 1000).sum())
    assert result.means["rare"] == pytest.approx(50 * result.clipped / result.counts["rare"])
    assert "clipped to lie from 0 to 50" in result.guarantee
    assert f"Clipped to the bounds: {result.clipped}." in str(result)
    assert (Study(arms, log=log).result, advise(log).guarantee) == (result, result.guarantee)


@pytest.mark.parametrize("noise", [{"bounds": (0, 1)}, {"sigma": 0.5}])
def test_the_top_one_costs_what_the_best_arm_does(noise):
    best, top = (finish(Study(RATES, k=k, seed=0, **noise)) for k in (None, 1))
    assert (top.answer, top.counts, top.test) == ([best.answer], best.counts, best.test)


def test_the_bets_keep_to_the_first_epsilon(log):
    first = finish(Study(CLOSE, bounds=(0, 1), epsilon=0.2, log=log, seed=0), rates=CLOSE)
    later = finish(Study(CLOSE, epsilon=0.1, log=log), rates=CLOSE)
    assert later.samples > first.samples
    study = Study(CLOSE, epsilon=0.1, log=log)
    assert study.result == later
    assert study._dispatcher.state.game._judge._race.weights.argmax() == 1
