"""Threads that each ask the study, make the call and tell its reward, until the study is done."""

import contextvars
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing

from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.live.called_study import CalledStudy
from bandit_envs.evaluation.live.calls import Calls
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.history import Request, StudyWarning
from bandit_envs.tables.reading import counted

_SECONDS_BETWEEN_LOOKS = 0.5  # at the standings, which takes a pass over all arms
_MOST_TIME_FOR_LOOKS = 0.05  # as a share
_SECONDS_OF_A_LONG_STALL = 5
_SECONDS_BETWEEN_WAKINGS = 0.2  # on Windows, Ctrl-C does not end a wait


class Workers:
    """After a failure, no new call starts, and those in flight are waited for, since they are paid for."""

    def __init__(self, study: CalledStudy, calls: Calls, concurrency: int, *, has_log: bool) -> None:
        study.allow_for(concurrency)
        self._study = study
        self._calls = calls
        self._concurrency = concurrency
        self._has_log = has_log
        self._turn = threading.Condition()  # it guards the study and all below
        self._in_flight = 0
        self._is_stopping = False
        self._is_abandoned = False
        self._failure: BaseException | None = None
        self._next_look = 0.0
        self._standings = ""
        self._advance: Callable[[int, str], None]

    def run(self) -> Decision:
        with closing(self._study), progress_bar(self._study.budget, self._study.paid) as self._advance:
            try:
                if self._concurrency == 1:  # in the caller's thread, to which a connection or a device may be bound
                    self._work()
                else:
                    self._work_in_threads()
            finally:
                self._is_abandoned = True
                self.cancel()
            if self._failure is not None:
                if self._study.paid:
                    self._failure.add_note(self._what_is_kept())
                raise self._failure
            return self._study.result

    def cancel(self) -> None:
        """From any thread. `run` ends once the calls that cannot be cancelled have."""
        self._is_stopping = True
        self._calls.cancel()

    def _work_in_threads(self) -> None:
        pool = ThreadPoolExecutor(self._concurrency, thread_name_prefix="bandit-envs-call")
        workers: list[Future[None]] = []
        try:
            for _ in range(self._concurrency):
                workers.append(pool.submit(contextvars.copy_context().run, self._work))
            _wait_for(workers)
        except BaseException as interruption:
            self._fail(interruption)
            if self._in_flight:
                calls = counted(self._in_flight, "call")
                print(f"Waiting for {calls} in flight. Interrupt again to give them up.", file=sys.stderr)
            _wait_for(workers)
        finally:
            pool.shutdown(wait=False)

    def _work(self) -> None:
        try:
            while request := self._next_request():
                self._serve(request)
        except BaseException as error:
            self._fail(error)

    def _next_request(self) -> Request | None:
        """Each worker that leaves here wakes the next, so no more wake than find work."""
        with self._turn:
            request = None
            while not self._is_stopping and not (request := self._study.ask()):
                if self._study.done or not self._in_flight:
                    self._calls.stop_retrying()
                    break
                if not self._turn.wait(_SECONDS_OF_A_LONG_STALL):
                    self._study.warn_if_stalled()
            self._in_flight += request is not None
            self._turn.notify()
            return request

    def _serve(self, request: Request) -> None:
        try:
            arguments = (self._study.item(request),) if self._calls.take_items else ()
            reward = self._calls.reward_of(request, arguments)
        except Exception as error:
            self._give_up(request, error)
        else:
            self._tell(request, reward)
        finally:
            with self._turn:
                self._in_flight -= 1

    def _give_up(self, request: Request, error: Exception) -> None:
        call = f"call of {self._study.describe(request)}"
        if not self._study.is_over:
            error.add_note(f"The {call} failed, with retries={self._calls.retries}.")
            raise error
        if not self._calls.retries:  # with them, a passing failure is expected
            warnings.warn(f"the {call} failed, but the study no longer needs it: {error!r}", StudyWarning, stacklevel=1)

    def _tell(self, request: Request, reward: float) -> None:
        with self._turn:
            if self._is_abandoned:  # the log may be another study's by now
                return
            self._study.tell(request, reward)
            started = time.monotonic()
            if started >= self._next_look:
                self._standings = self._study.progress()
                spent = time.monotonic() - started
                self._next_look = started + max(_SECONDS_BETWEEN_LOOKS, min(spent / _MOST_TIME_FOR_LOOKS, 10))
            self._advance(1, self._standings)

    def _fail(self, error: BaseException) -> None:
        self._is_stopping = True
        with self._turn:
            self._failure = self._failure or error
            self._turn.notify_all()
        self._calls.stop_retrying()  # last, or a call that this cuts short could pass for the cause

    def _what_is_kept(self) -> str:
        calls = counted(self._study.paid, "finished call")
        if self._has_log:
            return f"The log has the {calls}. Run the same again to go on from there."
        return f"There is no log to keep the {calls}. With log=FILE, a run goes on where it stopped."


def _wait_for(workers: list[Future[None]]) -> None:
    while wait(workers, timeout=_SECONDS_BETWEEN_WAKINGS).not_done:
        pass
