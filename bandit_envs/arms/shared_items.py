"""These arms share items. An episode's memory fixes the items and their order, so a pull draws nothing."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.draws import draw
from bandit_envs.arms.family import Bounds, Memory, Rewards, RewardSource
from bandit_envs.arms.stated import stated_noise
from bandit_envs.arrays import Floats
from bandit_envs.jit import kernel

# Two arms' luck on one item correlates by this. Their 0-or-1 scores then correlate by 0.6, as models' do.
_CORRELATION = 0.8


class ReplayedItems(NamedTuple):
    """The memory lists the columns of `scores`, in the episode's order."""

    scores: Floats  # This has a row for each arm.
    n_items: int
    is_population: bool  # If so, the items are drawn with replacement.

    def new_memory(self, rng: Generator, episodes: int, n_arms: int) -> Memory:
        if self.is_population:
            return rng.integers(self.scores.shape[1], size=(episodes, self.n_items))
        return rng.permuted(np.tile(np.arange(self.n_items), (episodes, 1)), axis=1)

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        return self.scores[arm, memory[pulls]]

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        return _draw_each(self, mean, arm, pulls, times, memory, rng)


class DrawnItems(NamedTuple):
    """These are items of varying difficulty, on which arms pass or fail.

    The memory holds each cell's hardness, which is uniform from 0 to 1, and an arm passes where that is below its mean.
    In a table an arm's hardnesses are evenly spaced, so that it passes exactly its share of the items.
    """

    n_items: int
    is_population: bool

    def new_memory(self, rng: Generator, episodes: int, n_arms: int) -> Memory:
        from scipy.special import ndtr

        difficulty = rng.standard_normal((episodes, 1, self.n_items))
        hardness = rng.standard_normal((episodes, n_arms, self.n_items))  # So far, this is each cell's luck.
        hardness *= np.sqrt(1 - _CORRELATION)
        hardness += np.sqrt(_CORRELATION) * difficulty
        if self.is_population:
            ndtr(hardness, out=hardness)
        else:
            cells = hardness.argsort()
            cells += np.arange(0, hardness.size, self.n_items).reshape(episodes, n_arms, 1)
            hardness.ravel()[cells] = (np.arange(self.n_items) + 0.5) / self.n_items
        return hardness.reshape(episodes, -1)

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        return 1.0 if memory[arm * self.n_items + pulls] < mean else 0.0

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        return _draw_each(self, mean, arm, pulls, times, memory, rng)


def replayed_items(scores: Floats, bounds: Bounds, n_items: int, *, is_population: bool) -> Rewards:
    source = ReplayedItems(np.ascontiguousarray(scores), n_items, is_population)
    is_binary = bounds == (0.0, 1.0) and bool(np.isin(scores, bounds).all())
    noise = stated_noise(None, bounds, is_binary=is_binary)
    return Rewards(source, noise, follows_family=False, new_memory=source.new_memory)


def drawn_items(n_items: int, *, is_population: bool) -> Rewards:
    source = DrawnItems(n_items, is_population)
    return Rewards(source, stated_noise(None, (0.0, 1.0), is_binary=True), new_memory=source.new_memory)


@kernel
def _draw_each(
    source: RewardSource, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
) -> tuple[float, float]:
    total = 0.0
    for place in range(pulls, pulls + times):
        total += draw(source, mean, arm, place, memory, rng)
    scatter = 0.0
    for place in range(pulls, pulls + times):
        scatter += (draw(source, mean, arm, place, memory, rng) - total / times) ** 2
    return total, scatter
