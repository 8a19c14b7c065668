"""What the pair mixture says about each arm, given all the observations so far."""

from typing import Any

import numpy as np

from bandit_envs.arrays import Bools, Floats
from bandit_envs.certificates.ladder import GAUSSIAN, Units, record_of
from bandit_envs.certificates.pair import beats
from bandit_envs.jit import heavy_kernel

_JUDGES = 20  # the strongest arms, against which every arm is tested; leaving the others out is always safe


def ruled_out(units: Units, seen: Any, level: float, k: int = 1) -> Bools:
    """The arms that at least k others are proved to beat."""
    doubt = 2 * units.width / np.sqrt(np.maximum(seen.counts, 1e-9))
    strongest = np.argsort(doubt - seen.means, kind="stable")[: k + _JUDGES]
    return _defeats(units, seen, level, np.union1d(strongest, seen.means.argmax())) >= k


def possible_leads(units: Units, seen: Any, level: float, leader: int, epsilon: float) -> Floats:
    """For each arm, the least margin, in rewards, within which the leader is proved to be as good."""
    return units.width * _least_margins(units, seen, level, leader, epsilon / units.width)


@heavy_kernel
def _defeats(units: Units, seen: Any, level: float, judges: Any) -> Any:
    defeats = np.zeros(len(seen.counts), np.int64)
    for arm in range(len(defeats)):
        for judge in judges:
            defeats[arm] += beats(units.family, record_of(units, seen, judge), record_of(units, seen, arm), 0.0, level)
    return defeats


@heavy_kernel
def _least_margins(units: Units, seen: Any, level: float, leader: int, first_try: float) -> Floats:
    """Bisection that tries epsilon first, so that a margin is at most epsilon exactly when the rule holds there."""
    margins, high = np.zeros(len(seen.counts)), record_of(units, seen, leader)
    for arm in range(len(margins)):
        low = record_of(units, seen, arm)
        if arm == leader or beats(units.family, high, low, 0.0, level):
            continue
        fails, holds = 0.0, 1e4 if units.family == GAUSSIAN else 1.0
        for step in range(32 if units.family == GAUSSIAN else 18):
            margin = min(first_try, holds) if step == 0 else 0.5 * (fails + holds)
            fails, holds = (fails, margin) if beats(units.family, high, low, margin, level) else (margin, holds)
        margins[arm] = holds
    return margins
