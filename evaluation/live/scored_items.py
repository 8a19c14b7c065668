"""The cells that are filled so far, with the items in the order in which they count."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints
from bandit_envs.evaluation.live.history import History
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.table import Table


@dataclass(frozen=True)
class ScoredItems:
    """Arm a has `scores[a]` on the items at `places[a]`, which rise. Without gaps, those are 0, 1, 2, ..."""

    names: list[str]
    items: Sequence[str]  # all labels, in a random order that is the same at every look
    places: list[Ints]
    scores: list[Floats]
    reading: str = ""
    hashes: Floats | None = None  # if the list may grow: each item's number in [0, 1), which gave it its place

    @cached_property
    def depths(self) -> Ints:
        """How many items each arm has before its first gap. Only those are a random sample, whatever caused the gap."""
        return np.array([np.count_nonzero(own == np.arange(len(own))) for own in self.places], np.int64)

    @property
    def prefixes(self) -> list[Floats]:
        return [own[:depth] for own, depth in zip(self.scores, self.depths, strict=True)]

    @cached_property
    def table(self) -> Table:
        arms = np.repeat(np.arange(len(self.names)), [len(own) for own in self.scores])
        weights = np.broadcast_to(np.int64(1), len(arms))
        return Table(self.names, arms, np.concatenate(self.scores), weights, self.reading)

    def as_grid(self) -> Floats:
        """Return a row for each arm and a column for each item, with NaN for an empty cell."""
        grid = np.full((len(self.names), len(self.items)), np.nan)
        grid[self.table.arms, np.concatenate(self.places)] = self.table.values
        return grid

    def is_filled(self, arm: int, place: int) -> bool:
        own = self.places[arm]
        at = own.searchsorted(place)
        return bool(at < len(own) and own[at] == place)


def in_seeded_order(grid: Grid, seed: int) -> ScoredItems:
    digests = _digests(grid.items, seed)
    order = np.argsort(digests)
    hashes = digests.view(">u8")[::4][order] / 2.0**64
    places = [np.flatnonzero(~np.isnan(row[order])) for row in grid.scores]
    scores = [row[order[own]] for row, own in zip(grid.scores, places, strict=True)]
    return ScoredItems(grid.names, [grid.items[item] for item in order], places, scores, grid.reading, hashes)


def in_logged_order(history: History, names: list[str], reading: str) -> ScoredItems:
    told: dict[str, dict[int, float]] = {name: {} for name in names}
    for (name, pull), reward in sorted(history.rewards.items()):
        told[name][pull] = reward
    places = [np.array(list(own), np.int64) for own in told.values()]
    scores = [np.array(list(own.values()), float) for own in told.values()]
    return ScoredItems(names, list(history.items.values()), places, scores, reading)


def seeded_order(labels: Sequence[str], seed: int) -> Ints:
    """A shuffle by the seed and the labels alone. Users' half-filled tables rely on it, so it may never change."""
    return np.argsort(_digests(labels, seed))


def seed_of(names: Sequence[str]) -> int:
    """Return a table's default seed. It stays from look to look, but a new arm meets the items in a new order."""
    return int.from_bytes(hashlib.sha256(json.dumps(sorted(names)).encode()).digest()[:4])


def _digests(labels: Sequence[str], seed: int) -> NDArray[np.bytes_]:
    digests = [hashlib.sha256(f"{seed}:{label}".encode(errors="surrogatepass")).digest() for label in labels]
    return np.array(digests, "S32")
