"""The AH paper's baselines for the sign: rounds of fresh samples, each tested by Hoeffding's inequality."""

import math
from abc import abstractmethod
from dataclasses import dataclass

from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import Stats


class BatchTest(BuiltIn):
    questions = ("sign",)
    guarantee = PROVED

    @abstractmethod
    def confidence(self, round_: int) -> float:
        """Return a round's sample size, times the square of its margin."""

    def start(self, problem: Problem, rng: Generator) -> None:
        self._round = 0
        self.require_budget(self._sample_size(1), "for its first round")

    def act(self, stats: Stats) -> Move:
        problem = self.problem
        if self._round:
            lead = stats.last_sums[0] / self._sample_size(self._round) - problem.threshold
            if abs(lead) + problem.epsilon > 2 * known_sigma(problem) * _margin(self._round):
                return Answer(1 if lead > 0 else -1)
        self._round += 1
        return Pull(0, min(self._sample_size(self._round), problem.budget + 1))

    def _sample_size(self, round_: int) -> int:
        return math.ceil(self.confidence(round_) / _margin(round_) ** 2)


@dataclass
class ExpGapTest(BatchTest):
    """Chen and Li's exponential-gap sign test."""

    def confidence(self, round_: int) -> float:
        return 2 * math.log(20 * round_**2 / self.problem.delta)


@dataclass
class KarpKleinberg(BatchTest):
    """Karp and Kleinberg's sign test."""

    def confidence(self, round_: int) -> float:
        return 4 * math.log(round_ + 2 / self.problem.delta + 1)


def _margin(round_: int) -> float:
    return math.exp(-round_) / 2
