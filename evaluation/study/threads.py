"""The threads and the event loops in which a study's calls run. Any call may hang, so nothing here waits for one."""

import asyncio
import contextvars
import inspect
import itertools
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

Report = Callable[[Any, BaseException | None], None]  # It takes a call's value and its error.
_SECONDS_TO_CLEAN_UP = 1.0  # Cancelled calls get this long for their `finally` blocks.
_SECONDS_TO_HAND_OVER = 0.5  # A loop's thread may still be leaving the study before this one.
_CHOOSING = threading.Lock()
# A study that is called from within a loop blocks it. Its calls, and any studies that they begin, need another.
_BLOCKED_LOOPS = contextvars.ContextVar[frozenset[asyncio.AbstractEventLoop]]("blocked_loops", default=frozenset())
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class DaemonPool(ThreadPoolExecutor):
    """It starts a thread whenever all are busy, and Python exits without them, so a hung job holds nothing up.

    It is a `ThreadPoolExecutor` only because an event loop accepts no other kind as its default.
    """

    def __init__(self) -> None:
        super().__init__()
        self._guard = threading.Lock()
        self._idle_inboxes: list[_Inbox] = []
        self._keeps_threads = True

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        with self._guard:
            inbox = self._idle_inboxes.pop() if self._idle_inboxes else None
        if inbox is None:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="bandit-envs-call", daemon=True).start()
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        inbox.put((partial(function, *arguments, **keywords), future))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Each thread ends once it is idle. Nobody waits for that."""
        with self._guard:
            self._keeps_threads = False
            while self._idle_inboxes:
                self._idle_inboxes.pop().put(None)

    def _serve(self, inbox: _Inbox) -> None:
        while job := inbox.get():
            work, future = job
            try:
                report = partial(future.set_result, work())
            except BaseException as error:
                report = partial(future.set_exception, error)
            # The thread is idle before it reports, so that jobs which follow each other share it and its connections.
            with self._guard:
                if self._keeps_threads:
                    self._idle_inboxes.append(inbox)
                else:
                    inbox.put(None)
            report()


class Awaiter:
    """It serves one study. Only the thread that is running the loop touches the tasks."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None, *, prefers_this_thread: bool) -> None:
        self._loop = loop
        self._own: _OwnLoop | None = None
        blocked_here = _loops_running_here()
        self._blocked = _BLOCKED_LOOPS.get() | blocked_here
        is_main_thread = threading.current_thread() is threading.main_thread()
        self._runs_here = prefers_this_thread and is_main_thread and not blocked_here
        self._tasks: dict[Report, asyncio.Task[None]] = {}
        self._is_closed = False
        self._ended: Future[None] = Future()

    def context_for_a_call(self) -> contextvars.Context:
        context = contextvars.copy_context()
        context.run(_BLOCKED_LOOPS.set, self._blocked)
        return context

    def start(self, awaitable: Awaitable[Any], report: Report) -> None:
        """Any thread may call this. If the awaitable runs in this very thread, it has ended when this returns."""
        with _CHOOSING:
            if self._is_closed:
                return _discard(awaitable)
            if self._loop is None:
                self._own = _free_loop(self._blocked)
                self._loop = self._own.loop
                if not self._runs_here:
                    self._own.run_in_background(self._ended)
            if not self._runs_here:
                return self._soon(self._begin, awaitable, report)
        assert self._own is not None
        if not self._own.run_here(partial(self._begin, awaitable, report)):
            self._runs_here = False
            self._own.run_in_background(self._ended)
            self._soon(self._begin, awaitable, report)

    def cancel(self, report: Report) -> None:
        """Cancel the call that would make this report. A result that has already come is still reported."""
        self._soon(self._cancel, report)

    def close(self) -> None:
        with _CHOOSING:
            self._is_closed = True
        if self._loop is None or self._loop.is_closed() or (self._runs_here and not self._tasks):
            return
        self._soon(self._wind_up)
        if self._own is not None and self._runs_here:
            self._own.run_in_background(self._ended)
        if wait([self._ended], _SECONDS_TO_CLEAN_UP).not_done and self._own is not None:
            self._own.shun_until_it_responds()

    def _soon(self, callback: Callable[..., object], *arguments: Any) -> None:
        if self._loop is not None and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _begin(self, awaitable: Awaitable[Any], report: Report) -> asyncio.Task[None]:
        assert self._loop is not None
        task = self._tasks[report] = self._loop.create_task(_reported(awaitable, report))
        task.add_done_callback(partial(self._forget, awaitable, report))
        return task

    def _cancel(self, report: Report) -> None:
        if report in self._tasks:
            self._tasks[report].cancel()

    def _forget(self, awaitable: Awaitable[Any], report: Report, task: asyncio.Task[None]) -> None:
        del self._tasks[report]
        if task.cancelled():
            _discard(awaitable)
            report(None, asyncio.CancelledError())

    def _wind_up(self) -> None:
        tasks = [task for task in self._tasks.values() if task.cancel()]
        if tasks:
            asyncio.gather(*tasks, return_exceptions=True).add_done_callback(lambda _: self._ended.set_result(None))
        else:
            self._ended.set_result(None)


class _OwnLoop:
    """It lasts as long as the process, since a client or a semaphore works only in the loop that first used it.

    One thread at a time runs it: its own, or the main thread, which alone may set a signal handler.
    """

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.loop.set_default_executor(DaemonPool())
        self._response: Future[None] | None = None
        self._running = threading.Lock()
        self._ends_to_await: SimpleQueue[Future[None]] = SimpleQueue()
        threading.Thread(target=self._serve, name="bandit-envs-loop", daemon=True).start()

    @property
    def is_stuck(self) -> bool:
        return self._response is not None and not self._response.done()

    def run_in_background(self, until: Future[None]) -> None:
        self._ends_to_await.put(until)

    def run_here(self, begin: Callable[[], asyncio.Task[None]]) -> bool:
        """Begin a task and run it to its end. It returns False if another study keeps the loop running."""
        if not self._running.acquire(timeout=_SECONDS_TO_HAND_OVER):
            return False
        try:
            self._run_until(begin())
        finally:
            self._running.release()
        return True

    def shun_until_it_responds(self) -> None:
        """A call that blocks the loop cannot be cancelled, and must not hold up the studies that come later."""
        response = self._response = Future()
        self.loop.call_soon_threadsafe(response.set_result, None)
        self.run_in_background(response)

    def _serve(self) -> None:
        while True:
            end = self._ends_to_await.get()
            while not end.done():
                # A task that a call has spawned can raise these through the loop, which the other calls still need.
                with self._running, suppress(KeyboardInterrupt, SystemExit):
                    self._run_until(asyncio.wrap_future(end, loop=self.loop))

    def _run_until(self, end: asyncio.Future[None]) -> None:
        """Unlike `run_until_complete`, it outlasts a stop that an interrupted run has left behind."""
        has_ended = False

        def stop(_: object) -> None:
            nonlocal has_ended
            has_ended = True
            self.loop.stop()

        end.add_done_callback(stop)
        while not has_ended:
            self.loop.run_forever()


async def _reported(awaitable: Awaitable[Any], report: Report) -> None:
    try:
        value = await awaitable
    except asyncio.CancelledError as cancellation:
        task = asyncio.current_task()
        if task is not None and task.cancelling():
            raise
        failure = RuntimeError("something that the function awaited was cancelled")
        failure.__cause__ = cancellation
        report(None, failure)
    except BaseException as error:  # Even SystemExit is caught, or it would stop the loop under the other calls.
        report(None, error)
    else:
        report(value, None)


def _discard(awaitable: Awaitable[Any]) -> None:
    """Python warns of a coroutine that was neither awaited nor closed."""
    if inspect.iscoroutine(awaitable):
        awaitable.close()


def _loops_running_here() -> frozenset[asyncio.AbstractEventLoop]:
    try:
        return frozenset([asyncio.get_running_loop()])
    except RuntimeError:
        return frozenset()


def _free_loop(blocked: frozenset[asyncio.AbstractEventLoop]) -> _OwnLoop:
    loops = (_own_loop(os.getpid(), number) for number in itertools.count())
    return next(each for each in loops if each.loop not in blocked and not each.is_stuck)


@cache
def _own_loop(process: int, number: int) -> _OwnLoop:
    return _OwnLoop()
