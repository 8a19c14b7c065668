"""Gaussian rewards of one known deviation."""

import math
from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.arms.noise import Noise


class Gaussian(NamedTuple):
    sigma: float

    def draw(self, mean: float, source: int, rng: Generator) -> float:
        return mean + self.sigma * rng.standard_normal()

    def draw_batch(self, mean: float, source: int, times: int, rng: Generator) -> tuple[float, float]:
        total = mean * times + self.sigma * math.sqrt(times) * rng.standard_normal()
        return total, self.sigma * self.sigma * rng.chisquare(times - 1.0)


def gaussian(sigma: float | None, bounds: tuple[float, float] | None) -> Noise:
    if bounds is not None:
        raise ValueError("Gaussian rewards have no bounds; leave bounds out, or use distribution='bernoulli'")
    return Noise(Gaussian(sigma or 0.5), "gaussian", sigma or 0.5, None)
