"""A run that stops keeps what it has paid for, even without a log or with a full disk."""

import ast
import errno
import itertools
import json
import re
import tempfile
import threading
from pathlib import Path

import pytest

from bandit_envs.evaluation import Study, StudyWarning, find_above, find_best
from bandit_envs.evaluation.journal.log_file import LogFile
from bandit_envs.evaluation.study.calls import Calls
from studies import Evaluator, logged_rewards

pytestmark = pytest.mark.usefixtures("unsynced", "long_grace")


def log_named_by(error):
    return Path(ast.literal_eval(re.search(r"log=('.*')", error.__notes__[-1])[1]))


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.filterwarnings("ignore:requests that were open at the restart")
@pytest.mark.parametrize("kind", [RuntimeError, KeyboardInterrupt, SystemExit])
def test_a_run_without_a_log_resumes_from_the_one_that_its_error_names(kind, capsys):
    evaluator = Evaluator(crash_at=20, error=kind)
    with pytest.raises(kind, match="A new log has the 20 finished calls") as stopped:
        find_best(evaluator.arms, bounds=(0, 1), seed=0)
    log = log_named_by(stopped.value)
    assert (log.parent, len(logged_rewards(log))) == (Path.cwd(), 20)
    assert (log.name in capsys.readouterr().err) == (kind is SystemExit)
    result = find_best(evaluator.arms, bounds=(0, 1), log=log)
    assert (result.outcome, result.guarantee.kind, result.counts) == ("decided", "proved", evaluator.calls)


def test_each_stop_has_a_log_of_its_own_unless_nothing_was_paid():
    for crash_at in (0, 3, 4):
        with pytest.raises(RuntimeError):
            find_best(Evaluator(crash_at).arms, bounds=(0, 1))
    assert sorted(len(logged_rewards(log)) for log in Path().glob("*.csv")) == [3, 4]


def test_the_temporary_folder_serves_if_the_working_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    append = LogFile.append

    def fill_the_working_folder(file, content):
        return append(file, content) if file.path.parent == tmp_path else no_space()

    monkeypatch.setattr(LogFile, "append", fill_the_working_folder)
    with pytest.raises(RuntimeError) as stopped:
        find_best(Evaluator(crash_at=5).arms, bounds=(0, 1))
    log = log_named_by(stopped.value)
    assert (log.parent, len(logged_rewards(log))) == (tmp_path, 5)
    assert list(Path().glob("*.csv")) == []


def test_the_error_holds_a_study_that_no_log_can():
    numbers = itertools.count()
    arms = dict.fromkeys("ab", lambda item: 1 if next(numbers) < 3 else 1 / 0)
    with pytest.raises(ZeroDivisionError, match=r"No log could be written .*has no content") as stopped:
        find_best(arms, items=[object() for _ in range(9)], bounds=(0, 1))
    assert stopped.value.study.result.samples == 3


@pytest.mark.parametrize("has_room_elsewhere", [True, False])
def test_rewards_that_a_full_disk_refuses_can_be_told_later(has_room_elsewhere, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(OSError, match="could not take 16 more rewards") as stopped:
        in_flight = threading.Barrier(16, action=lambda: patch.setattr(LogFile, "append", no_space))
        if not has_room_elsewhere:
            patch.setattr(Path, "write_text", no_space)
        find_best(dict.fromkeys("ab", lambda: in_flight.wait(60) / 16), bounds=(0, 1), concurrency=16, log="log.csv")
    note = stopped.value.__notes__[-1]
    copy = next(Path().glob("*.json")).read_text() if has_room_elsewhere else re.search(r"\[.*\]", note)[0]
    assert {tuple(request): reward for request, reward in json.loads(copy)} == stopped.value.unlogged
    study = Study(["a", "b"], log="log.csv")
    for request, reward in json.loads(copy):
        study.tell(request, reward)
    assert (study.result.samples, study.pending, sum(study.result.means.values())) == (16, [], 15 / 16)


def test_a_reward_that_the_log_refuses_after_the_answer_does_not_take_that_away(monkeypatch):
    append, is_answered = LogFile.append, threading.Event()

    def fill_up_after_the_answer(file, content):
        no_space() if is_answered.is_set() else append(file, content)
        if b",answer," in content:
            is_answered.set()

    def call(_, attempt):
        return attempt.request.arm == "a" if attempt.request != ("a", 24) else is_answered.wait(60)

    monkeypatch.setattr(LogFile, "append", fill_up_after_the_answer)
    monkeypatch.setattr(Calls, "_call", call)
    with pytest.warns(StudyWarning, match="the result stands. The log could not take") as caught:
        assert find_above({"a": int, "b": int}, threshold=0.5, bounds=(0, 1), concurrency=60, log="log.csv").answer == [
            "a"
        ]
    assert caught[-1].message.unlogged["a", 24] == 1
