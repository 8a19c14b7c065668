"""Calls that can be paused, for a policy that is asked for one move at a time.

A wrapper's `step` expects its rewards at once, but an agent's `act` must return before it gets them. The function in a
call may therefore `pause`, and `resume` runs it until it pauses or returns, and says whether it has returned. A policy
that is given whole games steps them itself, and needs none of this.
"""

import contextvars
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import cast


class _Unwound(BaseException):
    """This unwinds a paused function. A wrapper that catches every `Exception` lets it through."""


class RepeatedCall:
    """This call starts again after a pause. That suits our own wrappers, which change nothing before the env's step."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    @staticmethod
    def pause() -> None:
        raise _Unwound

    def resume(self) -> bool:
        with suppress(_Unwound):
            self._function()
            return True
        return False


class SuspendedCall:
    """This call goes on where it paused, so a user's code runs exactly once. It cannot be copied.

    It waits in a thread of its own, so that what it has entered, such as `torch.no_grad`, does not hold for its caller.
    The two threads never run at once.
    """

    def __init__(self, function: Callable[[], None]) -> None:
        self._thread = _CallThread(function)
        self._thread.start()
        weakref.finalize(self, self._thread.abandon)

    @staticmethod
    def pause() -> None:
        thread = cast(_CallThread, threading.current_thread())
        thread.outcomes.put(False)
        thread.wait_for_turn()

    def resume(self) -> bool:
        self._thread.turns.put(True)
        outcome = self._thread.outcomes.get()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


class _CallThread(threading.Thread):
    def __init__(self, function: Callable[[], None]) -> None:
        super().__init__(name="bandit-envs-wrappers", daemon=True)
        self.turns: SimpleQueue[bool] = SimpleQueue()  # False says that no turn will come.
        self.outcomes: SimpleQueue[bool | BaseException] = SimpleQueue()
        self._function = function
        self._callers_context = contextvars.copy_context()

    def run(self) -> None:
        try:
            self.wait_for_turn()
            self._callers_context.run(self._function)
        except BaseException as error:
            self.outcomes.put(error)
        else:
            self.outcomes.put(True)

    def wait_for_turn(self) -> None:
        if not self.turns.get():
            self.turns.put(False)  # A `finally` block may pause again.
            raise _Unwound

    def abandon(self) -> None:
        """Unwind the function, so that it leaves its `with` blocks before the caller goes on."""
        self.turns.put(False)
        self.join()
