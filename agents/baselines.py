"""Agents for every question that do not adapt."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import INDEPENDENT_OR_SHARED, BuiltIn, EveryQuestion
from bandit_envs.game.guarantee import FIXED_BUDGET, PROVED, Assumption, heuristic, proved
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.checks import one_of, whole
from bandit_envs.inputs.options import option
from bandit_envs.questions.registry import QUESTIONS

_WITHIN_EPSILON = proved(
    "within epsilon with probability 1 - delta if the noise is sigma-sub-Gaussian", Assumption.SUB_GAUSSIAN
)


@dataclass
class Uniform(BuiltIn):
    """Pull every arm equally often, then answer with the empirical leaders.

    It spends the whole budget, or `pulls` on each arm. `budget=derived` takes as many as Hoeffding's inequality needs
    for the problem's epsilon and delta.
    """

    pulls: int | None = option("The pulls of each arm. Default: an equal part of the budget.", check=whole(1))
    budget: str = option(
        "all, or derived for as many as Hoeffding's inequality needs.", "all", one_of("all", "derived")
    )
    questions = EveryQuestion()
    designs = INDEPENDENT_OR_SHARED

    def __post_init__(self) -> None:
        super().__post_init__()
        self.claims_delta = self.budget == "derived"
        self.guarantee = _WITHIN_EPSILON if self.claims_delta else FIXED_BUDGET
        if self.claims_delta and self.pulls is not None:
            raise ValueError("give pulls or budget=derived, not both")

    def start(self, problem: Problem, rng: Generator) -> None:
        question = QUESTIONS[problem.question]
        if self.claims_delta:
            if not (problem.epsilon or problem.slack):
                raise Refusal("budget=derived needs an epsilon above 0")
            self._pulls_each = question.fixed_sample_size(problem)
            self.guarantee = PROVED if problem.slack else _WITHIN_EPSILON
        else:
            self._pulls_each = self.pulls or problem.budget // problem.n_arms
        if question.needs_no_pulls(problem):
            self._pulls_each = 0
        else:
            purpose = "for this epsilon and delta" if self.claims_delta else "to pull all arms equally often"
            self.require_budget(max(self._pulls_each, 1) * problem.n_arms, purpose)
        self._tie_breaks = rng.random(problem.n_arms)

    def act(self, stats: Stats) -> Move:
        if self._pulls_each and not stats.total:
            return Pull(np.arange(self.problem.n_arms), self._pulls_each)
        question = QUESTIONS[self.problem.question]
        leaders = question.leaders(self.problem, stats.counts, stats.means, self._tie_breaks)
        return Answer(question.encoding.choice(leaders))


@dataclass
class Random(BuiltIn):
    """At each move, pull a random arm or give a random answer, with equal chances."""

    questions = EveryQuestion()
    designs = INDEPENDENT_OR_SHARED
    guarantee = heuristic("it ignores the rewards")
    claims_delta = False

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rng = rng

    def act(self, stats: Stats) -> Move:
        problem = self.problem
        if stats.total < problem.budget and self._rng.random() < 0.5:
            arm = int(self._rng.integers(problem.n_arms))
            if stats.counts[arm] != problem.design.most_pulls:
                return Pull(arm)
        encoding = QUESTIONS[problem.question].encoding
        return Answer(encoding.choice(encoding.random_picks(problem, self._rng)))
