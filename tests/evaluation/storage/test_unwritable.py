"""A full disk or a read-only folder is blamed on the file that the user named."""

import errno
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest

from bandit_envs.evaluation import merge_results, record, train
from bandit_envs.evaluation.harness import make_plan, run_plan
from bandit_envs.evaluation.report.files import write_bytes, write_csv, write_text


def store_a_run(folder, episodes=2):
    run_plan(make_plan("BestArm-v0", "random", episodes, 0, {}), out=folder, jobs=1, report=False)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no device that is always full")
@pytest.mark.parametrize(("write", "content"), [(write_text, "a"), (write_bytes, b"a"), (write_csv, pd.DataFrame([1]))])
def test_a_full_disk_names_the_file_and_leaves_its_old_content(write, content):
    Path("table").write_text("old")
    Path(".table.draft").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left on device: 'table'"):
        write(Path("table"), content)
    assert (os.listdir(), Path("table").read_text()) == (["table"], "old")


@pytest.mark.parametrize(
    ("work", "target"),
    [
        (store_a_run, "out"),
        (lambda out: record("random", gym.make("BestArm-v0"), episodes=10**7, out=out), "out/steps.npz"),
        (lambda out: train("MeanSign-v0", out, steps=10**10), "out/model.zip"),
    ],
)
@pytest.mark.slow
def test_a_read_only_folder_is_named_before_the_work(work, target, monkeypatch):
    def refuse(dir):  # permissions would not stop a test that runs as root
        raise PermissionError(errno.EACCES, "Permission denied", os.path.join(dir, "tmp1234"))

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    with pytest.raises(PermissionError) as raised:
        work(target)
    assert Path(raised.value.filename) == Path(target)


def test_a_merge_onto_a_full_disk_names_its_target(monkeypatch):
    def connect(path, **options):
        connection = real_connect(path, **options)
        if Path(path).parent.name == "merged":
            connection.execute("PRAGMA max_page_count = 10")
        return connection

    store_a_run("source", episodes=500)
    real_connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect)
    with pytest.raises(OSError, match=r"cannot use merged.results.sqlite: database or disk is full"):
        merge_results("source", out="merged")


def test_a_merge_of_damaged_episodes_names_their_run():
    store_a_run("source")
    with closing(sqlite3.connect("source/results.sqlite")) as connection, connection:
        connection.execute("UPDATE episodes SET samples = 'many'")
    with pytest.raises(ValueError, match=r"source.results.sqlite is damaged"):
        merge_results("source", out="merged")


def test_a_store_that_is_no_ordinary_file_is_refused():
    Path("out/results.sqlite").mkdir(parents=True)
    with pytest.raises(ValueError, match="is no ordinary file"):
        store_a_run("out")
