"""Floors and ceilings say what a swap can gain from each arm once evidence has a price. They are no confidence limits.

An arm's floor is at most the least that its mean plus its evidence over `price` can be, among the means whose evidence
stays below `level`. Its ceiling is the mirror image. docs/proofs.md shows how they bound the aggregate regret.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import allocating_kernel, kernel, lazy_kernel
from bandit_envs.stopping.mixture import GAUSSIAN, ArmSummary, Units, log_e_value, mirrored, summary_of

_BISECTIONS = 20
_MEMO_BITS = 17
_KEYS = 6  # An entry of the memo has this many keys, and then the floor's three numbers.
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # This is 2^64 over the golden ratio.
_threads = threading.local()  # Kernels release the GIL, so threads cannot share a memo.


class Limits(NamedTuple):
    """These are floors or ceilings, in `Units`, each with the tangent that gave it."""

    values: Floats
    evidence: Floats
    slopes: Floats  # These are the absolute slopes of the evidence.


def limits_of(units: Units, seen: StatArrays, arms: Ints, level: float, price: float, *, above: bool) -> Limits:
    """Return the floors of these arms or, with `above`, their ceilings. Each needs a pull."""
    if not hasattr(_threads, "memo"):
        _threads.memo = np.zeros((2**_MEMO_BITS, _KEYS + 3))
    return Limits(*_limits(units, seen, arms, level, price, above, _threads.memo))


@allocating_kernel
def _limits(
    units: Units, seen: StatArrays, arms: Ints, level: float, price: float, above: bool, memo: Floats
) -> Floats:
    """Many arms have equal records, in this episode and in the next, so the last floor in each slot is kept."""
    limits = np.empty((3, len(arms)))
    key = np.array([units.model, level, price, 0.0, 0.0, 0.0])
    for place, arm in enumerate(arms):
        summary = summary_of(units, seen, arm)
        if above:
            summary = mirrored(summary)
        shift = summary.mean if units.model == GAUSSIAN else 0.0  # There, a floor moves with its mean.
        summary = ArmSummary(summary.pulls, summary.mean - shift, summary.spread)
        key[3], key[4], key[5] = summary
        entry = memo[_slot_of(key)]
        if not _begins_with(entry, key):
            for part in range(_KEYS):
                entry[part] = key[part]
            entry[_KEYS], entry[_KEYS + 1], entry[_KEYS + 2] = floor_of(units.model, summary, level, price)
        floor = shift + entry[_KEYS]
        limits[0, place] = 1 - floor if above else floor
        limits[1, place] = entry[_KEYS + 1]
        limits[2, place] = entry[_KEYS + 2]
    return limits


@kernel
def _slot_of(key: Floats) -> int:
    mixed = np.uint64(0)
    for word in key.view(np.uint64):
        mixed = (mixed ^ word) * _MIXER
        mixed ^= mixed >> np.uint64(32)
    return int((mixed * _MIXER) >> np.uint64(64 - _MEMO_BITS))


@kernel
def _begins_with(entry: Floats, key: Floats) -> bool:
    is_same = True
    for place in range(_KEYS):
        is_same &= entry[place] == key[place]
    return is_same


@lazy_kernel()
def floor_of(model: int, summary: ArmSummary, level: float, price: float) -> tuple[float, float, float]:
    """Return the floor, and the evidence and its slope where it was found.

    Any tangent no steeper than `price` is valid.
    """
    if model == GAUSSIAN:
        low = _pushed_out(summary, level, price, -1.0)
        high = _pushed_out(summary, level, price, 1.0)
    else:
        low = 0.0
        high = 1.0
        evidence, slope = log_e_value(model, summary, high)
        if -slope > price:
            return high + evidence / price, evidence, price
        evidence, slope = log_e_value(model, summary, low)
        if -slope <= price and evidence <= level:
            return evidence / price, evidence, -slope
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _is_high_enough(model, summary, level, price, middle):
            high = middle
        else:
            low = middle
    evidence, slope = log_e_value(model, summary, high)
    return high + (level - evidence) / slope + level / price, evidence, -slope


@kernel
def _pushed_out(summary: ArmSummary, level: float, price: float, direction: float) -> float:
    distance = direction / math.sqrt(summary.pulls)
    while _is_high_enough(GAUSSIAN, summary, level, price, summary.mean + distance) != (direction > 0):
        distance *= 2
    return summary.mean + distance


@kernel
def _is_high_enough(model: int, summary: ArmSummary, level: float, price: float, x: float) -> bool:
    evidence, slope = log_e_value(model, summary, x)
    return -slope <= price and evidence <= level
