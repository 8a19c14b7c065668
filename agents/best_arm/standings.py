"""The empirical leader, and its rivals in two orders: by mean, and by a key of the agent's own."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.tournament import OUT, Tournament, crown, defend, new_tournament, set_key
from bandit_envs.arrays import Ints
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel


class Standings(NamedTuple):
    leader: Ints  # one entry; it is in neither tree
    by_mean: Tournament
    by_key: Tournament


def new_standings(n_arms: int, rng: Generator) -> Standings:
    tie_order = rng.permutation(n_arms)
    return Standings(np.zeros(1, np.int64), new_tournament(tie_order), new_tournament(tie_order))


@kernel
def open_standings(standings: Standings, seen: StatArrays) -> int:
    """Find the leader once every arm has a pull. The caller enters the rivals' keys."""
    standings.leader[0] = crown(standings.by_mean, seen.means, 0.0)
    return standings.leader[0]


@kernel
def move_up(standings: Standings, seen: StatArrays, arm: int) -> int:
    """Take in an arm's new mean. Returns the arm whose key the caller must now set, or -1 if there is none."""
    leader = standings.leader[0]
    if arm != leader:
        set_key(standings.by_mean, arm, seen.means[arm])
    successor = defend(standings.by_mean, leader, seen.means[leader])
    if successor == leader:
        return -1 if arm == leader else arm
    standings.leader[0] = successor
    set_key(standings.by_key, successor, OUT)
    return leader


@kernel
def remove(standings: Standings, rival: int) -> None:
    set_key(standings.by_mean, rival, OUT)
    set_key(standings.by_key, rival, OUT)
