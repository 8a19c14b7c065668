"""Stopping rules for the best arm, apart from any sampling rule."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Ints
from bandit_envs.game.problem import Problem
from bandit_envs.jit import heavy_kernel, kernel
from bandit_envs.stopping.mixture import Units, record_of, units_of
from bandit_envs.stopping.pair import beats, pair_level, separation

THRESHOLDS = ("mixture", "kaufmann-koolen", "heuristic", "falling")
MIXTURE, KAUFMANN_KOOLEN, HEURISTIC, FALLING = range(4)
OPEN, DROPPED = -1, -2
_NEVER = 2**62


class Referee(NamedTuple):
    rule: int
    units: Units
    margin: float  # epsilon, in those units
    level: float  # the part of the threshold that does not change with time
    fall: float
    beaten_by: Ints  # for each arm: OPEN, DROPPED for good, or the arm that is proved within epsilon of it
    horizon: int  # where a rule with no claim about delta gives the empirical answer
    witness: Ints  # one entry: the arm that last stood in the way of stopping


def new_referee(problem: Problem, threshold: str = "mixture", height: float = 0.0, fall: float = 0.0) -> Referee:
    rule, union = THRESHOLDS.index(threshold), pair_level(problem.n_arms - 1, problem.delta)
    units = units_of(problem, gaussian=rule in (KAUFMANN_KOOLEN, FALLING))
    level = 2 * _calibration(union / 2) if rule == KAUFMANN_KOOLEN else union
    level = {HEURISTIC: -math.log(problem.delta), FALLING: float(height)}.get(rule, level)
    beaten_by = np.full(problem.n_arms, OPEN)
    margin, horizon = problem.epsilon / units.width, problem.budget if rule == FALLING else _NEVER
    return Referee(rule, units, margin, level, float(fall), beaten_by, horizon, np.zeros(1, np.int64))


@kernel
def in_play(referee: Referee, rival: int, leader: int) -> bool:
    """Whether a rival still needs samples. Only the mixture rule sets arms aside."""
    return rival != leader and referee.beaten_by[rival] != DROPPED and referee.beaten_by[rival] != leader


@kernel
def settled(referee: Referee, seen: Any, total: int, leader: int, rival: int) -> bool:
    """Whether a rival no longer stands in the leader's way. The mixture's proofs are kept, as they hold for good."""
    if not in_play(referee, rival, leader):
        return True
    family = referee.units.family
    high, low = record_of(referee.units, seen, leader), record_of(referee.units, seen, rival)
    if referee.rule != MIXTURE:
        return min(high.pulls, low.pulls) > 0 and separation(family, high, low, referee.margin) > bar(referee, total)
    if not beats(family, high, low, referee.margin, referee.level):
        return False
    outright = referee.margin == 0 or beats(family, high, low, 0.0, referee.level)
    referee.beaten_by[rival] = DROPPED if outright else leader
    return True


@kernel
def may_stop(referee: Referee, seen: Any, total: int, leader: int) -> bool:
    """One rival is enough to say no, and it is usually the same as last time, so this is O(1) but for a few calls."""
    if total >= referee.horizon:
        return True
    n_arms = len(referee.beaten_by)
    for _ in range(n_arms):
        if not settled(referee, seen, total, leader, referee.witness[0]):
            return False
        referee.witness[0] = (referee.witness[0] + 1) % n_arms
    return True


@heavy_kernel
def leader_if_proved(referee: Referee, seen: Any, total: int, seats: Ints) -> tuple[int, bool]:
    """The best mean among the arms not dropped, found afresh with ties in the order of `seats`, and `may_stop`."""
    leader, highest = -1, -np.inf
    for arm in seats:
        mean = seen.means[arm] if seen.counts[arm] else -np.inf
        if referee.beaten_by[arm] != DROPPED and (leader < 0 or mean > highest):
            leader, highest = arm, mean
    return leader, may_stop(referee, seen, total, leader)


@kernel
def bar(referee: Referee, total: int) -> float:
    """What the likelihood ratio must exceed after `total` pulls, under the rules other than the mixture."""
    if referee.rule == KAUFMANN_KOOLEN:
        return referee.level + 4 * math.log(4 + math.log(total / 2))
    if referee.rule == FALLING:
        z_score = referee.level - referee.fall * math.log(total / 50)
        return 0.5 * z_score * abs(z_score)
    return referee.level + math.log(1 + math.log(total))


@lru_cache
def _calibration(x: float) -> float:
    """Kaufmann and Koolen's function for Gaussian arms. Any v is valid, so a grid's minimum errs on the safe side."""
    from scipy.special import zeta

    v = np.linspace(0.5, 1, 4002)[1:-1]
    return float(((x + 2 * v - 2 * v * np.log(4 * v) + np.log(zeta(2 * v)) - 0.5 * np.log(1 - v)) / v).min())
