import asyncio
import itertools
import threading
import time

import pytest
from studies import logged_rewards

from bandit_envs import Answer, Pull
from bandit_envs.evaluation import Study, StudyWarning, find_above, find_best, find_best_async
from bandit_envs.evaluation.live import calls

MODELS = {"small": lambda number: number % 2 == 0, "large": lambda number: number % 10 > 0}
SHARED = {"items": range(1000), "bounds": (0, 1)}
pytestmark = pytest.mark.usefixtures("unsynced", "quick_retries")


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


class OneScore:
    def reset(self, problem, rng):
        pass

    def act(self, stats):
        return Answer(0) if stats.total else Pull(0)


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
    monkeypatch.setattr("bandit_envs.evaluation.live.workers._SECONDS_OF_A_LONG_STALL", 0.05)

    def until_the_others_wait():
        while not caught:
            time.sleep(0.005)
        seen.append(len(counted.finished))
        return 0.5

    seen, counted = [], Counted(0, until_the_others_wait)
    with pytest.warns(StudyWarning, match="waits for .* time-out") as caught:
        find_best(counted.arms, bounds=(0, 1), concurrency=8, budget=400)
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
def test_a_failure_keeps_every_finished_call_and_skips_nothing(instead, error, message, concurrency, tmp_path):
    counted = Counted(20, instead)
    options = {"items": range(50), "bounds": (0, 1), "concurrency": concurrency, "log": tmp_path / "cells.csv"}
    with pytest.raises(error, match=message):
        find_best(counted.arms, **options)
    assert len(logged_rewards(options["log"])) == len(counted.finished) >= 20
    with pytest.warns(StudyWarning, match="requests without a result: 1"):
        assert find_best(counted.arms, **options).samples == len(counted.finished) == 100


def test_retries_wait_longer_each_time_and_then_give_up(monkeypatch):
    monkeypatch.setattr(calls, "FIRST_WAIT", 1)
    waits, attempts = [], itertools.count(1)
    monkeypatch.setattr(threading.Event, "wait", lambda event, seconds: waits.append(seconds))
    with pytest.raises(OSError, match=r"attempt 4\n.*retries=3"):
        find_best({"a": lambda: raising(OSError(f"attempt {next(attempts)}"))(), "b": int}, bounds=(0, 1), retries=3)
    assert [int(each) for each in waits] == [1, 2, 4]


def test_a_retry_is_in_the_guarantee_and_in_the_log(tmp_path):
    options = {"bounds": (0, 1), "budget": 10, "log": tmp_path / "log.csv"}
    counted = Counted(3, raising(OSError()))
    for result in (find_best(counted.arms, retries=1, **options), find_best(counted.arms, **options)):
        assert result.guarantee.startswith("conditional: if the 1 request that was drawn again went missing for no")


def test_a_failure_that_comes_after_the_answer_does_not_take_it_away(tmp_path):
    log = tmp_path / "log.csv"
    first = Study(["a"], **SHARED, agent=OneScore)
    needed, ahead = (first.item(request) for request in first.ask(2))
    is_ahead_begun = threading.Event()

    def score(item):
        if item == needed:
            return is_ahead_begun.wait(30)
        is_ahead_begun.set()
        while item == ahead and "answer" not in log.read_text():
            time.sleep(0.005)
        raise OSError

    with pytest.warns(StudyWarning, match="failed, but the study no longer needs it"):
        assert find_best({"a": score}, **SHARED, agent=OneScore, concurrency=2, log=log).answer == "a"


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
    monkeypatch.setattr("bandit_envs.evaluation.live.workers._SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr("bandit_envs.evaluation.live.workers._MOST_TIME_FOR_LOOKS", 1)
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
    ],
)
def test_bad_options_are_refused_before_the_log_is_made(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        find_best(MODELS, **SHARED, **options, log=tmp_path / "log.csv")
    assert list(tmp_path.iterdir()) == []


def test_a_mistyped_option_is_named():
    with pytest.raises(TypeError, match=r"'retry' \(did you mean 'retries'"):
        find_above(MODELS, threshold=0.5, retry=3)
