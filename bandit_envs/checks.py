"""Checks of what users type. Each returns the value or raises a ValueError that names the cause."""

import difflib
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

LARGEST_REWARD = 1e14  # its square stays inside the observation space


def number(
    name: str, value: Any, low: float = -LARGEST_REWARD, high: float = LARGEST_REWARD, *, strict: bool = False
) -> float:
    """A finite number from `low` to `high`; with `strict`, the ends are excluded."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    result = float(value)
    if not (low < result < high if strict else low <= result <= high):
        if high == LARGEST_REWARD and result <= low:
            raise ValueError(f"{name} must be {'above' if strict else 'at least'} {low:g}, not {value}")
        raise ValueError(f"{name} must lie {'strictly ' * strict}between {low:g} and {high:g}, not {value}")
    return result


def integer(name: str, value: Any, low: int, high: int = 10**18) -> int:
    """A whole number from `low` to `high`. A float such as 1e6 counts."""
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating) or value % 1 != 0:
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if value < low:
        raise ValueError(f"{name} must be at least {low:,}, not {int(value):,}")
    if value > high:
        raise ValueError(f"{name} must be at most {high:,}, not {int(value):,}")
    return int(value)


def reward(arm: str, value: Any, bounds: tuple[float, float] | None) -> float:
    """A reward from the user's own code. True and False count as 1 and 0."""
    result = number(f"the reward of {arm}", float(value) if isinstance(value, bool | np.bool_) else value)
    if bounds is not None and not bounds[0] <= result <= bounds[1]:
        raise ValueError(f"the reward of {arm}, {value}, is outside the bounds ({bounds[0]:g}, {bounds[1]:g})")
    return result


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def interval(name: str, value: Any) -> tuple[float, float]:
    try:
        low, high = value
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be two numbers, the lowest and the highest reward, not {value!r}") from None
    if not number(name, low) < number(name, high):
        raise ValueError(f"{name} must go from low to high, not from {low} to {high}")
    return float(low), float(high)


def choice(what: str, value: Any, choices: Iterable[str]) -> str:
    names = list(choices)
    if isinstance(value, str) and value in names:
        return value
    close = difflib.get_close_matches(str(value), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    listed = ", ".join(names[:50]) + (", ..." if len(names) > 50 else "")
    raise ValueError(f"unknown {what} {value!r}{hint}; " + (f"choose from: {listed}" if names else "there are none"))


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
