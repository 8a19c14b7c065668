"""Getting a run's chunks played: in this process, in workers beside it, or on a cluster."""

import queue
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import joblib

from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.schedule import Schedule, Work
from bandit_envs.evaluation.execution.worker import borrow_worker
from bandit_envs.inputs import checks

Receive = Callable[[Work, Chunk], None]
BorrowWorker = Callable[[], AbstractContextManager[Any]]  # gives something with a `LocalWorker`'s methods
MOST_JOBS = 1024
_WORTH_HELP_SECONDS = 0.3  # of work, after which workers are started: a tiny run would only be slowed by them
_LONGEST_ALONE_SECONDS = 3.0


def count_jobs(jobs: int | None) -> int:
    return joblib.cpu_count() if jobs in (None, -1) else checks.integer("jobs", jobs, 1, MOST_JOBS)


def run_works(works: list[Work], receive: Receive, jobs: int | None = None, scheduler: str | None = None) -> None:
    """`receive` gets every chunk, in this thread and in any order."""
    slots = count_jobs(jobs)
    if scheduler is not None:
        from bandit_envs.evaluation.execution.cluster import connected

        with connected(scheduler) as cluster:
            _Run(works, receive, cluster.slots).play_in_workers(cluster.borrow_worker)
    elif any(_needs_isolation(work, jobs) for work in works):
        _Run(works, receive, slots).play_in_workers(borrow_worker)
    else:
        _Run(works, receive, slots if slots > 1 and all(map(_can_travel, works)) else 1).play_here()


def _needs_isolation(work: Work, jobs: int | None) -> bool:
    """An agent given as an object stays in this process, where it can be debugged, unless jobs are asked for."""
    entrant = work.assignment.entrant
    return work.timeout is not None or not (entrant.is_built_in or (entrant.spec is None and jobs in (None, 1)))


def _can_travel(work: Work) -> bool:
    """A user's objects are packed before they play, so that no worker gets one in mid-episode."""
    if work.assignment.entrant.is_built_in and work.assignment.task.scenario.rewards.compiles:
        return True
    with suppress(ValueError):
        return bool(work.packed)
    return False


class _Run:
    """A thread for each worker feeds it chunks, and passes the results on through a queue."""

    def __init__(self, works: list[Work], receive: Receive, slots: int) -> None:
        self._works, self._receive, self._slots = works, receive, slots
        self._schedule = Schedule(works, slots)
        self._arrivals: queue.Queue[tuple[Work, Chunk] | BaseException] = queue.Queue()
        self._wanted = threading.Event()
        self._busy: set[Any] = set()

    def play_in_workers(self, borrow: BorrowWorker) -> None:
        for work in self._works:
            _ = work.packed
        self._wanted.set()
        self._run(borrow, min(self._slots, sum(len(part) for work in self._works for part in work.missing)), False)

    def play_here(self) -> None:
        self._run(borrow_worker, self._slots - 1, True)

    def _run(self, borrow: BorrowWorker, helpers: int, works_too: bool) -> None:
        for _ in range(helpers):
            threading.Thread(target=self._feed, args=(borrow,), daemon=True).start()
        worked = 0.0
        try:
            while not self._schedule.is_done:
                taken = self._schedule.take() if works_too else None
                if taken:
                    work, episodes = taken
                    chunk = work.rollout.play(episodes)
                    self._deliver(work, chunk)
                    worked += chunk.seconds
                    if worked > _WORTH_HELP_SECONDS:
                        self._wanted.set()
                self._receive_arrivals()
        finally:
            self._schedule.cancel()
            self._wanted.set()
            for worker in list(self._busy):
                worker.stop()

    def _receive_arrivals(self) -> None:
        with suppress(queue.Empty):
            while True:
                arrival = self._arrivals.get(timeout=0.2)
                if isinstance(arrival, BaseException):
                    raise arrival
                self._receive(*arrival)
                self._schedule.settle()
                if self._arrivals.empty():
                    return

    def _deliver(self, work: Work, chunk: Chunk) -> None:
        self._schedule.finish(work, chunk)
        self._arrivals.put((work, chunk))

    def _feed(self, borrow: BorrowWorker) -> None:
        self._wanted.wait(_LONGEST_ALONE_SECONDS)
        try:
            while self._schedule.has_more:
                with borrow() as worker:
                    self._busy.add(worker)
                    worker.wait_until_ready()
                    while worker.is_alive and (taken := self._schedule.take()):
                        chunk = worker.play(taken[0].packed, taken[1])
                        if not self._schedule.has_more:  # so that the end of the run does not stop an idle worker
                            self._busy.discard(worker)
                        self._deliver(taken[0], chunk)
                    self._busy.discard(worker)
        except BaseException as error:
            self._arrivals.put(error)
