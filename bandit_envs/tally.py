"""The running statistics, and the one update that every front makes to them."""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.jit import kernel


class Tally(NamedTuple):
    counts: Ints
    sums: Floats  # means are sums / counts, so that arms with equal records tie exactly
    means: Floats
    variances: Floats


def new_tally(shape: int | tuple[int, int]) -> Tally:
    return Tally(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape), np.zeros(shape))


@kernel
def record(
    counts: Ints, sums: Floats, means: Floats, variances: Floats, arm: int, times: int, total: float, scatter: float
) -> None:
    """Add `times` rewards with the sum `total` and with `scatter`, their squared deviations from their own mean."""
    before = counts[arm]
    after = before + times
    shift = (total if times == 1 else total / times) - means[arm]
    share = 1.0 / after
    variances[arm] = (variances[arm] * before + scatter + shift * shift * before * times * share) * share
    counts[arm] = after
    sums[arm] += total
    means[arm] = sums[arm] / after
