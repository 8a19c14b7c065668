import os
import threading

import pytest


@pytest.fixture
def unsynced(monkeypatch):
    """Waiting for the disk is most of a logged study's time, and only a power cut would show the difference."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.live.calls.FIRST_WAIT", 0.002)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path_factory, monkeypatch):
    """A run without a log that stops writes one into the working folder."""
    monkeypatch.chdir(tmp_path_factory.mktemp("working"))


@pytest.fixture
def hang():
    """A call that lasts as long as its test."""
    is_test_over = threading.Event()
    yield lambda *item: is_test_over.wait(60)
    is_test_over.set()


@pytest.fixture
def no_grace(monkeypatch):
    """A run does not wait for the calls that it no longer needs."""
    monkeypatch.setattr("bandit_envs.evaluation.live.run._SECONDS_OF_GRACE", 0)
    monkeypatch.setattr("bandit_envs.evaluation.live.run._USUAL_CALLS_OF_PATIENCE", 0)


@pytest.fixture
def long_grace(monkeypatch):
    """A run waits for every call that ends at all, on however slow a machine."""
    monkeypatch.setattr("bandit_envs.evaluation.live.run._SECONDS_OF_GRACE", 60)
    monkeypatch.setattr("bandit_envs.evaluation.live.run._SECONDS_OF_A_LONG_WAIT", 60)
    monkeypatch.setattr("bandit_envs.evaluation.live.awaiting._SECONDS_TO_CLEAN_UP", 60)
