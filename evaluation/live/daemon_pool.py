"""Threads for calls that may never end."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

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
