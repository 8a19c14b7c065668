"""One request's call of a user's function, with its retries."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential, wait_random

from bandit_envs.evaluation.live.awaiting import Awaiter
from bandit_envs.evaluation.live.history import Request
from bandit_envs.inputs import checks

Functions = Mapping[str, Callable[..., Any]]
FIRST_WAIT = 0.25  # seconds; each later one is twice as long
_LONGEST_WAIT = 60


class Calls:
    def __init__(
        self, arms: Functions, *, take_items: bool, retries: int, loop: asyncio.AbstractEventLoop | None
    ) -> None:
        if not isinstance(arms, Mapping) or not all(map(callable, arms.values())):
            raise ValueError("the arms must be a dict from each name to a function that returns one reward")
        for name, function in arms.items():
            _check_signature(name, function, takes_item=take_items)
        self.take_items = take_items
        self.retries = checks.integer("retries", retries, 0)
        self._arms = arms
        self._awaiter = Awaiter(loop)
        self._no_more_retries = threading.Event()
        self._retrying = Retrying(
            retry=retry_if_exception_type(Exception),
            stop=stop_after_attempt(1 + self.retries),
            # The jitter keeps calls that were refused together from coming back together.
            wait=wait_exponential(multiplier=FIRST_WAIT, max=_LONGEST_WAIT) + wait_random(0, FIRST_WAIT),
            sleep=self._no_more_retries.wait,  # type: ignore[arg-type]
            reraise=True,
        )

    def reward_of(self, request: Request, arguments: tuple[Any, ...]) -> Any:
        """It raises the last attempt's own error."""
        if not self.retries:
            return self._call(request.arm, arguments)
        error = None
        for attempt in self._retrying.copy():
            if error is not None and self._no_more_retries.is_set():
                raise error
            with attempt:
                return self._call(request.arm, arguments)
            assert attempt.retry_state.outcome is not None
            error = attempt.retry_state.outcome.exception()

    def stop_retrying(self) -> None:
        self._no_more_retries.set()

    def cancel(self) -> None:
        """Only `async` calls can be."""
        self.stop_retrying()
        self._awaiter.cancel()

    def _call(self, arm: str, arguments: tuple[Any, ...]) -> Any:
        value = self._arms[arm](*arguments)
        return self._awaiter.result_of(value) if inspect.isawaitable(value) else value


def _check_signature(name: str, function: Callable[..., float], *, takes_item: bool) -> None:
    """Without a call, which might cost money."""
    arguments = [None] if takes_item else []
    try:
        with suppress(ValueError):  # some built-in functions show no signature
            outer = inspect.signature(function, follow_wrapped=False)
            outer.bind(*arguments)
            if not any(each.kind is each.VAR_POSITIONAL for each in outer.parameters.values()):
                return
        with suppress(ValueError):  # a decorator passes the item on, and may add arguments of its own
            inspect.signature(function).bind_partial(*arguments)
    except TypeError as error:
        if takes_item:
            raise ValueError(
                f"with items, each function is called as score(item), and that of {name!r} cannot take an item as its "
                f"one argument ({error})"
            ) from None
        raise ValueError(
            f"the function of {name!r} needs an argument ({error}); to have it called with an item, give items"
        ) from None
