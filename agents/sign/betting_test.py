"""The sign test by betting: two gamblers, one on each side, and the first to multiply their wealth by 1 / delta.

Each one's wealth is an e-process against the other side.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.agents.sign.priors import PRIOR, Prior, hashable, prior_points
from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats
from bandit_envs.game.comparisons import ROUNDING
from bandit_envs.game.guarantee import PROVED_BOUNDED
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import COMPONENTS, STAKES, WEIGHTS, SignBets, bet, payoff_of, sign_bets

_PRIOR_POINTS = 400
_DEFAULT_SHARE = 0.1  # The default weights keep this share, so that gaps outside the prior are still decided.


class BettingState(NamedTuple):
    bets: SignBets
    goal: float
    is_binary: bool
    wealth: Floats  # On 0/1 rewards it stays at the components' weights.
    lag: float  # A wealth is not worked out until the log likelihood ratio is this far beyond the log of the goal.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        for side in range(2):
            if self.bets.reach[side] <= 0:  # Every possible mean is on this side, or within epsilon of it.
                return answer(move, side)
            if total and _has_won(self, side, seen, total):
                return answer(move, side)
        return add_pull(move, 0, 0, 1)


@kernel
def _has_won(state: BettingState, side: int, seen: StatArrays, total: int) -> bool:
    if not state.is_binary:
        return bet(state.wealth[side], payoff_of(state.bets, side, seen.last_sums[0])) >= state.goal
    # On 0/1 rewards the wealth depends on the counts alone, and never exceeds the likelihood ratio.
    reach = state.bets.reach[side]
    share = abs(seen.means[0] - state.bets.worst[side])
    if share <= reach or total * bernoulli_divergence(share, reach) < math.log(state.goal) + state.lag:
        return False
    return _wealth_after(state.wealth[side], total * share, total * (1 - share), 1 / reach - 1) >= state.goal


@lazy_kernel()
def _wealth_after(weights: Floats, wins: float, losses: float, odds: float) -> float:
    wealth = 0.0
    for component in range(COMPONENTS):
        stake = STAKES[component]
        log_growth = wins * math.log1p(stake * odds) + losses * math.log1p(-stake)
        wealth += weights[component] * math.exp(log_growth)
    return wealth


@lru_cache(maxsize=8)
def fitted_weights(prior: Prior, threshold: float, epsilon: float, bounds: tuple[float, float]) -> Floats:
    """Return the components' weights for a prior. Any weights with a sum of at most 1 keep the proof.

    Each mean votes for the two stakes around its best one. Its vote is 1 / its rate of growth, which is in proportion
    to the pulls that it takes, so the hard instances count most.
    """
    low, high = bounds
    votes = np.zeros(COMPONENTS)
    for mean in prior_points(prior, threshold, bounds, _PRIOR_POINTS):
        worst = low if mean >= threshold else high
        share = abs(mean - worst) / (high - low)
        fair = (abs(threshold - worst) - epsilon) / (high - low)
        if not 0 < fair < share - ROUNDING:  # No stake matters where the answer needs no pull, or at a tie.
            continue
        best_stake = (share - fair) / (1 - fair)
        place = np.clip(math.log2(STAKES[0] / best_stake), 0, COMPONENTS - 1)
        rate = max(bernoulli_divergence(share, fair), 2 * (share - fair) ** 2)  # Pinsker's bound survives rounding.
        votes += np.maximum(1 - np.abs(np.arange(COMPONENTS) - place), 0) / rate
    if not votes.any():
        return WEIGHTS
    return (1 - _DEFAULT_SHARE) * votes / votes.sum() + _DEFAULT_SHARE * WEIGHTS


@dataclass
class BettingTest(Compiled):
    """The sign test by betting, for bounded rewards. It gains from low variance."""

    prior: Prior | None = PRIOR.field(
        help=f"{PRIOR.help} The bets are fitted to it, and a wrong one costs pulls but not the guarantee.", default=None
    )
    questions = ("sign",)
    guarantee = PROVED_BOUNDED

    def build(self, problem: Problem, rng: Generator) -> BettingState:
        bounds = self.require_bounds("mixture-test")
        is_binary = FAMILIES[problem.family].is_binary
        self.memoryless = is_binary
        weights = WEIGHTS
        if self.prior is not None:
            weights = fitted_weights(hashable(self.prior), problem.threshold, problem.epsilon, bounds)
        return BettingState(
            bets=sign_bets(problem),
            goal=1 / problem.delta,
            is_binary=is_binary,
            wealth=np.array([weights, weights]),
            lag=1.0 if self.prior is None else 0.0,  # The default weights are spread so thinly that they cost a nat.
        )
