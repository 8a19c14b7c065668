"""What the order of a table's rows can give away: counts that are running totals, and a split that changed."""

import re

import numpy as np

from bandit_envs.arrays import Ints
from bandit_envs.tables.blocks import Blocks
from bandit_envs.tables.entries import Entries
from bandit_envs.tables.words import word

RUNNING_TOTALS = (
    "each arm's counts only ever rise, as running totals do, and those would count an observation many times",
    "Give each period's own counts, or only the latest totals. If every row does count new observations, give "
    "--item-column ''",
)
_CUMULATIVE = re.compile(r"^cum|cumul|running|todate|sofar")
_LEAST_RISING_ROWS = 6  # A ramp can make fewer rows of fresh counts rise in every arm.
_STRETCHES = 16
_LEAST_TURNS = 64  # With fewer turns for each arm, the rows are sorted by something else than time.
_UNEVEN = 5  # A count that is this many standard errors off shows that the split changed.


def are_running_totals(blocks: Blocks, columns: list[str]) -> bool:
    """Say whether blocks of counts, from the columns with these names, seem to include the blocks before them."""
    is_same_arm = np.diff(blocks.arms) == 0
    is_named = any(_CUMULATIVE.search(word(name)) for name in columns)
    if np.bincount(blocks.arms).max() < (2 if is_named else _LEAST_RISING_ROWS):
        return False
    added = np.diff(blocks.counts)[is_same_arm]
    gained = np.diff(blocks.counts * (blocks.means - min(blocks.means.min(), 0)))[is_same_arm]
    least = 0 if is_named else 1
    return any((sign * added >= least).all() and (sign * gained > -1e-6).all() for sign in (1, -1))


def stretches_with_uneven_split(entries: Entries) -> Ints | None:
    """Cut the entries into equal stretches, if they may be in the order of time and the arms' shares differ."""
    n_arms = len(entries.names)
    if np.count_nonzero(entries.arms[1:] != entries.arms[:-1]) < _LEAST_TURNS * n_arms:
        return None
    counts = np.array([np.bincount(part, minlength=n_arms) for part in np.array_split(entries.arms, _STRETCHES)])
    expected = counts.mean(axis=0)
    if not (np.abs(counts - expected) > _UNEVEN * np.sqrt(expected) + 1).any():
        return None
    steps = np.diff(entries.values)
    is_sorted_by_reward = (steps >= 0).all() or (steps <= 0).all()
    return None if is_sorted_by_reward else np.repeat(np.arange(_STRETCHES), counts.sum(axis=1))
