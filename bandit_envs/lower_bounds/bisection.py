"""Many roots at once."""

from collections.abc import Callable

import numpy as np

from bandit_envs.arrays import Bools, Floats

_STEPS = 40


def bisect(is_past: Callable[[Floats], Bools], low: Floats, high: Floats) -> Floats:
    """For each entry, the last point that is found not to be past the root, or `low`."""
    for _ in range(_STEPS):
        middle = (low + high) / 2
        past = is_past(middle)
        low = np.where(past, low, middle)
        high = np.where(past, middle, high)
    return low
