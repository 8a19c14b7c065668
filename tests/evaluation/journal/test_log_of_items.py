"""The log of a study whose arms share items."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from test_log import SAVINGS

from bandit_envs.evaluation import Study, find_best
from bandit_envs.evaluation.journal.rows import RowReader
from bandit_envs.evaluation.journal.sheet import read_sheet
from bandit_envs.evaluation.planning.plan import entrants_of
from bandit_envs.evaluation.study.state import StudyState
from bandit_envs.evaluation.verdict.judging import verdict_on
from bandit_envs.evaluation.verdict.verdict import Decision
from benchmark_tables import QUESTIONS, SKILLS, Benchmark, order_of
from support import STORED

pytestmark = [pytest.mark.usefixtures("unsynced"), pytest.mark.filterwarnings("ignore:.*is asked for again")]
FEW = QUESTIONS[:8]
STORED_ITEMS = [
    "=1+1",
    "007",
    "two\nlines, ç",
    -5,
    ("pair", 2.5, None),
    {"id": 3, "question": "why?"},
    {"tags": {"b", "a"}, "raw": b"\xff"},
]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "cells.csv"


def opened(log, items=QUESTIONS, **options):
    return Study(["a", "b"], items=items, bounds=(0, 1), log=log, **options)


def begun(log, items=QUESTIONS, **options):
    study = opened(log, items, **options)
    for number, request in enumerate(study.ask(9)[:7]):
        study.tell(request, number / 8)
    return study


@pytest.mark.parametrize("agent", ["paired-race", "lockstep-race"])
def test_a_crash_in_any_call_pays_for_no_cell_twice(agent, tmp_path):
    options = {"items": FEW, "bounds": (0, 1), "agent": agent, "retries": 1}
    whole = find_best(Benchmark(questions=FEW).arms, **options)
    for crash_at in range(whole.samples):
        benchmark = Benchmark(questions=FEW, crash_at=crash_at)
        with pytest.raises(KeyboardInterrupt):
            find_best(benchmark.arms, **options, log=tmp_path / f"{crash_at}.csv")
        resumed = find_best(benchmark.arms, **options, log=tmp_path / f"{crash_at}.csv")
        assert resumed == whole
        assert len(set(benchmark.paid)) == len(benchmark.paid) == whole.samples


@pytest.mark.slow
def test_a_log_that_is_cut_off_anywhere_goes_on_with_the_cells_that_it_lacks(log):
    options = {"items": FEW[:3], "bounds": (0, 1), "log": log, "retries": 1, "agent": "paired-race"}
    first = Benchmark(questions=FEW[:3])
    whole = find_best(first.arms, **options)
    content = log.read_bytes()
    start = content.index(b"\n", content.index(b",settings,")) + 1  # so much is written whole or not at all
    line_ends = [place for place in range(start, len(content)) if content[place] == ord("\n")]
    near_them = {end - back for end in line_ends for back in range(-1, 4)}
    for end in sorted({*range(start, len(content), 7), *near_them} - {len(content)}):
        log.write_bytes(content[:end])
        kept = sum(b",reward," in line and line.endswith(b",5") for line in content[start:end].splitlines())
        second = Benchmark(questions=FEW[:3])
        assert find_best(second.arms, **options).answer == whole.answer
        assert sorted(second.paid) == sorted(first.paid[kept:])


@pytest.mark.slow
def test_a_killed_process_has_logged_its_order_and_every_cell(log):
    script = (
        "import itertools, os\nfrom bandit_envs.evaluation import find_best\ncalls = itertools.count()\n"
        "score = lambda item: os.kill(os.getpid(), 9) if next(calls) == 25 else item / 100\n"
        "find_best({'a': score, 'b': score}, items=range(100), bounds=(0, 1), log='cells.csv')"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=log.parent).returncode == -9
    study = opened(log, range(100))
    assert (study.result.samples, len(study.pending)) == (25, 1)
    for row in pd.read_csv(log).query("event == 'reward'").itertuples():
        assert row.item == study.item((row.arm, row.pull)) == round(100 * row.reward)


def test_the_stored_order_outlasts_the_seed_and_the_order_given(log):
    order = order_of(begun(log), 60)
    assert order_of(opened(log, QUESTIONS[::-1]), 60) == order
    with pytest.warns(UserWarning, match="now seed=1 in place of 0"):
        assert order_of(opened(log, seed=1), 60) == order != order_of(opened(None, seed=1), 60)


def test_another_target_is_a_second_test_on_the_same_cells(log):
    benchmark = Benchmark()
    find_best(benchmark.arms, items=QUESTIONS, bounds=(0, 1), log=log)
    with pytest.warns(UserWarning, match="now target='population' in place of 'table'.*another test"):
        result = find_best(benchmark.arms, items=QUESTIONS, bounds=(0, 1), log=log, target="population")
    assert (result.target, result.samples, benchmark.paid_once) == ("population", len(benchmark.paid), True)
    assert "2 settings tried" in result.guarantee


RECORDS = [{"task_id": f"t{number}", "prompt": "Add."} for number in range(9)]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (RECORDS[1:], r"other items: 1 missing \('t0'\)\. Give the same 9 items"),
        ([*RECORDS, {"task_id": "t9"}], r"other items: 1 new \('t9'\)"),
        ([*RECORDS[1:], {"task_id": "t0", "prompt": "Subtract."}], r"other items: 1 changed \('t0'\)\."),
        (range(1000), r"9 missing \(.*, \.\.\.\); 1,000 new \('0', '1', '2', '3', \.\.\.\)"),
        (None, "on 9 shared items; give the same as items"),
    ],
)
def test_other_items_are_refused_by_name(items, message, log):
    begun(log, RECORDS)
    content = log.read_bytes()
    with pytest.raises(ValueError, match=f"cells.csv.*{message}"):
        opened(log, items)
    assert log.read_bytes() == content


@pytest.mark.parametrize("name", ["log-v1.csv", "log-v2.csv"])
def test_items_are_refused_on_a_log_without_any(name, log):
    shutil.copy(STORED / name, log)
    with pytest.raises(ValueError, match="its study has no items"):
        opened(log)
    assert log.read_bytes() == (STORED / name).read_bytes()


def test_cells_whose_items_were_deleted_do_not_pass_for_independent_rewards(log):
    begun(log)
    rows = [row for row in log.read_text().splitlines(True) if ",settings," not in row and ",item,," not in row]
    log.write_text("".join(rows))
    with pytest.raises(ValueError, match="the rows that name the items are missing"):
        opened(log, None)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("saving", sorted(SAVINGS.keys() - {"names as numbers"}))
def test_it_resumes_after_a_spreadsheet_saved_it(saving, separator, log):
    items = ["3.1", "3.10", "007", "7", "1e3", "1000"]
    before = begun(log, items)
    header, *rows = csv.reader(log.read_text().splitlines())
    for row in rows:
        row[5] = row[5] and f"{float(row[5]):g}"
    with log.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(SAVINGS[saving](header, rows))
    after = opened(log, items)
    assert (after.result, set(after.pending)) == (before.result, set(before.pending))
    assert order_of(after, 6) == order_of(before, 6)


def test_a_spreadsheet_can_hold_every_cell_and_runs_none(log):
    begun(log, [f"{'=+-@'[number % 4]}{number}\r=1" + "x" * (number < 9) * 40_000 for number in range(5000)])
    cells = [cell for row in csv.reader(log.read_text().splitlines()) for cell in row]
    assert max(map(len, cells)) < 1000
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: [row for row in rows if not row.startswith(",5,,item")], "item of pull 5 is missing"),
        (lambda rows: [row for row in rows if not row.startswith(",59,,item")], "60 items.* rows for 59"),
        (lambda rows: [row for row in rows if ",,item," not in row], "the rows that name the items are missing"),
        (lambda rows: [*rows, rows[1].replace(",0,", ",1,", 1)], "pull 1 has two items"),
        (lambda rows: [*rows, rows[1].replace(",0,", ",60,", 1)], "two places in the order"),
        (lambda rows: [*rows, "a,60,1,reward,0,,,3"], "its pull is 60, and the log has only 60 items"),
    ],
)
def test_a_damaged_order_is_refused(damage, message, log):
    begun(log)
    log.write_text("\n".join(damage(log.read_text().splitlines())) + "\n")
    with pytest.raises(ValueError, match=message):
        opened(log)


def test_the_log_alone_gives_the_verdict_the_labels_and_the_prefixes(log):
    benchmark = Benchmark()
    result = find_best(benchmark.arms, items=QUESTIONS, bounds=(0, 1), log=log, agent="paired-race")
    history = RowReader(read_sheet(log.read_bytes())).history
    state = StudyState(history.revisions[-1], entrants_of(["paired-race"])[0], history)
    assert verdict_on(Decision, state.observations(), state.findings(is_done=True)) == result
    labels = list(history.items.values())
    for name, prefix in zip(SKILLS, state.told.prefixes, strict=True):
        assert prefix == [benchmark.arms[name](label) for label in labels[: result.counts[name]]]


def test_a_log_of_version_3_opens_whole_and_resumes(tmp_path):
    log = Path(shutil.copy(STORED / "log-v3.csv", tmp_path))
    study = Study(["=a", "b, c"], items=STORED_ITEMS, log=log, seed=3)
    assert log.read_bytes() == (STORED / "log-v3.csv").read_bytes()
    assert order_of(study, 7, "=a") == [STORED_ITEMS[place] for place in (2, 4, 3, 6, 5, 1, 0)]
    assert (study.result.means, len(study.pending)) == ({"=a": 0.75, "b, c": 0.25}, 2)
    while request := study.ask():
        study.tell(request, float(request.arm == "=a"))
    assert (study.result.answer, study.result.table_cells) == ("=a", 14)
