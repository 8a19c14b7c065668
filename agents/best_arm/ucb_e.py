"""UCB-E and its adaptive form (Audibert, Bubeck and Munos, 2010). Zhou and others (2025) pick language models by it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import INDEPENDENT_OR_SHARED
from bandit_envs.agents.runtime.compiled import (
    Compiled,
    MoveBuffer,
    Records,
    add_pull,
    answer,
    pull_each_once,
    record_type,
)
from bandit_envs.agents.runtime.tournament import (
    OUT,
    Tournament,
    load_key,
    new_tournament,
    rebuild,
    set_key,
    take_out_winner,
    winner,
)
from bandit_envs.agents.top_k.sar import pulls_by_phase
from bandit_envs.arrays import Ints
from bandit_envs.game.guarantee import FIXED_BUDGET, heuristic
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, lazy_kernel

_LEAST_GAP = 1e-6  # It is in units of 2 sigma.
_SCALARS = record_type(bonus=float, phases_over=int)  # The bonus is that of an arm with one pull.


class UCBEState(NamedTuple):
    tree: Tournament
    budget: int
    most_pulls: int  # No arm can have more.
    phase_ends: Ints  # The complexity is estimated anew at these pulls. Plain UCB-E has none.
    unit: float  # This is 2 sigma.
    exploration: float  # This is a, times the complexity.
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        n_arms = len(seen.counts)
        if total == self.budget:
            return answer(move, take_out_winner(self.tree, seen.means, 0.0))
        if total == 0:
            pull_each_once(move)
            if self.budget == n_arms * self.most_pulls:  # It would pay for every cell, so their order does not matter.
                move.times[:] = self.most_pulls
            return n_arms
        if _adapt(self, seen, total) or total == n_arms:
            for arm in range(n_arms):
                load_key(self.tree, arm, _upper_bound(self, seen, arm))
            rebuild(self.tree)
        else:
            set_key(self.tree, winner(self.tree), _upper_bound(self, seen, winner(self.tree)))
        return add_pull(move, 0, winner(self.tree), 1)


@kernel
def _upper_bound(state: UCBEState, seen: StatArrays, arm: int) -> float:
    if seen.counts[arm] == state.most_pulls:
        return OUT
    return float(seen.means[arm] + state.scalars[0].bonus / math.sqrt(seen.counts[arm]))


@kernel
def _adapt(state: UCBEState, seen: StatArrays, total: int) -> bool:
    """If a phase has ended, set the bonus anew and say so."""
    scalars = state.scalars[0]
    before = scalars.phases_over
    while scalars.phases_over < len(state.phase_ends) and total >= state.phase_ends[scalars.phases_over]:
        scalars.phases_over += 1
    if scalars.phases_over == before:
        return False
    scalars.bonus = state.unit * math.sqrt(state.exploration / _complexity(seen, state.unit, scalars.phases_over))
    return True


@lazy_kernel()
def _complexity(seen: StatArrays, unit: float, n_worst: int) -> float:
    """Return the complexity H2 of the worst arms alone, which is the largest rank / gap ** 2."""
    rising = seen.means[np.argsort(seen.means, kind="mergesort")]
    most = 0.0
    for place in range(n_worst):
        gap = max((rising[-1] - rising[place]) / unit, _LEAST_GAP)
        most = max(most, (len(rising) - place) / (gap * gap))
    return most


def _new_state(
    problem: Problem, rng: Generator, budget: int, exploration: float, complexity: float, phase_ends: Ints
) -> UCBEState:
    unit = 2 * known_sigma(problem)
    scalars = np.zeros(1, _SCALARS)
    scalars["bonus"] = unit * math.sqrt(exploration / complexity)
    return UCBEState(
        tree=new_tournament(rng.permutation(problem.n_arms)),
        budget=budget,
        most_pulls=problem.n_items or problem.budget,
        phase_ends=phase_ends,
        unit=unit,
        exploration=exploration,
        scalars=scalars,
    )


@dataclass
class UCBE(Compiled):
    """Pull the arm with the highest mean + sqrt(a / pulls), in units of 2 sigma. It spends `share` of the budget.

    Given the instance's complexity `h`, a is 2 * budget / h, as in its paper, and the agent is only a reference.
    """

    a: float = option("The weight of exploration.", 1.0, between(0))
    share: float = option("The share of the budget to spend.", 1.0, between(0, 1))
    h: float | None = option("The instance's complexity, from which a then follows.", check=between(0, strict=True))
    questions = ("best_arm",)
    designs = INDEPENDENT_OR_SHARED
    guarantee = FIXED_BUDGET
    claims_delta = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.h is not None:
            if self.a != UCBE.a:
                raise ValueError("give a or h, not both")
            self.guarantee = heuristic("it is told the complexity, and spends a fixed budget", is_told_more=True)

    def build(self, problem: Problem, rng: Generator) -> UCBEState:
        budget = self.share_of_budget(self.share)
        exploration = self.a if self.h is None else 2.0 * budget
        return _new_state(problem, rng, budget, exploration, self.h or 1.0, phase_ends=np.zeros(0, np.int64))


@dataclass
class AdaptiveUCBE(Compiled):
    """UCB-E with a = `c` * budget / H, where H is estimated whenever a phase of successive rejects would end."""

    c: float = option("The weight of exploration, relative to the budget over the complexity.", 1.0, between(0))
    questions = ("best_arm",)
    guarantee = FIXED_BUDGET
    claims_delta = False

    def build(self, problem: Problem, rng: Generator) -> UCBEState:
        n_arms = problem.n_arms
        each = pulls_by_phase(n_arms, problem.budget)[:-1]
        phase_ends = each.cumsum() + each * np.arange(n_arms - 1, 0, -1)
        return _new_state(problem, rng, problem.budget, self.c * problem.budget, n_arms, phase_ends)
