import math
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation import Study, advise, find_best
from bandit_envs.evaluation.study.races import race_after
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.observations import problem_of
from studies import finish, reward_of
from support import STORED

RATES = {"old": 0.6, "weak": 0.3, "new": 0.85}
FIRST = ["old", "weak"]
pytestmark = pytest.mark.usefixtures("unsynced")


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize(
    ("options", "before", "after", "kind"),
    [
        ({"agent": "betting-race"}, "old", "new", "proved"),
        ({"agent": "top-two", "minimize": True}, "weak", "weak", "proved"),
        ({"k": 2, "epsilon": 0.01}, ["old", "weak"], ["new", "old"], "proved"),
        ({"threshold": 0.45}, ["old"], ["new", "old"], "proved"),
        ({"bounds": None, "sigma": "unknown"}, "old", "new", "approximate"),
        ({"items": range(300)}, "old", "new", "proved"),
    ],
)
def test_a_decided_study_goes_on_with_a_new_arm_and_so_does_its_log(options, before, after, kind, tmp_path):
    options = {"bounds": (0, 1), "log": tmp_path / "log.csv"} | options
    study = Study(FIRST, **options)
    first = finish(study, rates=RATES)
    assert sorted(first.answer) == sorted(before)
    guarantee = study.add_arm("new")
    assert (guarantee.kind, study.result.outcome, study.result.samples) == (kind, "running", first.samples)
    assert "the whole study has twice delta" in guarantee
    assert "settings tried" not in guarantee
    asked = study.ask(3)
    assert all(each.pull >= first.counts.get(each.arm, 0) for each in asked)
    for request in asked:
        study.tell(request, reward_of(*request, RATES))
    result = finish(study, rates=RATES)
    assert (result.answer, result.guarantee) == (after, guarantee)
    assert Study(RATES, **options).result == result
    advice = advise(options["log"])
    assert (advice.answer, advice.guarantee, advice.intervals) == (after, guarantee, result.intervals)


def test_all_that_was_paid_counts_at_once():
    def needs_of_new(paid):
        study = Study(FIRST, bounds=(0, 1), agent="betting-race")
        for name in FIRST:
            for pull in range(paid):
                study.tell((name, pull), reward_of(name, pull, RATES))
        study.add_arm("new")
        return finish(study, rates=RATES).counts["new"]

    assert needs_of_new(1500) < 0.6 * needs_of_new(0)


def test_requests_that_were_open_can_still_be_told():
    study = Study(FIRST, bounds=(0, 1))
    asked = study.ask(6)
    study.add_arm("new")
    assert study.pending == asked
    for request in [*asked, *study.ask(6)]:
        study.tell(request, reward_of(*request, RATES))
    assert finish(study, rates=RATES).answer == "new"


@pytest.mark.parametrize(("k", "added"), [(None, 1), (None, 4), (3, 2)])
def test_each_pair_gets_its_share_of_the_stages_delta_at_any_counts(k, added):
    problem, race = race_after(problem_of(Goal(k=k), 8, stated_noise(1.0, None)), added)
    race.reset(problem, np.random.default_rng(0))
    level = race.state.test.level
    assert (1 + level) * math.exp(-level) == pytest.approx(0.05 / (added * (added + 1)) / (((k or 1) + added) * 7))


def test_the_intervals_take_the_stages_delta():
    study = Study(["a"], bounds=(0, 1), k=1, agent="pair-race")
    for pull in range(50):
        study.tell(("a", pull), pull < 20)
    study.add_arm("b")
    study.add_arm("c")
    totals = pd.DataFrame({"arm": list("abc"), "clicks": [20, 1, 1], "views": [50, 1, 1]})
    expected = advise(totals, successes_column="clicks", trials_column="views", delta=0.05 / 6).intervals
    assert study.result.intervals["a"] == pytest.approx(expected["a"], abs=1e-5)


def test_the_log_remembers_an_addition_even_without_its_settings(tmp_path):
    log = tmp_path / "log.csv"
    study = Study(FIRST, bounds=(0, 1), agent="betting-race", log=log)
    study.add_arm("new")
    finish(study, rates=RATES)
    with pytest.raises(ValueError, match="give the added arms too"):
        Study(FIRST, log=log)
    with pytest.warns(UserWarning, match="another test"):
        assert "twice delta" in advise(log, epsilon=0.1).guarantee
    log.write_text("".join(line for line in log.read_text().splitlines(True) if ",settings," not in line))
    assert "twice delta" in advise(log).guarantee
    assert "twice delta" in Study(RATES, bounds=(0, 1), log=log).result.guarantee


def test_an_addition_that_fails_changes_nothing(tmp_path, monkeypatch):
    study = Study(FIRST, bounds=(0, 1), log=tmp_path / "log.csv")
    for name, message in [("old", "given twice"), (3, "each a string")]:
        with pytest.raises(ValueError, match=message):
            study.add_arm(name)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: os.close(-1))
        with pytest.raises(OSError, match="Bad file"):
            study.add_arm("new")
    assert list(study.result.counts) == FIRST
    study.add_arm("new")
    assert finish(study, rates=RATES) == Study(RATES, log=tmp_path / "log.csv").result


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_the_stored_log_of_version_4_opens_as_it_is_and_goes_on(tmp_path):
    log = Path(shutil.copy(STORED / "log-v4.csv", tmp_path))
    study = Study(RATES, threshold=0.45, log=log)
    assert log.read_bytes() == (STORED / "log-v4.csv").read_bytes()
    assert study.result.counts == {"old": 4, "weak": 3, "new": 3}
    assert study.result.guarantee.startswith("approximate")
    assert "twice delta" in study.result.guarantee
    assert finish(study, rates=RATES).answer == ["new", "old"]


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("target", ["table", "population"])
def test_an_arm_that_was_tuned_on_the_items_so_far_gains_nothing_by_them(target, tmp_path):
    scores = {"old": np.arange(600) % 10 < 6, "weak": np.arange(600) % 10 < 5}
    options = {"items": range(600), "bounds": (0, 1), "target": target, "log": tmp_path / "log.csv"}
    shown = set()
    arms = {name: lambda item, own=own: shown.add(item) or own[item] for name, own in scores.items()}
    find_best(arms, budget=160, **options)
    tuned = np.isin(range(600), list(shown)) | (np.arange(600) % 10 < 3)
    result = find_best(arms | {"tuned": tuned.__getitem__}, budget=1800, **options)
    assert (result.answer, result.guarantee.kind) == ("old", "proved")
    assert result.intervals["tuned"][0] < tuned.mean() < 0.6
    assert advise(options["log"]).guarantee == result.guarantee
    in_the_same_order = {"old": arms["old"], "tuned": tuned.__getitem__}
    assert find_best(in_the_same_order, **options | {"log": None, "seed": result.seed}).answer == "tuned"
