"""What an arm's next pulls are expected to gain by carrying its posterior mean across a border."""

import math

import numpy as np

from bandit_envs.jit import kernel, lazy_kernel

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_SHORT_LOOKS = (1, 3, 8, 20)  # The look-aheads are in pulls.
_LONG_LOOK = 40.0


@lazy_kernel()
def log_normal_rate(distance: float, variance: float, noise: float, pulls: float) -> float:
    """Return the log of a normal posterior's best gain for each pull, over look-aheads that double from `pulls`."""
    factor = 0.0  # The best rate so far is factor * exp(-exponent).
    exponent = np.inf
    while True:
        spread = variance / math.sqrt(variance + noise / pulls)
        z = distance / spread
        if z < 20:
            excess = math.exp(-z * z / 2) / _ROOT_TWO_PI - z * math.erfc(z / math.sqrt(2)) / 2
            decay = 0.0
        else:  # The exponential would underflow here.
            excess = 1 / (z * z * _ROOT_TWO_PI)
            decay = z * z / 2
        rate = excess * spread / pulls
        if exponent < np.inf:
            rate_before = factor * math.exp(decay - exponent) if exponent else factor
            if not rate > rate_before:  # The rate has only one peak.
                return math.log(factor) - exponent
        pulls *= 2
        factor = rate
        exponent = decay


@lazy_kernel()
def log_binary_rate(mean: float, variance: float, noise: float, border: float) -> float:
    """Return the log of the best gain for each pull, for rewards of 0 or 1 and a `border` not below the mean.

    A few such pulls are far from normal, so short look-aheads are exact, for the beta posterior with these moments.
    An arm that is known well needs long ones. There the normal form is close, unless one rare reward settles it.
    """
    weight = noise / variance  # The posterior is worth this many pulls.
    is_near_an_end = min(border, 1 - border) * _SHORT_LOOKS[-1] < 1
    if weight > _LONG_LOOK and not is_near_an_end:
        return log_normal_rate(border - mean, variance, noise, 1.0)
    best = 0.0
    peak = 0
    for pulls in _SHORT_LOOKS:
        rate = beta_gain(mean * weight, (1 - mean) * weight, border, pulls) / pulls
        if rate > best:
            best = rate
            peak = pulls
    if 0 < peak < _SHORT_LOOKS[-1]:
        return math.log(best)
    of_short_looks = math.log(best) if best > 0 else -np.inf  # Only compiled code takes the log of 0.
    return max(of_short_looks, log_normal_rate(border - mean, variance, noise, _LONG_LOOK))


@kernel
def beta_gain(successes: float, failures: float, border: float, pulls: int) -> float:
    """Return E max(0, next mean - border) for a beta posterior, summed from the best outcome down."""
    weight = successes + failures + pulls
    # This is the next mean's lead, times the weight, if every pull succeeds.
    lead = successes + pulls - border * weight
    if lead <= 0:
        return 0.0
    ways = 1.0
    all_ways = 1.0
    for pull in range(pulls):
        ways *= successes + pull
        all_ways *= successes + failures + pull
    chance = ways / all_ways
    gain = chance * lead
    for hits in range(pulls, 0, -1):
        lead -= 1
        if lead <= 0:
            break
        misses = pulls - hits
        chance *= hits * (failures + misses) / ((misses + 1) * (successes + hits - 1))
        gain += chance * lead
    return gain / weight
