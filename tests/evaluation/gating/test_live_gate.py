import asyncio
import math

import numpy as np
import pandas as pd
import pytest

from bandit_envs import advise, gate
from bandit_envs.agents.paired.gate_race import BASELINE, NEW, Gate
from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation import StudyWarning
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.observations import problem_of

OLD = {number: float(number % 10 < 6) for number in range(300)}
OPTIONS = {"bounds": (0, 1), "margin": 0.02, "seed": 0}


class Model:
    """It solves the items whose last digit is below its skill, and raises at the calls that it is told to."""

    def __init__(self, skill, failing=()):
        self.skill, self.failing, self.calls = skill, failing, []

    def __call__(self, number):
        self.calls.append(number)
        if len(self.calls) in self.failing:
            raise ConnectionError
        return number % 10 < self.skill


def share_of(answer, old, new, *, runs, lost=0.0, **goal):
    """Play the rule alone, which is quicker than a study. Each batch's scores come back in reverse order."""
    problem = problem_of(Goal(**goal), 2, stated_noise(None, (0, 1)), n_items=len(old))
    rng = np.random.default_rng(0)
    count = 0
    for _ in range(runs):
        items = rng.integers(len(old), size=len(old)) if problem.target == "population" else np.arange(len(old))
        agent = Gate("gate")
        agent.reset(problem, rng)
        agent.baseline = old[items]
        race = agent.new_race()
        while race.answer() is None and (batch := race.next_batch(rng)):
            for draw in batch:
                race.enter(draw)
            for draw in reversed(batch):
                score = new[items[draw.item]]
                is_lost = score == (answer == BASELINE) and rng.random() < lost  # Each loss favours the wrong answer.
                race.tell(NEW, draw.item, math.nan if is_lost else score)
        count += race.answer() == [answer]
    return count / runs


def allowed(delta, runs):
    return delta + 2 * math.sqrt(delta * (1 - delta) / runs)


HALF = np.arange(60) % 2.0
TIES = {
    "opposite": (HALF, 1 - HALF),
    "mostly alike": (HALF, np.concatenate([1 - HALF[:12], HALF[12:]])),
    "rare jackpots": (np.full(60, 0.1), 1.0 * (np.arange(60) < 6)),
}


@pytest.mark.parametrize("case", TIES)
def test_versions_that_tie_exactly_fail_no_more_often_than_delta(case):
    assert 0 < share_of(BASELINE, *TIES[case], runs=150, delta=0.2) <= allowed(0.2, 150)


@pytest.mark.parametrize("options", [{"target": "population"}, {"lost": 0.5}, {"target": "population", "lost": 0.5}])
def test_a_tie_is_as_safe_on_a_population_and_with_lost_scores(options):
    assert share_of(BASELINE, *TIES["opposite"], runs=100, delta=0.2, **options) <= allowed(0.2, 100)


@pytest.mark.parametrize("options", [{}, {"target": "population"}, {"lost": 0.5}])
def test_a_loss_just_past_the_margin_passes_no_more_often_than_delta(options):
    new = np.concatenate([np.zeros(8), 1 - HALF[8:]])
    assert share_of(NEW, HALF, new, runs=100, delta=0.2, epsilon=3.99 / 60, **options) <= allowed(0.2, 100)


def test_the_same_scores_pass_without_a_margin():
    scores = dict(enumerate(np.random.default_rng(0).random(50)))
    result = gate(scores.get, scores, bounds=(0, 1), seed=0)
    assert (result.passed, result.is_exact, result.lead, result.samples) == (True, True, 0, 50)


@pytest.mark.parametrize("target", ["table", "population"])
@pytest.mark.parametrize(("skill", "minimize"), [(9, False), (3, False), (9, True), (3, True)])
def test_a_clear_case_takes_few_calls(skill, minimize, target):
    model = Model(skill)
    result = gate(model, OLD, minimize=minimize, target=target, **OPTIONS)
    is_better = (skill > 6) != minimize
    assert result.passed is bool(result) is is_better
    assert len(set(model.calls)) == len(model.calls) == result.samples < 100
    assert result.lead_interval[0] <= (0.3 if is_better else -0.3) <= result.lead_interval[1]
    changed = sorted(number for number in model.calls if (number % 10 < skill) != OLD[number])
    assert sorted(change.item for change in (result.better if is_better else result.worse)) == changed
    assert result.guarantee.kind == "proved"
    assert ("The gate chose which items" in str(result)) == (target == "table")


def test_the_units_of_the_scores_do_not_matter():
    model = Model(7)
    points = {item: 10 + 90 * score for item, score in OLD.items()}
    scaled = gate(lambda item: 10 + 90 * model(item), points, bounds=(10, 100), margin=1.8, seed=0)
    plain = gate(model, OLD, **OPTIONS)
    assert (scaled.samples, scaled.lead) == (plain.samples, pytest.approx(90 * plain.lead))


@pytest.mark.parametrize("target", ["table", "population"])
def test_a_log_goes_on_where_it_stopped_and_pays_for_nothing_twice(tmp_path, target):
    model, options = Model(8), OPTIONS | {"log": tmp_path / "gate.csv", "target": target}
    first = gate(model, OLD, budget=5, **options)
    assert (first.passed, bool(first), first.samples) == (None, False, 5)
    assert "The budget ran out" in str(first)
    second = gate(model, dict(reversed(OLD.items())), **options)
    assert second.passed
    assert gate(model, dict(reversed(OLD.items())), **options) == second
    assert len(set(model.calls)) == len(model.calls) == second.samples
    with pytest.raises(ValueError, match="it is a gate's log"):
        advise(options["log"])
    assert gate(Model(9), OLD, past=options["log"], **OPTIONS)


def test_another_baseline_is_another_test_of_a_log(tmp_path):
    options = OPTIONS | {"log": tmp_path / "gate.csv"}
    assert gate(Model(8), OLD, **options)
    with pytest.warns(StudyWarning, match="another test on the same rewards"):
        assert gate(Model(8), dict.fromkeys(OLD, 1), **options).passed is False


def test_a_failed_call_is_retried_or_else_lost_and_named(tmp_path, monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.study.calls.FIRST_WAIT", 0)
    assert gate(Model(9, failing=[3]), OLD, retries=1, **OPTIONS).missing_in_new == []
    model, log = Model(9, failing=[3]), tmp_path / "gate.csv"
    with pytest.raises(ConnectionError):
        gate(model, OLD, log=log, **OPTIONS)
    result = gate(model, OLD, log=log, **OPTIONS)
    assert (result.passed, result.missing_in_new) == (True, [model.calls[2]])


def test_calls_run_side_by_side():
    running = []

    async def score(number):
        running.append(1 + (running[-1] if running else 0))
        await asyncio.sleep(0.002)
        running.append(running[-1] - 1)
        return number % 10 < 8

    assert gate(score, OLD, concurrency=8, **OPTIONS)
    assert 1 < max(running) <= 8


def test_a_past_that_knows_the_new_version_saves_calls():
    rng = np.random.default_rng(0)
    old, new = rng.random(200) < 0.5, rng.random(200) < 0.65
    past = pd.concat([pd.DataFrame({"arm": name, "item": range(200), "reward": 1 * new}) for name in "abcde"])

    def calls(**options):
        runs = (gate(new.item, dict(enumerate(old)), **OPTIONS | options | {"seed": seed}) for seed in range(4))
        return sum(result.samples for result in runs)

    assert calls(past=past) < 0.7 * calls()


def test_a_baseline_may_be_a_table(tmp_path):
    pd.DataFrame({"doc_id": list(OLD), "acc": OLD.values()}).to_csv(tmp_path / "old.csv", index=False)
    assert gate(lambda item: item[-1] < "9", tmp_path / "old.csv", reward_column="acc", **OPTIONS)


def test_a_baseline_that_nothing_can_trail_passes_without_a_call():
    model = Model(0)
    assert gate(model, dict.fromkeys(range(5), 0), **OPTIONS).to_dict()["passed"]
    assert model.calls == []


@pytest.mark.parametrize(
    ("baseline", "options", "words"),
    [
        (OLD, {"bounds": None}, "give bounds"),
        (OLD, {"margin": -0.1}, "margin must be at least 0"),
        (OLD, {"only_shared": True}, "only_shared is for two tables"),
        (OLD, {"past": "old.csv", "target": "population"}, "a past steers"),
        (OLD | {7: None}, {}, r"no score for 1 item \('7'\)"),
        (OLD | {7: 2}, {}, "baseline: .*bounds"),
        ({}, {}, "holds no scores"),
        ([1, 0, 1], {}, "a dict"),
        (len, {}, "must be known scores"),
    ],
)
def test_bad_input_is_refused_before_any_call(tmp_path, baseline, options, words):
    model = Model(6)
    with pytest.raises(ValueError, match=words):
        gate(model, baseline, log=tmp_path / "gate.csv", **OPTIONS | options)
    assert (model.calls, list(tmp_path.iterdir())) == ([], [])
