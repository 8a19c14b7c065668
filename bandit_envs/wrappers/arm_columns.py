"""The arithmetic of `ArmFeatures`. Models were trained on these columns, so none may change."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.jit import allocating_kernel, kernel
from bandit_envs.wrappers.observing import LIMIT, Features

OWN_Z, PAIR_Z, PULLS, DEVIATION, SKEW, MEAN, SIDE, OPEN, BORDER, SPENT, LEFT, DOUBT = range(12)
COLUMNS = DOUBT + 1
_SURE = float32(5)  # a z-score beyond which nothing changes
_USUAL_Z = float32(1.5)
_UNPULLED = 0.25  # the pulls that an arm without any is taken to have
_BLOCK = 512  # arms, over all the episodes of one pass


class Settings(NamedTuple):
    k: int
    centre: float
    epsilon: float
    prior_pulls: float
    is_binary: bool
    horizon: float  # 0 where time does not matter


class Arms(NamedTuple):
    """With a row for each episode. An array of one column serves every arm."""

    counts: Ints
    means: Floats
    noises: Floats  # the variance of one reward
    scales: Floats
    lows: Floats  # as the question's `borders` gives them
    highs: Floats
    is_open: Bools


class _Block(NamedTuple):
    """The arms of several episodes, end to end, in units of their episodes' scales."""

    distances: Features
    skews: Features  # for each unit of deviation
    variances: Features
    rival_variances: Features
    tails: Features  # about twice the normal tail beyond the pair's z-score
    columns: Features  # a row for each of those before `OPEN`


@allocating_kernel
def describe(settings: Settings, arms: Arms, features: Features) -> None:
    """In passes over a block of episodes, so that the roots and the divisions use vector instructions."""
    episodes, n_arms, _ = features.shape
    size = min(max(_BLOCK // n_arms, 1), episodes)
    room = np.zeros((5 + OPEN, size * n_arms), float32)
    block = _Block(room[0], room[1], room[2], room[3], room[4], room[5:])
    for first in range(0, episodes, size):
        rows = range(first, min(first + size, episodes))
        for place, row in enumerate(rows):
            _measure(settings, arms, row, block, place * n_arms)
        _standardise(block)
        for place, row in enumerate(rows):
            _write(settings, arms, row, block, place * n_arms, features[row])


@kernel
def _measure(settings: Settings, arms: Arms, row: int, block: _Block, start: int) -> None:
    n_arms = arms.means.shape[1]
    unit = 1 / arms.scales[row, 0]
    rival_above = 0.0  # the variances of the arms that set the borders; the largest, where several do
    rival_below = 0.0
    for arm in range(n_arms):
        at = np.uint64(start + arm)  # an unsigned index spares numba's test for a negative one
        mean = arms.means[row, arm]
        low = _of(arms.lows, row, arm)
        high = _of(arms.highs, row, arm)
        weight = arms.counts[row, arm] + settings.prior_pulls
        scaled = (mean - settings.centre) * unit
        noise = _of(arms.noises, row, arm) * unit * unit - settings.is_binary * scaled * scaled
        variance = noise / max(weight, _UNPULLED)
        rival_above = max(rival_above, variance * (mean == high))
        rival_below = max(rival_below, variance * (mean == low))
        block.distances[at] = (max(mean - low, high - mean) + settings.epsilon) * unit * (weight > 0)
        side = 1.0 * (mean > low) - 1.0 * (mean < high)
        block.skews[at] = 2 * side * scaled / noise if settings.is_binary else 0.0
        block.variances[at] = variance
        block.columns[PULLS, at] = 8 / (arms.counts[row, arm] + 2) - 1
        block.columns[MEAN, at] = _limited(scaled)
        block.columns[SIDE, at] = side
    for arm in range(n_arms):
        at = np.uint64(start + arm)
        block.rival_variances[at] = rival_below if block.columns[SIDE, at] > 0 else rival_above


@kernel
def _standardise(block: _Block) -> None:
    """A fourth root stands in for the deviation's logarithm, which has no vector instruction."""
    distances, skews, variances, rival_variances, tails, columns = block
    for at in range(len(tails)):
        deviation = np.sqrt(variances[at])
        columns[OWN_Z, at] = min(distances[at] / deviation, _SURE) - _USUAL_Z
        columns[SKEW, at] = skews[at] * deviation
        columns[DEVIATION, at] = min(float32(6) * np.sqrt(np.sqrt(deviation)) - float32(4.5), float32(LIMIT))
    for at in range(len(tails)):
        pair_z = distances[at] / np.sqrt(variances[at] + rival_variances[at])
        columns[PAIR_Z, at] = min(pair_z, _SURE) - _USUAL_Z
        tails[at] = max(float32(1) - pair_z / float32(4), float32(0)) ** 4


@kernel
def _write(settings: Settings, arms: Arms, row: int, block: _Block, start: int, features: Features) -> None:
    n_arms = len(features)
    total = 0
    doubt = 0.0
    border = 0.0
    for arm in range(n_arms):
        total += arms.counts[row, arm]
        doubt += block.tails[np.uint64(start + arm)]
        border += _of(arms.lows, row, arm) + _of(arms.highs, row, arm)
    border = _limited((border / (2 * n_arms) - settings.centre) / arms.scales[row, 0])
    doubt = _limited(math.log(doubt / settings.k + 0.01) / 2)
    spent = 0.0
    left = 0.0
    if settings.horizon:
        spent = 2 * min(total / settings.horizon, 1.0) - 1
        left = _limited(math.log(max(settings.horizon - total, 0.0) / n_arms + 0.5) - 2)
    for arm in range(n_arms):
        for column in range(OPEN):
            features[arm, column] = block.columns[column, np.uint64(start + arm)]
        features[arm, OPEN] = _of(arms.is_open, row, arm) - 1.0
        features[arm, BORDER] = border
        features[arm, SPENT] = spent
        features[arm, LEFT] = left
        features[arm, DOUBT] = doubt


@kernel
def _of(values: Floats | Bools, row: int, arm: int) -> float:
    return values[row, np.uint64(min(arm, values.shape[1] - 1))]


@kernel
def _limited(value: float) -> float:
    return min(max(value, -LIMIT), LIMIT)
