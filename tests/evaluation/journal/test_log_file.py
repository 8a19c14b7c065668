"""The log as a file: what may be in it, what a power cut leaves of it, and what cannot be one."""

import csv
import errno
import os
import stat

import pytest

from bandit_envs.evaluation import Study, advise

pytestmark = pytest.mark.usefixtures("unsynced")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def with_two_rewards(log, arms="ab", **options):
    study = Study(list(arms), bounds=(0, 1), log=log, **options)
    for request in study.ask(2):
        study.tell(request, 0.25)
    return study.result


@pytest.mark.parametrize("name", ["é" * 22_000, "a long prompt, " * 10_000], ids=["escaped", "plain"])
def test_a_long_name_opens_again_and_leaves_the_csv_module_as_it_was(name, log):
    limit = csv.field_size_limit()
    result = with_two_rewards(log, [name, "b"])
    assert Study([name, "b"], log=log).result == result
    assert set(advise(log).arms["arm"]) == {name, "b"}
    assert csv.field_size_limit() == limit


def test_a_long_item_and_a_long_note_open_again(log):
    items = ["é" * 200_000, "short"]
    result = with_two_rewards(log, items=items)
    log.write_bytes(log.read_bytes()[:-1] + b"," + b"n" * 200_000 + b"\n")
    assert Study(["a", "b"], items=items, log=log).result == result


@pytest.mark.parametrize("padding", [b"\0", b"\0" * 200_000, b"\0\0\r\n\0"], ids=["one", "many", "in lines"])
def test_nul_bytes_at_the_end_count_as_never_written(padding, log):
    with_two_rewards(log)
    content = log.read_bytes()
    last_row = content.rindex(b"\n", 0, -1) + 1
    for end, samples in {0: 0, 9: 0, last_row: 1, last_row + 6: 1, -2: 1, -1: 2, None: 2}.items():
        log.write_bytes(content[:end] + padding)
        if samples:
            assert advise(log).arms["samples"].sum() == samples
        assert Study(["a", "b"], bounds=(0, 1), log=log).result.samples == samples
        assert b"\0" not in log.read_bytes()


def test_the_folders_that_name_a_new_log_are_flushed(tmp_path, monkeypatch):
    log, flushed = tmp_path / "new" / "log.csv", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append((os.fstat(descriptor).st_ino, log.exists())))
    Study(["a", "b"], bounds=(0, 1), log=log)
    assert flushed == [(tmp_path.stat().st_ino, False), (log.stat().st_ino, False), (log.parent.stat().st_ino, True)]


def test_a_folder_that_cannot_be_flushed_still_takes_a_log(log, monkeypatch):
    def flush_files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", flush_files_only)
    assert with_two_rewards(log) == Study(["a", "b"], log=log).result


@pytest.mark.parametrize("name", ["pipe", "link"])
def test_a_named_pipe_is_refused_and_left_as_it_is(name, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    with pytest.raises(ValueError, match=f"{name} is a pipe, a socket or a device"):
        Study(["a", "b"], bounds=(0, 1), log=tmp_path / name)
    assert [each.is_fifo() for each in tmp_path.iterdir()] == [True, True]
