"""Where `async` functions run, and that studies never wait for each other's threads or loops."""

import asyncio
import contextvars
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from bandit_envs.evaluation import find_best, find_best_async
from bandit_envs.evaluation.study import threads as awaiting

pytestmark = pytest.mark.usefixtures("long_grace")


def arms_that_await(step):
    async def call(reward):
        await step()
        return reward

    return {"good": lambda: call(1), "bad": lambda: call(0)}


async def nothing():
    await asyncio.sleep(0)


def test_studies_leave_the_loops_threads_to_their_calls():
    async def many_studies():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        arms = arms_that_await(lambda: asyncio.to_thread(int))
        return await asyncio.wait_for(asyncio.gather(*(find_best_async(arms, bounds=(0, 1)) for _ in range(6))), 60)

    assert [each.answer for each in asyncio.run(many_studies())] == ["good"] * 6


@pytest.mark.parametrize("concurrency", [1, 2])
def test_studies_within_studies_end(concurrency):
    options = {"bounds": (0, 1), "budget": 2, "concurrency": concurrency}

    def innermost():
        return find_best(arms_that_await(nothing), **options).means["good"]

    async def outermost():
        return innermost() * find_best(dict.fromkeys("ab", innermost), **options).means["a"]

    assert find_best(dict.fromkeys("ab", outermost), **options).means == {"a": 1, "b": 1}


def test_every_call_in_flight_can_have_a_thread_of_the_packages_loop():
    barrier = threading.Barrier(40)
    arms = arms_that_await(lambda: asyncio.to_thread(barrier.wait, 30))
    assert find_best(arms, bounds=(0, 1), concurrency=40, budget=40).samples == 40


def test_one_async_call_at_a_time_may_set_a_signal_handler_and_all_studies_share_a_loop(monkeypatch):
    monkeypatch.setattr(awaiting, "_SECONDS_TO_HAND_OVER", 60)
    monkeypatch.setattr(
        awaiting, "_own_loop", cache(awaiting._own_loop.__wrapped__)
    )  # No other test has blocked these.
    loops = set()

    async def note_the_loop():
        loops.add(asyncio.get_running_loop())

    async def set_a_handler():
        await note_the_loop()
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))

    for step, concurrency in [(note_the_loop, 4), (set_a_handler, 1)] * 2:
        assert find_best(arms_that_await(step), bounds=(0, 1), concurrency=concurrency).answer == "good"
    assert len(loops) == 1


def test_a_study_goes_on_in_the_loop_that_another_threads_study_is_running(monkeypatch):
    monkeypatch.setattr(awaiting, "_SECONDS_TO_HAND_OVER", 0)
    has_begun, may_end = threading.Event(), threading.Event()

    async def wait_for_the_other():
        has_begun.set()
        await asyncio.to_thread(may_end.wait, 60)

    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(find_best, arms_that_await(wait_for_the_other), bounds=(0, 1))
        has_begun.wait(60)
        assert find_best(arms_that_await(nothing), bounds=(0, 1)).answer == "good"
        assert not other.done()
        may_end.set()
    assert other.result().answer == "good"


@pytest.mark.parametrize("concurrency", [1, 4])
def test_calls_see_the_callers_context(concurrency):
    reward = contextvars.ContextVar("reward")
    reward.set(0.75)

    async def read():
        return reward.get()

    result = find_best({"plain": lambda: reward.get(), "async": read}, bounds=(0, 1), budget=4, concurrency=concurrency)
    assert result.means == {"plain": 0.75, "async": 0.75}


def test_a_call_whose_own_task_was_cancelled_has_failed():
    async def await_a_cancelled_task():
        task = asyncio.create_task(nothing())
        task.cancel()
        await task

    with pytest.raises(RuntimeError, match="something that the function awaited was cancelled"):
        find_best(arms_that_await(await_a_cancelled_task), bounds=(0, 1))
