import gc
import os
import shlex
import signal
import threading
from typing import NamedTuple

import gymnasium as gym
import pytest
from hypothesis import HealthCheck, settings

from bandit_envs.arms.family import FAMILIES
from bandit_envs.evaluation.cli import main
from bandit_envs.jit.entries import LazyEntry
from bandit_envs.questions.registry import QUESTIONS

pytest.register_assert_rewrite("manual", "support")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
LazyEntry.patience_seconds = 0  # so that every kernel is tested compiled; test_lazy_kernels.py compares both ways
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job would ignore Ctrl-C.
gc.set_threshold(100_000)  # each collection walks through all that torch, the compiler and pytest hold


def pytest_collection_finish():
    """What the imports have made lives to the end, so no later collection needs to walk through it."""
    gc.freeze()


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """The command line, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(shlex.split(line))
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests that write a report and look at no figure. Its charts are built, but rendering them is slow."""
    monkeypatch.setattr("bandit_envs.evaluation.report.charts.Chart.render", lambda chart, format: b"")


@pytest.fixture
def few_figures(monkeypatch):
    """A report illustrates only its first problem, since building every problem's charts is slow."""
    monkeypatch.setattr("bandit_envs.evaluation.report.page._MOST_ILLUSTRATED", 1)


@pytest.fixture
def one_core(monkeypatch):
    """A run that names no number of jobs starts no second worker, which would load and compile everything again."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture
def registries():
    """Forgets the questions and families that a test registers."""
    before = [(registry, dict(registry)) for registry in (QUESTIONS, FAMILIES, gym.registry)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


@pytest.fixture
def saved(tmp_path):
    """Saves a table, in whose text " / " also ends a row."""

    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.replace(" / ", "\n").encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture(autouse=True)
def repeatable_seeds(request, monkeypatch):
    """A study draws a fresh seed by default, and no test's result may depend on that."""
    if "fresh_seeds" not in request.fixturenames:
        monkeypatch.setattr("bandit_envs.evaluation.study.defaults.fresh_seed", lambda: 0)


@pytest.fixture
def fresh_seeds():
    """A test that asks for this gets the real default."""


@pytest.fixture
def unsynced(monkeypatch):
    """Waiting for the disk is most of a logged study's time, and only a power cut would show the difference."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.study.calls.FIRST_WAIT", 0.002)


@pytest.fixture(autouse=True)
def in_an_empty_folder(request, monkeypatch):
    """A live run without a log that stops writes one into the working folder."""
    if request.path.parent.name in ("study", "journal"):
        monkeypatch.chdir(request.getfixturevalue("tmp_path_factory").mktemp("working"))


@pytest.fixture
def hang():
    """A call that lasts as long as its test."""
    is_test_over = threading.Event()
    yield lambda *item: is_test_over.wait(60)
    is_test_over.set()


@pytest.fixture
def no_grace(monkeypatch):
    """A run does not wait for the calls that it no longer needs."""
    monkeypatch.setattr("bandit_envs.evaluation.study.run._SECONDS_OF_GRACE", 0)
    monkeypatch.setattr("bandit_envs.evaluation.study.run._USUAL_CALLS_OF_PATIENCE", 0)


@pytest.fixture
def long_grace(monkeypatch):
    """A run waits for every call that ends at all, on however slow a machine."""
    monkeypatch.setattr("bandit_envs.evaluation.study.run._SECONDS_OF_GRACE", 60)
    monkeypatch.setattr("bandit_envs.evaluation.study.run._SECONDS_OF_A_LONG_WAIT", 60)
    monkeypatch.setattr("bandit_envs.evaluation.study.threads._SECONDS_TO_CLEAN_UP", 60)
