"""LUCB (Kalyanakrishnan, Tewari, Auer and Stone, 2012), run until a fixed budget is spent."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import (
    ANSWER,
    Compiled,
    MoveBuffer,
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
from bandit_envs.arrays import Bools
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.jit import kernel

_SCALARS = record_type(width=float, refresh_at=int)
_GROWTH = 0.05  # of the pulls, between two refreshes of the radii, which in that time would move by under 1%


class Side(NamedTuple):
    """The top k, or the rest. Signs make the arm closest to the other side the winner of each tree."""

    by_mean: Tournament
    by_limit: Tournament
    sign: float


class TwoSides(NamedTuple):
    k: int
    budget: int
    risk: float
    sigma: float
    inside: Side
    outside: Side
    is_inside: Bools
    scalars: Any

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        n_arms = len(seen.counts)
        if self.k < n_arms:
            if total == 0:
                return pull_each_once(move)
            if total >= self.scalars[0].refresh_at:
                _refresh(self, seen, total)
            else:
                _enter(self, self.inside, seen, move.arms[0])
                _enter(self, self.outside, seen, move.arms[1])
            while best_key(self.outside.by_mean) > -best_key(self.inside.by_mean):
                falling, rising = winner(self.inside.by_mean), winner(self.outside.by_mean)
                _cross(self, self.inside, self.outside, seen, falling)
                _cross(self, self.outside, self.inside, seen, rising)
            if total + 2 <= self.budget:
                add_pull(move, 0, winner(self.inside.by_limit), 1)
                return add_pull(move, 1, winner(self.outside.by_limit), 1)
        picks = 0
        for arm in range(n_arms):
            if self.is_inside[arm]:
                picks = add_pull(move, picks, arm, 0)
        return ANSWER


@kernel
def _refresh(state: TwoSides, seen: StatArrays, total: int) -> None:
    scalars, n_arms = state.scalars[0], len(seen.counts)
    scalars.width = 2 * state.sigma**2 * math.log(1.25 * n_arms * float(total) ** 4 / state.risk)
    scalars.refresh_at = total + batch(total, _GROWTH)
    for side in (state.inside, state.outside):
        for arm in range(n_arms):
            belongs = state.is_inside[arm] == (side.sign < 0)
            load_key(side.by_mean, arm, side.sign * seen.means[arm] if belongs else OUT)
            load_key(side.by_limit, arm, _limit(state, side, seen, arm) if belongs else OUT)
        rebuild(side.by_mean)
        rebuild(side.by_limit)


@kernel
def _limit(state: TwoSides, side: Side, seen: StatArrays, arm: int) -> float:
    return side.sign * seen.means[arm] + math.sqrt(state.scalars[0].width / seen.counts[arm])


@kernel
def _enter(state: TwoSides, side: Side, seen: StatArrays, arm: int) -> None:
    set_key(side.by_mean, arm, side.sign * seen.means[arm])
    set_key(side.by_limit, arm, _limit(state, side, seen, arm))


@kernel
def _cross(state: TwoSides, old: Side, new: Side, seen: StatArrays, arm: int) -> None:
    state.is_inside[arm] = not state.is_inside[arm]
    set_key(old.by_mean, arm, OUT)
    set_key(old.by_limit, arm, OUT)
    _enter(state, new, seen, arm)


@dataclass
class LUCB(Compiled):
    """Pull the lowest lower limit in the top k and the highest upper limit outside it. `risk` sets their width."""

    risk: float = 0.1
    questions = ("top_k",)
    guarantee = FIXED_BUDGET

    def __post_init__(self) -> None:
        self.risk = checks.number("risk", self.risk, 0, 1, strict=True)

    def build(self, problem: Problem, rng: Generator) -> TwoSides:
        tie_order = rng.permutation(problem.n_arms)
        inside, outside = (Side(new_tournament(tie_order), new_tournament(tie_order), sign) for sign in (-1.0, 1.0))
        return TwoSides(
            problem.k,
            problem.budget,
            self.risk,
            problem.sigma,
            inside,
            outside,
            tie_order < problem.k,
            np.zeros(1, _SCALARS),
        )
