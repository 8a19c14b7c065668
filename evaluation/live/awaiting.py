"""Waiting, in a plain thread, for what an `async` function returns."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from functools import cache
from typing import Any

_STARTING = threading.Lock()


class Awaiter:
    """It uses the given event loop. Without one, it uses this package's own, so a running loop is no obstacle."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self._loop = loop
        self._tasks: set[asyncio.Future[Any]] = set()  # only the loop's thread touches these
        self._is_cancelled = False

    def result_of(self, awaitable: Awaitable[Any]) -> Any:
        with _STARTING:
            self._loop = self._loop or _own_loop(os.getpid())
        value, exit_signal = asyncio.run_coroutine_threadsafe(self._awaited(awaitable), self._loop).result()
        if exit_signal is not None:
            raise exit_signal
        return value

    def cancel(self) -> None:
        """A result that has already come is still delivered."""
        self._is_cancelled = True
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self._cancel_tasks)

    def _cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _awaited(self, awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
        task = asyncio.current_task()
        assert task is not None
        self._tasks.add(task)
        if self._is_cancelled:
            task.cancel()
        try:
            return await awaitable, None
        except (KeyboardInterrupt, SystemExit) as exit_signal:  # it would stop the loop under the other calls
            return None, exit_signal
        finally:
            self._tasks.discard(task)


@cache
def _own_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the life of a process, since a client or a semaphore works only in the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="bandit-envs-loop", daemon=True).start()
    return loop
