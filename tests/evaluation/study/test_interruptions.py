"""Ctrl-C, cancellation and the end of the process, while calls are in flight."""

import asyncio
import itertools
import os
import signal
import subprocess
import sys
import threading

import pytest

from bandit_envs.evaluation import Study, StudyWarning, find_best, find_best_async
from bandit_envs.evaluation.study.run import Run
from studies import logged_rewards

pytestmark = pytest.mark.usefixtures("unsynced", "quick_retries")
OPTIONS = {"bounds": (0, 1), "log": "log.csv"}


@pytest.fixture
def ctrl_c(monkeypatch):
    """Any thread may press it. The first press returns once the run has taken note."""
    is_noted, announce = threading.Event(), Run._announce_the_wait
    monkeypatch.setattr(Run, "_announce_the_wait", lambda run: (announce(run), is_noted.set()))

    def press():
        signal.raise_signal(signal.SIGINT)
        is_noted.wait(60)

    return press


def arms_whose_fifth_call(does, is_async=False):
    numbers = itertools.count(1)

    def call():
        if next(numbers) == 5:
            does()
        return 0.5

    async def async_call():
        return call()

    return dict.fromkeys("ab", async_call if is_async else call), numbers


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("options", [{}, {"timeout": 600}, {"concurrency": 4}], ids=str)
def test_the_calls_in_flight_end_first(options, is_async, ctrl_c, capsys):
    arms, numbers = arms_whose_fifth_call(ctrl_c, is_async)
    with pytest.raises(KeyboardInterrupt, match="Run the same again"):
        find_best(arms, **OPTIONS, **options)
    assert len(logged_rewards("log.csv")) == next(numbers) - 1 >= 5
    assert Study(arms, **OPTIONS).pending == []
    assert "in flight. Interrupt again" in capsys.readouterr().err
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("options", [{}, {"timeout": 600}], ids=str)
def test_a_second_one_leaves_the_call_pending(options, is_async, ctrl_c, hang, monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.study.threads._SECONDS_TO_CLEAN_UP", 0)
    arms, _ = arms_whose_fifth_call(lambda: (ctrl_c(), ctrl_c(), hang()), is_async)
    with pytest.raises(KeyboardInterrupt, match="The log has the 4 finished calls"):
        find_best(arms, **OPTIONS, **options)
    assert len(Study(arms, **OPTIONS).pending) == 1


@pytest.mark.parametrize("retries", [0, 3])
def test_a_call_that_fails_after_it_is_neither_retried_nor_lost(retries, ctrl_c):
    arms, numbers = arms_whose_fifth_call(lambda: (ctrl_c(), 1 / 0))
    with pytest.raises(KeyboardInterrupt):
        find_best(arms, **OPTIONS, retries=retries)
    assert (next(numbers), len(Study(arms, **OPTIONS).pending)) == (6, 1)


def test_the_programs_own_handler_still_runs(ctrl_c):
    signal.signal(signal.SIGINT, lambda *_: sys.exit("as the program wishes"))
    with pytest.raises(SystemExit, match="as the program wishes"):
        find_best(arms_whose_fifth_call(ctrl_c)[0], **OPTIONS)
    assert len(logged_rewards("log.csv")) == 5


@pytest.mark.usefixtures("no_grace")
def test_a_plain_call_that_hangs_does_not_hold_up_a_cancellation(hang):
    async def cancel_at_the_fifth_call():
        loop = asyncio.get_running_loop()
        arms, _ = arms_whose_fifth_call(lambda: (loop.call_soon_threadsafe(search.cancel), hang()))
        search = asyncio.create_task(find_best_async(arms, **OPTIONS))
        await search

    with pytest.raises(asyncio.CancelledError, match="The log has the 4 finished calls"):
        asyncio.run(cancel_at_the_fifth_call())
    assert len(Study(["a", "b"], **OPTIONS).pending) == 1


def run_script(script):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=120)


HUNG_CALLS = """
import asyncio, itertools, signal, sys, threading
from bandit_envs.evaluation import find_best, find_best_async

def hang():
    threading.Event().wait()

def interrupt_twice():
    for _ in range(2):
        signal.raise_signal(signal.SIGINT)
        has_pressed.acquire()

def on_ctrl_c(*_):
    has_pressed.release()
    raise KeyboardInterrupt

async def hang_in_a_thread_of_the_loop():
    await asyncio.to_thread(lambda: (interrupt_twice(), hang()))

has_pressed = threading.Semaphore(0)
signal.signal(signal.SIGINT, on_ctrl_c)
try:
    find_best({"a": hang, "b": hang_in_a_thread_of_the_loop}, bounds=(0, 1), concurrency=2, budget=2)
except KeyboardInterrupt:
    print("interrupted")

loop, numbers = asyncio.new_event_loop(), itertools.count()
call = lambda: 0.5 if next(numbers) < 3 else (loop.call_soon_threadsafe(loop.stop), hang())
search = loop.create_task(find_best_async({"a": call, "b": call}, bounds=(0, 1)))
loop.run_forever()
"""


@pytest.mark.slow
def test_no_hung_call_keeps_the_process_alive():
    ended = run_script(HUNG_CALLS)
    assert (ended.returncode, ended.stdout) == (0, "interrupted\n")
    assert "A new log has the 3 finished calls" in ended.stderr


KILLED = """
import itertools, os, threading
from bandit_envs.evaluation import find_best

numbers, in_flight = itertools.count(), threading.Barrier(16, action=lambda: os.kill(os.getpid(), 9))

def call(reward):
    return reward if next(numbers) < 12 else in_flight.wait()

find_best({"a": lambda: call(1), "b": lambda: call(0)}, bounds=(0, 1), concurrency=16, seed=0, log="log.csv")
"""


@pytest.mark.slow
@pytest.mark.usefixtures("long_grace")
def test_a_run_that_is_killed_with_16_calls_in_flight_goes_on_to_a_proof():
    assert run_script(KILLED).returncode == -9
    kept, calls = logged_rewards("log.csv"), []
    arms = {"a": lambda: calls.append("a") or 1, "b": lambda: calls.append("b") or 0}
    with pytest.warns(StudyWarning, match="are lost, and count against the claim: 16"):
        result = find_best(arms, **OPTIONS, concurrency=16)
    assert (result.answer, result.guarantee.kind, result.lost) == ("a", "proved", 16)
    assert (len(kept), result.samples) == (12, 12 + len(calls))
    assert logged_rewards("log.csv")[:12] == kept
    assert len({(row["arm"], row["pull"]) for row in logged_rewards("log.csv")}) == result.samples
