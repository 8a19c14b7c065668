"""APT (Locatelli, Gutzeit and Carpentier, 2016), for the arms above a threshold at a fixed budget."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import ANSWER, Compiled, MoveBuffer, add_pull, pull_each_once
from bandit_envs.agents.runtime.tournament import Tournament, load_key, new_tournament, rebuild, set_key, winner
from bandit_envs.arrays import Bools
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel


class APTState(NamedTuple):
    tree: Tournament
    threshold: float
    precision: float
    budget: int
    ties_go_above: Bools

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        n_arms = len(seen.counts)
        if total == self.budget:
            for arm in range(n_arms):
                is_tied = seen.means[arm] == self.threshold
                move.arms[arm] = self.ties_go_above[arm] if is_tied else seen.means[arm] > self.threshold
            return ANSWER
        if total == 0:
            return pull_each_once(move)
        if total == n_arms:
            for arm in range(n_arms):
                load_key(self.tree, arm, _priority(self, seen, arm))
            rebuild(self.tree)
        else:
            set_key(self.tree, winner(self.tree), _priority(self, seen, winner(self.tree)))
        return add_pull(move, 0, winner(self.tree), 1)


@kernel
def _priority(state: APTState, seen: StatArrays, arm: int) -> float:
    """Return minus the paper's index, so that the arm to pull wins the tournament."""
    return -math.sqrt(seen.counts[arm]) * (abs(seen.means[arm] - state.threshold) + state.precision)


@dataclass
class APT(Compiled):
    """Pull the arm with the least sqrt(pulls) * (distance to the threshold + epsilon)."""

    questions = ("threshold",)
    guarantee = FIXED_BUDGET
    claims_delta = False

    def build(self, problem: Problem, rng: Generator) -> APTState:
        return APTState(
            tree=new_tournament(rng.permutation(problem.n_arms)),
            threshold=float(problem.threshold),
            precision=float(problem.epsilon),
            budget=problem.budget,
            ties_go_above=rng.random(problem.n_arms) < 0.5,
        )
