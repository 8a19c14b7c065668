"""A wrapper's `step` expects its rewards at once, and an agent must return before it gets them. So a call is paused."""

from collections.abc import Callable
from typing import Any, Protocol

from greenlet import getcurrent, greenlet


class Call(Protocol):
    def __init__(self, function: Callable[[], Any]) -> None: ...

    @staticmethod
    def pause() -> None:
        """From within the function."""

    def resume(self) -> Any:
        """What the function returns, or None if it has paused."""


class _Paused(Exception):
    pass


class RepeatedCall:
    """Starts again after a pause. That suits this package's wrappers, which change nothing before the env's step."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function = function

    @staticmethod
    def pause() -> None:
        raise _Paused

    def resume(self) -> Any:
        try:
            return self._function()
        except _Paused:
            return None


class SuspendedCall:
    """Goes on where it paused, so any code runs exactly once. Unlike the other kind, it cannot be copied."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._greenlet = greenlet(function)

    @staticmethod
    def pause() -> None:
        caller: Any = getcurrent().parent
        caller.switch(None)

    def resume(self) -> Any:
        self._greenlet.parent = getcurrent()
        return self._greenlet.switch()
