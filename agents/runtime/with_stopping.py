"""A proved stopping rule for any sampling rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent, BuiltIn
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, arrays_of
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import proved_rule


def with_stopping(sampler: Any) -> Agent:
    """A sampling rule of your own, stopped by the pair mixture, which is proved whatever the sampler does.

    The sampler is an agent, or a function from `stats` to an arm or a `Pull`. From the moment that it answers, the
    leader and the arm that holds up the proof are pulled in its place.
    """
    return WithStopping(sampler)


@dataclass
class WithStopping(BuiltIn):
    sampler: Any
    questions = ("best_arm",)
    guarantee = PROVED

    def __post_init__(self) -> None:
        if not callable(getattr(self.sampler, "act", self.sampler)):
            raise ValueError(f"the sampler must be an agent or a function of stats, not {self.sampler!r}")
        self.name = f"with_stopping({getattr(self.sampler, '__name__', type(self.sampler).__name__)})"

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rule = proved_rule(problem)
        self.guarantee = self._rule.guarantee
        self._tie_order = rng.permutation(problem.n_arms)
        self._gave_up = False
        if hasattr(self.sampler, "reset"):
            self.sampler.reset(problem, rng)

    def act(self, stats: Stats) -> Move:
        picks, arm = self._rule.check(arrays_of(stats), stats.total, self._tie_order)
        if arm is None:
            return Answer(QUESTIONS[self.problem.question].encoding.choice(picks))
        if not self._gave_up:
            move = getattr(self.sampler, "act", self.sampler)(stats)
            if not isinstance(move, Answer):
                return Pull(move) if isinstance(move, int | np.integer) else move
            self._gave_up = True
        return Pull(arm, max(1, int(stats.counts[arm]) // 20))
