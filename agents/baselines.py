"""Agents for every question that do not adapt."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.game.guarantee import FIXED_BUDGET, Assumption, heuristic, proved
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import Stats
from bandit_envs.inputs import checks
from bandit_envs.questions import QUESTIONS, require_question

_WITHIN_EPSILON = proved(
    "within epsilon with probability 1 - delta if the noise is sigma-sub-Gaussian", Assumption.SUB_GAUSSIAN
)


@dataclass
class Uniform(BuiltIn):
    """Pull every arm equally often, then answer with the empirical leaders.

    It spends the whole budget, or `pulls` on each arm. `budget=derived` takes as many as Hoeffding's inequality needs
    for the problem's epsilon and delta.
    """

    pulls: int | None = None
    budget: str = "all"
    questions = tuple(QUESTIONS)

    def __post_init__(self) -> None:
        self.claims_delta = checks.choice("budget", self.budget, ("all", "derived")) == "derived"
        self.guarantee = FIXED_BUDGET
        if self.claims_delta:
            self.guarantee = _WITHIN_EPSILON
        if self.pulls is not None:
            self.pulls = checks.integer("pulls", self.pulls, 1)
            if self.claims_delta:
                raise ValueError("give pulls or budget=derived, not both")

    def start(self, problem: Problem, rng: Generator) -> None:
        self._each = _hoeffding_pulls(problem) if self.claims_delta else self.pulls or problem.budget // problem.n_arms
        if problem.question == "top_k" and problem.k == problem.n_arms:
            self._each = 0
        else:
            purpose = "for this epsilon and delta" if self.claims_delta else "to pull all arms equally often"
            self.require_budget(max(self._each, 1) * problem.n_arms, purpose)
        self._tie_breaks = rng.random(problem.n_arms)

    def act(self, stats: Stats) -> Move:
        if self._each and not stats.total:
            return Pull(np.arange(self.problem.n_arms), self._each)
        question = QUESTIONS[self.problem.question]
        return Answer(question.choice(question.leaders(self.problem, stats.counts, stats.means, self._tie_breaks)))


@dataclass
class Random(BuiltIn):
    """At each move, pull a random arm or give a random answer, with equal chances."""

    questions = tuple(QUESTIONS)
    guarantee = heuristic("it ignores the rewards")
    claims_delta = False

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rng = rng

    def act(self, stats: Stats) -> Move:
        problem, question = self.problem, QUESTIONS[self.problem.question]
        if stats.total < problem.budget and self._rng.random() < 0.5:
            return Pull(int(self._rng.integers(problem.n_arms)))
        return Answer(question.choice(self._rng.permutation(question.n_choices(problem))[: problem.k]))


def _hoeffding_pulls(problem: Problem) -> int:
    """Pulls of each arm, by a union bound over the answers or the pairs that could be wrong."""
    require_question(problem, ("sign", "best_arm", "top_k", "ranking"), "derived budget")
    if problem.epsilon == 0:
        raise Refusal("budget=derived needs an epsilon above 0")
    n, k = problem.n_arms, problem.k
    if problem.question == "sign":
        means_compared, log_errors, margin = 1, 0.0, problem.epsilon
    elif problem.question == "ranking":
        means_compared, log_errors, margin = 2, math.log(max(n * (n - 1) / 2, 1)), problem.epsilon
    else:
        log_sets = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        means_compared, log_errors, margin = 2 * min(k, n - k), log_sets, k * problem.epsilon
    return math.ceil(2 * problem.sigma**2 * means_compared * (log_errors - math.log(problem.delta)) / margin**2)
