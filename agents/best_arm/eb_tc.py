"""EB-TC (Jourdan, Degenne and Kaufmann, 2023): the empirical best or its cheapest challenger, at any budget."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import highest_mean
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, pull_each_once
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between, one_of
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel

MOST_ARMS = 10_000  # The agent keeps a number for each pair.


class EBTCState(NamedTuple):
    budget: int
    slack: float
    shrinking_slack: float  # It is divided by the root of the pulls.
    caution: float  # The answer goes by each mean less this over the root of its pulls.
    takes_halves: bool
    tie_order: Ints
    credits: Floats  # For each leader and challenger, it holds the pulls that the challenger is owed.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if len(seen.counts) == 1:
            return answer(move, 0)
        if total == 0:
            return pull_each_once(move)
        if total == self.budget:
            return answer(move, highest_mean(seen, self.tie_order, self.caution))
        leader = highest_mean(seen, self.tie_order, 0.0)
        challenger = _challenger(self, seen, leader, self.slack + self.shrinking_slack / math.sqrt(total))
        share = 0.5 if self.takes_halves else seen.counts[leader] / (seen.counts[leader] + seen.counts[challenger])
        self.credits[leader, challenger] += share
        if self.credits[leader, challenger] < 0:
            return add_pull(move, 0, leader, 1)
        self.credits[leader, challenger] -= 1
        return add_pull(move, 0, challenger, 1)


@kernel
def _challenger(state: EBTCState, seen: StatArrays, leader: int, slack: float) -> int:
    """Return the rival with the least (gap + slack) / sqrt(1 / its pulls + 1 / the leader's)."""
    challenger = leader
    least = np.inf
    for arm in state.tie_order:
        gap = seen.means[leader] - seen.means[arm] + slack
        cost = gap * gap * seen.counts[arm] / (seen.counts[arm] + seen.counts[leader])
        if cost < least and arm != leader:
            challenger = arm
            least = cost
    return challenger


@dataclass
class EBTC(Compiled):
    """Pull the leader or its closest challenger, whose gap counts with a `slack`. It does not plan for the budget.

    A fixed slack is the paper's form. The default is a variant: its slack is 2 sigma * sqrt(arms / pulls so far), and
    it answers by the mean less one standard error. The two arms' `shares` follow their counts (`ids`), or are `halves`.
    """

    slack: float | None = option(
        "What is added to each gap. Default: an amount that shrinks.", check=between(0, strict=True)
    )
    shares: str = option(
        "ids splits the pulls by the two arms' counts, and halves evenly.", "ids", one_of("ids", "halves")
    )
    questions = ("best_arm",)
    guarantee = FIXED_BUDGET
    claims_delta = False

    def build(self, problem: Problem, rng: Generator) -> EBTCState:
        n_arms = problem.n_arms
        if n_arms > MOST_ARMS:
            raise Refusal(f"it keeps a number for each pair of at most {MOST_ARMS:,} arms; use sequential-halving")
        sigma = 0.0 if self.slack else known_sigma(problem)
        return EBTCState(
            budget=problem.budget,
            slack=self.slack or 0.0,
            shrinking_slack=2 * sigma * math.sqrt(n_arms),
            caution=sigma,
            takes_halves=self.shares == "halves",
            tie_order=rng.permutation(n_arms),
            credits=np.zeros((n_arms, n_arms)),
        )
