"""Checks of what users type. Each returns the value or raises a ValueError that names the cause.

`between`, `whole` and `one_of` fix a check's limits, for the declaration of an option.
"""

import difflib
import inspect
import math
import reprlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from itertools import islice
from numbers import Rational, Real
from pathlib import Path
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats

Check = Callable[[str, Any], Any]  # It takes an option's name and value, and returns the value to keep.

UNKNOWN = "unknown"  # This is the only text that `sigma` may be.
LARGEST_REWARD = 1e14  # Its square stays inside the observation space.
MOST_NUMBERS = 10**7  # This limits a range, which takes no memory until it is read.
_BRIEF = reprlib.Repr()  # The whole of a long or deeply nested value would bury the message, or never end.
_BRIEF.maxstring = _BRIEF.maxother = 200
_BRIEF.maxlist = _BRIEF.maxtuple = 20
_BRIEF.maxlevel = 3
_brief = _BRIEF.repr


def number(
    name: str, value: Any, low: float = -LARGEST_REWARD, high: float = LARGEST_REWARD, *, strict: bool = False
) -> float:
    """Return a finite number from `low` to `high`; with `strict`, the ends are excluded."""
    plain = _plain(value)
    if not _is_finite(plain):
        raise ValueError(f"{name} must be a finite number, not {_brief(value)}")
    result = float(plain) if abs(plain) <= sys.float_info.max else math.nan  # NaN lies in no range.
    if not (low < result < high if strict else low <= result <= high):
        if high == LARGEST_REWARD and plain <= low:
            raise ValueError(f"{name} must be {'above' if strict else 'at least'} {low:g}, not {_short(plain)}")
        between = "strictly between" if strict else "between"
        raise ValueError(f"{name} must lie {between} {low:g} and {high:g}, not {_short(plain)}")
    return result


def integer(name: str, value: Any, low: int, high: int = 10**18) -> int:
    """Return a whole number from `low` to `high`. A float such as 1e6 counts."""
    plain = _plain(value)
    if not _is_finite(plain) or plain != (whole := int(plain)):
        raise ValueError(f"{name} must be a whole number, not {_brief(value)}")
    if whole < low:
        raise ValueError(f"{name} must be at least {low:,}, not {_short(whole, ',')}")
    if whole > high:
        raise ValueError(f"{name} must be at most {high:,}, not {_short(whole, ',')}")
    return whole


def reward(arm: str, value: Any, bounds: tuple[float, float] | None) -> float:
    """Check a reward from the user's own code. True and False count as 1 and 0."""
    plain = _plain(value)
    result = float(plain) if isinstance(plain, bool) else number(f"the reward of {arm}", value)
    if bounds is not None and not bounds[0] <= result <= bounds[1]:
        raise ValueError(f"the reward of {arm}, {value}, is outside the bounds ({bounds[0]:g}, {bounds[1]:g})")
    return result


def floats(name: str, values: Any, wanted: str = "numbers") -> Floats:
    """Return an array of any shape. `wanted` says, in an error, what `name` may be."""
    if isinstance(values, range) and values[MOST_NUMBERS:]:
        raise ValueError(f"{name} may have at most {MOST_NUMBERS:,} numbers, not {values}")
    try:
        return np.array(values, float)
    except OverflowError:
        raise ValueError(f"{name} holds a number that is too large") from None
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be {wanted}; not {_brief(values)}") from None


def at_most(name: str, values: Iterable[Any], most: int) -> list[Any]:
    """Return the values as a list. Read no further than the limit, since an iterable may be endless."""
    listed = list(islice(values, most + 1))
    if len(listed) > most:
        raise ValueError(f"there may be at most {most:,} {name}")
    return listed


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {_brief(value)}")
    return bool(value)


def interval(name: str, value: Any) -> tuple[float, float]:
    try:
        low, high = value
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be two numbers, the lowest and the highest reward, not {_brief(value)}"
        ) from None
    ends = number(name, low), number(name, high)
    if not ends[0] < ends[1]:
        raise ValueError(f"{name} must go from low to high, not from {low} to {high}")
    return ends


def noise_scale(name: str, value: Any) -> float | str:
    """Return a positive number, or `UNKNOWN`."""
    if isinstance(value, str):
        if value.strip().lower() == UNKNOWN:
            return UNKNOWN
        raise ValueError(f"{name} must be a finite number or {UNKNOWN!r}, not {value!r}")
    if isinstance(value, list | tuple | np.ndarray) and np.size(value) > 1:
        raise ValueError(f"{name} is one number, which agents are told; for one that differs by arm, give deviations")
    return number(name, value, 0, strict=True)


def choice(what: str, value: Any, choices: Iterable[str]) -> str:
    names = list(choices)
    if isinstance(value, str) and value in names:
        return value
    raise ValueError(f"unknown {not_among(what, value, names)}")


def not_among(what: str, value: Any, choices: Iterable[str]) -> str:
    """Name a value that is none of the choices, then the nearest choice, and then all of them."""
    names = list(choices)
    close = difflib.get_close_matches(value if isinstance(value, str) else _brief(value), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    listed = ", ".join(names[:50]) + (", ..." if len(names) > 50 else "")
    return f"{what} {_brief(value)}{hint}; " + (f"choose from: {listed}" if names else "there are none")


def between(low: float, high: float = LARGEST_REWARD, *, strict: bool = False) -> Check:
    return partial(number, low=low, high=high, strict=strict)


def whole(low: int, high: int = 10**18) -> Check:
    return partial(integer, low=low, high=high)


def one_of(*choices: str) -> Check:
    return partial(choice, choices=choices)


def keywords(owner: str, function: Callable[..., Any], given: Mapping[str, Any], skip: int = 0) -> None:
    """Refuse keywords that `function` does not take, and name those that it needs. `skip` are passed by position."""
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        for key in given:
            choice(f"{owner} parameter", key, [each.name for each in named])
    for each in named:
        if each.default is each.empty and each.name not in given:
            raise ValueError(f"{owner} needs its parameter {each.name}, as in {owner},{each.name}=...")


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Begin the message of any ValueError with the place where the mistake was made."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make an error of the system name this path, where it would name a temporary file or nothing."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def _plain(value: Any) -> Any:
    """Return what an array or a tensor of one entry holds, and anything else as it is."""
    if not hasattr(value, "tolist") or isinstance(value, type):
        return value
    held = value.tolist()
    while isinstance(held, list) and len(held) == 1:
        held = held[0]
    return held


def _is_finite(value: Any) -> bool:
    if isinstance(value, Decimal):
        return value.is_finite()
    # Comparing, unlike math.isfinite, works for integers of any size.
    is_real = isinstance(value, float | int | Real) and not isinstance(value, bool)
    return is_real and bool(-math.inf < value < math.inf)


def _short(value: Any, form: str = "") -> str:
    is_exact = isinstance(value, Rational)
    return f"{Decimal(int(value)):.3g}" if is_exact and abs(value) > 1e30 else format(value, form)
