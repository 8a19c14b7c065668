"""Simulated arms are the hidden side of an episode. They draw from any reward source, in Python or in a kernel."""

from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.arms.family import Memory, RewardSource
from bandit_envs.arrays import Floats, Ints
from bandit_envs.jit import jit_method


class SimulatedArms(NamedTuple):
    source: RewardSource
    means: Floats
    identities: Ints  # These say where each arm stood before the shuffle.
    memory: Memory
    sigma: float

    def sample(self, arm: int, pulls: int, times: int, rng: Generator) -> tuple[float, float]:
        source, means, identities, memory, _ = self
        if times == 1:
            return draw(source, means[arm], identities[arm], pulls, memory, rng), 0.0
        return draw_batch(source, means[arm], identities[arm], pulls, times, memory, rng)


@jit_method
def draw(source: RewardSource, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
    return source.draw(mean, arm, pulls, memory, rng)


@jit_method
def draw_batch(
    source: RewardSource, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
) -> tuple[float, float]:
    return source.draw_batch(mean, arm, pulls, times, memory, rng)
