"""What a study keeps of an earlier run. Its log holds all of that, so the earlier file is needed only once."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bandit_envs.evaluation.journal.item_keys import label_of
from bandit_envs.game.past import Past
from bandit_envs.tables.past import read_past
from bandit_envs.tables.words import listed

Total = tuple[int, float]  # This is a number of rewards, and their sum.
_NOTHING: Total = (0, 0.0)


class KeptPast(NamedTuple):
    """These are the totals of the arms and the items that were matched, in the user's units."""

    arms: dict[str, Total]
    items: dict[int, Total]  # An item goes by its place in the study's order.

    @classmethod
    def read(
        cls, given: Any, arms: Sequence[str], labels: Sequence[str], bounds: tuple[float, float] | None, *, clip: bool
    ) -> "KeptPast":
        """`labels` are those of any shared items, in the study's order."""
        earlier = read_past(given, bounds, on_items=bool(labels), clip=clip)
        if earlier.items is not None:  # A table has a long item in full, and a study knows it by both its ends.
            known = set(labels)
            names = [name if name in known else label_of(name) for name in earlier.items.names]
            earlier = earlier._replace(items=earlier.items._replace(names=names))
        counts, sums, item_counts, item_sums = (each.tolist() for each in earlier.matched(arms, labels).arrays)
        return cls(
            arms={name: (count, total) for name, count, total in zip(arms, counts, sums, strict=True) if count},
            items={place: (count, item_sums[place]) for place, count in enumerate(item_counts) if count},
        )

    @property
    def n_totals(self) -> int:
        return len(self.arms) + len(self.items)

    def of(self, arms: Sequence[str], n_items: int | None) -> Past:
        by_arm = [self.arms.get(name, _NOTHING) for name in arms]
        by_item = [self.items.get(place, _NOTHING) for place in range(n_items or 0)]
        columns: Any = ([each[part] for each in totals] for totals in (by_arm, by_item) for part in (0, 1))
        return Past(*columns)


def refuse_own_log(given: Any, log: Any) -> None:
    """A reward that has steered a test cannot also count in it."""
    for source in listed(given.get("data") if isinstance(given, Mapping) else given):
        if isinstance(source, str | os.PathLike) and _place_of(source) == _place_of(log):
            raise ValueError(
                "past is this study's own log, and a reward cannot both steer a study and count in it. To go on with "
                "that study, give it as log alone. To begin another from it, choose a new log"
            )


def _place_of(path: str | os.PathLike[str]) -> str:
    return os.path.normcase(os.path.realpath(os.path.expanduser(path)))
