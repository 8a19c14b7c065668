"""A process of its own for playing episodes, so that an agent which hangs or crashes takes nothing else with it."""

import faulthandler
import mmap
import multiprocessing
import os
import pickle
import signal
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor
from numba.core.event import Listener, install_listener

from bandit_envs.evaluation.execution.rollout import COMPILING, Chunk, Fault, Rollout

_EPISODE = struct.Struct("<q")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_idle: list["LocalWorker"] = []  # starting one takes a second, so they are kept from run to run


class PackedWork(NamedTuple):
    key: str
    rollout: bytes
    timeout: float | None


class LocalWorker:
    def __init__(self) -> None:
        # Nothing is sent: it closes when this process ends.
        lifeline, self._own_end = multiprocessing.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(1, initializer=_begin, initargs=(os.getpid(), lifeline), env=_ONE_THREAD)
        self._loaded_key: str | None = None
        self.is_alive = True

    def wait_until_ready(self) -> None:
        self._pool.submit(_enter, os.getcwd(), list(sys.path), dict(os.environ)).result()

    def play(self, packed: PackedWork, episodes: range) -> Chunk:
        # The black box outlives a crash: it holds the episode's number, then whatever traceback there is.
        with tempfile.TemporaryDirectory(prefix="bandit-envs-") as folder:
            path = os.path.join(folder, "black-box")
            with open(path, "wb") as box:
                box.write(_EPISODE.pack(episodes[0]))
            sent, self._loaded_key = None if self._loaded_key == packed.key else packed.rollout, packed.key
            try:
                return self._pool.submit(_play, sent, episodes, packed.timeout, path).result()
            except BrokenProcessPool as error:
                self.stop()
                with open(path, "rb") as box:
                    (episode,), trace = _EPISODE.unpack(box.read(_EPISODE.size)), box.read().decode(errors="replace")
                codes = str(error).partition("exit codes of the workers are ")[2].partition("\n")[0].strip("{}")
                message = f"it killed its worker process ({codes or 'no exit code'})"
                if trace.startswith("Timeout"):
                    message = f"it ran for more than the timeout of {packed.timeout:g} seconds"
                return Chunk([], 0.0, Fault(episode, message, _own_frames(trace)))

    def stop(self) -> None:
        self.is_alive = False
        self._pool.shutdown(wait=False, kill_workers=True)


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


def _own_frames(trace: str) -> str:
    """The frames of faulthandler's dump that are below the harness, in the usual order."""
    threads = [part for part in trace.split("\n\n") if "\n  File" in part]  # Python 3.14 adds a part for C's stack
    crashed = [thread for thread in threads if "Current thread" in thread]
    culprit = (crashed or threads or [""])[-1]  # the main thread comes last
    frames = [line for line in culprit.splitlines() if line.startswith("  File")]
    own = list(takewhile(lambda line: not line.endswith(" in _play_block"), frames))
    return "\n".join(["Traceback (most recent call last):", *own[::-1], ""]) if own else ""


# What follows runs in the worker.
_rollout: Rollout


def _begin(parent: int, lifeline: Connection) -> None:
    # loky would take compiled code for a leak, and replace the process together with the job that it holds.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    _leave_with(parent, lifeline)


def _leave_with(parent: int, lifeline: Connection) -> None:
    def watch() -> None:  # for other systems, and for a parent whose forked children keep the lifeline open
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if sys.platform == "linux":
        import fcntl

        # The kernel kills this process as the pipe closes, even in a C call that lets no other thread run.
        # PR_SET_PDEATHSIG would do so as soon as the thread that started the worker had ended.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if lifeline.poll():  # it closed while this process was starting
        os._exit(1)
    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


def _enter(folder: str, path: list[str], environment: dict[str, str]) -> None:
    os.chdir(folder)
    sys.path[:] = path
    os.environ.update({**environment, **_ONE_THREAD})


def _play(packed: bytes | None, episodes: range, timeout: float | None, path: str) -> Chunk:
    global _rollout
    with open(path, "r+b") as box, mmap.mmap(box.fileno(), _EPISODE.size) as number:
        box.seek(0, os.SEEK_END)
        faulthandler.enable(box)
        alarm = _Alarm(timeout, box)

        def announce(episode: int) -> None:
            _EPISODE.pack_into(number, 0, episode)
            alarm.wind()

        try:
            if packed is not None:
                _rollout = pickle.loads(packed)
            with install_listener(COMPILING, alarm):
                return _rollout.play(episodes, announce)
        except Exception as error:
            return Chunk([], 0.0, Fault(episodes[0], f"it could not be loaded in a worker: {error!r}", ""))
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()


class _Alarm(Listener):
    """Ends the process, with a traceback, when an episode takes too long. Compiling does not count."""

    def __init__(self, timeout: float | None, box: Any) -> None:
        self._timeout, self._box, self._depth = timeout, box, 0

    def wind(self) -> None:
        if self._timeout is not None:
            faulthandler.dump_traceback_later(self._timeout, exit=True, file=self._box)

    def on_start(self, event: Any) -> None:
        self._depth += 1
        faulthandler.cancel_dump_traceback_later()

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.wind()
