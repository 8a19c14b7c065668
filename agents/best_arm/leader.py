"""Keeping track of the leading arm and its rivals, which most agents for the best arm need."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.tournament import (
    OUT,
    Tournament,
    new_tournament,
    set_key,
    swap_if_overtaken,
    take_out_winner,
)
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel
from bandit_envs.stopping.mixture import LENIENT, STRICT

NO_ARM = -1
# In a race against a champion, a parked arm is within epsilon of that champion, and races again under the next.
RACING, PARKED, DROPPED = range(3)


class LeaderAndRivals(NamedTuple):
    """The empirical leader, and its rivals in two orders: by mean, and by a key of the agent's own."""

    leader: Ints  # Its one entry is the leader, which is in neither tree.
    by_mean: Tournament
    by_key: Tournament


def new_leader_and_rivals(n_arms: int, rng: Generator) -> LeaderAndRivals:
    tie_order = rng.permutation(n_arms)
    return LeaderAndRivals(
        leader=np.zeros(1, np.int64),
        by_mean=new_tournament(tie_order),
        by_key=new_tournament(tie_order),
    )


@kernel
def highest_mean(seen: StatArrays, tie_order: Ints, caution: float) -> int:
    """Return the leader by mean - caution / sqrt(pulls), found afresh. The first in `tie_order` wins a tie."""
    leader = tie_order[0]
    highest = -np.inf
    for arm in tie_order:
        mean = seen.means[arm] - caution / math.sqrt(seen.counts[arm]) if caution else seen.means[arm]
        if mean > highest:
            leader = arm
            highest = mean
    return leader


@kernel
def find_leader(arms: LeaderAndRivals, seen: StatArrays) -> int:
    """Find the leader once every arm has a pull. The caller enters the rivals' keys."""
    arms.leader[0] = take_out_winner(arms.by_mean, seen.means, 0.0)
    return arms.leader[0]


@kernel
def update_mean(arms: LeaderAndRivals, seen: StatArrays, arm: int) -> int:
    """Take in an arm's new mean. Return the arm whose key the caller must now set, or `NO_ARM`."""
    leader = arms.leader[0]
    if arm != leader:
        set_key(arms.by_mean, arm, seen.means[arm])
    successor = swap_if_overtaken(arms.by_mean, leader, seen.means[leader])
    if successor == leader:
        return NO_ARM if arm == leader else arm
    arms.leader[0] = successor
    set_key(arms.by_key, successor, OUT)
    return leader


@kernel
def remove_rival(arms: LeaderAndRivals, rival: int) -> None:
    set_key(arms.by_mean, rival, OUT)
    set_key(arms.by_key, rival, OUT)


@kernel
def relative_price(prices: Floats, arm: int, champion: int, widest: float) -> float:
    """Return an arm's price over the champion's, but no ratio that is wider than `widest`."""
    ratio: float = min(max(prices[arm] / prices[champion], 1 / widest), widest)
    return ratio


@kernel
def withdraw_credit(accounts: Floats, arm: int) -> None:
    """Restart an arm's lenient e-process from its strict one, since a credit of epsilon holds for one champion only."""
    for column in range(accounts.shape[2]):
        accounts[arm, LENIENT, column] = accounts[arm, STRICT, column]
