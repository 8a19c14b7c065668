"""The built-in distributions are Gaussian rewards of one known deviation, and Bernoulli rewards of 0 or 1."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.family import Bounds, ExponentialFamily, Memory, Noise, Rewards
from bandit_envs.arrays import Floats


class Gaussian(NamedTuple):
    sigma: float

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        return mean + self.sigma * rng.standard_normal()

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        total = mean * times + self.sigma * math.sqrt(times) * rng.standard_normal()
        return total, self.sigma * self.sigma * rng.chisquare(times - 1.0)


class GaussianFamily(ExponentialFamily):
    name = "gaussian"
    is_sub_gaussian = True
    is_gaussian = True
    is_location_family = True

    def rewards(self, sigma: float | None, bounds: Bounds | None) -> Rewards:
        if bounds is not None:
            raise ValueError("Gaussian rewards have no bounds; leave bounds out, or use distribution='bernoulli'")
        sigma = sigma or 0.5
        return Rewards(Gaussian(sigma), Noise(self, sigma, None))

    def divergence(self, means: Floats, others: Floats | float, sigma: float) -> Floats:
        return ((means - others) / sigma) ** 2 / 2

    def variance(self, means: Floats, sigma: float) -> float:
        return sigma**2

    def best_arm_times(self, means: Floats, sigma: float, prices: Floats) -> Floats:
        from bandit_envs.arms.divergences import characteristic_times  # This loads numba.

        return characteristic_times(means / sigma, prices, binary=False)

    def log_likelihood(self, means: Floats, sigma: float) -> tuple[Floats, Floats]:
        return means / sigma**2, -0.5 * (means / sigma) ** 2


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
        """This uses log1p, which keeps the digits of a tiny gap.

        `others` stay just inside (0, 1), so the result is finite.
        """
        others = np.clip(others, 1e-15, 1 - 1e-15)
        with np.errstate(divide="ignore", invalid="ignore"):
            of_successes = np.where(means > 0, -means * np.log1p((others - means) / means), 0.0)
            of_failures = np.where(means < 1, (means - 1) * np.log1p((means - others) / (1 - means)), 0.0)
        return np.abs(of_successes + of_failures)

    def variance(self, means: Floats, sigma: float) -> Floats:
        return means * (1 - means)

    def best_arm_times(self, means: Floats, sigma: float, prices: Floats) -> Floats:
        from bandit_envs.arms.divergences import characteristic_times  # This loads numba.

        return characteristic_times(means.clip(1e-13, 1 - 1e-13), prices, binary=True)

    def log_likelihood(self, means: Floats, sigma: float) -> tuple[Floats, Floats]:
        inside = means.clip(1e-9, 1 - 1e-9)
        return np.log(inside / (1 - inside)), np.log1p(-inside)
