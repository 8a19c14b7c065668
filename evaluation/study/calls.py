"""The calls of a user's functions that are in flight, with their time-outs and retries."""

import asyncio
import heapq
import inspect
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from bandit_envs.evaluation.journal.history import Request
from bandit_envs.evaluation.study.threads import Awaiter, DaemonPool, Report
from bandit_envs.inputs.checks import between, whole
from bandit_envs.inputs.options import Options, option

Functions = Mapping[str, Callable[..., Any]]
FIRST_WAIT = 0.25  # This many seconds pass before the first retry, and twice as many before each later one.
_LONGEST_WAIT = 60
_MOST_DOUBLINGS = 30
_AWAITED = object()  # It stands for a value that the event loop will report.
_MOST_CONCURRENCY = 1024  # Each call in flight has a thread.


@dataclass(frozen=True, kw_only=True)
class CallOptions(Options):
    concurrency: int = option(
        "The most calls in flight at once, up to 1,024. Above 1, plain functions run in threads.",
        1,
        whole(1, _MOST_CONCURRENCY),
    )
    timeout: float | None = option(
        "The seconds after which a call has failed, as if it had raised a TimeoutError. An `async` call is cancelled "
        "then, and a plain one is left behind in its thread. With it, no call runs in the caller's thread.",
        check=between(0, strict=True),
    )


@dataclass(eq=False)
class Attempt:
    request: Request
    retries_used: int
    started: float
    report: Report = field(init=False)  # Any thread may call it, and only the first report counts.
    is_cancelled: bool = False
    seconds: float = 0.0
    value: Any = None
    error: BaseException | None = None


class Calls:
    """One thread starts the calls and collects them. It waits for no call in particular, so any of them may hang."""

    def __init__(
        self,
        arms: Functions,
        arguments_of: Callable[[Request], tuple[Any, ...]],
        options: CallOptions,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        concurrency, timeout = options.concurrency, options.timeout
        self._arms = arms
        self._arguments_of = arguments_of
        self._concurrency = concurrency
        self._timeout = math.inf if timeout is None else timeout
        # A connection or a device may be bound to the caller's thread. But nobody could walk away from a call in it.
        self._stays_in_this_thread = concurrency == 1 and timeout is None and loop is None
        self._threads = DaemonPool()
        self._awaiter = Awaiter(loop, prefers_this_thread=self._stays_in_this_thread)
        self._reports: SimpleQueue[tuple[Attempt, Any, BaseException | None]] = SimpleQueue()
        self._running: dict[Attempt, None] = {}  # The oldest comes first, so it is the next to time out.
        self._retries: list[tuple[float, Request, int]] = []  # This is a heap, by the time at which each is due.
        self._jitter = random.Random()

    @property
    def running(self) -> list[Request]:
        """The oldest comes first."""
        return [attempt.request for attempt in self._running]

    @property
    def room(self) -> int:
        """A call keeps its place while it waits for a retry, so an outage is not met with ever more calls."""
        return self._concurrency - len(self._running) - len(self._retries)

    @property
    def is_idle(self) -> bool:
        return self.room == self._concurrency

    def start(self, request: Request, retries_used: int = 0) -> None:
        attempt = Attempt(request, retries_used, time.monotonic())
        attempt.report = lambda value, error: self._reports.put((attempt, value, error))
        if self._stays_in_this_thread:
            self._running[attempt] = None
            _report_returned(attempt, partial(self._call, attempt))
        else:
            call = self._threads.submit(self._awaiter.context_for_a_call().run, self._call, attempt)
            self._running[attempt] = None
            call.add_done_callback(partial(_report_from_thread, attempt))

    def retry_later(self, failed: Attempt) -> None:
        wait = min(FIRST_WAIT * 2 ** min(failed.retries_used, _MOST_DOUBLINGS), _LONGEST_WAIT)
        # The jitter keeps calls that were refused together from coming back together.
        due = time.monotonic() + wait + self._jitter.uniform(0, FIRST_WAIT)
        heapq.heappush(self._retries, (due, failed.request, failed.retries_used + 1))

    def start_due_retries(self, is_paid_for: Callable[[Request], bool]) -> None:
        while self._retries and self._retries[0][0] <= time.monotonic():
            _, request, retries_used = heapq.heappop(self._retries)
            if is_paid_for(request):
                self.start(request, retries_used)

    def drop_retries(self) -> None:
        self._retries.clear()

    def ended(self, longest_wait: float) -> Iterator[Attempt]:
        """Yield the attempts that have returned, raised or timed out. It waits only for the first."""
        with suppress(Empty):
            wait = min(longest_wait, self._next_due() - time.monotonic())
            while True:
                attempt, value, error = self._reports.get(timeout=max(wait, 0))
                wait = 0
                if attempt in self._running:
                    yield self._end(attempt, value, error)
        now = time.monotonic()
        while (oldest := next(iter(self._running), None)) and oldest.started + self._timeout <= now:
            self._cancel(oldest)
            yield self._end(oldest, None, TimeoutError(f"no result came within timeout={self._timeout:g} seconds"))

    def cancel(self) -> None:
        """Only `async` calls can be cancelled. Plain ones go on."""
        for attempt in self._running:
            if not attempt.is_cancelled:
                self._cancel(attempt)

    def close(self) -> None:
        self._threads.shutdown()
        self._awaiter.close()

    def _call(self, attempt: Attempt) -> Any:
        value = self._arms[attempt.request.arm](*self._arguments_of(attempt.request))
        if not inspect.isawaitable(value):
            return value
        self._awaiter.start(value, attempt.report)
        if attempt.is_cancelled:  # The cancellation came before there was a task to cancel.
            self._awaiter.cancel(attempt.report)
        return _AWAITED

    def _cancel(self, attempt: Attempt) -> None:
        attempt.is_cancelled = True
        self._awaiter.cancel(attempt.report)

    def _end(self, attempt: Attempt, value: Any, error: BaseException | None) -> Attempt:
        del self._running[attempt]
        attempt.seconds, attempt.value, attempt.error = time.monotonic() - attempt.started, value, error
        return attempt

    def _next_due(self) -> float:
        oldest = next(iter(self._running), None)
        time_out = math.inf if oldest is None else oldest.started + self._timeout
        return min(time_out, self._retries[0][0]) if self._retries else time_out


def _report_from_thread(attempt: Attempt, call: Future[Any]) -> None:
    _report_returned(attempt, call.result)


def _report_returned(attempt: Attempt, result: Callable[[], Any]) -> None:
    try:
        value = result()
    except BaseException as error:
        attempt.report(None, error)
    else:
        if value is not _AWAITED:
            attempt.report(value, None)


def check_functions(arms: Functions, *, take_items: bool) -> None:
    if not isinstance(arms, Mapping) or not all(map(callable, arms.values())):
        raise ValueError("the arms must be a dict from each name to a function that returns one reward")
    for name, function in arms.items():
        try:
            _check_signature(function, int(take_items))
        except TypeError as error:
            if take_items:
                raise ValueError(
                    f"with items, each function is called as score(item), and that of {name!r} cannot take an item as "
                    f"its one argument ({error})"
                ) from None
            raise ValueError(
                f"the function of {name!r} needs an argument ({error}); to have it called with an item, give items"
            ) from None


def check_judge(judge: Callable[..., Any]) -> None:
    try:
        _check_signature(judge, 2)
    except TypeError as error:
        raise ValueError(f"the judge must be a function that is called as judge(first, second) ({error})") from None


def _check_signature(function: Callable[..., Any], n_arguments: int) -> None:
    """Raise the TypeError that a call would. This makes no call, since one might cost money."""
    arguments = [None] * n_arguments
    with suppress(ValueError):  # Some built-in functions show no signature.
        outer = inspect.signature(function, follow_wrapped=False)
        outer.bind(*arguments)
        if not any(each.kind is each.VAR_POSITIONAL for each in outer.parameters.values()):
            return
    with suppress(ValueError):  # A decorator passes the arguments on, and may add its own.
        inspect.signature(function).bind_partial(*arguments)
