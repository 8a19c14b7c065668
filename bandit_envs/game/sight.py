"""What wrappers may read of the episodes under way. None of it is hidden from an agent."""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.rule import Review


class Sight(NamedTuple):
    """With a row for each episode."""

    seen: StatArrays
    tie_breaks: Floats  # the same in every wrapper, and random, so that an arm's place in a list gives nothing away
    review: Review | None  # a shield's latest, if there is one
    chosen: Floats  # the picks so far


def draw_tie_breaks(rng: np.random.Generator, episodes: int, n_arms: int) -> Floats:
    """With one arm there is no order to hide, and a policy without chance can be scored exactly."""
    return rng.random((episodes, n_arms)) if n_arms > 1 else np.ones((episodes, 1))
