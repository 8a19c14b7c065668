"""Rewards of 0 or 1."""

from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.arms.noise import Noise


class Bernoulli(NamedTuple):
    def draw(self, mean: float, source: int, rng: Generator) -> float:
        return 1.0 if rng.random() < mean else 0.0

    def draw_batch(self, mean: float, source: int, times: int, rng: Generator) -> tuple[float, float]:
        successes = float(rng.binomial(times, mean))
        return successes, successes * (times - successes) / times


def bernoulli(sigma: float | None, bounds: tuple[float, float] | None) -> Noise:
    if sigma not in (None, 0.5) or bounds not in (None, (0.0, 1.0)):
        raise ValueError("Bernoulli rewards have sigma 0.5 and bounds (0, 1); for another, use distribution='gaussian'")
    return Noise(Bernoulli(), "bernoulli", 0.5, (0.0, 1.0))
