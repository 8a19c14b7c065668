"""Ctrl-C and cancellation, held back until a run can stop without dropping what it has paid for."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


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
