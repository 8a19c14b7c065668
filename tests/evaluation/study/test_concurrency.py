import asyncio
import itertools
import re
import threading
import time
import warnings
from types import SimpleNamespace

import pytest

from bandit_envs.evaluation import StudyWarning, find_above, find_best, find_best_async
from bandit_envs.evaluation.study import calls
from studies import logged_rewards

MODELS = {"small": lambda number: number % 2 == 0, "large": lambda number: number % 10 > 0}
SHARED = {"items": range(1000), "bounds": (0, 1)}
pytestmark = pytest.mark.usefixtures("unsynced", "quick_retries", "long_grace")


def as_async(function):
    async def call(*item):
        await asyncio.sleep(0)
        return function(*item)

    return call


ASYNC_MODELS = {name: as_async(function) for name, function in MODELS.items()}


class Counted:
    """Two tied arms, whose call of this number does something else."""

    def __init__(self, number, instead):
        self.number, self.instead, self.numbers, self.finished = number, instead, itertools.count(), []
        self.arms = dict.fromkeys("ab", self.call)

    def call(self, *item):
        number = next(self.numbers)
        if number == self.number:
            return self.instead()
        time.sleep(0.001)
        self.finished.append(number)
        return 0.5


def raising(error):
    def call():
        raise error

    return call


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("models", [MODELS, ASYNC_MODELS, MODELS | {"large": ASYNC_MODELS["large"]}])
def test_plain_and_async_functions_work_inside_a_running_loop_and_outside(models, concurrency):
    async def in_a_notebook():
        options = SHARED | {"concurrency": concurrency}
        return find_best(models, **options), await find_best_async(models, **options)

    results = [find_best(models, **SHARED, concurrency=concurrency), *asyncio.run(in_a_notebook())]
    assert [(each.answer, each.guarantee.kind) for each in results] == [("large", "proved")] * 3


def test_one_call_at_a_time_stays_in_the_callers_thread():
    threads = set()
    find_best({"a": lambda: threads.add(threading.current_thread()) or 1, "b": lambda: 0}, bounds=(0, 1))
    assert threads == {threading.current_thread()}


def test_async_calls_run_in_the_callers_loop():
    loops = set()
    arms = {"a": as_async(lambda: loops.add(asyncio.get_running_loop()) or 1), "b": as_async(lambda: 0)}

    async def search():
        result = await find_best_async(arms, bounds=(0, 1), threshold=0.5, concurrency=4)
        return result.answer, {asyncio.get_running_loop()}

    assert asyncio.run(search()) == (["a"], loops)


def test_all_calls_are_in_flight_together():
    barrier, numbers = threading.Barrier(40), itertools.count()

    def call(reward):
        if next(numbers) < barrier.parties:
            barrier.wait(30)
        return reward

    arms = {"a": lambda: call(1), "b": lambda: call(0)}
    assert find_above(arms, threshold=0.5, bounds=(0, 1), concurrency=barrier.parties).answer == ["a"]


def test_others_go_on_while_one_call_is_slow_but_not_for_ever(monkeypatch):
    monkeypatch.setattr("bandit_envs.evaluation.study.run._SECONDS_OF_A_LONG_WAIT", 0)
    seen, is_alone = [], threading.Event()

    def until_the_others_wait():
        is_alone.wait(30)
        seen.append(len(counted.finished))
        return 0.5

    def show(message, *_):
        if re.match(r"the study waits for the call of '.'\. If calls can hang, give timeout=", str(message)):
            is_alone.set()

    counted = Counted(0, until_the_others_wait)
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = show
        find_best(counted.arms, bounds=(0, 1), concurrency=8, budget=400)
    assert is_alone.is_set()
    assert 32 * 8 <= seen[0] < 300


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize(
    ("instead", "error", "message"),
    [
        (raising(TimeoutError("slow")), TimeoutError, "slow\nThe call of '.' on the item .* failed"),
        (raising(KeyboardInterrupt()), KeyboardInterrupt, "The log has the .* finished calls"),
        (as_async(raising(SystemExit())), SystemExit, "The log has"),
        (lambda: "0.5", ValueError, "the reward of '.' on the item .* must be a finite number, not '0.5'"),
        (lambda: None, ValueError, "must be a finite number, not None"),
    ],
)
def test_a_failure_keeps_every_finished_call_and_loses_only_its_own(instead, error, message, concurrency, tmp_path):
    counted = Counted(20, instead)
    options = {"items": range(50), "bounds": (0, 1), "concurrency": concurrency, "log": tmp_path / "cells.csv"}
    with pytest.raises(error, match=message):
        find_best(counted.arms, **options)
    assert len(logged_rewards(options["log"])) == len(counted.finished) >= 20
    with warnings.catch_warnings(action="ignore", category=StudyWarning):
        result = find_best(counted.arms, **options)
    assert (result.samples, result.lost, len(counted.finished)) == (99, 1, 99)


def test_retries_wait_longer_each_time_and_then_give_up(monkeypatch):
    ticks, starts = itertools.count(), []
    monkeypatch.setattr(calls, "FIRST_WAIT", 1)
    monkeypatch.setattr(calls, "time", SimpleNamespace(monotonic=lambda: next(ticks) / 1000))
    monkeypatch.setattr("bandit_envs.evaluation.study.run._SECONDS_BETWEEN_WAKINGS", 0)
    monkeypatch.setattr("random.Random.uniform", lambda *_: 0)

    def fail():
        starts.append(calls.time.monotonic())
        raise OSError(f"attempt {len(starts)}")

    with pytest.raises(OSError, match=r"attempt 4\n.*retries=3"):
        find_best(dict.fromkeys("ab", fail), bounds=(0, 1), retries=3)
    assert [int(later - earlier) for earlier, later in itertools.pairwise(starts)] == [1, 2, 4]


def test_retries_are_no_losses_and_the_guarantee_names_them():
    result = find_best(Counted(3, raising(OSError())).arms, bounds=(0, 1), budget=10, retries=2)
    assert (result.guarantee.kind, result.samples, result.lost) == ("proved", 10, 0)
    assert "up to 2 retries" in result.guarantee


@pytest.mark.parametrize(
    ("error", "retries", "lost"),
    [(OSError, 0, 1), (KeyboardInterrupt, 0, 1), (OSError, 1, 1), (KeyboardInterrupt, 1, 0)],
)
@pytest.mark.filterwarnings("ignore:requests that were open at the restart")
def test_the_next_run_makes_again_only_a_call_that_was_cut_off_within_its_retries(error, retries, lost):
    options = {"bounds": (0, 1), "budget": 10, "retries": retries, "log": "log.csv"}
    with pytest.raises(error):
        find_best(dict.fromkeys("ab", raising(error())), **options)
    result = find_best(dict.fromkeys("ab", lambda: 0.5), **options)
    assert (result.guarantee.kind, result.samples, result.lost) == ("proved", 10 - lost, lost)


def test_a_reward_outside_the_bounds_is_valid_with_clip():
    assert find_best({"a": lambda: 7, "b": lambda: -1}, bounds=(0, 1), clip=True).means == {"a": 1, "b": 0}


def test_cancelling_ends_the_async_calls_and_keeps_the_finished(tmp_path):
    finished, hanging, numbers = [], [], itertools.count()

    async def call():
        if next(numbers) >= 10:
            hanging.append(asyncio.current_task())
            await asyncio.Event().wait()
        finished.append(1)
        return 0.5

    async def give_up():
        search = find_best_async(
            dict.fromkeys("ab", call), bounds=(0, 1), concurrency=4, retries=3, log=tmp_path / "log"
        )
        task = asyncio.create_task(search)
        while len(hanging) < 4 and not task.done():
            await asyncio.sleep(0.005)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(give_up())
    assert len(logged_rewards(tmp_path / "log")) == len(finished) == 10
    assert [task.cancelled() for task in hanging] == [True] * 4


def test_a_function_that_runs_out_of_values_ends_an_async_search():
    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(find_best_async(dict.fromkeys("ab", iter([1, 0]).__next__), bounds=(0, 1)))


def test_the_display_shows_calls_the_leader_and_the_open_arms(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("bandit_envs.evaluation.study.run._SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr("bandit_envs.evaluation.study.run._MOST_TIME_FOR_LOOKS", 1)
    find_best({"a": lambda: 0.5, "[b]": lambda: 0.6}, bounds=(0, 1), budget=20)
    shown = capsys.readouterr().err
    assert "20/20" in shown
    assert "2 open; in the lead: [b]" in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concurrency": 0}, "concurrency must be at least 1"),
        ({"concurrency": 10**6}, "concurrency must be at most 1,024"),
        ({"retries": -1}, "retries must be at least 0"),
        ({"timeout": 0}, "timeout must be above 0"),
        ({"timeout": "1m"}, "timeout must be a finite number"),
    ],
)
def test_bad_options_are_refused_before_the_log_is_made(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        find_best(MODELS, **SHARED, **options, log=tmp_path / "log.csv")
    assert list(tmp_path.iterdir()) == []


def test_a_mistyped_option_is_named():
    with pytest.raises(TypeError, match=r"'retry' \(did you mean 'retries'"):
        find_above(MODELS, threshold=0.5, retry=3)
