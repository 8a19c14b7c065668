"""Rewards of 0 or 1."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.family import Bounds, ExponentialFamily, Noise, Rewards
from bandit_envs.arms.source import Memory
from bandit_envs.arrays import Floats


class Bernoulli(NamedTuple):
    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        return 1.0 if rng.random() < mean else 0.0

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        successes = float(rng.binomial(times, mean))
        return successes, successes * (times - successes) / times


class BernoulliFamily(ExponentialFamily):
    name = "bernoulli"
    is_sub_gaussian = True
    is_binary = True
    default_threshold = 0.5

    def rewards(self, sigma: float | None, bounds: Bounds | None) -> Rewards:
        if sigma not in (None, 0.5) or bounds not in (None, (0.0, 1.0)):
            raise ValueError(
                "Bernoulli rewards have sigma 0.5 and bounds (0, 1); for another, use distribution='gaussian'"
            )
        return Rewards(Bernoulli(), Noise(self, 0.5, (0.0, 1.0)))

    def divergence(self, means: Floats, others: Floats | float, sigma: float) -> Floats:
        """By log1p, which keeps the digits of a tiny gap. `others` are kept just inside (0, 1), so it is finite."""
        others = np.clip(others, 1e-15, 1 - 1e-15)
        with np.errstate(divide="ignore", invalid="ignore"):
            of_successes = np.where(means > 0, -means * np.log1p((others - means) / means), 0.0)
            of_failures = np.where(means < 1, (means - 1) * np.log1p((means - others) / (1 - means)), 0.0)
        return np.abs(of_successes + of_failures)

    def variance(self, means: Floats, sigma: float) -> Floats:
        return means * (1 - means)

    def best_arm_times(self, means: Floats, sigma: float) -> Floats:
        from bandit_envs.arms.allocation import characteristic_times  # loads numba

        return characteristic_times(means.clip(1e-13, 1 - 1e-13), binary=True)

    def log_likelihood(self, means: Floats, sigma: float) -> tuple[Floats, Floats]:
        inside = means.clip(1e-9, 1 - 1e-9)
        return np.log(inside / (1 - inside)), np.log1p(-inside)
