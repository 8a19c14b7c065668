"""A past is what an earlier run saw. It may steer an agent's pulls and bets, and is never evidence."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints, read_only


@dataclass(frozen=True, eq=False)
class Past:
    """The rewards of an earlier run, added up. They are in the problem's units, so higher is always better.

    Attributes:
        counts: The number of earlier rewards of each of the problem's arms. It is 0 for an arm that is new.
        sums: Their sums.
        item_counts: On shared items, the number of earlier scores on each item, by all earlier arms, whether or not
            those are among the problem's. Entry i belongs to the item at place i of the order in which arms are
            scored. Otherwise it is empty.
        item_sums: Their sums.
    """

    counts: Ints
    sums: Floats
    item_counts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    item_sums: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        for each in fields(self):
            kind = np.int64 if each.name.endswith("counts") else float
            object.__setattr__(self, each.name, read_only(np.asarray(getattr(self, each.name), kind)))

    @property
    def arrays(self) -> tuple[Ints, Floats, Ints, Floats]:
        return self.counts, self.sums, self.item_counts, self.item_sums

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Past) and all(map(np.array_equal, self.arrays, other.arrays))

    def __hash__(self) -> int:
        return hash((self.counts.tobytes(), self.item_counts.tobytes()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Past, self.arrays  # The arrays thereby stay read-only.

    def __str__(self) -> str:
        arms = f"{self.matches['arms']:,} of the {len(self.counts):,} arms"
        if not len(self.item_counts):
            return f"The past matches {arms}, with {self.counts.sum():,} rewards."
        items = f"{self.matches['items']:,} of the {len(self.item_counts):,} items"
        return f"The past matches {items}, with {self.item_counts.sum():,} scores, and {arms}."

    @property
    def matches(self) -> dict[str, int]:
        """The numbers of arms and of items that it has rewards for."""
        return {"arms": int(np.count_nonzero(self.counts)), "items": int(np.count_nonzero(self.item_counts))}

    def in_order(self, arms: Ints, items: Ints | None = None) -> "Past":
        """Return it for the arms, and any items, that stood at these places."""
        shuffled = replace(self, counts=self.counts[arms], sums=self.sums[arms])
        if items is None:
            return shuffled
        return replace(shuffled, item_counts=self.item_counts[items], item_sums=self.item_sums[items])

    def mirrored(self, bounds: tuple[float, float] | None) -> "Past":
        """Turn costs into rewards, as `as_rewards` does with single ones."""
        ends = 0.0 if bounds is None else sum(bounds)
        return replace(self, sums=ends * self.counts - self.sums, item_sums=ends * self.item_counts - self.item_sums)
