"""These arms draw their rewards from the user's own simulator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.family import Bounds, Memory, Rewards
from bandit_envs.arms.instances import as_means
from bandit_envs.arms.stated import stated_noise
from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks
from bandit_envs.simulator import Simulator


@dataclass(frozen=True)
class Simulated:
    simulator: Simulator
    bounds: tuple[float, float] | None

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        return checks.reward(f"simulated arm {arm}", self.simulator.sample(int(arm), rng), self.bounds)

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        rewards = np.fromiter((self.draw(mean, arm, pulls, memory, rng) for _ in range(times)), float)
        return float(rewards.sum()), float(rewards.var() * times)


def true_means(simulator: Any) -> Floats:
    if not hasattr(simulator, "means") or not callable(getattr(simulator, "sample", None)):
        raise ValueError("arms must be an object with `means`, the true means, and a method `sample(arm, rng)`")
    return as_means(simulator.means)


def simulated(simulator: Any, sigma: float | None, bounds: Bounds | None) -> Rewards:
    if bounds is None and getattr(simulator, "bounds", None) is not None:
        bounds = checks.interval("the simulator's bounds", simulator.bounds)
    if sigma is None and getattr(simulator, "sigma", None) is not None:
        sigma = checks.number("the simulator's sigma", simulator.sigma, 0, strict=True)
    if bounds is None and sigma is None:
        raise ValueError(
            "a simulator needs bounds, or sigma (its noise's sub-Gaussian scale): guarantees rest on it. "
            "If you know neither, give sigma='unknown'"
        )
    return Rewards(Simulated(simulator, bounds), stated_noise(sigma, bounds), follows_family=False)
