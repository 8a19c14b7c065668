"""`advise` on the log of a study with items."""

import json

import pandas as pd
import pytest

from bandit_envs.evaluation import Study, StudyWarning, advise, find_best

pytestmark = pytest.mark.usefixtures("unsynced")

QUESTIONS = [f"q{number}" for number in range(300)]
SKILLS = {"small": 3, "medium": 6, "large": 9}
MODELS = {name: lambda question, skill=skill: int(question[1:]) % 10 < skill for name, skill in SKILLS.items()}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "cells.csv"


def begun(log, cells, **options):
    study = Study(MODELS, items=QUESTIONS, bounds=(0, 1), log=log, **options)
    for _ in range(cells):
        request = study.ask()
        study.tell(request, MODELS[request.arm](study.item(request)))
    return study


@pytest.mark.parametrize("flags", ["", "--paired", "--paired --item-column item"])
@pytest.mark.parametrize("target", ["table", "population"])
def test_a_finished_study_gets_its_own_verdict_and_says_what_it_is_about(cli, log, flags, target):
    result = find_best(MODELS, items=QUESTIONS, bounds=(0, 1), log=log, target=target)
    advice = json.loads(cli(f"advise {log} --json {flags}").out)
    assert (advice["answer"], advice["guarantee"], advice["scope"]) == ("large", result.guarantee, result.scope)
    assert (advice["filled_cells"], advice["table_cells"], advice["next_cells"]) == (result.samples, 900, [])
    assert result.scope in cli(f"advise {log} {flags}").out


@pytest.mark.parametrize("options", [{}, {"target": "population"}, {"k": 2, "minimize": True}])
def test_the_next_cells_are_those_that_the_study_asks_for(log, options):
    study = begun(log, 13, **options)
    advice = advise(log)
    assert advice.next_cells
    assert not advice.decided
    requests = study.ask(len(advice.next_cells))
    assert sorted(advice.next_cells) == sorted((request.arm, study.item(request)) for request in requests)


def test_a_score_behind_an_open_request_is_filled_but_does_not_count(log):
    study = begun(log, 3)
    requests = sorted(study.ask(8))
    first, second = [request for request in requests if request.arm == requests[0].arm][:2]
    study.tell(second, 1)
    advice = advise(log)
    assert (advice.filled_cells, advice.counted_cells) == (4, 3)
    assert (first.arm, study.item(first)) in advice.next_cells
    assert (second.arm, study.item(second)) not in advice.next_cells


@pytest.mark.parametrize("change", [{"delta": 1e-9}, {"target": "population", "delta": 1e-9}, {"k": 2, "delta": 1e-9}])
def test_other_settings_are_a_second_test_on_the_same_order(log, change):
    find_best(MODELS, items=QUESTIONS, bounds=(0, 1), log=log)
    with pytest.warns(StudyWarning):
        advice = advise(log, **change)
    assert not advice.decided
    assert advice.next_cells
    assert advice.counted_cells == advice.filled_cells
    assert "the 2 settings tried" in advice.guarantee
    assert advice.target == change.get("target", "table")


def test_without_its_settings_a_log_is_still_judged_on_its_items(log):
    result = find_best(MODELS, items=QUESTIONS, bounds=(0, 1), log=log, agent="paired-race")
    rows = pd.read_csv(log, dtype=str)
    rows[~rows["event"].isin(["settings", "answer"])].to_csv(log, index=False)
    advice = advise(log)
    assert (advice.answer, advice.counted_cells) == ("large", result.samples)
    assert "shared items" in advice.guarantee.assumptions


@pytest.mark.filterwarnings("ignore::bandit_envs.evaluation.StudyWarning")
@pytest.mark.parametrize(("given", "message"), [({"seed": 1}, "own order"), ({"sigma": 1}, "no use for sigma")])
def test_what_cannot_apply_to_it_is_refused(log, given, message):
    begun(log, 3)
    with pytest.raises(ValueError, match=message):
        advise(log, **given)


def test_a_log_without_items_cannot_be_paired(log):
    find_best({"a": lambda: 1, "b": lambda: 0}, bounds=(0, 1), log=log)
    with pytest.raises(ValueError, match="given no items"):
        advise(log, paired=True)
