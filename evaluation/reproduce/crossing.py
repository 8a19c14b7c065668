"""The exact chance that a fair walk with steps of ±1/2 has reached a boundary."""

import numpy as np

from bandit_envs.arrays import Floats

_NEGLIGIBLE = 1e-22


def crossing_chances(boundary: Floats) -> Floats:
    """Entry n - 1 of `boundary` is f(n), and of the result the chance of S_m >= f(m) for some m up to n."""
    steps = np.arange(1, len(boundary) + 1)
    heads_to_cross = np.ceil(np.minimum(boundary + steps / 2, len(boundary) + 1)).astype(int)
    crossed = np.zeros(len(boundary))
    mass = np.ones(1)  # of the walks that have not crossed, by their heads above `fewest_heads`
    fewest_heads = 0
    for step, heads in enumerate(heads_to_cross.tolist()):
        mass = np.convolve(mass, (0.5, 0.5))
        crossed[step] = mass[heads - fewest_heads :].sum()
        mass = mass[: heads - fewest_heads]
        if mass[0] < _NEGLIGIBLE:
            mass = mass[1:]
            fewest_heads += 1
    return crossed.cumsum()
