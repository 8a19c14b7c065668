"""Estimates with their intervals. They use scipy.special, because scipy.stats is slow to import."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bandit_envs.arrays import Floats

ALPHA = 0.05


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def rate(hits: int, trials: int, alpha: float = ALPHA) -> Estimate:
    """Estimate a probability, with Clopper and Pearson's exact interval."""
    low = special.betaincinv(hits, trials - hits + 1, alpha / 2) if hits else 0.0
    high = special.betaincinv(hits + 1, trials - hits, 1 - alpha / 2) if hits < trials else 1.0
    return Estimate(hits / trials, float(low), float(high))


def share(hits: ArrayLike) -> Estimate:
    return rate(int(np.sum(hits)), np.size(hits))


def ends_of(estimates: dict[str, Estimate]) -> dict[str, float]:
    """Return the intervals' ends under the names of their columns, such as `risk_low` and `risk_high`."""
    return {f"{name}_{end}": getattr(each, end) for name, each in estimates.items() for end in ("low", "high")}


def chance_of_as_many(hits: int, trials: int, probability: float) -> float:
    """Return the exact binomial p-value of `hits` or more."""
    return float(special.betainc(hits, trials - hits + 1, probability)) if hits else 1.0


def mean(values: Floats, most: float = math.inf) -> Estimate:
    """Estimate the mean of values from 0 to `most`, with Student's interval."""
    centre = float(values.mean())
    if len(values) < 2:
        return Estimate(centre, math.nan, math.nan)
    reach = student(len(values)) * float(values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(centre, max(centre - reach, 0.0), min(centre + reach, most))


def student(count: int, alpha: float = ALPHA) -> float:
    return float(special.stdtrit(count - 1, 1 - alpha / 2))


def quantile(ordered: Floats, share: float) -> Estimate:
    """Estimate a quantile of sorted values, with an interval of order statistics that holds for any distribution."""
    count = len(ordered)
    value = ordered[math.ceil(share * count - 1e-9) - 1]
    low_rank = _binomial_quantile(ALPHA / 2, count, share)
    high_rank = _binomial_quantile(1 - ALPHA / 2, count, share) + 1
    has_high = high_rank <= count and share**count < ALPHA / 2
    low = ordered[low_rank - 1] if low_rank else 0.0
    high = ordered[high_rank - 1] if has_high else math.inf
    return Estimate(float(value), float(low), float(high))


def _binomial_quantile(level: float, trials: int, probability: float) -> int:
    return math.ceil(np.nan_to_num(special.bdtrik(level, trials, probability)))
