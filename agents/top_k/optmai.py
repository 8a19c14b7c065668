"""OptMAI (Zhou, Chen and Li, 2014): drop the worst quarter while arms are many, then accept and reject.

Unlike the printed algorithm, it reuses earlier samples, carries unspent pulls over and scales its rounds to add up to
the budget. Without that, it spends a fraction of the budget and loses to uniform sampling for large k.
"""

import math
from dataclasses import dataclass

from numpy.random import Generator

from bandit_envs.agents.top_k.rounds import Rounds
from bandit_envs.game.guarantee import heuristic
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import Stats
from bandit_envs.inputs import checks


@dataclass
class OptMAI(Rounds):
    """Quartile elimination, with the share `beta` ** r of the budget in round r.

    `variant=slides` ends with uniform sampling instead of accepting and rejecting. `budget=derived` spends the paper's
    bound for the problem's epsilon and delta, with a constant of 1.
    """

    beta: float = 0.8
    variant: str = "accept-reject"
    budget: str = "all"

    def __post_init__(self) -> None:
        self.beta = checks.number("beta", self.beta, 0.75, 1, strict=True)
        checks.choice("variant", self.variant, ("accept-reject", "slides"))
        self.claims_delta = checks.choice("budget", self.budget, ("all", "derived")) == "derived"
        if self.claims_delta:
            self.guarantee = heuristic("it aims at epsilon and delta with the paper's bound, whose constant is unknown")

    def start(self, problem: Problem, rng: Generator) -> None:
        self.seeks_the_worst = 2 * problem.k > problem.n_arms
        super().start(problem, rng)
        self._sought = self.need
        self._budget = problem.budget
        if self.claims_delta and self.need:
            if problem.epsilon == 0:
                raise Refusal("budget=derived needs an epsilon above 0")
            accuracy = problem.epsilon * problem.k / self.need / (2 * problem.sigma)
            bound = problem.n_arms / accuracy**2 * (1 - math.log(problem.delta) / self.need)
            self._budget = max(math.ceil(bound - 1e-9), problem.n_arms)
            self.require_budget(self._budget, "for this epsilon and delta")
        self._all_shares = 1.0 if self.variant == "slides" else 1 - self.beta ** _most_rounds(problem.n_arms)

    def plan(self, stats: Stats) -> int:
        share = 1.0 if self._ends_uniformly() else (1 - self.beta ** (self.round + 1)) / self._all_shares
        target = min(math.floor(self._budget * share + 1e-9), self._budget)
        fewest = 1 if self.round == 0 else 0
        return max((target - stats.total) // len(self.open), fewest)

    def shrink(self, stats: Stats) -> None:
        keep = 3 * len(self.open) // 4
        if self._ends_uniformly():
            self.keep_best(stats, self.need)
        elif len(self.open) >= 4 * self._sought:
            self.keep_best(stats, keep)
        else:
            self.accept_or_reject(stats, len(self.open) - keep)

    def _ends_uniformly(self) -> bool:
        return self.variant == "slides" and len(self.open) <= 4 * self._sought


def _most_rounds(n_arms: int) -> int:
    """How often a quarter can be dropped before one arm is left."""
    rounds = 0
    while n_arms > 1:
        n_arms = 3 * n_arms // 4
        rounds += 1
    return rounds
