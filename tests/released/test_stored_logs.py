"""The logs that release 0.2.0 wrote open whole, keep their answers, and go on with the agents that began them."""

import json
import shutil

import pytest

from bandit_envs.evaluation import advise
from logged_studies import STAGES, finish, reopened, standing
from support import STORED

READINGS = json.loads((STORED / "logs" / "readings.json").read_text())


def samples_at(*wanted):
    samples = [(kind, stage) for kind, stages in STAGES.items() for stage in stages if stage in wanted]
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


@samples_at("paused", "open", "redrawn")
def test_it_goes_on_to_the_same_answer_after_the_same_rewards(kind, log, reading):
    """The results of its open requests are told before anything is asked, so none is lost."""
    study = reopened(kind, log)
    finish(study, kind, reading["finished"]["counts"])
    finished = reading["finished"] | {"pending": standing(study)["pending"]}  # A few requests are bought ahead.
    assert_stands_as(study, finished)
    assert_stands_as(reopened(kind, log), finished)
