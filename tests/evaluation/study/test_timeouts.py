"""Calls that outlast `timeout`. Their clock moves only when a call hangs, so a slow machine times nothing out."""

import asyncio
import itertools
import threading
from types import SimpleNamespace

import pytest

from bandit_envs.evaluation import find_best, find_best_async
from bandit_envs.evaluation.study import calls

pytestmark = pytest.mark.usefixtures("unsynced")
OPTIONS = {"bounds": (0, 1), "timeout": 100}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(calls, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(calls, "FIRST_WAIT", 0)
    monkeypatch.setattr("bandit_envs.evaluation.study.run._SECONDS_BETWEEN_WAKINGS", 0.001)
    return clock


@pytest.fixture(params=["plain", "async", "in a thread of the loop"])
def outlast(request, clock, hang):
    def plain():
        clock.now += 100
        return hang()

    async def awaiting():
        clock.now += 100
        await asyncio.Event().wait()

    return {"plain": plain, "async": awaiting, "in a thread of the loop": lambda: asyncio.to_thread(plain)}[
        request.param
    ]


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_call_that_always_hangs_uses_its_retries_and_stops_the_run(outlast, concurrency):
    with pytest.raises(TimeoutError, match=r"within timeout=100 seconds\nThe call of '.' failed, with retries=2"):
        find_best(dict.fromkeys("ab", outlast), **OPTIONS, retries=2, concurrency=concurrency)


def test_a_call_that_hangs_once_is_made_again(outlast):
    numbers = itertools.count()
    arms = {"a": lambda: outlast() if next(numbers) == 3 else 1, "b": lambda: 0}
    result = find_best(arms, **OPTIONS, retries=1)
    assert (result.answer, next(numbers)) == ("a", result.counts["a"] + 1)


def test_the_late_result_of_a_call_that_timed_out_is_not_used(clock):
    threads, is_retried = [], threading.Event()

    def call():
        threads.append(threading.current_thread())
        if len(threads) == 1:
            clock.now += 100
            is_retried.wait(60)
            return 1
        is_retried.set()
        return 0

    assert find_best(dict.fromkeys("ab", call), **OPTIONS, retries=1, budget=20).means == {"a": 0, "b": 0}


def test_one_call_at_a_time_keeps_to_one_thread(clock):
    threads = set()
    find_best({"a": lambda: threads.add(threading.current_thread()) or 1, "b": lambda: 0}, **OPTIONS)
    assert len(threads) == 1


@pytest.mark.usefixtures("long_grace")
def test_a_call_in_the_callers_loop_is_cancelled(clock):
    tasks = []

    async def call():
        tasks.append(asyncio.current_task())
        clock.now += 100
        await asyncio.Event().wait()

    async def search():
        with pytest.raises(TimeoutError, match="timeout=100"):
            await find_best_async(dict.fromkeys("ab", call), **OPTIONS, retries=1)
        return [task.cancelled() for task in tasks]

    assert asyncio.run(search()) == [True, True]


def test_a_call_that_blocks_its_loop_times_out_and_spares_later_studies(clock, monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.study.threads._SECONDS_TO_CLEAN_UP", 0)
    may_end, loops = threading.Event(), []

    async def block():
        loops.append(asyncio.get_running_loop())
        clock.now += 100
        may_end.wait(60)

    async def work():
        return asyncio.get_running_loop() is not loops[0]

    with pytest.raises(TimeoutError):
        find_best(dict.fromkeys("ab", block), **OPTIONS)
    assert find_best(dict.fromkeys("ab", work), bounds=(0, 1), budget=2).means == {"a": 1, "b": 1}
    may_end.set()
