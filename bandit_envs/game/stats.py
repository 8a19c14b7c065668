"""Agents see an episode through `Stats`. Kernels and stopping rules get the same numbers as `StatArrays`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandit_envs.arrays import Bools, Floats, Ints, read_only
from bandit_envs.game.cells import Cells, Prefixes

_NO_SUMS: Floats = read_only(np.zeros(0))


class Progress:
    """This is the part of `Stats` that is not an array of fixed size. A game writes it, and its `Stats` read it."""

    __slots__ = ("cells", "last_sums", "rounds", "total")

    def __init__(self, cells: Cells | None) -> None:
        self.cells = cells  # They are None unless the design keeps them.
        self.total = 0
        self.rounds = 0  # This counts the moves that drew something.
        self.last_sums = _NO_SUMS


class Stats:
    """A read-only view of the running statistics. It changes as the episode goes on: copy what you keep.

    An agent's `act` is given one. Make your own only to test an agent.

    Args:
        counts: Pulls of each arm.
        means: Each arm's sample mean.
        variances: Each arm's mean squared deviation.
        total: Pulls of all arms.
        last_sums: The sum of the rewards for each entry of the last `Pull`.
        scores: With shared items, each arm's scores so far.

    Example:
        >>> import numpy as np
        >>> from bandit_envs import Stats
        >>> stats = Stats(np.array([3, 1]), np.array([0.5, 2.0]), np.zeros(2), total=4, last_sums=np.array([2.0]))
        >>> int(stats.means.argmax())
        1
    """

    __slots__ = ("_counts", "_means", "_progress", "_variances")

    def __init__(
        self,
        counts: Ints,
        means: Floats,
        variances: Floats,
        total: int,
        last_sums: Floats,
        scores: Sequence[ArrayLike] | Cells | None = None,
    ) -> None:
        self._counts = read_only(counts)
        self._means = read_only(means)
        self._variances = read_only(variances)
        self._progress = Progress(scores if scores is None or isinstance(scores, Cells) else Cells.of(scores))
        self._progress.total = total
        self._progress.last_sums = read_only(last_sums)

    @property
    def counts(self) -> Ints:
        """Pulls of each arm."""
        return self._counts

    @property
    def means(self) -> Floats:
        """Each arm's sample mean; 0 before its first pull."""
        return self._means

    @property
    def variances(self) -> Floats:
        """Each arm's mean squared deviation, as `numpy.var` gives it; 0 before its second pull."""
        return self._variances

    @property
    def total(self) -> int:
        """Pulls of all arms."""
        return self._progress.total

    @property
    def last_sums(self) -> Floats:
        """The sum of the rewards for each entry of the last `Pull`."""
        return self._progress.last_sums

    def scores(self, arm: int) -> Floats:
        """With shared items, an arm's scores so far. Entry i is of the same item for every arm.

        Args:
            arm: The arm's index.

        Raises:
            ValueError: If the arms share no items.
        """
        return cells_of(self).scores(arm)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stats, (self.counts, self.means, self.variances, self.total, self.last_sums, self._progress.cells)

    def __repr__(self) -> str:
        return f"Stats(counts={self.counts}, means={self.means}, total={self.total})"


def running_stats(counts: Ints, means: Floats, variances: Floats, progress: Progress) -> Stats:
    """Return a view that follows a game under way, as it writes to these arrays and to `progress`."""
    stats = Stats(counts, means, variances, progress.total, progress.last_sums)
    stats._progress = progress
    return stats


class StatArrays(NamedTuple):
    """These are `Stats` as bare arrays, which kernels can take. In a batch, each array has a row for each episode."""

    counts: Ints
    means: Floats
    variances: Floats
    last_sums: Floats = _NO_SUMS  # Only compiled agents read it.
    cells: tuple[Cells, ...] | None = None  # On shared items, each episode has its cells. No kernel can take them.


class ItemArrays(NamedTuple):
    """These are the `Stats` of one episode on shared items, as kernels take them."""

    counts: Ints
    means: Floats
    variances: Floats
    last_sums: Floats
    scores: Prefixes


STATISTICS = ("counts", "means", "variances")  # An observation shows these.


def arrays_of(stats: Stats) -> StatArrays:
    return StatArrays(stats.counts, stats.means, stats.variances, stats.last_sums)


def for_kernels(stats: Stats, last_sums: Floats) -> StatArrays | ItemArrays:
    """Return all that a compiled agent sees."""
    cells = stats._progress.cells
    if cells is None:
        return StatArrays(stats._counts, stats._means, stats._variances, last_sums)
    return ItemArrays(stats._counts, stats._means, stats._variances, last_sums, cells.prefixes())


def stacked(episodes: Sequence[Stats]) -> StatArrays:
    """Return copies of these statistics, with a row for each episode."""
    return StatArrays(
        counts=np.array([each.counts for each in episodes]),
        means=np.array([each.means for each in episodes]),
        variances=np.array([each.variances for each in episodes]),
    )


def evidence_of(stats: Stats) -> StatArrays:
    """Return all that a stopping rule may need, which includes any cells."""
    cells = None if stats._progress.cells is None else (stats._progress.cells,)
    return StatArrays(stats.counts, stats.means, stats.variances, stats.last_sums, cells)


def cells_of(stats: Stats) -> Cells:
    if stats._progress.cells is None:
        raise ValueError("single scores are kept only where the arms share items (paired=True); see stats.last_sums")
    return stats._progress.cells


def with_lost_rewards(
    told: StatArrays, lost: Ints, bounds: tuple[float, float], *, is_high: Bools | bool
) -> StatArrays:
    """Count each arm's `lost` rewards as pulls: at the high bound where `is_high`, and elsewhere at the low bound.

    The variance is the largest that any values of the lost rewards could give, since more of it weakens every proof.
    docs/live-proofs.md has the argument.
    """
    low, high = bounds
    means = np.where(told.counts > 0, told.means, (low + high) / 2)
    lost_share = lost / np.maximum(told.counts + lost, 1)
    farthest = np.maximum(means - low, high - means)
    return StatArrays(
        counts=told.counts + lost,
        means=means + lost_share * (np.where(is_high, high, low) - means),
        variances=told.variances + lost_share * (farthest**2 - told.variances),
    )
