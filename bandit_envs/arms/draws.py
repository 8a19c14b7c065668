"""Drawing from any sampler, in Python or in a kernel."""

from numpy.random import Generator

from bandit_envs.arms.noise import Sampler
from bandit_envs.jit import dispatched


@dispatched
def draw(sampler: Sampler, mean: float, source: int, rng: Generator) -> float:
    return sampler.draw(mean, source, rng)


@dispatched
def draw_batch(sampler: Sampler, mean: float, source: int, times: int, rng: Generator) -> tuple[float, float]:
    return sampler.draw_batch(mean, source, times, rng)
