"""Getting a run's chunks played: in this process, in workers beside it, or on a cluster."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import joblib

from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.schedule import Schedule, Work
from bandit_envs.evaluation.execution.worker import Worker, borrow_local_worker
from bandit_envs.inputs import checks

Receive = Callable[[Work, Chunk], None]
_BorrowWorker = Callable[[], AbstractContextManager[Worker]]
MOST_JOBS = 1024
_WORTH_WORKERS_SECONDS = 0.3  # Workers start after this much playing, since they would only slow a tiny run.
_LONGEST_ALONE_SECONDS = 3.0  # After this they start even if the first chunk is still under way.


def count_jobs(jobs: int | None) -> int:
    """Return how many processes play at once. The default is one for each core."""
    if jobs in (None, -1):
        return joblib.cpu_count()
    return checks.integer("jobs", jobs, 1, MOST_JOBS)


def run_works(works: list[Work], receive: Receive, jobs: int | None = None, scheduler: str | None = None) -> None:
    """Play all missing episodes. `receive` is called with every chunk, in this thread and in any order."""
    n_jobs = count_jobs(jobs)
    if scheduler is not None:
        from bandit_envs.evaluation.execution.cluster import connected

        with connected(scheduler) as cluster:
            _Dispatcher(works, receive, cluster.jobs).play_in_workers(lambda: nullcontext(cluster))
    elif any(_needs_isolation(work, jobs) for work in works):
        _Dispatcher(works, receive, n_jobs).play_in_workers(borrow_local_worker)
    elif n_jobs > 1 and all(map(_can_be_sent, works)):
        _Dispatcher(works, receive, n_jobs).play_here()
    else:
        _Dispatcher(works, receive, jobs=1).play_here()


def _needs_isolation(work: Work, jobs: int | None) -> bool:
    entrant = work.assignment.entrant
    if work.timeout is not None:
        return True
    if entrant.is_built_in:
        return False
    # An agent given as an object stays in this process, where it can be debugged, unless jobs are asked for.
    return entrant.spec is not None or jobs not in (None, 1)


def _can_be_sent(work: Work) -> bool:
    """Return whether it can go to a worker. A user's objects are packed now, so that none is sent in mid-episode."""
    if work.assignment.entrant.is_built_in and work.assignment.task.scenario.rewards.compiles:
        return True
    try:
        work.pack()
    except ValueError:
        return False
    return True


class _Dispatcher:
    """A thread for each worker feeds it chunks. The results reach the calling thread through a queue."""

    def __init__(self, works: list[Work], receive: Receive, jobs: int) -> None:
        self._works = works
        self._receive = receive
        self._jobs = jobs
        self._schedule = Schedule(works, jobs)
        self._arrivals: queue.Queue[tuple[Work, Chunk] | BaseException] = queue.Queue()
        self._workers_wanted = threading.Event()
        self._busy: set[Worker] = set()

    def play_in_workers(self, borrow: _BorrowWorker) -> None:
        """Play everything in workers, so that no agent can hang or crash this process."""
        for work in self._works:
            work.pack()  # A work that cannot be sent is thus refused before any is played.
        n_episodes = sum(len(episodes) for work in self._works for episodes in work.missing)
        self._workers_wanted.set()
        with self._feeding(borrow, n_workers=min(self._jobs, n_episodes)):
            while not self._schedule.is_done:
                self._receive_arrivals()

    def play_here(self) -> None:
        """Play in this process, as one of the jobs. Workers join it if the run turns out to be long."""
        seconds_played = 0.0
        with self._feeding(borrow_local_worker, n_workers=self._jobs - 1):
            while not self._schedule.is_done:
                if taken := self._schedule.take():
                    work, episodes = taken
                    chunk = work.rollout.play(episodes)
                    self._deliver(work, chunk)
                    seconds_played += chunk.seconds
                if seconds_played > _WORTH_WORKERS_SECONDS:
                    self._workers_wanted.set()
                self._receive_arrivals()

    @contextmanager
    def _feeding(self, borrow: _BorrowWorker, n_workers: int) -> Iterator[None]:
        """Start the workers' threads. However the run ends, no worker goes on playing."""
        for _ in range(n_workers):
            threading.Thread(target=self._keep_a_worker_busy, args=(borrow,), daemon=True).start()
        try:
            yield
        finally:
            self._schedule.cancel()
            self._workers_wanted.set()  # A waiting thread then finds nothing left to do, and ends.
            for worker in list(self._busy):
                worker.stop()

    def _receive_arrivals(self) -> None:
        """Wait a moment for a chunk to arrive, and receive all that have."""
        with suppress(queue.Empty):
            while True:
                arrival = self._arrivals.get(timeout=0.2)
                if isinstance(arrival, BaseException):
                    raise arrival
                self._receive(*arrival)
                self._schedule.note_received()
                if self._arrivals.empty():
                    return

    def _deliver(self, work: Work, chunk: Chunk) -> None:
        self._schedule.note_played(work, chunk)
        self._arrivals.put((work, chunk))

    def _keep_a_worker_busy(self, borrow: _BorrowWorker) -> None:
        self._workers_wanted.wait(_LONGEST_ALONE_SECONDS)
        try:
            while self._schedule.has_more:  # A worker that dies is replaced.
                with borrow() as worker:
                    self._feed(worker)
        except BaseException as error:
            self._arrivals.put(error)

    def _feed(self, worker: Worker) -> None:
        self._busy.add(worker)
        worker.wait_until_ready()
        while worker.is_alive and (taken := self._schedule.take()):
            work, episodes = taken
            chunk = worker.play(work.pack(), episodes)
            if not self._schedule.has_more:  # The end of the run must not stop an idle worker.
                self._busy.discard(worker)
            self._deliver(work, chunk)
        self._busy.discard(worker)
