"""A run that stops before its end: how Ctrl-C and cancellation reach it, and where its rewards are then kept."""

import asyncio
import atexit
import contextvars
import json
import os
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from bandit_envs.evaluation.journal.history import Request
from bandit_envs.evaluation.study.threads import DaemonPool
from bandit_envs.tables.reading import counted

Result = TypeVar("Result")
_SECONDS_TO_SAVE_AT_EXIT = 30


class Interruption:
    """Any thread or a signal handler may set it, and the run looks at it between its steps."""

    def __init__(self) -> None:
        self.error: BaseException | None = None  # The run will end with this.
        self.cancels_calls = False
        self.is_urgent = False  # The run is to wait for no call at all.

    def cancel(self, error: BaseException, *, is_urgent: bool = False) -> None:
        self.error = self.error or error
        self.cancels_calls = True
        self.is_urgent |= is_urgent

    @contextmanager
    def holding_back_ctrl_c(self, announce: Callable[[], None]) -> Iterator[None]:
        """The program's own handler still runs. The first error that it raises is kept, and any later one is raised."""
        programs_handler = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or not callable(programs_handler):
            yield
            return
        process = os.getpid()

        def handle(number: int, frame: FrameType | None) -> None:
            try:
                programs_handler(number, frame)
            except BaseException as error:
                if self.error is not None or os.getpid() != process:  # A forked child inherits this handler.
                    raise
                self.error = error.with_traceback(None)
                announce()

        signal.signal(signal.SIGINT, handle)
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGINT) is handle:  # A call may have set a handler of its own.
                signal.signal(signal.SIGINT, programs_handler)


async def beside_the_loop(run: Callable[[asyncio.AbstractEventLoop, Interruption], Result]) -> Result:
    """Let a run go on in a thread of its own, since its calls may need all of the loop's, even to look up a host."""
    interruption = Interruption()
    running = asyncio.wrap_future(_in_a_thread(partial(run, asyncio.get_running_loop(), interruption), interruption))
    running.add_done_callback(asyncio.Future.exception)  # After a cancellation, its error is no news.
    try:
        await asyncio.wait([running])
    except asyncio.CancelledError as cancellation:
        interruption.cancel(cancellation)
        await asyncio.wait([running])
        raise
    finally:  # After a second cancellation, nobody waits for the run.
        interruption.cancel(asyncio.CancelledError(), is_urgent=True)
    return running.result()


def _in_a_thread(run: Callable[[], Result], interruption: Interruption) -> Future[Result]:
    def guarded() -> Result:
        try:
            return run()
        except StopIteration as error:  # A loop's future cannot hold it, and would never end.
            raise RuntimeError("an arm's function raised StopIteration") from error

    def save_before_exit() -> None:
        interruption.cancel(asyncio.CancelledError(), is_urgent=True)
        wait([running], _SECONDS_TO_SAVE_AT_EXIT)

    with DaemonPool() as thread:
        running = thread.submit(contextvars.copy_context().run, guarded)
    atexit.register(save_before_exit)
    running.add_done_callback(lambda _: atexit.unregister(save_before_exit))
    return running


def keep_rewards(study: Any, paid: int, error: BaseException, *, has_log: bool) -> str:
    """Give a study without a log a new one. It returns a note on how to go on."""
    calls = counted(paid, "finished call")
    if has_log:
        return f"The log has the {calls}. Run the same again to go on from there."
    try:
        log = _saved_somewhere(study.save, ".csv")
    except (OSError, ValueError) as obstacle:
        vars(error)["study"] = study
        return f"No log could be written for the {calls} ({obstacle}). This error's `study` holds their rewards."
    return f"A new log has the {calls}. To go on from there, run the same again with log={str(log)!r}."


def keep_unlogged(rewards: dict[Request, float], error: BaseException) -> str:
    """Put rewards that the log did not take on the error and, for a process that ends with it, in a file."""
    vars(error)["unlogged"] = rewards
    pairs = json.dumps(list(rewards.items()))
    try:
        copy = f"{_saved_somewhere(lambda path: path.write_text(pairs), '.json')} has them as JSON"
    except OSError:
        copy = f"they are {pairs}"
    return (
        f"The log could not take {counted(len(rewards), 'more reward')}. The attribute `unlogged` holds each with its "
        f"request, and {copy}. Before you run again, open the log with Study and `tell` them, or they count as lost."
    )


def _saved_somewhere(save: Callable[[Path], object], suffix: str) -> Path:
    name = f"bandit-envs-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}{suffix}"
    with suppress(OSError):
        return _saved_whole(save, Path.cwd() / name)
    return _saved_whole(save, Path(tempfile.gettempdir()) / name)


def _saved_whole(save: Callable[[Path], object], path: Path) -> Path:
    """A file that a full disk has cut short must not pass for the rewards."""
    try:
        save(path)
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return path
