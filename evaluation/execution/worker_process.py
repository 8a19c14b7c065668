"""What runs inside a worker's process."""

import faulthandler
import mmap
import os
import pickle
import signal
import struct
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

from joblib.externals.loky import process_executor
from numba.core.event import Listener, install_listener

from bandit_envs.evaluation.execution.rollout import COMPILING, Chunk, Fault, Rollout

EPISODE = struct.Struct("<q")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_rollout: Rollout


def begin(parent: int, lifeline: Connection) -> None:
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


def enter(folder: str, path: list[str], environment: dict[str, str]) -> None:
    os.chdir(folder)
    sys.path[:] = path
    os.environ.update({**environment, **ONE_THREAD})


def play(packed: bytes | None, episodes: range, timeout: float | None, path: str) -> Chunk:
    global _rollout
    with open(path, "r+b") as box, mmap.mmap(box.fileno(), EPISODE.size) as number:
        box.seek(0, os.SEEK_END)
        faulthandler.enable(box)
        alarm = _Alarm(timeout, box)

        def announce(episode: int) -> None:
            EPISODE.pack_into(number, 0, episode)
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
