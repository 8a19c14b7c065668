"""Each arm's rewards in groups, such as its periods or its rows of counts."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.tally import origin_near
from bandit_envs.tables.entries import Entries


class Grouping(Enum):
    """This says what the rewards of one block have in common."""

    PERIOD = auto()
    ROW = auto()  # They were counted in one row.
    STRETCH = auto()  # They stand in one stretch of a long table.
    COVERAGE = auto()  # Their items were scored by the same number of arms.


class Blocks(NamedTuple):
    """The arrays have an entry for each arm and each group in which it has rewards, sorted by arm and then by group."""

    grouping: Grouping
    arms: Ints
    groups: Ints  # Periods are numbered in the order of time.
    counts: Ints
    means: Floats
    variances: Floats


def blocks_of(entries: Entries, groups: Ints, grouping: Grouping) -> Blocks:
    """Summarise the entries, each of which belongs to the group that `groups` gives it."""
    n_groups = int(groups.max()) + 1
    blocks, keys = pd.factorize(entries.arms.astype(np.int64) * n_groups + groups, sort=True)
    weights = entries.weights
    origin = origin_near(entries.values[0], np.ptp(entries.values))
    values = entries.values - origin
    counts = np.bincount(blocks, weights)
    means = np.bincount(blocks, weights * values) / counts
    variances = np.bincount(blocks, weights * (values - means[blocks]) ** 2) / counts
    return Blocks(grouping, keys // n_groups, keys % n_groups, counts.astype(np.int64), origin + means, variances)
