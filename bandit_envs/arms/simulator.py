"""Arms that the user simulates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.noise import Noise
from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks


class Simulator(Protocol):
    """What the `arms` argument takes. It may also have `names`, and `bounds` or `sigma` in place of the arguments."""

    @property
    def means(self) -> Sequence[float] | Floats:
        """The true means. They score the answer, and no agent sees them."""

    def sample(self, arm: int, rng: Generator) -> float:
        """One reward, with `rng` as its only source of chance."""


@dataclass(frozen=True)
class Simulated:
    simulator: Simulator
    bounds: tuple[float, float] | None

    def draw(self, mean: float, source: int, rng: Generator) -> float:
        return checks.reward(f"simulated arm {source}", self.simulator.sample(int(source), rng), self.bounds)

    def draw_batch(self, mean: float, source: int, times: int, rng: Generator) -> tuple[float, float]:
        rewards = np.fromiter((self.draw(mean, source, rng) for _ in range(times)), float)
        return float(rewards.sum()), float(rewards.var() * times)


def simulated(simulator: Any, sigma: float | None, bounds: tuple[float, float] | None) -> Noise:
    if not hasattr(simulator, "means") or not callable(getattr(simulator, "sample", None)):
        raise ValueError("arms must be an object with `means`, the true means, and a method `sample(arm, rng)`")
    if bounds is None and getattr(simulator, "bounds", None) is not None:
        bounds = checks.interval("the simulator's bounds", simulator.bounds)
    if sigma is None and getattr(simulator, "sigma", None) is not None:
        sigma = checks.number("the simulator's sigma", simulator.sigma, 0, strict=True)
    if bounds is not None:
        return Noise(Simulated(simulator, bounds), "bounded", sigma or (bounds[1] - bounds[0]) / 2, bounds)
    if sigma is None:
        raise ValueError("a simulator needs bounds, or sigma (its noise's sub-Gaussian scale): guarantees rest on it")
    return Noise(Simulated(simulator, None), "gaussian", sigma, None)
