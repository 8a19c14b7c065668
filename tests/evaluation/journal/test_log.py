import csv
import errno
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest

from bandit_envs.evaluation import Study, find_best
from studies import RATES, Evaluator, finish, reward_of
from support import STORED

pytestmark = pytest.mark.usefixtures("unsynced")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def begun(log, arms=RATES, **options):
    study = Study(arms, bounds=(0, 1), log=log, **options)
    for number, request in enumerate(study.ask(9)[:7]):
        study.tell(request, number / 8)
    return study


@pytest.mark.filterwarnings("ignore:.*count against the claim")
@pytest.mark.parametrize("crash_at", [0, 2, 31])
def test_the_same_call_resumes_and_pays_for_nothing_twice(crash_at, log):
    evaluator = Evaluator(crash_at)
    with pytest.raises(RuntimeError):
        find_best(evaluator.arms, bounds=(0, 1), log=log)
    with log.open("a") as file:
        file.write("ç,99,0.")  # a row that the crash cut short
    resumed, reopened = (find_best(evaluator.arms, bounds=(0, 1), log=log) for _ in range(2))
    assert resumed == reopened
    assert (resumed.answer, resumed.lost, resumed.guarantee.kind) == (next(iter(RATES)), 1, "proved")
    assert resumed.counts == evaluator.calls
    assert pd.read_csv(log)["reward"].count() == resumed.samples


@pytest.mark.slow
def test_a_killed_process_has_logged_every_reward_that_it_paid_for(log):
    script = (
        "import itertools, os\nfrom bandit_envs.evaluation import find_best\ncalls = itertools.count()\n"
        "score = lambda: os.kill(os.getpid(), 9) if next(calls) == 25 else 0.5\n"
        "find_best({'a': score, 'b': score}, bounds=(0, 1), log='log.csv')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=log.parent).returncode == -9
    study = Study(["a", "b"], bounds=(0, 1), log=log)
    assert (study.result.samples, len(study.pending)) == (25, 1)


def test_a_larger_budget_goes_on_from_the_log(log):
    evaluator = Evaluator()
    for budget in (20, 5000):
        result = find_best(evaluator.arms, bounds=(0, 1), budget=budget, log=log)
    assert result == find_best(Evaluator().arms, bounds=(0, 1))
    assert Study(RATES, log=log).budget == 5000
    assert result.counts == evaluator.calls


@pytest.mark.parametrize("minimize", [False, True])
def test_the_other_direction_is_refused(minimize, log):
    begun(log, minimize=minimize)
    content = log.read_bytes()
    with pytest.raises(ValueError, match=f"its study has minimize={minimize}"):
        Study(RATES, bounds=(0, 1), minimize=not minimize, log=log)
    assert log.read_bytes() == content


@pytest.mark.parametrize("reordered", [list(RATES)[::-1], set(RATES)])
def test_the_arms_keep_their_stored_order(reordered, log):
    result = finish(Study(RATES, bounds=(0, 1), log=log))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ResourceWarning)
        reopened = Study(reordered, bounds=(0, 1), log=log).result
    assert (reopened, list(reopened.counts)) == (result, list(RATES))


@pytest.mark.parametrize("change", [{"seed": 1}, {"agent": "ah-race"}, {"delta": 0.1}, {"epsilon": 0.1}])
def test_other_settings_are_a_second_test(change, log):
    begun(log, agent="betting-race")
    with pytest.warns(UserWarning, match=f"now {next(iter(change))}=.*another test on the same rewards"):
        result = Study(RATES, bounds=(0, 1), log=log, **change).result
    assert result.samples == 7
    assert "2 settings tried" in result.guarantee


@pytest.mark.parametrize("path", ["logs/x.csv", "~/logs/x.csv"])
def test_the_log_stays_where_it_was_named(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    study = Study(RATES, bounds=(0, 1), log=path)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert finish(study) == Study(RATES, log=tmp_path / "logs/x.csv").result
    assert list(tmp_path.rglob("x.csv")) == [tmp_path / "logs/x.csv"]


def test_a_reward_can_be_told_again_after_the_disk_was_full(log, monkeypatch):
    study = begun(log)
    request = study.pending[0]

    def fill_up(descriptor):
        os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fill_up)
        study.tell(request, 1)
    study.tell(request, 1)
    assert study.result.samples == 8
    assert Study(RATES, log=log).result == study.result


@pytest.mark.slow
def test_a_second_process_is_turned_away_until_the_first_lets_go(log):
    study = begun(log, ["a", "b"])
    script = "from bandit_envs.evaluation import Study; Study(['a', 'b'], log='log.csv')"
    command = {"args": [sys.executable, "-c", script], "cwd": log.parent, "capture_output": True, "text": True}
    assert "another process is writing" in subprocess.run(**command).stderr
    study.close()
    assert subprocess.run(**command).returncode == 0


def test_a_new_study_in_the_same_process_takes_the_log_over(log):
    old = begun(log)
    new = Study(RATES, log=log)
    first, second = new.pending
    new.tell(first, 1)
    with pytest.raises(ValueError, match="changed by another study"):
        old.tell(second, 1)
    assert Study(RATES, log=log).result == new.result


SAVINGS = {
    "as it was": lambda header, rows: [header, *rows],
    "a notes column": lambda header, rows: [["Notes", *header], *(["checked", *row] for row in rows)],
    "trailing commas": lambda header, rows: [[*row, "", ""] for row in [header, *rows]],
    "a title and empty rows": lambda header, rows: [["My study"], [], header, [], *rows, [""] * 8],
    "capitals": lambda header, rows: [[cell.title() for cell in header], *rows],
    "sorted": lambda header, rows: [header, *sorted(rows)],
    "names as numbers": lambda header, rows: [header, *([row[0] and f"{float(row[0]):g}", *row[1:]] for row in rows)],
}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("saving", SAVINGS)
def test_it_resumes_after_a_spreadsheet_saved_it(saving, separator, log):
    arms = ["3.1", "3.10", "007"]
    before = begun(log, arms)
    header, *rows = csv.reader(log.read_text().splitlines())
    for row in rows:
        row[2] = row[2].replace(".", "," if separator == ";" else ".")
    with log.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(SAVINGS[saving](header, rows))
    notes = log.read_text().count("checked")
    after = Study(arms, log=log)
    assert (after.result, set(after.pending)) == (before.result, set(before.pending))
    after.tell(after.pending[0], 1)
    assert Study(arms, log=log).result == after.result
    assert log.read_text().count("checked") == notes


def test_no_cell_is_a_formula(log):
    begun(log)
    assert not any(cell.startswith("=") for row in csv.reader(log.read_text().splitlines()) for cell in row)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,score\na,1", "is no log"),
        ("arm,pull,reward,format\nz,0,1,1\n", "'z' is not one of the arms"),
        ("arm,pull,reward,format\na,0,1,6\n", "row 2: it has format version 6"),
        ("arm,pull,reward,format\na,0,1,3\n", "row 2: it is about an item"),
        ("arm,pull,reward,format\na,0,7,1\n", "outside the bounds"),
        ("arm,pull,reward,format\na,0,high,1\n", "row 2: its reward must be a number"),
        ('arm,pull,reward,format\na,0,"1,273.9",1\n', "not '1,273.9'"),
        ("arm,pull,reward,event,detail,format\n,,,arm,oops,2\n", "row 2: its detail"),
        ("arm,pull,reward,event,detail,format\n,,,settings,{},2\n", "row 2: its detail"),
    ],
)
def test_another_file_is_refused_and_left_as_it_is(text, message, log):
    log.write_text(text)
    with pytest.raises(ValueError, match=message):
        Study(["a", "b"], bounds=(0, 1), log=log)
    assert log.read_text() == text


def test_a_log_of_version_1_opens_whole(tmp_path):
    log = shutil.copy(STORED / "log-v1.csv", tmp_path)
    for _ in range(2):
        result = Study(["=a", "b, c"], bounds=(0, 1), log=log).result
        assert (result.counts, result.means) == ({"=a": 3, "b, c": 2}, {"=a": 0.75, "b, c": 0.125})
        assert "version 1" in result.guarantee


def test_a_gap_in_a_log_of_version_1_is_an_open_request(log):
    log.write_text("arm,pull,reward,format\na,0,1,1\na,2,1,1\nb,0,0,1\n")
    assert Study(["a", "b"], bounds=(0, 1), log=log).pending == [("a", 1)]


def test_a_log_of_version_2_opens_whole_and_resumes(tmp_path):
    log = Path(shutil.copy(STORED / "log-v2.csv", tmp_path))
    study = Study(RATES, minimize=True, seed=3, log=log)
    assert log.read_bytes() == (STORED / "log-v2.csv").read_bytes()
    assert (study.result.samples, len(study.pending)) == (4, 2)
    for request in study.pending:
        study.tell(request, reward_of(*request))
    result = finish(study)
    assert (result.answer, result.guarantee[:29]) == ("ç", "conditional: if the 1 request")
