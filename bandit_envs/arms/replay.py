"""Arms replayed from a table: a pull draws one of the arm's rows, with replacement."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.bernoulli import bernoulli
from bandit_envs.arms.draws import draw
from bandit_envs.arms.noise import Noise
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.tally import origin_near
from bandit_envs.jit import kernel
from bandit_envs.tables.table import Table


class Replay(NamedTuple):
    """A `Table` laid out for drawing. Arm a owns the entries from `starts[a]` up to `starts[a + 1]`."""

    starts: Ints
    values: Floats
    rows_before: Ints  # the rows that all earlier entries stand for; one longer than `values`
    sigma: float

    def draw(self, mean: float, source: int, rng: Generator) -> float:
        low, high = self.starts[source], self.starts[source + 1]
        row = self.rows_before[low] + int(rng.random() * (self.rows_before[high] - self.rows_before[low]))
        if self.rows_before[high] - self.rows_before[low] == high - low:  # an entry for each row
            return self.values[low + row - self.rows_before[low]]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.rows_before[middle] <= row else (low, middle)
        return self.values[low]

    def draw_batch(self, mean: float, source: int, times: int, rng: Generator) -> tuple[float, float]:
        first, end = self.starts[source], self.starts[source + 1]
        origin = origin_near(mean, self.sigma)
        total, squares = 0.0, 0.0  # about the origin and about the true mean, which keeps their digits
        if times < end - first:
            for _ in range(times):
                reward = draw(self, mean, source, rng)
                total += reward - origin
                squares += (reward - mean) * (reward - mean)
        else:  # a multinomial draw, as a chain of binomials
            left = times
            for entry in range(first, end):
                rows = self.rows_before[entry + 1] - self.rows_before[entry]
                hits = rng.binomial(left, rows / (self.rows_before[end] - self.rows_before[entry]))
                total += hits * (self.values[entry] - origin)
                squares += hits * (self.values[entry] - mean) * (self.values[entry] - mean)
                left -= hits
                if left == 0:
                    break
        shift = total - (mean - origin) * times
        return total + times * origin, max(squares - shift * shift / times, 0.0)


def table_noise(table: Table, sigma: float | None, bounds: tuple[float, float]) -> Noise:
    """The noise of a table whose rewards lie within `bounds`."""
    if sigma is not None and sigma < (spread := float(np.sqrt(table.variances.max()))) * (1 - 1e-9):
        raise ValueError(f"sigma = {sigma:g} is below one arm's standard deviation, {spread:.4g}; leave sigma out")
    sigma = sigma or (bounds[1] - bounds[0]) / 2
    if table.binary and bounds == (0.0, 1.0):
        return bernoulli(None, None)._replace(sigma=sigma)
    starts = np.append(0, np.bincount(table.arms).cumsum())
    laid_out = Replay(starts, np.empty(len(table.arms)), np.zeros(len(table.arms) + 1, np.int64), sigma)
    _sort_by_arm(table.arms, table.values, table.weights, starts.copy(), laid_out)
    return Noise(laid_out, "bounded", sigma, bounds)


@kernel
def _sort_by_arm(arms: Ints, values: Floats, weights: Ints, free: Ints, laid_out: Replay) -> None:
    """A counting sort, which needs no memory beyond its result."""
    for entry, arm in enumerate(arms):
        laid_out.values[free[arm]], laid_out.rows_before[free[arm] + 1] = values[entry], weights[entry]
        free[arm] += 1
    for entry in range(len(arms)):
        laid_out.rows_before[entry + 1] += laid_out.rows_before[entry]
