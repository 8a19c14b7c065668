"""UGapEc (Gabillon, Ghavamzadeh and Lazaric, 2012) for the top k."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import ANSWER, Compiled, MoveBuffer, add_pull, batch, pull_each_once
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel


class UGapEState(NamedTuple):
    k: int
    delta: float
    epsilon: float
    sigma: float
    growth: float
    lower: Floats
    upper: Floats
    gaps: Floats  # An arm's gap is the k-th highest upper limit among the others, less its own lower limit.
    by_upper: Ints  # These two list the arms in rising order.
    by_gap: Ints

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if self.k < len(seen.counts):
            if total == 0:
                return pull_each_once(move)
            _rank(self, seen, total)
            weakest, rival = _critical_pair(self)
            if self.upper[rival] - self.lower[weakest] >= self.epsilon:
                arm = weakest if seen.counts[weakest] <= seen.counts[rival] else rival
                return add_pull(move, 0, arm, batch(seen.counts[arm], self.growth))
        for place in range(self.k):
            move.arms[place] = self.by_gap[place]
        return ANSWER


@kernel
def _rank(state: UGapEState, seen: StatArrays, total: int) -> None:
    n_arms = len(seen.counts)
    reach = state.sigma * math.sqrt(2 * (math.log(4 * n_arms / state.delta) + 3 * math.log(total)))
    for arm in range(n_arms):
        radius = reach / math.sqrt(seen.counts[arm])
        state.lower[arm] = seen.means[arm] - radius
        state.upper[arm] = seen.means[arm] + radius
    _sort(state.by_upper, state.upper)
    last_in = state.upper[state.by_upper[n_arms - state.k]]
    first_out = state.upper[state.by_upper[n_arms - state.k - 1]]
    for arm in range(n_arms):
        state.gaps[arm] = (first_out if state.upper[arm] >= last_in else last_in) - state.lower[arm]
    _sort(state.by_gap, state.gaps)


@kernel
def _critical_pair(state: UGapEState) -> tuple[int, int]:
    """Return the lowest lower limit among the k smallest gaps, and the highest upper limit among the rest."""
    weakest = state.by_gap[0]
    rival = state.by_gap[state.k]
    for place, arm in enumerate(state.by_gap):
        if place < state.k and state.lower[arm] < state.lower[weakest]:
            weakest = arm
        if place >= state.k and state.upper[arm] > state.upper[rival]:
            rival = arm
    return weakest, rival


@kernel
def _sort(order: Ints, keys: Floats) -> None:
    """Sort by insertion, which takes one pass if few arms have moved."""
    for place in range(1, len(order)):
        arm = order[place]
        free = place
        while free > 0 and keys[order[free - 1]] > keys[arm]:
            order[free] = order[free - 1]
            free -= 1
        order[free] = arm


@dataclass
class UGapE(Compiled):
    """Choose the k arms with the smallest gaps, and pull the less known of the two arms that decide the choice.

    The paper stops once each chosen arm is within epsilon of the k-th best, which allows any aggregate regret. This
    stops once no other arm can beat a chosen one by epsilon. A move takes time in proportion to the number of arms.
    """

    growth: float = option("The share that a move adds to an arm's pulls.", 0.01, between(0, 1))
    questions = ("top_k",)
    guarantee = PROVED

    def build(self, problem: Problem, rng: Generator) -> UGapEState:
        tie_order = rng.permutation(problem.n_arms)
        return UGapEState(
            k=problem.k,
            delta=problem.delta,
            epsilon=problem.epsilon,
            sigma=known_sigma(problem),
            growth=self.growth,
            lower=np.zeros(problem.n_arms),
            upper=np.zeros(problem.n_arms),
            gaps=np.zeros(problem.n_arms),
            by_upper=tie_order,
            by_gap=tie_order.copy(),
        )
