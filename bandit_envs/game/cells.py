"""Where arms share items, a game keeps the score of each cell that was paid for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandit_envs.arrays import Floats, Ints, read_only

_LEAST_ROOM = 8


class Prefixes(NamedTuple):
    """This is `Cells` in the form that kernels take. Arm a's scores are the `counts[a]` values from `starts[a]` on."""

    values: Floats
    starts: Ints
    counts: Ints


class Cells:
    """This holds each arm's scores in the order of the items.

    Its memory grows with the cells paid, not with the table.
    """

    def __init__(self, n_arms: int) -> None:
        self.values: Floats = np.zeros(0)
        self.starts: Ints = np.zeros(n_arms, np.int64)
        self.counts: Ints = np.zeros(n_arms, np.int64)
        self._rooms = [0] * n_arms
        self._end = 0  # The values from here on belong to no arm yet.

    @classmethod
    def of(cls, scores: Sequence[ArrayLike]) -> "Cells":
        cells = cls(len(scores))
        for arm, own in enumerate(scores):
            cells.extend(arm, np.asarray(own, float))
        return cells

    def scores(self, arm: int) -> Floats:
        start = self.starts[arm]
        return read_only(self.values[start : start + self.counts[arm]])

    def prefixes(self, depths: Ints | None = None) -> Prefixes:
        """Return all scores, or each arm's as far as its depth."""
        return Prefixes(self.values, self.starts, self.counts if depths is None else depths)

    def append(self, arm: int, score: float) -> None:
        before = self.counts.item(arm)
        self.make_room(arm, before + 1)
        self.values[self.starts.item(arm) + before] = score
        self.counts[arm] = before + 1

    def extend(self, arm: int, scores: Floats) -> None:
        before = self.counts.item(arm)
        after = before + len(scores)
        self.make_room(arm, after)
        start = self.starts.item(arm)
        self.values[start + before : start + after] = scores
        self.counts[arm] = after

    def make_room(self, arm: int, depth: int) -> None:
        """Let a kernel write this arm's scores as far as `depth`. Earlier `prefixes` may no longer be valid."""
        if depth > self._rooms[arm]:
            self._move_to_the_end(arm, room=max(depth, 2 * self.counts.item(arm), _LEAST_ROOM))

    def lay_out_table(self, n_items: int) -> None:
        """Make room for every cell, before the first score. The system lends the memory only as it is written."""
        n_arms = len(self.counts)
        self.values = np.zeros(n_arms * n_items)
        self.starts = np.arange(n_arms, dtype=np.int64) * n_items
        self._rooms = [n_items] * n_arms
        self._end = len(self.values)

    def _move_to_the_end(self, arm: int, room: int) -> None:
        if self._end + room > len(self.values):
            self.values = np.concatenate([self.values, np.zeros(max(room, len(self.values)))])
        self.values[self._end : self._end + self.counts[arm]] = self.scores(arm)
        self.starts[arm] = self._end
        self._rooms[arm] = room
        self._end += room
