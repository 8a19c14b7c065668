import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import Study, find_best
from bandit_envs.evaluation.intervals import chance_of_as_many
from support import STORED

RATES = {"=a, with a comma": 0.8, "b\nover two lines": 0.5, "ç": 0.2}


def reward_of(name, pull, rates=RATES, seed=0):
    return float(np.random.default_rng([seed, list(rates).index(name), pull]).random() < rates[name])


class Evaluator:
    def __init__(self, crash_at=None, error=RuntimeError):
        self.calls, self.crash_at, self.error = dict.fromkeys(RATES, 0), crash_at, error
        self.arms = {name: lambda name=name: self.score(name) for name in RATES}

    def score(self, name):
        if sum(self.calls.values()) == self.crash_at:
            self.crash_at = None
            raise self.error
        self.calls[name] += 1
        return reward_of(name, self.calls[name] - 1)


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({}, "=a, with a comma"),
        ({"minimize": True}, "ç"),
        ({"k": 2}, list(RATES)[:2]),
        ({"k": 2, "agent": "optmai", "budget": 200}, list(RATES)[:2]),
        ({"bounds": None, "sigma": 0.5, "minimize": True}, "ç"),
    ],
)
def test_it_finds_the_best(options, answer):
    evaluator = Evaluator()
    result = find_best(evaluator.arms, **{"bounds": (0, 1)} | options)
    assert (result.outcome, result.answer, result.counts) == ("decided", answer, evaluator.calls)
    assert result.samples == sum(evaluator.calls.values())


def test_a_spent_budget_is_undecided_with_the_leader_and_who_is_left():
    result = find_best({"a": lambda: 0.9, "b": lambda: 0.89, "c": lambda: 0.1}, bounds=(0, 1), budget=400)
    assert (result.outcome, result.answer, result.leader, result.samples) == ("undecided", None, "a", 400)
    assert result.contenders == ["a", "b"]


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("crash_at", [0, 2, 31])
def test_the_same_call_resumes_and_pays_for_nothing_twice(error, crash_at, tmp_path):
    evaluator, options = Evaluator(crash_at, error), {"bounds": (0, 1), "log": tmp_path / "pulls.csv"}
    with pytest.raises(error):
        find_best(evaluator.arms, **options)
    with options["log"].open("a") as log:
        log.write("ç,99,0.")  # a row that the crash cut short
    results = [find_best(evaluator.arms, **options) for _ in range(2)]
    assert results[0] == results[1] == find_best(Evaluator().arms, bounds=(0, 1))
    assert results[0].counts == evaluator.calls
    assert len(pd.read_csv(options["log"])) == results[0].samples


def test_a_killed_process_has_logged_every_reward_that_it_paid_for(tmp_path):
    script = (
        "import itertools, os\nfrom bandit_envs.evaluation import find_best\ncalls = itertools.count()\n"
        "score = lambda: os.kill(os.getpid(), 9) if next(calls) == 25 else 0.5\n"
        "find_best({'a': score, 'b': score}, bounds=(0, 1), log='pulls.csv')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert Study(["a", "b"], bounds=(0, 1), log=tmp_path / "pulls.csv").result.samples == 25


def test_a_larger_budget_goes_on_from_the_log(tmp_path):
    evaluator = Evaluator()
    for budget in (20, 5000):
        result = find_best(evaluator.arms, bounds=(0, 1), budget=budget, log=tmp_path / "pulls.csv")
    assert result == find_best(Evaluator().arms, bounds=(0, 1))
    assert result.counts == evaluator.calls


def successes_first(study, batch, **instance):
    """Rewards of 1 come back at once, and those of 0 only when nothing else will."""
    while not study.done:
        study.ask(batch - len(study.pending) or 1)
        request = max(study.pending, key=lambda each: reward_of(*each, **instance))
        study.tell(request, reward_of(*request, **instance))
    return study


def test_delays_that_depend_on_the_reward_change_nothing_that_the_agent_sees():
    prompt, late = (successes_first(Study(RATES, bounds=(0, 1)), batch) for batch in (1, 20))
    np.testing.assert_equal(late._game.tally, prompt._game.tally)
    assert late.result.answer == prompt.result.answer


def test_batches_leave_a_fixed_budget_agent_its_whole_budget():
    study = successes_first(Study(RATES, bounds=(0, 1), k=1, budget=100, agent="sequential-halving"), 30)
    assert (study.result.outcome, study.result.samples) == ("decided", 100)


def test_the_guarantee_holds_on_a_near_tie():
    rates, wrong = {"a": 0.5001, "b": 0.5}, 0
    for seed in range(60):
        study = successes_first(Study(rates, bounds=(0, 1), delta=0.4, budget=60, seed=seed), 3, rates=rates, seed=seed)
        wrong += study.result.answer == "b"
    assert chance_of_as_many(wrong, 60, 0.4) > 1e-3


@pytest.mark.parametrize("reward", [1.5, float("nan"), None, "1"])
def test_a_bad_reward_is_refused_by_name_and_can_be_told_again(reward):
    study = Study(["a", "b"], bounds=(0, 1))
    request = study.ask()
    with pytest.raises(ValueError, match=f"the reward of '{request.arm}'"):
        study.tell(request, reward)
    study.tell(request, True)
    with pytest.raises(ValueError, match="told already"):
        study.tell(request, 0)
    assert study.result.samples == 1


@pytest.mark.parametrize(
    ("arms", "options", "message"),
    [
        (["a", "b"], {"bounds": None}, "give bounds"),
        (["a", "a"], {}, "given twice"),
        ("ab", {}, "list of names"),
        (["a", "b"], {"k": 3}, "more than the 2 arms"),
        (["a", "b"], {"agent": "optmai"}, "it plays TopK-v0"),
    ],
)
def test_a_bad_set_up_is_refused(arms, options, message):
    with pytest.raises(ValueError, match=message):
        Study(arms, **{"bounds": (0, 1)} | options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,score\na,1", "is no log"),
        ("arm,pull,reward,format\nz,0,1,1\n", "row 2: 'z' is not one of the arms"),
        ("arm,pull,reward,format\na,0,1,2\n", "format version 2"),
        ("arm,pull,reward,format\na,0,7,1\n", "outside the bounds"),
    ],
)
def test_another_file_is_refused_and_left_as_it_is(text, message, tmp_path):
    (tmp_path / "pulls.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        Study(["a", "b"], bounds=(0, 1), log=tmp_path / "pulls.csv")
    assert (tmp_path / "pulls.csv").read_text() == text


def test_a_log_of_version_1_opens_whole(tmp_path):
    result = Study(["=a", "b, c"], bounds=(0, 1), log=shutil.copy(STORED / "log-v1.csv", tmp_path)).result
    assert (result.counts, result.means) == ({"=a": 3, "b, c": 2}, {"=a": 0.75, "b, c": 0.125})
