"""A user's own function from the statistics to an arm, as an agent that the compiled loop can play."""

import dis
import inspect
import itertools
import random
from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numpy.random import Generator

from bandit_envs.agents.agent import INDEPENDENT_OR_SHARED, EveryQuestion
from bandit_envs.agents.runtime.compiled import Compiled, Decider, MoveBuffer, add_pull
from bandit_envs.arrays import Floats, Ints, read_only
from bandit_envs.game.guarantee import heuristic
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays, Stats

Sampler = Callable[..., int | np.integer]
_GLOBAL_GENERATORS = {"random", "numpy.random"}
_SERIAL_NUMBERS = itertools.count()


class CompiledStats(NamedTuple):
    """This is what a compiled sampler sees of `Stats`."""

    counts: Ints
    means: Floats
    variances: Floats
    total: int
    last_sums: Floats


def compiled(sampler: Sampler) -> "CompiledSampler":
    """Compile your own sampling rule with numba, so that the harness plays it as fast as a built-in agent.

    Give the result to `with_stopping`, or play it alone at a fixed budget. The function may use the NumPy that numba
    supports, and call other functions of its own file. The global variables that it reads are fixed by this call.

    Args:
        sampler: A function from `stats` to an arm. `stats` has `counts`, `means`, `variances`, `total` and `last_sums`.
            One that draws takes the episode's generator as well: `sampler(stats, rng)`.

    Returns:
        An agent that pulls those arms, and never answers.

    Raises:
        ValueError: If numba cannot compile the function, or it returns anything but an integer.

    Example:
        >>> from bandit_envs.agents import compiled, with_stopping
        >>> def round_robin(stats):
        ...     return stats.counts.argmin()
        >>> with_stopping(compiled(round_robin)).name
        'with_stopping(round_robin)'
    """
    return sampler if isinstance(sampler, CompiledSampler) else CompiledSampler(sampler)


class CompiledSampler(Compiled):
    questions = EveryQuestion()
    designs = INDEPENDENT_OR_SHARED
    guarantee = heuristic("a sampling rule alone, which never stops")
    tries_each_arm = False

    def __init__(self, sampler: Sampler) -> None:
        function = getattr(sampler, "py_func", sampler)  # The user may have applied `numba.njit` already.
        if not isinstance(function, FunctionType):
            raise ValueError(f"compiled takes a plain function from stats to an arm, not {sampler!r}")
        self.name = self.__name__ = function.__name__
        parameters = inspect.signature(function).parameters.values()
        required = [each.name for each in parameters if each.default is each.empty]
        if len(required) != 1 and required[1:] != ["rng"]:
            raise ValueError(f"{self.name} must take (stats) or (stats, rng), not ({', '.join(required)})")
        self._draws = len(required) == 2
        self.__wrapped__ = _jitted(function, {})  # A stored run knows an object with this attribute by that alone.
        _state_class(self.__wrapped__, self._draws)

    def __call__(self, stats: Stats, *rng: Generator) -> int:
        seen = CompiledStats(stats.counts, stats.means, stats.variances, stats.total, stats.last_sums)
        return int(self.__wrapped__(seen, *rng))

    def __repr__(self) -> str:
        return f"compiled({self.name})"

    def build(self, problem: Problem, rng: Generator) -> Decider:
        return _new_state(self.__wrapped__, (rng,) if self._draws else ())


def _new_state(sampler: Sampler, extras: tuple[Generator, ...]) -> Decider:
    return _state_class(sampler, bool(extras))(extras)


@lru_cache(maxsize=256)
def _state_class(sampler: Sampler, draws: bool) -> Callable[..., Decider]:
    """Return a class of state for this sampler alone, since the compiled loop is specialised on a state's class."""
    if not numba.config.DISABLE_JIT:
        _compile_and_check(sampler, draws)

    class State(NamedTuple):
        extras: tuple[Generator, ...]

        def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
            stats = CompiledStats(seen.counts, seen.means, seen.variances, total, seen.last_sums[: min(total, 1)])
            return add_pull(move, 0, sampler(stats, *self.extras), 1)  # type: ignore[arg-type]

        def __reduce__(self) -> tuple[Any, ...]:
            return _new_state, (sampler, self.extras)

    State.__name__ += str(next(_SERIAL_NUMBERS))  # numba tells NamedTuples apart by their names.
    State.__module__ = "user"  # This keeps the loop out of the disk cache, which would miss an edit to the sampler.
    return State


def _compile_and_check(sampler: Any, draws: bool) -> None:
    counts, floats = read_only(np.zeros(1, np.int64)), read_only(np.zeros(1))
    arguments = (CompiledStats(counts, floats, floats, 0, floats), np.random.default_rng(0))[: 1 + draws]
    left_out = list(inspect.signature(sampler.py_func).parameters.values())[len(arguments) :]
    try:
        sampler.compile((*map(numba.typeof, arguments), *(numba.types.Omitted(each.default) for each in left_out)))
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise ValueError(
            f"numba cannot compile {sampler.__name__}. It may use numbers, arrays and most of NumPy, and cannot write "
            f"to stats or to a global variable. with_stopping also takes it without compiled. numba says: {error}"
        ) from None
    returned = sampler.nopython_signatures[-1].return_type
    if not isinstance(returned, numba.types.Integer):
        raise ValueError(
            f"{sampler.__name__} must always return one arm, as an integer, and it returns {returned}. For other "
            "moves, such as a Pull, give it to with_stopping without compiled"
        )


def _jitted(function: FunctionType, done: dict[FunctionType, Any]) -> Any:
    """Hand numba a copy of the function, and of each one in its file that it calls, with today's variables.

    numba fixes variables as it compiles. Without the copy, a worker that compiles later could play another sampler.
    """

    def fixed(value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__module__ == function.__module__:
            return done.get(value) or _jitted(value, done)
        return deepcopy(value) if isinstance(value, np.ndarray) else value

    namespace = {"__name__": function.__module__}
    cells = tuple(CellType() for _ in function.__closure__ or ())
    copy = FunctionType(function.__code__, namespace, function.__name__, function.__defaults__, cells)
    # With these options, a division by 0 and an index out of range do as they do on NumPy's arrays.
    done[function] = numba.njit(copy, error_model="numpy", boundscheck=True)
    for name, attribute in _globals_read(function.__code__):
        if name in function.__globals__:
            namespace[name] = value = fixed(function.__globals__[name])
            if _is_global_generator(value, attribute):
                raise ValueError(
                    f"{function.__name__} draws from a global generator, so no seed could repeat its episodes. Write "
                    "the sampler as a function of (stats, rng), and draw from rng"
                )
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = fixed(original.cell_contents)
    return done[function]


def _is_global_generator(value: Any, attribute: Any) -> bool:
    """Recognise `random`, `np.random`, a function that is imported from either, and a generator of the user's own."""
    if isinstance(value, ModuleType):
        return not _GLOBAL_GENERATORS.isdisjoint({value.__name__, f"{value.__name__}.{attribute}"})
    return isinstance(getattr(value, "__self__", value), random.Random | np.random.RandomState | Generator)


def _globals_read(code: CodeType) -> list[tuple[str, Any]]:
    """Return each global name that the code reads, with what the next instruction names, such as an attribute."""
    pairs = itertools.pairwise(dis.get_instructions(code))
    own = [(first.argval, second.argval) for first, second in pairs if first.opname == "LOAD_GLOBAL"]
    return own + [each for inner in code.co_consts if isinstance(inner, CodeType) for each in _globals_read(inner)]
