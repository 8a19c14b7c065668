import os

import pytest


@pytest.fixture
def unsynced(monkeypatch):
    """Waiting for the disk is most of a logged study's time, and only a power cut would show the difference."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.live.calls.FIRST_WAIT", 0.002)


@pytest.fixture(autouse=True)
def repeatable_seeds(request, monkeypatch):
    """A study draws a fresh seed by default, and no test's result may depend on that."""
    if "fresh_seeds" not in request.fixturenames:
        monkeypatch.setattr("bandit_envs.evaluation.live.study_defaults.fresh_seed", lambda: 0)


@pytest.fixture
def fresh_seeds():
    """A test that asks for this gets the real default."""
