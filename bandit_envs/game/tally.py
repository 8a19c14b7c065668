"""A tally is the writable store behind `Stats`. Every env, loop and study updates it through `record`."""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.jit import allocating_kernel, hot_kernel, kernel

# This is in units of sigma. Nearer to 0, even a sum of 1e10 rewards rounds by far less than one reward's noise.
_FAR = 4096


class Tally(NamedTuple):
    counts: Ints
    # Rewards are summed relative to `origin_near` their mean. That is usually 0, so equal records tie exactly.
    sums: Floats
    means: Floats
    variances: Floats


def new_tally(shape: int | tuple[int, int]) -> Tally:
    return Tally(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape), np.zeros(shape))


@kernel
def origin_near(value: float, sigma: float) -> float:
    """Return what to measure rewards near `value` from, so that their sums and squares keep the digits of the noise."""
    return value if abs(value) > _FAR * sigma else 0.0


@hot_kernel
def record(
    counts: Ints,
    sums: Floats,
    means: Floats,
    variances: Floats,
    sigma: float,
    arm: int,
    times: int,
    total: float,
    scatter: float,
) -> None:
    """Add `times` rewards with the sum `total` and with `scatter`, their squared deviations from their own mean."""
    before = counts[arm]
    after = before + times
    shift = (total if times == 1 else total / times) - means[arm]
    share = 1.0 / after
    variances[arm] = (variances[arm] * before + scatter + shift * shift * before * times * share) * share
    counts[arm] = after
    new_sum = sums[arm] + total
    new_mean = new_sum / after
    if abs(means[arm]) > _FAR * sigma or abs(new_mean) > _FAR * sigma:
        new_sum, new_mean = _added_far_from_zero(sums[arm], means[arm], sigma, times, total, after)
    sums[arm] = new_sum
    means[arm] = new_mean


@allocating_kernel
def _added_far_from_zero(
    old_sum: float, old_mean: float, sigma: float, times: int, total: float, after: int
) -> tuple[float, float]:
    """Return the new sum and mean. The origin follows the mean."""
    origin = origin_near(old_mean, sigma)
    new_sum = old_sum + (total - times * origin)
    new_mean = origin + new_sum / after
    return new_sum - after * (origin_near(new_mean, sigma) - origin), new_mean
