"""The logs that release 0.2.0 wrote open whole, keep their answers, and go on with the agents that began them."""

import json
import shutil
from pathlib import Path

import pytest

from bandit_envs.evaluation import Study, advise
from logged_studies import OUTDATED, STAGES, finish, reopened, standing
from support import STORED

READINGS = json.loads((STORED / "logs" / "readings.json").read_text())


def samples_at(*wanted, kinds=STAGES):
    samples = [(kind, stage) for kind in kinds for stage in STAGES[kind] if stage in wanted]
    return pytest.mark.parametrize(("kind", "stage"), samples)


def assert_stands_as(study, recorded):
    assert standing(study) == recorded | {"means": pytest.approx(recorded["means"])}


@pytest.fixture
def log(kind, stage, tmp_path):
    return shutil.copy(STORED / "logs" / f"{kind}-{stage}.csv", tmp_path)


@pytest.fixture
def reading(kind, stage):
    return READINGS[f"{kind}-{stage}"]


@samples_at("paused", "open", "redrawn", "answered")
def test_it_opens_whole(kind, log, reading):
    study = reopened(kind, log)
    assert_stands_as(study, reading["opened"])
    study.close()


@samples_at("paused", "redrawn", "answered")
def test_advise_reads_every_reward_and_the_answer(log, reading):
    """A log with open requests is left out, since the rewards behind an open request do not count yet."""
    advice, recorded = advise(log), reading["opened"]
    assert dict(zip(advice.arms["arm"], advice.arms["samples"], strict=True)) == recorded["counts"]
    assert advice.answer == recorded["answer"]


@samples_at("answered")
def test_its_answer_stands_and_nothing_is_paid_again(kind, log, reading):
    for _ in range(2):  # the first opening may add to the log
        study = reopened(kind, log)
        assert study.done
        assert study.ask(10) == []
        assert_stands_as(study, reading["opened"])


@samples_at("paused", "open", "redrawn", kinds=[kind for kind in STAGES if kind not in OUTDATED])
def test_it_goes_on_to_the_same_answer_after_the_same_rewards(kind, log, reading):
    """The results of its open requests are told before anything is asked, so none is lost."""
    study = reopened(kind, log)
    finish(study, kind, reading["finished"]["counts"])
    finished = reading["finished"] | {"pending": standing(study)["pending"]}  # A few requests are bought ahead.
    assert_stands_as(study, finished)
    assert_stands_as(reopened(kind, log), finished)


@samples_at("answered", kinds=OUTDATED)
def test_the_answer_of_a_race_that_has_changed_is_read_and_not_replayed(kind, log):
    Path(log).write_text(Path(log).read_text().replace('""arms"": [1], ""claim""', '""arms"": [0], ""claim""'))
    for verdict in (advise(log), reopened(kind, log).result, advise(log)):
        assert verdict.answer == "fair"
        assert verdict.test.endswith("-race")
        assert "second test" not in verdict.guarantee


@samples_at("paused", kinds=OUTDATED)
def test_the_stopping_rule_goes_on_for_a_race_that_has_changed_and_says_so(kind, log):
    study = reopened(kind, log)
    assert "second test" in study.result.guarantee
    finish(study, kind)
    for verdict in (study.result, reopened(kind, log).result, advise(log)):
        assert (verdict.answer, verdict.test, verdict.samples) == ("good", "the stopping rule", study.result.samples)
        assert "second test" in verdict.guarantee


@samples_at("paused", kinds=["sigma"])
def test_a_new_epsilon_on_an_old_log_gets_the_present_race(kind, log):
    with pytest.warns(UserWarning, match="another test"):
        study = Study(["fair", "good", "poor"], log=log, epsilon=0.1)
    finish(study, kind)
    assert study.result.test == advise(log).test == "champion-race"
