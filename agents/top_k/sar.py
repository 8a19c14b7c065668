"""Successive accepts and rejects (Bubeck, Wang and Viswanathan, 2013): one arm is closed in each phase."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.top_k.rounds import Rounds
from bandit_envs.arrays import Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats


def pulls_by_phase(n_arms: int, budget: int) -> Ints:
    """Return each survivor's pulls at the end of the phase with n_arms, n_arms - 1, ..., 1 survivors."""
    sizes = np.arange(n_arms, 0, -1)
    harmonic = 0.5 + (1 / sizes[:-1]).sum()
    return np.ceil((budget - n_arms) / (harmonic * sizes)).clip(1).astype(np.int64)


@dataclass
class SAR(Rounds):
    """Successive accepts and rejects."""

    def start(self, problem: Problem, rng: Generator) -> None:
        super().start(problem, rng)
        self._pulls_by_phase = pulls_by_phase(problem.n_arms, problem.budget)

    def plan(self, stats: Stats) -> int:
        return int(self._pulls_by_phase[-len(self.open)] - stats.counts[self.open[0]])

    def shrink(self, stats: Stats) -> None:
        phases = self._pulls_by_phase[-len(self.open) :]
        # This also closes an arm for each phase that adds no pulls.
        self.accept_or_reject(stats, int(phases.searchsorted(phases[0], "right")))
