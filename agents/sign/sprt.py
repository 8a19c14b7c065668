"""Sign tests that stop when the sum leaves a corridor of constant width."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.arms.family import FAMILIES
from bandit_envs.game.comparisons import ABOVE, BELOW
from bandit_envs.game.guarantee import PROVED, heuristic
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import REQUIRED, option

_NO_HORIZON = -1
_IF_THE_GAP_HOLDS = heuristic(
    "wrong with probability at most delta only if the true gap is at least the one it is told", is_told_more=True
)


class Corridor(NamedTuple):
    centre: float  # This is the reward that moves the walk neither way.
    height: float
    horizon: int  # After this many pulls it gives the empirical answer.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        walk = total * (seen.means[0] - self.centre)
        if abs(walk) >= self.height * (1 - 1e-9) or total == self.horizon:
            return answer(move, ABOVE if walk > 0 else BELOW)
        return add_pull(move, 0, 0, 1)


@dataclass
class SPRT(Compiled):
    """Wald's sequential probability ratio test. It is told the `gap`, so it is a reference and no competitor.

    It is proved where epsilon is at least `gap`, since any answer is right for a mean that is closer than that.
    """

    gap: float = option("The least distance of the mean from the threshold.", REQUIRED, between(0, strict=True))
    questions = ("sign",)
    guarantee = _IF_THE_GAP_HOLDS
    memoryless = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.requires = {"epsilon": self.gap}

    def build(self, problem: Problem, rng: Generator) -> Corridor:
        self.guarantee = PROVED if problem.epsilon >= self.gap else _IF_THE_GAP_HOLDS
        below = problem.threshold - self.gap
        above = problem.threshold + self.gap
        level = -math.log(problem.delta)
        if not FAMILIES[problem.family].is_binary or below <= 0 or above >= 1:
            height = level * known_sigma(problem) ** 2 / (2 * self.gap)
            return Corridor(centre=problem.threshold, height=height, horizon=_NO_HORIZON)
        # What a success adds to the log likelihood ratio, and what a failure takes from it.
        success = math.log(above / below)
        failure = math.log((1 - below) / (1 - above))
        return Corridor(centre=failure / (success + failure), height=level / (success + failure), horizon=_NO_HORIZON)
