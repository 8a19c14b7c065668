"""Drawing from any sampler, in Python or in a kernel."""

from numpy.random import Generator

from bandit_envs.arms.noise import RewardSource
from bandit_envs.jit import jit_method


@jit_method
def draw(reward_source: RewardSource, mean: float, source: int, rng: Generator) -> float:
    return reward_source.draw(mean, source, rng)


@jit_method
def draw_batch(
    reward_source: RewardSource, mean: float, source: int, times: int, rng: Generator
) -> tuple[float, float]:
    return reward_source.draw_batch(mean, source, times, rng)
