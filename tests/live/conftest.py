import os

import pytest


@pytest.fixture
def unsynced(monkeypatch):
    """Waiting for the disk is most of a logged study's time, and only a power cut would show the difference."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.live.calls.FIRST_WAIT", 0.002)
