"""A call that the verdict does not need may hang or fail."""

import re
import threading
from pathlib import Path

import pytest

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import Study, StudyWarning, find_best
from bandit_envs.evaluation.study.calls import Calls
from bandit_envs.evaluation.study.run import Run
from studies import logged_rewards

pytestmark = pytest.mark.usefixtures("unsynced")


class OneScore:
    def reset(self, problem, rng):
        pass

    def act(self, stats):
        return Answer(0) if stats.total else Pull(0)


OPTIONS = {"items": range(10), "bounds": (0, 1), "agent": OneScore, "seed": 0}


def after_the_run_has(monkeypatch, method):
    """An event that is set once the run has taken that step."""
    event, original = threading.Event(), getattr(Run, method)
    monkeypatch.setattr(Run, method, lambda *arguments: (original(*arguments), event.set()))
    return event


def with_a_call_ahead(needed, ahead, **options):
    """The agent needs one score, and a second call runs beside that."""
    first_item = Study(["a"], **OPTIONS).item(("a", 0))
    arms = {"a": lambda item: needed() if item == first_item else ahead()}
    return find_best(arms, **OPTIONS, concurrency=2, **options)


@pytest.mark.usefixtures("no_grace")
def test_one_that_hangs_is_left_behind_and_stays_pending(hang):
    with pytest.warns(StudyWarning, match="stands without the call of 'a' on the item .*had not ended") as caught:
        assert with_a_call_ahead(lambda: 1, hang, log="log.csv").answer == "a"
    assert caught[-1].filename == __file__
    assert Study(["a"], **OPTIONS, log="log.csv").pending == [("a", 1)]


@pytest.mark.usefixtures("long_grace")
def test_one_that_ends_soon_after_the_answer_is_kept(monkeypatch):
    is_told = after_the_run_has(monkeypatch, "_take_reward")
    assert with_a_call_ahead(lambda: 1, lambda: is_told.wait(60), log="log.csv").samples == 2
    assert len(logged_rewards("log.csv")) == 2


@pytest.mark.usefixtures("long_grace")
@pytest.mark.parametrize("fail", [lambda: None, lambda: 1 / 0], ids=["no reward", "an error"])
@pytest.mark.parametrize("is_early", [False, True])
def test_one_that_fails_before_or_after_the_answer_does_not_take_it_away(fail, is_early, monkeypatch):
    is_told, has_failed = (after_the_run_has(monkeypatch, method) for method in ("_take_reward", "_note_failure"))
    calls = (lambda: has_failed.wait(60), fail) if is_early else (lambda: 1, lambda: is_told.wait(60) and fail())
    with pytest.warns(StudyWarning, match="stands without the call of 'a' .*which failed: .*(None|ZeroDivision)"):
        assert with_a_call_ahead(*calls).answer == "a"


@pytest.mark.usefixtures("long_grace")
def test_one_that_fails_puts_no_condition_on_an_answer_without_bounds(monkeypatch):
    has_failed, first = after_the_run_has(monkeypatch, "_note_failure"), Study(["a"], sigma=1, agent=OneScore).ask()
    monkeypatch.setattr(Calls, "_call", lambda _, attempt: has_failed.wait(60) if attempt.request == first else None)
    with pytest.warns(StudyWarning, match="stands without"):
        result = find_best({"a": int}, sigma=1, agent=OneScore, concurrency=2, log="log.csv")
    assert result.answer == "a"
    assert "redraw" not in Path("log.csv").read_text()


@pytest.mark.usefixtures("long_grace", "no_grace")
def test_a_race_in_rounds_answers_past_a_lost_call_and_a_hung_one(hang, monkeypatch):
    Study(["a", "b"], bounds=(0, 1), log="log.csv").ask()
    champion = "ab"[int(re.search(r'champion"":(\d)', Path("log.csv").read_text())[1])]

    def call(_, attempt):
        arm, pull = attempt.request
        if pull == 2 and arm != champion:
            return None
        return hang() if pull >= 25 else arm == champion

    monkeypatch.setattr(Calls, "_call", call)
    with pytest.warns(StudyWarning, match="stands without") as caught:
        result = find_best({"a": int, "b": int}, bounds=(0, 1), concurrency=60)
    assert (result.answer, result.guarantee.kind, result.lost) == (champion, "proved", 1)
    assert "had not ended" in str(caught[-1].message)
