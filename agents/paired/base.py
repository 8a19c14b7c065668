"""What the agents share that play on shared items alone."""

from collections.abc import Mapping
from typing import Any, ClassVar

from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import Problem


class OnSharedItems(BuiltIn):
    designs = (SharedItems,)
    requires: ClassVar[Mapping[str, Any]] = {"paired": True}

    def start(self, problem: Problem, rng: Generator) -> None:
        self.n_items = problem.n_items or 0
        self.tie_order = rng.permutation(problem.n_arms)
