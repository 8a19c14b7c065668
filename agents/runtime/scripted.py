"""Agents written as generators, for algorithms whose subroutines call subroutines."""

from abc import abstractmethod
from collections.abc import Generator
from typing import Any, TypeVar

import numpy as np

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.arrays import Floats
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats

Result = TypeVar("Result")
Script = Generator[Pull, Floats, Result]  # yields pulls, and is sent the sum of each entry's rewards


class Scripted(BuiltIn):
    @abstractmethod
    def script(self, rng: np.random.Generator) -> Script[Any]:
        """The whole episode. It returns the answer."""

    def start(self, problem: Problem, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**63))
        self._sums: list[Floats] = []
        self._running: Script[Any] | None = None
        if isinstance(first := self._resume(), Pull):
            self.require_budget(int(first.times) * np.size(first.arm), "for its first round")  # type: ignore[arg-type]

    def act(self, stats: Stats) -> Move:
        if self._running is None:
            self._resume()
        if stats.total:
            self._sums.append(stats.last_sums.copy())
            self._send(self._sums[-1])
        move = self._move
        # Past the budget, any number is as good as another, and this one fits in 64 bits.
        return Pull(move.arm, min(move.times, self.problem.budget + 1)) if isinstance(move, Pull) else move  # type: ignore

    def _resume(self) -> Move:
        self._running = self.script(np.random.default_rng(self._seed))
        for sums in (None, *self._sums):
            self._send(sums)
        return self._move

    def _send(self, sums: Any) -> None:
        assert self._running is not None
        try:
            self._move: Move = self._running.send(sums)
        except StopIteration as end:
            self._move = Answer(end.value)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_running": None}  # a generator cannot be pickled, but it can be played again
