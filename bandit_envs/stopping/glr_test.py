"""The generalised likelihood ratio (GLR) test holds a leader against each rival, in the form that kernels call."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import Units, summary_of, units_of, units_or_student
from bandit_envs.stopping.pair import beats, glr

THRESHOLDS = ("mixture", "kaufmann-koolen", "heuristic", "falling")
MIXTURE, KAUFMANN_KOOLEN, HEURISTIC, FALLING, GIVEN = range(5)  # With GIVEN, the threshold is whatever `level` holds.
HEIGHT = 1.75  # This and the next are the defaults of the falling threshold.
FALL = 0.6
OPEN = -1
DROPPED = -2
_NEVER = 2**62


class GLRTest(NamedTuple):
    threshold: int  # This is a place in `THRESHOLDS`.
    units: Units
    margin: float  # This is epsilon, in those units.
    level: float  # This is the part of the threshold that does not change with time.
    fall: float
    beaten_by: Ints  # Each arm has OPEN, DROPPED for good, or the arm that is proved within epsilon of it.
    horizon: int  # After this many pulls, a rule with no claim about delta gives the empirical answer.
    witness: Ints  # Its one entry is the arm that last stood in the way of stopping.


def new_glr_test(problem: Problem, threshold: int, union: float, height: float, fall: float) -> GLRTest:
    """Return a fresh test.

    `union` is the level of the union bound, and `height` and `fall` shape the falling threshold.
    """
    if threshold == MIXTURE:
        level = union
    elif threshold == KAUFMANN_KOOLEN:
        level = 2 * _calibration(union / 2)
    elif threshold == HEURISTIC:
        level = -math.log(problem.delta)
    else:
        level = float(height)
    units = units_of(problem, gaussian=True) if threshold in (KAUFMANN_KOOLEN, FALLING) else units_or_student(problem)
    return GLRTest(
        threshold=threshold,
        units=units,
        margin=problem.epsilon / units.width,
        level=level,
        fall=float(fall),
        beaten_by=np.full(problem.n_arms, OPEN),
        horizon=problem.budget if threshold == FALLING else _NEVER,
        witness=np.zeros(1, np.int64),
    )


@kernel
def in_play(test: GLRTest, rival: int, leader: int) -> bool:
    """Return whether a rival still needs samples. Only the mixture rule sets arms aside."""
    return rival != leader and test.beaten_by[rival] != DROPPED and test.beaten_by[rival] != leader


@kernel
def settled(test: GLRTest, seen: StatArrays, total: int, leader: int, rival: int) -> bool:
    """Return whether a rival no longer stands in the leader's way.

    The mixture's proofs are kept, as they hold for good.
    """
    if not in_play(test, rival, leader):
        return True
    model = test.units.model
    high = summary_of(test.units, seen, leader)
    low = summary_of(test.units, seen, rival)
    if test.threshold != MIXTURE:
        return min(high.pulls, low.pulls) > 0 and glr(model, high, low, test.margin) > stopping_threshold(test, total)
    if not beats(model, high, low, test.margin, test.level):
        return False
    outright = test.margin == 0 or beats(model, high, low, 0.0, test.level)
    test.beaten_by[rival] = DROPPED if outright else leader
    return True


@kernel
def may_stop(test: GLRTest, seen: StatArrays, total: int, leader: int) -> bool:
    """Return whether the leader has settled every rival.

    One rival is enough to say no, and it is usually the same as last time, so all but a few calls take O(1).
    """
    if total >= test.horizon:
        return True
    n_arms = len(test.beaten_by)
    for _ in range(n_arms):
        if not settled(test, seen, total, leader, test.witness[0]):
            return False
        test.witness[0] = (test.witness[0] + 1) % n_arms
    return True


@lazy_kernel()
def leader_if_proved(test: GLRTest, seen: StatArrays, total: int, tie_order: Ints) -> tuple[int, bool]:
    leader = leader_of(test, seen, tie_order)
    return leader, may_stop(test, seen, total, leader)


@kernel
def leader_of(test: GLRTest, seen: StatArrays, tie_order: Ints) -> int:
    """Return the arm with the best mean among those not dropped, with ties by `tie_order`."""
    leader = -1
    highest = -np.inf
    for arm in tie_order:
        mean = _known_mean(seen, arm)
        if test.beaten_by[arm] != DROPPED and (leader < 0 or mean > highest):
            leader = arm
            highest = mean
    return leader


@kernel
def leader_by_tie_breaks(test: GLRTest, seen: StatArrays, tie_breaks: Floats) -> int:
    """Do as `leader_of` where the lowest tie-break wins, since to sort those would take longer than the test."""
    leader = -1
    highest = -np.inf
    for arm in range(len(tie_breaks)):
        mean = _known_mean(seen, arm)
        is_ahead = leader < 0 or mean > highest or (mean == highest and tie_breaks[arm] < tie_breaks[leader])
        if is_ahead and test.beaten_by[arm] != DROPPED:
            leader = arm
            highest = mean
    return leader


@kernel
def _known_mean(seen: StatArrays, arm: int) -> float:
    return seen.means[arm] if seen.counts[arm] else -np.inf


@kernel
def holdout(test: GLRTest, seen: StatArrays, leader: int) -> int:
    """Return the arm to pull once `may_stop` has said no: the leader or the rival in its way, by fewer pulls."""
    rival = test.witness[0]
    return rival if seen.counts[rival] < seen.counts[leader] else leader


@kernel
def stopping_threshold(test: GLRTest, total: int) -> float:
    """Return what the GLR statistic must exceed after `total` pulls, under the thresholds other than the mixture."""
    if test.threshold == GIVEN:
        return test.level
    if test.threshold == KAUFMANN_KOOLEN:
        return test.level + 4 * math.log(4 + math.log(total / 2))
    if test.threshold == FALLING:
        z_score = test.level - test.fall * math.log(total / 50)
        return 0.5 * z_score * abs(z_score)
    return test.level + heuristic_growth(total)


@kernel
def heuristic_growth(total: int) -> float:
    """Return what the usual threshold of published experiments adds to ln(1 / delta)."""
    return math.log(1 + math.log(total))


@lru_cache
def _calibration(x: float) -> float:
    """Return Kaufmann and Koolen's function for Gaussian arms.

    Any v is valid, so a grid's minimum errs on the safe side.
    """
    from scipy.special import zeta

    v = np.linspace(0.5, 1, 4002)[1:-1]
    return float(((x + 2 * v - 2 * v * np.log(4 * v) + np.log(zeta(2 * v)) - 0.5 * np.log(1 - v)) / v).min())
