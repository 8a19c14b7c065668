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
from bandit_envs.stopping.best_arm import leader_if_proved, new_glr_test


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
        self._referee, self._tie_order, self._gave_up = new_glr_test(problem), rng.permutation(problem.n_arms), False
        if hasattr(self.sampler, "reset"):
            self.sampler.reset(problem, rng)

    def act(self, stats: Stats) -> Move:
        leader, proved = leader_if_proved(self._referee, arrays_of(stats), stats.total, self._tie_order)
        if proved:
            return Answer(leader)
        if not self._gave_up:
            move = getattr(self.sampler, "act", self.sampler)(stats)
            if not isinstance(move, Answer):
                return Pull(move) if isinstance(move, int | np.integer) else move
            self._gave_up = True
        arm = min(leader, int(self._referee.witness[0]), key=lambda each: stats.counts[each])
        return Pull(arm, max(1, int(stats.counts[arm]) // 20))
