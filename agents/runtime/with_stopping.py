"""A proved stopping rule for any sampling rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import EITHER, Agent, BuiltIn
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Answer, Move, Pull, read_pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, evidence_of
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import proved_rule

SamplingFunction = Callable[[Stats], int | np.integer | Move]
_PULLS_PER_EXTRA = 20  # once the sampler has answered, a move adds one pull for each 20 that the arm has had


class SamplingAgent(Protocol):
    """An agent, whose `reset` is optional here."""

    def act(self, stats: Stats) -> int | np.integer | Move: ...


def with_stopping(sampler: SamplingAgent | SamplingFunction) -> Agent:
    """Give a sampling rule of your own a proved stopping rule for the best arm, the top k or a threshold.

    It is stopped by the problem's proved rule, which holds whatever the sampler does. From the moment that the sampler
    answers, and whenever it asks only for arms that have no shared items left, an arm that holds up the proof is pulled
    in its place.

    Args:
        sampler: An agent, or a function from `stats` to an arm or a `Pull`.

    Returns:
        An agent for `BestArm-v0`, `TopK-v0` and `Threshold-v0` that is wrong with probability at most delta.

    Raises:
        ValueError: If `sampler` is neither an agent nor a function.

    Example:
        >>> from bandit_envs.agents import with_stopping
        >>> def round_robin(stats):
        ...     return stats.counts.argmin()
        >>> agent = with_stopping(round_robin)
        >>> agent.name
        'with_stopping(round_robin)'
        >>> print(agent.guarantee)
        proved: wrong with probability at most delta if the noise is sigma-sub-Gaussian
    """
    return WithStopping(sampler)


@dataclass
class WithStopping(BuiltIn):
    sampler: SamplingAgent | SamplingFunction
    questions = ("best_arm", "top_k", "threshold")
    pairings = EITHER
    guarantee = PROVED

    def __post_init__(self) -> None:
        if not callable(self._sampling_function()):
            raise ValueError(f"the sampler must be an agent or a function of stats, not {self.sampler!r}")
        sampler_name = getattr(self.sampler, "__name__", type(self.sampler).__name__)
        self.name = f"with_stopping({sampler_name})"

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rule = proved_rule(problem)
        self.guarantee = self._rule.guarantee
        self._tie_order = rng.permutation(problem.n_arms)
        self._has_answered = False
        if hasattr(self.sampler, "reset"):
            self.sampler.reset(problem, rng)

    def act(self, stats: Stats) -> Move:
        picks, arm = self._rule.check(evidence_of(stats), stats.total, self._tie_order)
        if arm is None:
            return Answer(QUESTIONS[self.problem.question].encoding.choice(picks))
        if not self._has_answered:
            move = self._sampling_function()(stats)
            move = Pull(move) if isinstance(move, int | np.integer) else move
            self._has_answered = isinstance(move, Answer)
            if not self._has_answered and self._draws_something(move, stats):
                return move
        return Pull(arm, max(1, int(stats.counts[arm]) // _PULLS_PER_EXTRA))

    def _draws_something(self, move: Move, stats: Stats) -> bool:
        if not self.problem.paired:
            return True
        arms, times = read_pull(move, self.problem.n_arms)
        return bool((stats.counts[arms[times > 0]] != self.problem.n_items).any())

    def _sampling_function(self) -> SamplingFunction:
        return self.sampler.act if hasattr(self.sampler, "act") else self.sampler
