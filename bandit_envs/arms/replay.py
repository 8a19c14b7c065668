"""These arms replay a table: a pull draws one of the arm's rows, with replacement."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.distributions import Bernoulli
from bandit_envs.arms.draws import draw
from bandit_envs.arms.family import Bounds, Memory, Rewards
from bandit_envs.arms.stated import stated_noise
from bandit_envs.arrays import Floats, Ints, read_only
from bandit_envs.game.tally import origin_near
from bandit_envs.jit import hot_kernel, kernel

if TYPE_CHECKING:
    from bandit_envs.tables.table import Table  # Importing it would load pandas, which a worker does not need.


class Replay(NamedTuple):
    """This is a `Table` laid out for drawing. Arm a owns the entries from `starts[a]` up to `starts[a + 1]`."""

    starts: Ints
    values: Floats
    # This counts the rows that all earlier entries stand for. It is one longer than `values`, or empty if each entry is
    # a row.
    rows_before: Ints
    sigma: float

    def draw(self, mean: float, arm: int, pulls: int, memory: Memory, rng: Generator) -> float:
        low = self.starts[arm]
        high = self.starts[arm + 1]
        rows = _rows_between(self, low, high)
        row = int(rng.random() * rows)
        if rows == high - low:  # Each row has an entry of its own.
            return self.values[low + row]
        row += self.rows_before[low]
        while high - low > 1:
            middle = (low + high) // 2
            if self.rows_before[middle] <= row:
                low = middle
            else:
                high = middle
        return self.values[low]

    def draw_batch(
        self, mean: float, arm: int, pulls: int, times: int, memory: Memory, rng: Generator
    ) -> tuple[float, float]:
        first = self.starts[arm]
        end = self.starts[arm + 1]
        origin = origin_near(mean, self.sigma)
        total = 0.0  # It is measured from the origin, which keeps its digits.
        squares = 0.0  # They are measured from the true mean, for the same reason.
        if times < end - first:
            for _ in range(times):
                reward = draw(self, mean, arm, pulls, memory, rng)
                total += reward - origin
                squares += (reward - mean) * (reward - mean)
        else:  # This is a multinomial draw, as a chain of binomials.
            left = times
            for entry in range(first, end):
                rows = _rows_between(self, entry, entry + 1)
                hits = rng.binomial(left, rows / _rows_between(self, entry, end))
                total += hits * (self.values[entry] - origin)
                squares += hits * (self.values[entry] - mean) * (self.values[entry] - mean)
                left -= hits
                if left == 0:
                    break
        shift = total - (mean - origin) * times
        return total + times * origin, max(squares - shift * shift / times, 0.0)


@kernel
def _rows_between(replay: Replay, first: int, end: int) -> int:
    return replay.rows_before[end] - replay.rows_before[first] if len(replay.rows_before) else end - first


def replayed(table: "Table", sigma: float | None, bounds: Bounds) -> Rewards:
    """Return the rewards of a table, all of which lie within `bounds`."""
    if sigma is not None and sigma < (spread := float(np.sqrt(table.variances.max()))) * (1 - 1e-9):
        raise ValueError(f"sigma = {sigma:g} is below one arm's standard deviation, {spread:.4g}; leave sigma out")
    noise = stated_noise(sigma, bounds, is_binary=table.binary and bounds == (0.0, 1.0))
    if noise.family.is_binary:
        return Rewards(Bernoulli(), noise)
    weights = table.uneven_weights
    starts = np.append(0, (table.counts if weights is None else np.bincount(table.arms)).cumsum())
    if weights is None:
        rows_before = np.zeros(0, np.int64)
    else:
        rows_before = np.append(0, weights[table.arms.argsort(kind="stable")].cumsum())
    values = np.empty(len(table.arms))
    _sort_by_arm(read_only(table.arms), read_only(table.values), starts.copy(), values)
    return Rewards(Replay(starts, values, rows_before, noise.sigma), noise)


@hot_kernel
def _sort_by_arm(arms: Ints, values: Floats, free: Ints, laid_out: Floats) -> None:
    """Lay the values out by arm with a counting sort, which needs no memory beyond its result."""
    for entry, arm in enumerate(arms):
        laid_out[free[arm]] = values[entry]
        free[arm] += 1
