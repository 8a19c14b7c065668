"""A process of its own for playing episodes, so that an agent which hangs or crashes takes nothing else with it."""

import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from bandit_envs.evaluation.execution.rollout import Chunk, Fault
from bandit_envs.evaluation.execution.worker_process import EPISODE, ONE_THREAD, begin, enter, play

_idle: list["LocalWorker"] = []  # starting one takes a second, so they are kept from run to run


class PackedWork(NamedTuple):
    key: str
    rollout: bytes
    timeout: float | None


class LocalWorker:
    def __init__(self) -> None:
        # Nothing is sent: it closes when this process ends.
        lifeline, self._own_end = multiprocessing.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(1, initializer=begin, initargs=(os.getpid(), lifeline), env=ONE_THREAD)
        self._loaded_key: str | None = None
        self._process: BaseProcess | None = None
        self.is_alive = True

    def wait_until_ready(self) -> None:
        self._pool.submit(enter, os.getcwd(), list(sys.path), dict(os.environ)).result()

    def play(self, packed: PackedWork, episodes: range) -> Chunk:
        # The black box outlives a crash: it holds the episode's number, then whatever traceback there is.
        with tempfile.TemporaryDirectory(prefix="bandit-envs-") as folder:
            path = os.path.join(folder, "black-box")
            with open(path, "wb") as box:
                box.write(EPISODE.pack(episodes[0]))
            sent, self._loaded_key = None if self._loaded_key == packed.key else packed.rollout, packed.key
            try:
                self._process = self._process or self._find_process()
                return self._pool.submit(play, sent, episodes, packed.timeout, path).result()
            except BrokenProcessPool:
                self.stop()
                with open(path, "rb") as box:
                    (episode,), trace = EPISODE.unpack(box.read(EPISODE.size)), box.read().decode(errors="replace")
                exit_code = self._process.exitcode if self._process else None
                message = f"it killed its worker process ({_name_exit(exit_code)})"
                if trace.startswith("Timeout"):
                    message = f"it ran for more than the timeout of {packed.timeout:g} seconds"
                return Chunk([], 0.0, Fault(episode, message, _own_frames(trace)))

    def stop(self) -> None:
        self.is_alive = False
        self._pool.shutdown(wait=False, kill_workers=True)

    def _find_process(self) -> BaseProcess | None:
        pid = self._pool.submit(os.getpid).result()
        return next((child for child in multiprocessing.active_children() if child.pid == pid), None)


@contextmanager
def borrow_worker() -> Iterator[LocalWorker]:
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


def _name_exit(code: int | None) -> str:
    if code is None:
        return "no exit code"
    if code >= 0:
        return f"EXIT({code})"
    try:
        return f"{signal.Signals(-code).name}({code})"
    except ValueError:
        return f"UNKNOWN({code})"


def _own_frames(trace: str) -> str:
    """The frames of faulthandler's dump that are below the harness, in the usual order."""
    threads = [part for part in trace.split("\n\n") if "\n  File" in part]  # Python 3.14 adds a part for C's stack
    crashed = [thread for thread in threads if "Current thread" in thread]
    culprit = (crashed or threads or [""])[-1]  # the main thread comes last
    frames = [line for line in culprit.splitlines() if line.startswith("  File")]
    own = list(takewhile(lambda line: not line.endswith(" in _play_block"), frames))
    return "\n".join(["Traceback (most recent call last):", *own[::-1], ""]) if own else ""
