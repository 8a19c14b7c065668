"""The exact chance that a fair walk with steps of ±1/2 has reached a boundary."""

import numpy as np

from bandit_envs.arrays import Floats

_NEGLIGIBLE = 1e-22


def crossing_chances(boundary: Floats) -> Floats:
    """Entry n - 1 of `boundary` is f(n), and of the result the chance of S_m >= f(m) for some m up to n."""
    mass, fewest_heads, crossed = np.ones(1), 0, np.zeros(len(boundary))
    first_across = np.ceil(np.minimum(boundary + np.arange(1, len(boundary) + 1) / 2, len(boundary) + 1)).astype(int)
    for step, heads in enumerate(first_across.tolist()):
        mass = np.convolve(mass, (0.5, 0.5))
        crossed[step], mass = mass[heads - fewest_heads :].sum(), mass[: heads - fewest_heads]
        if mass[0] < _NEGLIGIBLE:
            mass, fewest_heads = mass[1:], fewest_heads + 1
    return crossed.cumsum()
