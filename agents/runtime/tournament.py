"""A tournament tree: the arm with the highest key, in O(1), with updates in O(log n)."""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.jit import kernel

OUT = -np.inf  # This is the key of an arm that takes no part.
_ONE = np.uint64(1)  # Unsigned indices spare numba's test for negative ones.


class Tournament(NamedTuple):
    """Node 1 is the final, and node i is played between nodes 2i and 2i + 1. The left one wins a tie."""

    keys: Floats
    winners: Ints
    tie_order: Ints  # This is each arm's place among the leaves. A random permutation makes ties fair.


def new_tournament(tie_order: Ints) -> Tournament:
    n_nodes = 2 * len(tie_order)
    keys = np.empty(n_nodes)
    keys.fill(OUT)
    return Tournament(keys=keys, winners=np.zeros(n_nodes, np.int64), tie_order=tie_order)


@kernel
def winner(tree: Tournament) -> int:
    return tree.winners[1]


@kernel
def best_key(tree: Tournament) -> float:
    return tree.keys[1]


@kernel
def set_key(tree: Tournament, arm: int, key: float) -> None:
    keys = tree.keys
    winners = tree.winners
    node = np.uint64(tree.tie_order[arm] + len(tree.tie_order))
    keys[node] = key
    winners[node] = arm
    while node > _ONE:
        other = node ^ _ONE
        # With | and & there is no branch to mispredict.
        other_wins = (keys[other] > key) | ((keys[other] == key) & (other < node))
        arm = winners[other if other_wins else node]
        key = max(key, keys[other])
        node >>= _ONE
        if (winners[node] == arm) & (keys[node] == key):
            break
        keys[node] = key
        winners[node] = arm


@kernel
def load_key(tree: Tournament, arm: int, key: float) -> None:
    """Set a key without playing its matches. Call `rebuild` after the last."""
    node = np.uint64(tree.tie_order[arm] + len(tree.tie_order))
    tree.keys[node] = key
    tree.winners[node] = arm


@kernel
def rebuild(tree: Tournament) -> None:
    for node in range(len(tree.tie_order) - 1, 0, -1):
        left = np.uint64(2 * node)
        right_wins = tree.keys[left + _ONE] > tree.keys[left]
        child = left + np.uint64(right_wins)  # A branch here would often be mispredicted.
        tree.keys[node] = tree.keys[child]
        tree.winners[node] = tree.winners[child]


@kernel
def take_out_winner(rest: Tournament, means: Floats, bonus: float) -> int:
    """Enter all arms, then take the winner out and return it. Held outside, a leader is updated in O(1)."""
    for arm in range(len(means)):
        load_key(rest, arm, means[arm] + bonus)
    rebuild(rest)
    leader = winner(rest)
    set_key(rest, leader, OUT)
    return leader


@kernel
def swap_if_overtaken(rest: Tournament, leader: int, key: float) -> int:
    """Return the leader. If the best of the rest has overtaken it, the two change places first."""
    if best_key(rest) <= key:
        return leader
    successor = winner(rest)
    set_key(rest, successor, OUT)
    set_key(rest, leader, key)
    return successor
