"""OptMAI (Zhou, Chen and Li, 2014): drop the worst quarter while arms are many, then accept and reject.

Unlike the printed algorithm, it reuses earlier samples, carries unspent pulls over and scales its rounds to add up to
the budget. Without that, it spends a fraction of the budget and loses to uniform sampling for large k.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.top_k.rounds import Rounds
from bandit_envs.game.guarantee import Assumption, heuristic, proved
from bandit_envs.game.moves import Answer, Move
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import Stats, arrays_of
from bandit_envs.inputs.checks import between, one_of
from bandit_envs.inputs.options import option, switch
from bandit_envs.stopping.swaps import SwapBound

_FIRST_PULLS = 4  # The proved form's first run has this many pulls an arm.
_PROMISE = proved(
    "within epsilon with probability 1 - delta if the noise is sigma-sub-Gaussian; "
    "the paper's count of pulls is not proved",
    Assumption.SUB_GAUSSIAN,
)


@dataclass
class OptMAI(Rounds):
    """Quartile elimination, with the share `beta` ** r of the budget in round r.

    `variant=slides` ends with uniform sampling instead of accepting and rejecting. `budget=derived` spends the paper's
    bound for the problem's epsilon and delta, with a constant of 1. `proved=true` runs it again and again, each time
    with twice the pulls, until the swap bound proves its answer.
    """

    beta: float = option(
        "The ratio of each round's pulls to those of the round before.", 0.8, between(0.75, 1, strict=True)
    )
    variant: str = option("How it ends: accept-reject or slides.", "accept-reject", one_of("accept-reject", "slides"))
    budget: str = option("all, or derived for the paper's bound.", "all", one_of("all", "derived"))
    proved: bool = switch("Repeat with twice the pulls until the answer is proved.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._is_derived = self.budget == "derived"
        self.claims_delta = self.proved or self._is_derived
        if self.proved and self._is_derived:
            raise ValueError("give proved=true or budget=derived, not both")
        if self.proved:
            self.guarantee = _PROMISE
        elif self._is_derived:
            self.guarantee = heuristic("it aims at epsilon and delta with the paper's bound, whose constant is unknown")

    def start(self, problem: Problem, rng: Generator) -> None:
        self.seeks_the_worst = 2 * problem.k > problem.n_arms
        super().start(problem, rng)
        self._sought = self.need
        self._budget = problem.budget
        self._earlier_pulls = 0  # These were made before the present run.
        if self.proved and self.need:
            self._budget = _FIRST_PULLS * problem.n_arms
            self._bound = SwapBound(problem, self.tie_breaks.argsort())
        elif self._is_derived and self.need:
            if problem.epsilon == 0:
                raise Refusal("budget=derived needs an epsilon above 0")
            accuracy = problem.epsilon * problem.k / self.need / (2 * known_sigma(problem))
            bound = problem.n_arms / accuracy**2 * (1 - math.log(problem.delta) / self.need)
            self._budget = max(math.ceil(bound - 1e-9), problem.n_arms)
            self.require_budget(self._budget, "for this epsilon and delta")
        self._all_shares = 1.0 if self.variant == "slides" else 1 - self.beta ** _most_rounds(problem.n_arms)

    def act(self, stats: Stats) -> Move:
        move = super().act(stats)
        if not (self.proved and self._sought and isinstance(move, Answer)):
            return move
        if self._bound.least(arrays_of(stats), np.asarray(move.choice)).regret <= self.problem.epsilon:
            return move
        self._earlier_pulls = stats.total
        self._budget *= 2
        self.open_all()
        return super().act(stats)

    def plan(self, stats: Stats) -> int:
        share = 1.0 if self._ends_uniformly() else (1 - self.beta ** (self.round + 1)) / self._all_shares
        target = min(math.floor(self._budget * share + 1e-9), self._budget)
        fewest = 1 if self.round == 0 else 0
        return max((self._earlier_pulls + target - stats.total) // len(self.open), fewest)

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
    """Return how often a quarter can be dropped before one arm is left."""
    rounds = 0
    while n_arms > 1:
        n_arms = 3 * n_arms // 4
        rounds += 1
    return rounds
