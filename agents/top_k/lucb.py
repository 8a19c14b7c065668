"""LUCB (Kalyanakrishnan, Tewari, Auer and Stone, 2012): run until a fixed budget is spent, or on other limits."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import (
    ANSWER,
    Compiled,
    MoveBuffer,
    Records,
    add_pull,
    batch,
    pull_each_once,
    record_type,
)
from bandit_envs.agents.runtime.tournament import (
    OUT,
    Tournament,
    best_key,
    load_key,
    new_tournament,
    rebuild,
    set_key,
    winner,
)
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import jit_method, kernel, square

_SCALARS = record_type(exploration_rate=float, refresh_at=int)
_GROWTH = 0.05  # The radii are refreshed whenever the pulls have grown by this share, which moves them by under 1%.


class Limits(Protocol):
    """These are confidence limits on the arms' means."""

    def rate_at(self, n_arms: int, total: int, until: int) -> float:
        """Return the exploration rate that serves from `total` pulls `until` the next refresh."""

    def limit_of(self, seen: StatArrays, arm: int, sign: float, rate: float) -> float:
        """Return the upper limit if the sign is +1, and minus the lower limit if it is -1."""


@jit_method
def rate_at(limits: Limits, n_arms: int, total: int, until: int) -> float:
    return limits.rate_at(n_arms, total, until)


@jit_method
def limit_of(limits: Limits, seen: StatArrays, arm: int, sign: float, rate: float) -> float:
    return limits.limit_of(seen, arm, sign, rate)


class HoeffdingLimits(NamedTuple):
    sigma: float
    risk: float

    def rate_at(self, n_arms: int, total: int, until: int) -> float:
        return math.log(1.25 * n_arms * square(square(float(total))) / self.risk)

    def limit_of(self, seen: StatArrays, arm: int, sign: float, rate: float) -> float:
        return sign * seen.means[arm] + math.sqrt(2 * square(self.sigma) * rate / seen.counts[arm])


class Side(NamedTuple):
    """The top k, or the rest. Signs make the arm closest to the other side the winner of each tree."""

    by_mean: Tournament
    by_limit: Tournament
    sign: float  # It is -1 for the top k, and +1 for the rest.


def _new_side(tie_order: Ints, sign: float) -> Side:
    return Side(by_mean=new_tournament(tie_order), by_limit=new_tournament(tie_order), sign=sign)


class LUCBState(NamedTuple):
    k: int
    limits: Limits
    horizon: int  # It answers before it would pass this many pulls.
    tolerance: float  # It answers once the two sides' limits overlap by less.
    growth: float
    inside: Side
    outside: Side
    is_inside: Bools
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if self.k < len(seen.counts):
            if total == 0:
                return pull_each_once(move)
            _update(self, seen, total, move)
            overlap = best_key(self.inside.by_limit) + best_key(self.outside.by_limit)
            if total + 2 <= self.horizon and overlap >= self.tolerance:
                weakest = winner(self.inside.by_limit)
                rival = winner(self.outside.by_limit)
                times = batch(min(seen.counts[weakest], seen.counts[rival]), self.growth)
                return add_pull(move, add_pull(move, 0, weakest, times), rival, times)
        return _answer_inside(self, move)


def new_lucb(
    problem: Problem, rng: Generator, limits: Limits, *, horizon: int, tolerance: float, growth: float
) -> LUCBState:
    tie_order = rng.permutation(problem.n_arms)
    return LUCBState(
        k=problem.k,
        limits=limits,
        horizon=horizon,
        tolerance=tolerance,
        growth=growth,
        inside=_new_side(tie_order, sign=-1.0),
        outside=_new_side(tie_order, sign=1.0),
        is_inside=tie_order < problem.k,
        scalars=np.zeros(1, _SCALARS),
    )


@kernel
def _update(state: LUCBState, seen: StatArrays, total: int, move: MoveBuffer) -> None:
    """Take in the last move, and exchange arms until the k highest means are inside."""
    inside = state.inside
    outside = state.outside
    if total >= state.scalars[0].refresh_at:
        _refresh(state, seen, total)
    else:
        _enter(state, inside, seen, move.arms[0])
        _enter(state, outside, seen, move.arms[1])
    while best_key(outside.by_mean) > -best_key(inside.by_mean):
        falling = winner(inside.by_mean)
        rising = winner(outside.by_mean)
        _cross(state, inside, outside, seen, falling)
        _cross(state, outside, inside, seen, rising)


@kernel
def _answer_inside(state: LUCBState, move: MoveBuffer) -> int:
    n_picks = 0
    for arm in range(len(state.is_inside)):
        if state.is_inside[arm]:
            move.arms[n_picks] = arm
            n_picks += 1
    return ANSWER


@kernel
def _refresh(state: LUCBState, seen: StatArrays, total: int) -> None:
    """Widen the radii, and enter every arm afresh."""
    scalars = state.scalars[0]
    n_arms = len(seen.counts)
    scalars.refresh_at = total + batch(total, _GROWTH)
    scalars.exploration_rate = rate_at(state.limits, n_arms, total, scalars.refresh_at)
    for side in (state.inside, state.outside):
        for arm in range(n_arms):
            belongs = state.is_inside[arm] == (side.sign < 0)
            load_key(side.by_mean, arm, side.sign * seen.means[arm] if belongs else OUT)
            load_key(side.by_limit, arm, _limit(state, side, seen, arm) if belongs else OUT)
        rebuild(side.by_mean)
        rebuild(side.by_limit)


@kernel
def _limit(state: LUCBState, side: Side, seen: StatArrays, arm: int) -> float:
    """Return the confidence limit that faces the other side, times the side's sign."""
    return limit_of(state.limits, seen, arm, side.sign, state.scalars[0].exploration_rate)


@kernel
def _enter(state: LUCBState, side: Side, seen: StatArrays, arm: int) -> None:
    set_key(side.by_mean, arm, side.sign * seen.means[arm])
    set_key(side.by_limit, arm, _limit(state, side, seen, arm))


@kernel
def _cross(state: LUCBState, old: Side, new: Side, seen: StatArrays, arm: int) -> None:
    state.is_inside[arm] = not state.is_inside[arm]
    set_key(old.by_mean, arm, OUT)
    set_key(old.by_limit, arm, OUT)
    _enter(state, new, seen, arm)


@dataclass
class LUCB(Compiled):
    """Pull the lowest lower limit in the top k and the highest upper limit outside it. `risk` sets their width."""

    risk: float = option("The chance of an error that the limits are drawn for.", 0.1, between(0, 1, strict=True))
    questions = ("top_k",)
    guarantee = FIXED_BUDGET

    def build(self, problem: Problem, rng: Generator) -> LUCBState:
        limits = HoeffdingLimits(known_sigma(problem), self.risk)
        return new_lucb(problem, rng, limits, horizon=problem.budget, tolerance=-math.inf, growth=0.0)
