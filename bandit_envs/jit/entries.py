"""The kernels that Python calls. Some are interpreted until they have done enough work to be worth compiling."""

import gc
import logging
import time
from collections.abc import Callable, Iterator
from functools import cache, cached_property

import numba
import numpy as np
from numba.core import event
from numba.core.registry import CPUDispatcher

from bandit_envs.jit.cache import Signature, cache_on_disk, signatures_on_disk
from bandit_envs.jit.clock import CLOCK

_PLAIN = (np.ndarray, np.generic, int, float, type(None))


class Entry(CPUDispatcher):
    """An entry is compiled when it is first called, and is kept on disk."""

    def __init__(self, function: Callable[..., object], options: dict[str, object]) -> None:
        super().__init__(function, targetoptions={"nopython": True, "nogil": True, "no_cfunc_wrapper": True, **options})
        cache_on_disk(self)


class LazyEntry(Entry):
    """With no compiled code at hand, Python runs this entry on small arrays until that takes `patience_seconds`."""

    patience_seconds = 0.3

    def __init__(self, function: Callable[..., object], options: dict[str, object], most_numbers: int) -> None:
        super().__init__(function, options)
        self._most_numbers = most_numbers
        self._seconds = 0.0

    def _compile_for_args(self, *arguments: object) -> Callable[..., object]:
        """numba asks this what to call whenever it has no code for the arguments' types."""
        if self._seconds < self.patience_seconds and self._is_small(arguments) and not self._is_on_disk(arguments):
            return self._interpret
        return super()._compile_for_args(*arguments)

    def _is_small(self, arguments: tuple[object, ...]) -> bool:
        parts = list(_parts(arguments))
        can_be_undone = all(isinstance(part, _PLAIN) for part in parts)  # A Generator's draws cannot.
        return can_be_undone and sum(part.size for part in parts if isinstance(part, np.ndarray)) <= self._most_numbers

    def _is_on_disk(self, arguments: tuple[object, ...]) -> bool:
        return bool(self._on_disk) and tuple(map(numba.typeof, arguments)) in self._on_disk

    @cached_property
    def _on_disk(self) -> set[Signature]:
        return signatures_on_disk(self)

    def _interpret(self, *arguments: object) -> object:
        started = time.perf_counter()
        arrays = [part for part in _parts(arguments) if isinstance(part, np.ndarray) and part.flags.writeable]
        copies = [array.copy() for array in arrays]
        CLOCK.pause()  # Interpreting stands in for compiling, and takes a hundred times as long as the code would.
        try:
            with np.errstate(all="ignore"):
                return self.py_func(*arguments)
        except Exception:  # Python raises at ln 0 or 1 / 0, where compiled code goes on with an infinity.
            for array, copy in zip(arrays, copies, strict=True):
                array[...] = copy
            return super()._compile_for_args(*arguments)(*arguments)
        finally:
            CLOCK.resume()
            self._seconds += time.perf_counter() - started


def _parts(argument: object) -> Iterator[object]:
    if isinstance(argument, tuple):
        for part in argument:
            yield from _parts(part)
    else:
        yield argument


class _CompileListener(event.Listener):
    """This listener tells the user why an entry takes long. It pauses the garbage collector, which slows numba."""

    def __init__(self) -> None:
        self._was_collecting: list[bool] = []  # Compilations nest.

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if isinstance(dispatcher, Entry):
            if not dispatcher.targetoptions["forceinline"]:  # A kernel that is small enough to inline compiles quickly.
                _announce_compiling()
            self._was_collecting.append(gc.isenabled())
            gc.disable()

    def on_end(self, compilation: event.Event) -> None:
        if isinstance(compilation.data["dispatcher"], Entry) and self._was_collecting.pop():
            gc.enable()


@cache
def _announce_compiling() -> None:
    notice = "Compiling code that is used for the first time. This takes seconds, and is kept for later runs."
    logging.getLogger("bandit_envs").warning(notice)


event.register("numba:compile", _CompileListener())
