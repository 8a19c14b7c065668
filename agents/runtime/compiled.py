"""Agents that decide after each pull. Each is written once, as a kernel, and runs in Python or in a compiled loop.

Such an agent's state is a NamedTuple with a `decide` method. It writes its next pulls into `MoveBuffer` and returns how
many entries they have, or writes its picks there and returns `ANSWER`. Ties are broken by a permutation that is drawn
at the reset. A state that draws as it goes holds the agent's generator.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.arrays import Ints
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, for_kernels
from bandit_envs.jit import jit_method, kernel, lazy_kernel
from bandit_envs.questions.registry import QUESTIONS

ANSWER = 0
Records = NDArray[Any]  # Its dtype is a `record_type`, whose fields kernels read and write as attributes.


class MoveBuffer(NamedTuple):
    arms: Ints
    times: Ints


class Decider(Protocol):
    """A compiled agent's state for one episode. It sees `StatArrays` or, on shared items, `ItemArrays`."""

    def decide(self, seen: Any, total: int, move: MoveBuffer) -> int: ...


class Program(NamedTuple):
    """This is all that the compiled loop needs of an agent."""

    state: Decider
    move: MoveBuffer


class MayCompile(BuiltIn):
    @abstractmethod
    def program(self) -> Program | None:
        """Return, after a reset, what makes the same moves as `act`, or None if only `act` can play this episode."""


def program_of(agent: object) -> Program | None:
    return agent.program() if isinstance(agent, MayCompile) else None


class Compiled(MayCompile):
    state: Decider
    tries_each_arm: ClassVar[bool] = True

    @abstractmethod
    def build(self, problem: Problem, rng: Generator) -> Decider:
        """Return the state for one episode."""

    def start(self, problem: Problem, rng: Generator) -> None:
        if self.tries_each_arm:
            self.require_budget(problem.n_arms, "to try each arm once")
        self.state = self.build(problem, rng)
        entries = self.longest_move(problem)
        self.move = MoveBuffer(arms=np.zeros(entries, np.int64), times=np.zeros(entries, np.int64))

    def longest_move(self, problem: Problem) -> int:
        """Return the most entries that a move can have. Most agents name an arm once at most."""
        return problem.n_arms

    def program(self) -> Program | None:
        has_own_act = type(self).act is not Compiled.act
        return None if has_own_act else Program(self.state, self.move)

    def act(self, stats: Stats) -> Move:
        entries = _decide_once(self.state, for_kernels(stats, stats.last_sums), stats.total, self.move)
        if entries == ANSWER:
            return Answer(QUESTIONS[self.problem.question].encoding.choice(self.move.arms[: self.problem.k]))
        return as_pull(self.move, entries)


def as_pull(move: MoveBuffer, entries: int) -> Pull:
    if entries == 1:
        return Pull(move.arms.item(0), move.times.item(0))
    return Pull(move.arms[:entries].copy(), move.times[:entries].copy())


def record_type(**fields: type) -> np.dtype[np.void]:
    """Return a dtype of named numbers. A state is a tuple, so it keeps the numbers that change in an array of these."""
    return np.dtype((np.record, list(fields.items())), align=True)


@jit_method
def decide(state: Decider, seen: Any, total: int, move: MoveBuffer) -> int:
    return state.decide(seen, total, move)


@lazy_kernel(most_numbers=50_000)
def _decide_once(state: Decider, seen: Any, total: int, move: MoveBuffer) -> int:
    return decide(state, seen, total, move)


@kernel
def add_pull(move: MoveBuffer, entry: int, arm: int, times: int) -> int:
    """Write one entry, and return the number of entries up to it."""
    move.arms[entry] = arm
    move.times[entry] = times
    return entry + 1


@kernel
def pull_each_once(move: MoveBuffer) -> int:
    """Write a move that pulls every arm once, and return its number of entries."""
    for arm in range(len(move.arms)):
        add_pull(move, arm, arm, 1)
    return len(move.arms)


@kernel
def answer(move: MoveBuffer, pick: int) -> int:
    move.arms[0] = pick
    return ANSWER


@kernel
def batch(count: int, growth: float) -> int:
    """Return the pulls that grow a count by a share, which makes the number of decisions logarithmic."""
    return max(1, int(growth * count))
