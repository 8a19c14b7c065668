"""A clock of this process's CPU time, which stands still while code is being compiled or loaded."""

import time

from numba.core import event

COMPILING = "numba:compiler_lock"


class _Clock(event.Listener):
    def __init__(self) -> None:
        self._pauses = 0  # Compilations nest.
        self._paused_at = 0.0
        self._left_out = 0.0

    def seconds(self) -> float:
        return (self._paused_at if self._pauses else time.process_time()) - self._left_out

    def pause(self) -> None:
        if not self._pauses:
            self._paused_at = time.process_time()
        self._pauses += 1

    def resume(self) -> None:
        self._pauses -= 1
        if not self._pauses:
            self._left_out += time.process_time() - self._paused_at

    def on_start(self, compilation: event.Event) -> None:
        self.pause()

    def on_end(self, compilation: event.Event) -> None:
        self.resume()


CLOCK = _Clock()
event.register(COMPILING, CLOCK)
