"""The sign test by betting: two gamblers, one on each side, and the first to multiply their wealth by 1 / delta.

Each one's wealth is an e-process against the other side.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats
from bandit_envs.game.guarantee import PROVED_BOUNDED
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import COMPONENTS, STAKES, WEIGHTS, bet


class BettingState(NamedTuple):
    """Side 0 bets on "below" and side 1 on "above". Each loses its whole stake at one end of the bounds."""

    worst: tuple[float, float]
    reach: tuple[float, float]  # This is the distance from that end to the mean at which the bet is fair.
    goal: float
    is_binary: bool
    wealth: Floats

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        for side in range(2):
            if self.reach[side] <= 0:  # Every possible mean is on this side, or within epsilon of it.
                return answer(move, side)
            if total and _has_won(self, side, seen, total):
                return answer(move, side)
        return add_pull(move, 0, 0, 1)


@kernel
def _has_won(state: BettingState, side: int, seen: StatArrays, total: int) -> bool:
    reach = state.reach[side]
    if not state.is_binary:
        payoff = abs(seen.last_sums[0] - state.worst[side]) / reach - 1
        return bet(state.wealth[side], payoff) >= state.goal
    # On 0/1 rewards the wealth depends on the counts alone. Its log trails the likelihood ratio by over a nat.
    share = abs(seen.means[0] - state.worst[side])
    if share <= reach or total * bernoulli_divergence(share, reach) < math.log(state.goal) + 1:
        return False
    return _wealth_after(total * share, total * (1 - share), 1 / reach - 1) >= state.goal


@lazy_kernel()
def _wealth_after(wins: float, losses: float, odds: float) -> float:
    wealth = 0.0
    for component in range(COMPONENTS):
        stake = STAKES[component]
        log_growth = wins * math.log1p(stake * odds) + losses * math.log1p(-stake)
        wealth += WEIGHTS[component] * math.exp(log_growth)
    return wealth


@dataclass
class BettingTest(Compiled):
    """The sign test by betting, for bounded rewards. It gains from low variance."""

    questions = ("sign",)
    guarantee = PROVED_BOUNDED

    def build(self, problem: Problem, rng: Generator) -> BettingState:
        low, high = self.require_bounds("mixture-test")
        is_binary = FAMILIES[problem.family].is_binary
        self.memoryless = is_binary
        return BettingState(
            worst=(high, low),
            reach=(high - problem.threshold - problem.epsilon, problem.threshold - problem.epsilon - low),
            goal=1 / problem.delta,
            is_binary=is_binary,
            wealth=np.array([WEIGHTS, WEIGHTS]),
        )
