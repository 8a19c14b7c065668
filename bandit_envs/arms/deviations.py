"""These Gaussian arms each have a deviation of their own."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.distributions import Gaussian, GaussianFamily
from bandit_envs.arms.draws import draw, draw_batch
from bandit_envs.arms.family import Memory, Noise, Rewards
from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks


class UnequalGaussian(NamedTuple):
    deviations: Floats

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        return draw(Gaussian(self.deviations[arm]), mean, arm, pulls, memory, rng)

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        return draw_batch(Gaussian(self.deviations[arm]), mean, arm, pulls, times, memory, rng)


def as_deviations(values: Any) -> Floats:
    deviations = np.atleast_1d(checks.floats("deviations", values))
    if deviations.ndim != 1 or not deviations.size:
        raise ValueError(f"deviations must be one number or a flat list, not of shape {deviations.shape}")
    for extreme in (deviations.min(), deviations.max()):
        checks.number("each of the deviations", float(extreme), 0, strict=True)
    return deviations


def with_deviations(deviations: Floats, n_arms: int, sigma: float | None) -> Rewards:
    """Return the rewards of such arms. Agents are told `sigma`, if there is one, and never the deviations."""
    if len(deviations) not in (1, n_arms):
        raise ValueError(f"{len(deviations)} deviations were given for {n_arms} arms")
    if sigma is not None and sigma < deviations.max():
        raise ValueError(f"sigma = {sigma:g} is below one arm's deviation, {deviations.max():g}; leave sigma out")
    each = np.resize(deviations, n_arms)
    scale = sigma or float(deviations.min())
    noise = Noise(GaussianFamily(), scale, None, is_told=sigma is not None, deviations=each)
    return Rewards(UnequalGaussian(each), noise)
