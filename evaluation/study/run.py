"""The loop of `Study.run`: ask the study, start the calls, and tell it their rewards."""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Protocol

import numpy as np

from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.journal.history import Request, StudyWarning
from bandit_envs.evaluation.study.calls import Attempt, Calls
from bandit_envs.evaluation.study.dispatcher import Dispatcher
from bandit_envs.evaluation.study.stopping_early import Interruption, keep_rewards, keep_unlogged
from bandit_envs.evaluation.verdict.phrases import listed, spent_text
from bandit_envs.evaluation.verdict.verdict import Decision
from bandit_envs.tables.reading import counted

_SECONDS_BETWEEN_LOOKS = 0.5  # A look at the standings takes a pass over all arms.
_MOST_TIME_FOR_LOOKS = 0.05  # This is a share of the run's time.
_SECONDS_BETWEEN_WAKINGS = 0.05  # An interruption does not end a wait.
_USUAL_CALLS_OF_PATIENCE = 4  # Both waits below are longer by this many times the mean time of a call.
_SECONDS_OF_GRACE = 1.0
_SECONDS_OF_A_LONG_WAIT = 5.0


class AskAndTell(Protocol):
    """These are the methods of `Study` through which a run changes it, and which other threads may call meanwhile."""

    @property
    def result(self) -> Decision: ...
    def ask(self, count: int) -> list[Request]: ...
    def tell(self, request: Request, reward: float) -> None: ...
    def give_up(self, request: Request) -> None: ...
    def close(self) -> None: ...
    def _pay_for_a_retry(self, request: Request) -> bool: ...


class Run:
    """Only the thread that calls `finish` changes the study, so a call that was left behind can never reach its log."""

    def __init__(self, study: AskAndTell, dispatcher: Dispatcher, calls: Calls, interruption: Interruption) -> None:
        self._study = study
        self._calls = calls
        self._interruption = interruption
        self._dispatcher = dispatcher
        self._state = dispatcher.state
        self._retries = dispatcher.retries
        self._error: BaseException | None = None  # It stops the run, whatever the calls in flight bring.
        self._failure: Exception | None = None  # It stops the run too, unless those calls bring the answer.
        self._failed_calls: dict[Request, Exception] = {}
        self._to_give_up: list[Request] = []
        self._unlogged: dict[Request, float] = {}
        self._rewards = 0
        self._seconds_of_calls = 0.0
        self._last_news = time.monotonic()
        self._next_look = 0.0
        self._standings = ""
        self._advance: Callable[[int, str], None]

    def finish(self) -> Decision:
        with (
            closing(self._study),
            progress_bar(self._state.settings.budget, self._state.told.paid) as self._advance,
            self._interruption.holding_back_ctrl_c(self._announce_the_wait),
        ):
            try:
                with closing(self._calls):
                    self._make_calls()
                return self._conclude()
            except BaseException as error:
                self._keep_what_was_paid(error)
                raise

    def _make_calls(self) -> None:
        try:
            self._keep_calls_in_flight()
        except Exception as error:
            self._error = self._error or error
        self._calls.drop_retries()
        try:
            self._wait_for_calls_in_flight()
        finally:
            self._collect(longest_wait=0)
            self._give_up_failed_calls()

    def _keep_calls_in_flight(self) -> None:
        while not self._is_stopping:
            self._calls.start_due_retries(self._study._pay_for_a_retry)
            if self._calls.room:
                for request in self._study.ask(self._calls.room):
                    self._calls.start(request)
            if self._calls.is_idle:
                return
            if self._calls.room:
                self._warn_of_a_long_wait()
            self._collect(_SECONDS_BETWEEN_WAKINGS)

    def _wait_for_calls_in_flight(self) -> None:
        """They are paid for, so their rewards are worth a wait. It is a short one if nobody needs them."""
        deadline = math.inf
        while not self._calls.is_idle and time.monotonic() < deadline and not self._interruption.is_urgent:
            if self._interruption.cancels_calls:
                self._calls.cancel()
            if self._interruption.cancels_calls or self._state.is_over:
                deadline = min(deadline, time.monotonic() + self._patience(_SECONDS_OF_GRACE))
            elif self._has_had_no_news_for(_SECONDS_OF_GRACE):
                self._give_up_failed_calls()
                self._warn_of_a_long_wait()
            self._collect(_SECONDS_BETWEEN_WAKINGS)

    @property
    def _is_stopping(self) -> bool:
        errors = (self._interruption.error, self._error, self._failure)
        return any(each is not None for each in errors) or self._state.is_over

    def _patience(self, seconds: float) -> float:
        return seconds + _USUAL_CALLS_OF_PATIENCE * self._seconds_of_calls / max(self._rewards, 1)

    def _has_had_no_news_for(self, seconds: float) -> bool:
        return time.monotonic() - self._last_news > self._patience(seconds)

    def _collect(self, longest_wait: float) -> None:
        for attempt in self._calls.ended(longest_wait):
            self._last_news = time.monotonic()
            try:
                if attempt.error is None:
                    self._take_reward(attempt)
                else:
                    self._take_error(attempt, attempt.error)
            except Exception as error:  # The other calls' rewards are still to be told.
                self._error = self._error or error

    def _take_reward(self, attempt: Attempt) -> None:
        self._rewards += 1
        self._seconds_of_calls += attempt.seconds
        try:
            reward = self._dispatcher.checked_reward(attempt.request, attempt.value)
        except Exception as error:
            return self._note_failure(attempt.request, error)
        paid = self._state.told.paid
        try:
            self._study.tell(attempt.request, reward)
        except Exception as error:
            if self._state.told.paid > paid:
                raise
            self._unlogged[attempt.request] = reward
            self._failure = self._failure or error
        else:
            self._show_progress()

    def _take_error(self, attempt: Attempt, error: BaseException) -> None:
        """A request that is neither told nor given up stays pending, for the next run."""
        if not isinstance(error, Exception):
            self._error = self._error or error
        elif self._interruption.error is not None:
            pass  # Ctrl-C also reaches the processes that a call has started, so it may be the cause.
        elif attempt.retries_used == self._retries:
            error.add_note(
                f"The call of {self._dispatcher.describe(attempt.request)} failed, with retries={self._retries}."
            )
            self._note_failure(attempt.request, error)
        elif not self._is_stopping:
            self._calls.retry_later(attempt)

    def _note_failure(self, request: Request, error: Exception) -> None:
        self._failed_calls[request] = error
        self._to_give_up.append(request)
        if not self._state.is_over:
            self._failure = self._failure or error

    def _give_up_failed_calls(self) -> None:
        """This waits for the calls in flight, since a loss could cost an answer that they bring without it."""
        while self._to_give_up:
            with suppress(OSError):  # The request then stays pending, as after a crash.
                self._study.give_up(self._to_give_up.pop(0))

    def _conclude(self) -> Decision:
        decision = self._study.result
        if self._interruption.error is not None:
            self._interruption.error.__context__ = self._error or self._failure
            raise self._interruption.error
        if self._error is not None:
            raise self._error
        if self._failure is not None and decision.outcome != "decided":
            raise self._failure
        for warning in self._words_on_unused_calls():
            warnings.warn(warning, stacklevel=6)
        return decision

    def _words_on_unused_calls(self) -> Iterator[StudyWarning]:
        if self._failed_calls:
            failed, errors = self._named(list(self._failed_calls)), list(self._failed_calls.values())
            yield StudyWarning(f"the result stands without {failed}, which failed: {errors[0]!r}")
        if running := self._calls.running:
            yield StudyWarning(f"the result stands without {self._named(running)}, which had not ended")
        if self._unlogged:
            warning = StudyWarning()
            warning.args = (f"the result stands. {keep_unlogged(self._unlogged, warning)}",)
            yield warning

    def _keep_what_was_paid(self, error: BaseException) -> None:
        paid = self._state.told.paid
        notes = [keep_rewards(self._study, paid, error, has_log=self._dispatcher.has_log)] if paid else []
        if self._unlogged:
            notes.append(keep_unlogged(self._unlogged, error))
        for note in notes:
            error.add_note(note)
            if not isinstance(error, Exception | KeyboardInterrupt):  # Python shows no exit and no cancellation.
                print(note, file=sys.stderr)

    def _announce_the_wait(self) -> None:
        if running := len(self._calls.running):
            with suppress(RuntimeError):  # The signal may have come in the middle of another write.
                calls = counted(running, "call")
                print(f"Waiting for {calls} in flight. Interrupt again to stop at once.", file=sys.stderr)

    def _warn_of_a_long_wait(self) -> None:
        if self._has_had_no_news_for(_SECONDS_OF_A_LONG_WAIT) and self._calls.running:
            self._last_news = math.inf
            awaited = self._named(self._calls.running)
            warnings.warn(
                f"the study waits for {awaited}. If calls can hang, give timeout=", StudyWarning, stacklevel=8
            )

    def _named(self, requests: list[Request]) -> str:
        more = f" and {len(requests) - 1:,} more" if len(requests) > 1 else ""
        return f"the call of {self._dispatcher.describe(requests[0])}{more}"

    def _show_progress(self) -> None:
        started = time.monotonic()
        if started >= self._next_look:
            standing = self._state.standing()
            leaders = [self._state.settings.arms[arm] for arm in standing.leaders]
            self._standings = f"{np.count_nonzero(standing.is_open):,} open; in the lead: {listed(leaders)}"
            if spending := self._state.ledger.spending:
                self._standings = f"spent {spent_text(spending.spent, spending.max_spend)}; {self._standings}"
            seconds = time.monotonic() - started
            self._next_look = started + max(_SECONDS_BETWEEN_LOOKS, min(seconds / _MOST_TIME_FOR_LOOKS, 10))
        self._advance(1, self._standings)
