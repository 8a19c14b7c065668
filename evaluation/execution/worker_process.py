"""What runs inside a worker's process, and how its parent finds out why it died.

The crash record is a file that outlives the worker. It holds the number of the episode under way, followed by whatever
faulthandler dumps.
"""

import faulthandler
import logging
import mmap
import os
import pickle
import signal
import struct
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import BinaryIO

from joblib.externals.loky import process_executor
from numba.core.event import Event, Listener, install_listener

from bandit_envs.evaluation.execution.rollout import Chunk, Fault, Rollout
from bandit_envs.jit.clock import COMPILING

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_rollout: Rollout  # This is the last one that was sent.
EPISODE_NUMBER = struct.Struct("<q")


def initialize(parent: int, lifeline: Connection, is_first: bool) -> None:
    logging.getLogger("bandit_envs").disabled = not is_first  # One worker is enough to say that it compiles.
    # loky would take compiled code for a leak, and replace the process together with the rollout that it holds.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    _exit_with(parent, lifeline)


def _exit_with(parent: int, lifeline: Connection) -> None:
    has_parent = os.getppid() == parent  # On Windows, a venv's launcher comes between the two.

    def watch() -> None:  # This serves other systems than Linux, and a parent whose forks keep the lifeline open.
        with suppress(OSError):  # Windows raises this for a closed pipe.
            while not lifeline.poll(0.5) and (os.getppid() == parent or not has_parent):
                pass
        os._exit(1)

    if sys.platform == "linux":
        import fcntl

        # Linux kills this process as the pipe closes, even in a C call that lets no other thread run.
        # PR_SET_PDEATHSIG would do so as soon as the thread that started the worker had ended.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=watch, daemon=True).start()


def follow_parent(folder: str, import_path: list[str], environment: dict[str, str]) -> None:
    """Take over the parent's folder, path and environment, which may have changed since it started this process."""
    os.chdir(folder)
    sys.path[:] = import_path
    os.environ.update(environment | ONE_THREAD)


def play(packed_rollout: bytes | None, episodes: range, timeout: float | None, crash_record: Path) -> Chunk:
    """Play the episodes under the timeout. Without a rollout, go on with the last one that was sent."""
    global _rollout
    with open(crash_record, "r+b") as record, mmap.mmap(record.fileno(), EPISODE_NUMBER.size) as header:
        record.seek(0, os.SEEK_END)
        faulthandler.enable(record)
        alarm = _Alarm(timeout, record)

        def announce(episode: int) -> None:
            EPISODE_NUMBER.pack_into(header, 0, episode)
            alarm.restart()

        try:
            if packed_rollout is not None:
                _rollout = pickle.loads(packed_rollout)
            with install_listener(COMPILING, alarm):
                return _rollout.play(episodes, announce)
        except Exception as error:
            fault = Fault(episodes[0], f"it could not be loaded in a worker: {error!r}", traceback="")
            return Chunk(rows=[], seconds=0.0, fault=fault)
        finally:
            alarm.cancel()
            faulthandler.disable()


class _Alarm(Listener):
    """A timer that ends the process, with a traceback, when an episode takes too long. Compiling does not count."""

    def __init__(self, timeout: float | None, record: BinaryIO) -> None:
        self._timeout = timeout
        self._record = record
        self._compilations = 0  # This counts those under way, since they nest.

    def restart(self) -> None:
        if self._timeout is not None:
            faulthandler.dump_traceback_later(self._timeout, exit=True, file=self._record)

    def cancel(self) -> None:
        faulthandler.cancel_dump_traceback_later()

    def on_start(self, event: Event) -> None:
        self._compilations += 1
        self.cancel()

    def on_end(self, event: Event) -> None:
        self._compilations -= 1
        if self._compilations == 0:
            self.restart()


@contextmanager
def crash_record(first_episode: int) -> Iterator[Path]:
    # Windows will not delete a file that a dying worker still has open.
    with tempfile.TemporaryDirectory(prefix="bandit-envs-", ignore_cleanup_errors=True) as folder:
        record = Path(folder, "crash-record")
        record.write_bytes(EPISODE_NUMBER.pack(first_episode))
        yield record


def read_fault(record: Path, exit_code: int | None, timeout: float | None) -> Fault:
    content = record.read_bytes()
    (episode,) = EPISODE_NUMBER.unpack_from(content)
    dump = content[EPISODE_NUMBER.size :].decode(errors="replace")
    if dump.startswith("Timeout"):  # faulthandler gives no other sign: its exit code is 1, as an agent's may be.
        message = f"it ran for more than the timeout of {timeout:g} seconds"
    else:
        message = f"it killed its worker process ({_name_exit(exit_code)})"
    return Fault(episode, message, _traceback(dump))


def _name_exit(code: int | None) -> str:
    if code is None:
        return "no exit code"
    if code >= 0:
        return f"EXIT({code})"
    try:
        return f"{signal.Signals(-code).name}({code})"
    except ValueError:
        return f"UNKNOWN({code})"


def _traceback(dump: str) -> str:
    """Return the frames of faulthandler's dump that are below the harness, in the usual order."""
    threads = [part for part in dump.split("\n\n") if "\n  File" in part]  # Python 3.14 adds a part for C's stack.
    crashed = [thread for thread in threads if "Current thread" in thread]
    culprit = (crashed or threads or [""])[-1]  # The main thread comes last.
    frames = [line for line in culprit.splitlines() if line.startswith("  File")]
    below_harness = list(takewhile(lambda line: not line.endswith(" in _play_block"), frames))
    if not below_harness:
        return ""
    return "\n".join(["Traceback (most recent call last):", *reversed(below_harness), ""])
