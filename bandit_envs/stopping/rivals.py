"""What the pair mixture says about each arm, given all the observations so far."""

import math
from typing import Any

import numpy as np

from bandit_envs.arrays import Bools, Floats
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import allocating_kernel
from bandit_envs.stopping.mixture import BERNOULLI, BOUNDED, GAUSSIAN, Units, summary_of
from bandit_envs.stopping.pair import beats

_JUDGES = 20  # the strongest arms, against which every arm is tested; leaving the others out is always safe
_PRECISION = 1e-4  # of a margin, relative to its size
_MOST_STEPS = 100


def sharpest(units: Units, seen: StatArrays) -> Units:
    """Rewards that all lie on their bounds have a sharper ladder."""
    if units.family != BOUNDED:
        return units
    shares = (seen.means - units.origin) / units.width
    is_binary = np.isclose(seen.variances / units.width**2, shares * (1 - shares), atol=0) | (seen.counts == 0)
    return units._replace(family=BERNOULLI) if is_binary.all() else units


def level_for_runs(level: float) -> float:
    """The level at which the rule holds for any counts, even ones that depend on rewards not yet seen."""
    widened = level
    for _ in range(40):  # towards (1 + widened) exp(-widened) = exp(-level)
        widened = level + math.log1p(widened)
    return widened


def ruled_out(units: Units, seen: StatArrays, level: float, k: int = 1) -> Bools:
    """The arms that at least k others are proved to beat."""
    doubt = 2 * units.width / np.sqrt(np.maximum(seen.counts, 1e-9))
    strongest = np.argsort(doubt - seen.means, kind="stable")[: k + _JUDGES]
    return _defeats(units, seen, level, np.union1d(strongest, seen.means.argmax())) >= k


def possible_leads(units: Units, seen: StatArrays, level: float, leader: int, epsilon: float) -> Floats:
    """For each arm, the least margin, in rewards, within which the leader is proved to be as good."""
    return units.width * _least_margins(units, seen, level, leader, epsilon / units.width)


@allocating_kernel
def _defeats(units: Units, seen: StatArrays, level: float, judges: Any) -> Any:
    defeats = np.zeros(len(seen.counts), np.int64)
    for arm in range(len(defeats)):
        for judge in judges:
            defeats[arm] += beats(
                units.family, summary_of(units, seen, judge), summary_of(units, seen, arm), 0.0, level
            )
    return defeats


@allocating_kernel
def _least_margins(units: Units, seen: StatArrays, level: float, leader: int, first_try: float) -> Floats:
    """Bisection that tries epsilon first, so that a margin is at most epsilon exactly when the rule holds there."""
    margins = np.zeros(len(seen.counts))
    high = summary_of(units, seen, leader)
    for arm in range(len(margins)):
        if arm == leader:
            continue
        low = summary_of(units, seen, arm)
        fails = 0.0
        holds = np.inf if units.family == GAUSSIAN else 1.0
        margin = min(first_try, holds)
        if beats(units.family, high, low, 0.0, level):
            holds = 0.0
        for _ in range(_MOST_STEPS if high.pulls and low.pulls else 0):
            if fails >= (1 - _PRECISION) * holds:
                break
            if beats(units.family, high, low, margin, level):
                holds = margin
            else:
                fails = margin
            margin = 0.5 * (fails + holds) if holds < np.inf else 4 * fails + 1
        margins[arm] = holds
    return margins
