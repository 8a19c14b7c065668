"""A look-ahead knowledge gradient for the top k, with a prior that is fitted to the arms as their samples arrive."""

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
from bandit_envs.agents.runtime.tournament import Tournament, load_key, new_tournament, rebuild, set_key, winner
from bandit_envs.agents.top_k.fitted_prior import CELLS, Beliefs, fit_prior, lay_grid, new_beliefs, observe, update
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.jit import allocating_kernel, kernel

MOST_ARMS = 200_000  # each keeps a likelihood of CELLS numbers
_REFRESHES = 40
_GROWTH = 0.03
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_SCALARS = record_type(border=float, refresh_at=int)


class LookAhead(NamedTuple):
    k: int
    budget: int
    fits_prior: bool
    beliefs: Beliefs
    by_gain: Tournament
    scalars: Any

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        beliefs, scalars, n_arms = self.beliefs, self.scalars[0], len(seen.counts)
        if self.k < n_arms:
            if total == 0:
                return pull_each_once(move)
            if total == n_arms:
                lay_grid(beliefs, seen)
            else:
                observe(beliefs, seen, move.arms[0])
            if total >= min(scalars.refresh_at, self.budget):
                _refresh(self, seen, total)
            else:
                update(beliefs, seen, move.arms[0])
                set_key(self.by_gain, move.arms[0], _gain(self, move.arms[0]))
            if total < self.budget:
                arm = winner(self.by_gain)
                return add_pull(move, 0, arm, min(batch(seen.counts[arm], _GROWTH), self.budget - total))
        _write_best(beliefs.means, self.by_gain.tie_order, move.arms)
        return ANSWER


@kernel
def _refresh(state: LookAhead, seen: StatArrays, total: int) -> None:
    scalars, n_arms = state.scalars[0], len(seen.counts)
    if state.fits_prior and total >= 3 * n_arms:
        fit_prior(state.beliefs)
    for arm in range(n_arms):
        update(state.beliefs, seen, arm)
    scalars.border = _border(state.beliefs.means, state.k)
    scalars.refresh_at = total + max(1, min(state.budget // _REFRESHES, total // 2))
    for arm in range(n_arms):
        load_key(state.by_gain, arm, _gain(state, arm))
    rebuild(state.by_gain)


@kernel
def _gain(state: LookAhead, arm: int) -> float:
    beliefs = state.beliefs
    distance = abs(beliefs.means[arm] - state.scalars[0].border)
    return _best_rate(distance, beliefs.variances[arm], beliefs.noise[arm])


@allocating_kernel
def _best_rate(distance: float, variance: float, noise: float) -> float:
    """The log of the most that an arm is expected to gain a pull by crossing the border, over 1, 2, 4, ... pulls."""
    pulls, factor, exponent = 1.0, 0.0, np.inf  # the best rate so far is factor * exp(-exponent)
    while True:
        spread = variance / math.sqrt(variance + noise / pulls)
        z = distance / spread
        if z < 20:
            excess, decay = math.exp(-z * z / 2) / _ROOT_TWO_PI - z * math.erfc(z / math.sqrt(2)) / 2, 0.0
        else:  # where the exponential would underflow
            excess, decay = 1 / (z * z * _ROOT_TWO_PI), z * z / 2
        rate = excess * spread / pulls
        if pulls > 1 and not rate > (factor * math.exp(decay - exponent) if exponent else factor):  # it has one peak
            return math.log(factor) - exponent
        pulls, factor, exponent = 2 * pulls, rate, decay


@allocating_kernel
def _border(means: Floats, k: int) -> float:
    ranked = means[np.argsort(-means, kind="mergesort")]
    return 0.5 * (ranked[k - 1] + ranked[k])


@allocating_kernel
def _write_best(means: Floats, tie_order: Ints, picks: Ints) -> None:
    for place, seat in enumerate(np.argsort(-means[tie_order], kind="mergesort")):
        picks[place] = tie_order[seat]


@dataclass
class KnowledgeGradient(Compiled):
    """Pull the arm whose next samples should improve the answer fastest. `prior=flat` keeps the prior unfitted."""

    prior: str = "fitted"
    questions = ("top_k",)
    guarantee = FIXED_BUDGET

    def __post_init__(self) -> None:
        checks.choice("prior", self.prior, ("fitted", "flat"))

    def build(self, problem: Problem, rng: Generator) -> LookAhead:
        if problem.n_arms > MOST_ARMS:
            raise Refusal(f"it keeps {CELLS} numbers an arm and takes at most {MOST_ARMS:,} arms; use optmai")
        by_gain = new_tournament(rng.permutation(problem.n_arms))
        fits = self.prior == "fitted"
        return LookAhead(problem.k, problem.budget, fits, new_beliefs(problem), by_gain, np.zeros(1, _SCALARS))
