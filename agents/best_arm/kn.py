"""KN (Kim and Nelson, 2001), the fully sequential procedure of the simulation literature."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import heuristic
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import whole
from bandit_envs.inputs.options import option
from bandit_envs.jit import allocating_kernel, kernel

MOST_ARMS = 2000  # The agent keeps a number for each pair.
_MOST_FIRST_ROUNDS = 10**4


class KNState(NamedTuple):
    epsilon: float
    h_squared: float
    order: Ints  # The arms are pulled in this order. Of two that tie at the end, the earlier stays.
    first_rewards: Floats  # It has a row for each arm.
    first_allowances: Floats  # For each pair, it says by how much a sum may trail before the allowance shrinks.
    is_dropped: Bools

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        n_arms, first_rounds = self.first_rewards.shape
        if 0 < total <= n_arms * first_rounds:
            for entry, arm in enumerate(self.order):
                self.first_rewards[arm, total // n_arms - 1] = seen.last_sums[entry]
        if total == n_arms * first_rounds:
            _set_allowances(self)
        entries = _list_survivors(self, move)
        if total >= n_arms * first_rounds:
            _screen(self, seen, move.arms[:entries])
            entries = _list_survivors(self, move)
        return answer(move, move.arms[0]) if entries == 1 else entries


@allocating_kernel  # It is always compiled, since Python would round `var` differently.
def _set_allowances(state: KNState) -> None:
    n_arms, rounds = state.first_rewards.shape
    for arm in range(n_arms):
        for other in range(n_arms):
            variance = (state.first_rewards[arm] - state.first_rewards[other]).var() * rounds / (rounds - 1)
            state.first_allowances[arm, other] = state.h_squared * variance / (2 * state.epsilon)


@kernel
def _list_survivors(state: KNState, move: MoveBuffer) -> int:
    entries = 0
    for arm in state.order:
        if not state.is_dropped[arm]:
            entries = add_pull(move, entries, arm, 1)
    return entries


@kernel
def _screen(state: KNState, seen: StatArrays, survivors: Ints) -> None:
    rounds = seen.counts[survivors[0]]
    for place, arm in enumerate(survivors):
        for other_place, other in enumerate(survivors):
            deficit = rounds * (seen.means[other] - seen.means[arm])
            allowance = max(state.first_allowances[arm, other] - state.epsilon * rounds / 2, 0.0)
            if deficit > allowance or (deficit == allowance == 0 and other_place < place):
                state.is_dropped[arm] = True
                break


@dataclass
class KN(Compiled):
    """Pull all survivors in rounds, and drop those that trail by more than a shrinking allowance. It needs an epsilon.

    The `first` rounds estimate the variance of each pair's differences.
    """

    first: int = option("The rounds that estimate the variances.", 10, whole(2, _MOST_FIRST_ROUNDS))
    questions = ("best_arm",)
    guarantee = heuristic("its authors' proof is for Gaussian rewards, and only if the best arm leads by epsilon")

    def build(self, problem: Problem, rng: Generator) -> KNState:
        n_arms = problem.n_arms
        if problem.epsilon == 0:
            raise Refusal("it needs an epsilon above 0, its indifference zone")
        if n_arms > MOST_ARMS:
            raise Refusal(f"it compares all pairs, and takes at most {MOST_ARMS:,} arms; use student-top-two")
        self.require_budget(n_arms * self.first, "for its first rounds")
        risk = 2 * problem.delta / max(n_arms - 1, 1)
        return KNState(
            epsilon=problem.epsilon,
            h_squared=(self.first - 1) * (risk ** (-2 / (self.first - 1)) - 1),
            order=rng.permutation(n_arms),
            first_rewards=np.zeros((n_arms, self.first)),
            first_allowances=np.zeros((n_arms, n_arms)),
            is_dropped=np.zeros(n_arms, bool),
        )
