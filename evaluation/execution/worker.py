"""A process of its own for playing episodes, so that an agent which hangs or crashes takes nothing else with it."""

import itertools
import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Protocol

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from bandit_envs.evaluation.execution import worker_process
from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.schedule import PackedWork
from bandit_envs.evaluation.execution.worker_process import crash_record, read_fault


class Worker(Protocol):
    """What a run needs of anything that plays its chunks elsewhere."""

    is_alive: bool

    def wait_until_ready(self) -> None:
        """Wait for the worker to start. A run does so before it takes a chunk, so that no chunk is held up."""

    def play(self, work: PackedWork, episodes: range) -> Chunk:
        """Play the episodes. An agent's crash or timeout comes back as the chunk's fault."""

    def stop(self) -> None:
        """Give up any chunk under way, without waiting. Another thread may be in `play`."""


class LocalWorker:
    """One process on this machine. Unlike multiprocessing, loky does not run the user's script again to start it."""

    _started = itertools.count()

    def __init__(self) -> None:
        # Nothing is sent: it closes when this process ends.
        lifeline, self._own_end = multiprocessing.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(
            max_workers=1,
            initializer=worker_process.initialize,
            initargs=(os.getpid(), lifeline, next(self._started) == 0),
            env=worker_process.ONE_THREAD,
        )
        self._process: BaseProcess | None = None
        self._loaded_key: str | None = None
        self.is_alive = True

    def wait_until_ready(self) -> None:
        self._executor.submit(worker_process.follow_parent, os.getcwd(), list(sys.path), dict(os.environ)).result()

    def play(self, work: PackedWork, episodes: range) -> Chunk:
        # It is sent only once, since it may hold a large table.
        rollout = None if work.key == self._loaded_key else work.rollout
        with crash_record(episodes[0]) as record:
            try:
                self._process = self._process or self._find_process()
                chunk = self._executor.submit(worker_process.play, rollout, episodes, work.timeout, record).result()
            except BrokenProcessPool:
                self.stop()
                exit_code = self._process.exitcode if self._process else None
                return Chunk(rows=[], seconds=0.0, fault=read_fault(record, exit_code, work.timeout))
        self._loaded_key = work.key if chunk.fault is None else None  # The fault may be that the rollout did not load.
        return chunk

    def stop(self) -> None:
        self.is_alive = False
        self._executor.shutdown(wait=False, kill_workers=True)

    def _find_process(self) -> BaseProcess | None:
        """Find the worker's process, which the executor does not show. Its exit code tells how it died."""
        pid = self._executor.submit(os.getpid).result()
        return next((child for child in multiprocessing.active_children() if child.pid == pid), None)


_idle: list[LocalWorker] = []  # Starting a worker takes a second, so they are kept from run to run.


@contextmanager
def borrow_local_worker() -> Iterator[Worker]:
    try:
        worker = _idle.pop()
    except IndexError:
        worker = LocalWorker()
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    if worker.is_alive:
        _idle.append(worker)
