"""Nothing is lost and nothing is mixed, with real processes and real kills."""

import os
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest

from bandit_envs.evaluation import evaluate, load_results
from bandit_envs.evaluation.harness import make_plan, run_plan
from support import COMMAND, STORED, Sweep, untimed

pytestmark = pytest.mark.slow

# While the file `hold` exists, it plays 150 episodes in a process and then waits.
HELD_AGENT = """
import os, time
from bandit_envs import Answer, Pull

class Held:
    played = 0
    def reset(self, problem, rng):
        self.played += 1
        while self.played > 150 and os.path.exists("hold"):
            time.sleep(0.05)
    def act(self, stats):
        return Answer(int(stats.means.argmax())) if stats.total else Pull(range(10), 5)
"""
RUN = "run BestArm-v0 --agent held.py:Held --episodes 3000 --jobs 2 --out"
UNINTERRUPTED = {}  # The first test that needs the files of a whole run makes them for all.


def stored_episodes(folder):
    with suppress(ValueError, OSError):
        return len(load_results(folder).episodes)
    return 0


@pytest.fixture
def held_run(cli, tmp_path):
    (tmp_path / "held.py").write_text(HELD_AGENT)
    (tmp_path / "hold").touch()
    process = subprocess.Popen(
        [*COMMAND, *RUN.split(), "out"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while not stored_episodes("out"):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)
    yield process
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def assert_resumes(cli, tmp_path):
    (tmp_path / "hold").unlink(missing_ok=True)
    assert 0 < stored_episodes("out") < 3000
    assert cli(f"{RUN} out").status == 0
    if not UNINTERRUPTED:
        assert cli(f"{RUN} whole").status == 0
        UNINTERRUPTED.update(outputs_in(tmp_path / "whole"))
    assert outputs_in(tmp_path / "out") == UNINTERRUPTED


def outputs_in(folder):
    page = re.sub(r">[\d.,]+ [mµ]?s<", "><", (folder / "report.html").read_text())
    return {"report.html": page} | {name: untimed(folder / name).to_csv() for name in ("episodes.csv", "summary.csv")}


@pytest.mark.usefixtures("blank_figures")
def test_resumes_after_ctrl_c(held_run, cli, tmp_path):
    os.killpg(held_run.pid, signal.SIGINT)
    _, err = held_run.communicate(timeout=60)
    assert (held_run.returncode, err) == (130, "Interrupted. With --out, the same command resumes.\n")
    assert_resumes(cli, tmp_path)


@pytest.mark.usefixtures("blank_figures")
def test_a_second_run_is_turned_away_and_a_killed_one_resumes(held_run, cli, tmp_path):
    assert "another run is using out" in cli(f"{RUN} out").err
    held_run.kill()
    held_run.communicate(timeout=60)  # which also waits for its workers, who hold the pipe
    assert "the same command resumes" in cli("report out").out
    assert_resumes(cli, tmp_path)


@pytest.mark.usefixtures("blank_figures")
def test_resumes_after_a_full_disk(cli, tmp_path):
    (tmp_path / "held.py").write_text(HELD_AGENT)
    full = subprocess.run(
        [*COMMAND, *RUN.split(), "out", "--jobs", "1"],  # of two, one may fill the disk before episode 0 is in
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, "the same command resumes" in full.stderr) == (2, True)
    assert_resumes(cli, tmp_path)


@pytest.mark.usefixtures("blank_figures")
def test_more_episodes_and_another_agent_add_to_what_is_there(tmp_path):
    evaluate("TopK-v0", "optmai", episodes=5, out=tmp_path, jobs=1)
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as store, store:
        store.execute("UPDATE episodes SET max_pulls = -1")  # a mark that playing them again would erase
    evaluate("TopK-v0", "optmai", episodes=9, out=tmp_path, jobs=1)
    added = evaluate("TopK-v0", "uniform", episodes=9, out=tmp_path, jobs=1).episodes
    fresh = evaluate("TopK-v0", ["optmai", "uniform"], episodes=9, jobs=1).episodes
    fresh.loc[:4, "max_pulls"] = -1
    pd.testing.assert_frame_equal(untimed(added), untimed(fresh))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--delta 0.1", "delta changed from 0.05 to 0.1"),
        ("--seed 1", "seed changed from 0 to 1"),
        (("scores.csv", "0.9", "0.8"), "the data changed"),
        (("held.py", "range(10), 5", "range(10), 6"), "held.py:Held,weights=weights.txt: its source changed"),
        (("weights.txt", "1", "2"), "the file weights.txt changed"),
    ],
)
@pytest.mark.usefixtures("blank_figures")
def test_a_change_is_named_and_never_mixed_in(change, message, cli, tmp_path):
    (tmp_path / "held.py").write_text(HELD_AGENT + "    def __init__(self, weights): pass\n")
    (tmp_path / "scores.csv").write_text("arm,reward\n" + "".join(f"a{arm},0.{arm}\n" for arm in range(10)))
    (tmp_path / "weights.txt").write_text("1")
    run = (
        "run BestArm-v0 --data scores.csv --bounds 0,1 --agent held.py:Held,weights=weights.txt --episodes 3 --out out "
    )
    assert cli(run).status == 0
    before = load_results("out").episodes
    if isinstance(change, tuple):
        (tmp_path / change[0]).write_text((tmp_path / change[0]).read_text().replace(*change[1:]))
    else:
        run += change
    refused = cli(run)
    assert (refused.status, message in refused.err) == (2, True)
    pd.testing.assert_frame_equal(load_results("out").episodes, before)
    assert cli(run + " --overwrite").status == 0


@pytest.mark.usefixtures("blank_figures")
def test_an_objects_parameters_are_part_of_its_identity(tmp_path):
    evaluate("BestArm-v0", [Sweep(2)], episodes=2, out=tmp_path)
    with pytest.raises(ValueError, match="Sweep: its parameters changed"):
        evaluate("BestArm-v0", [Sweep(3)], episodes=2, out=tmp_path)


def test_other_files_are_not_overwritten_or_misread(cli, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert "exists already" in cli("run MeanSign-v0 --agent random --out .").err
    assert (tmp_path / "summary.csv").read_text() == "mine"
    (tmp_path / "results.sqlite").write_text("no database" * 100)
    assert "damaged" in cli("report .").err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE run SET description = replace(description, 'seed', 'seee')", "the run's description has no seed"),
        ("UPDATE problems SET description = replace(description, '{', 'z')", "is no JSON"),
        ("UPDATE entries SET description = replace(description, 'true', '1234')", "cannot be 1234"),
        ("UPDATE entries SET failure = ''", "the failure of"),
        ("UPDATE entries SET problem = 'lost' WHERE id = 1", "belongs to no problem"),
        ("UPDATE episodes SET outcome = 'corredt'", "an outcome is unknown"),
        ("UPDATE episodes SET outcome = CAST(x'ff' AS TEXT)", "UTF-8"),
        ("UPDATE episodes SET samples = -samples", "impossible"),
        ("UPDATE episodes SET regret = 'text'", "cannot be read"),
    ],
)
def test_damage_is_named_in_one_line(damage, cause, cli):
    shutil.copy(STORED / "results-v1.sqlite", "results.sqlite")
    with closing(sqlite3.connect("results.sqlite")) as store:
        store.executescript(damage)
    status, _, err = cli("report .")
    assert (status, err.count("\n")) == (2, 1)
    assert re.search(f"results.sqlite is damaged.*{cause}", err)


def test_with_any_byte_damaged_a_store_opens_or_is_refused_by_name(tmp_path):
    whole, rng = np.fromfile(STORED / "results-v1.sqlite", np.uint8), np.random.default_rng(0)
    refusals = []
    for place in rng.choice(np.flatnonzero(whole), 150):
        damaged = whole.copy()
        damaged[place] ^= 1 << rng.integers(8)
        damaged.tofile(tmp_path / "results.sqlite")
        try:
            assert len(load_results(tmp_path).leaderboard)
        except ValueError as error:
            refusals.append(str(error))
    assert refusals
    assert all("results.sqlite" in refusal for refusal in refusals)


def test_the_sql_is_what_an_old_sqlite_knows(tmp_path, monkeypatch):
    """Add a word only if SQLite 3.9, built without extensions, has it."""
    known = """AND ASC BEGIN BLOB BY CASCADE COMMIT CREATE DELETE DESC FROM INSERT INTEGER INTO KEY LIMIT NOT NULL ON
        ORDER PRAGMA PRIMARY REAL REFERENCES ROLLBACK ROWID SELECT SET TABLE TEXT UNIQUE UPDATE VALUES WHERE WITHOUT"""
    statements, functions, connect = [], set(), sqlite3.connect

    def note_function(action, _, name, *place):
        functions.update([name] * (action == sqlite3.SQLITE_FUNCTION))
        return sqlite3.SQLITE_OK

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        connection.set_authorizer(note_function)
        return connection

    def failing(stats):
        raise RuntimeError

    monkeypatch.setattr(sqlite3, "connect", watched)
    agent = Sweep()
    agent.act = failing
    for seed in (0, 0, 1):
        plan = make_plan("BestArm-v0", [agent, "random"], 2, seed, {})
        assert len(run_plan(plan, out=tmp_path, overwrite=True, report=False).failures) == 1
    sql = re.sub("'[^']*'", "", " ".join(statements))
    assert {"UPDATE", "DELETE"} <= set(re.findall(r"\b[A-Z]{2,}\b|->", sql)) <= set(known.split())
    assert functions <= {"min", "max"}


@pytest.mark.parametrize("name", ["table.tex", "curves.csv", "figures/regret.pdf"])
def test_a_users_file_with_the_name_of_any_output_is_kept(name, cli, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    assert "exists already" in cli("run MeanSign-v0 --agent random --out .").err
    assert cli("merge other --out .").err.rstrip().endswith("exists already; choose another folder")
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.usefixtures("blank_figures")
def test_overwriting_leaves_none_of_the_old_report_and_all_of_the_users_files(cli, tmp_path):
    assert cli("run MeanSign-v0 --agent random --episodes 2 --checkpoints 1 --out .").status == 0
    (tmp_path / "figures/my-error-curve.pdf").write_text("mine")
    assert cli("run MeanSign-v0 --agent random --episodes 2 --out . --overwrite").status == 0
    assert [path.name for path in tmp_path.rglob("*curve*")] == ["my-error-curve.pdf"]
