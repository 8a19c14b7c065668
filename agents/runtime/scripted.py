"""Agents written as generators, for algorithms whose subroutines call subroutines."""

from abc import abstractmethod
from collections.abc import Generator
from typing import Any, TypeVar, cast

import numpy as np

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.arrays import Floats
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats

Result = TypeVar("Result")
Script = Generator[Pull, Floats, Result]  # It yields pulls, and is sent the sum of each entry's rewards.


class Scripted(BuiltIn):
    """An agent whose episode is one generator. Each of its pulls has a single number of `times` for all its arms."""

    @abstractmethod
    def script(self, rng: np.random.Generator) -> Script[int]:
        """Yield the pulls of the whole episode, and return the answer."""

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**63))
        self._sums: list[Floats] = []  # This is all that the script has been sent.
        self._running: Script[int] | None = self._replay()
        if isinstance(self._move, Pull):
            self.require_budget(_times(self._move) * np.size(self._move.arm), "for its first round")

    def act(self, stats: Stats) -> Move:
        if self._running is None:
            self._running = self._replay()
        if stats.total:
            self._sums.append(stats.last_sums.copy())
            self._move = _advance(self._running, self._sums[-1])
        if isinstance(self._move, Answer):
            return self._move
        # Past the budget, any number is as good as another, and this one fits in 64 bits.
        return Pull(self._move.arm, min(_times(self._move), self.problem.budget + 1))

    def _replay(self) -> Script[int]:
        """Return a new script, brought up to the last move."""
        script = self.script(np.random.default_rng(self._seed))
        self._move = _advance(script, None)
        for sums in self._sums:
            self._move = _advance(script, sums)
        return script

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_running": None}  # A generator cannot be pickled, but it can be played again.


def _advance(script: Script[int], sums: Floats | None) -> Pull | Answer:
    """Return the script's next move. There are no sums before its first."""
    try:
        return next(script) if sums is None else script.send(sums)
    except StopIteration as end:
        return Answer(end.value)


def _times(pull: Pull) -> int:
    return cast(int, pull.times)
