"""Which cells of a table were paid for. An arm's are the first of the episode's order, so its pulls tell them."""

import numpy as np

from bandit_envs.arrays import Floats, Ints

MOST_EVEN_ITEMS = 1000  # with more, most arms' cells would vanish at the edge of an even scale
_MOST_BINS = 200


def item_edges(n_items: int) -> Ints:
    """Bins of places in the order, counted from 0: even, or growing geometrically."""
    space = np.linspace if n_items <= MOST_EVEN_ITEMS else np.geomspace
    return np.unique(np.append(0, space(1, n_items, min(n_items, _MOST_BINS)).round())).astype(np.int64)


def times_paid(depths: Floats, n_items: int) -> Ints:
    """From a row of depths for each episode: for each arm and bin, the episodes that paid for the bin's middle item."""
    edges = item_edges(n_items)
    bins_reached = np.searchsorted((edges[:-1] + edges[1:]) / 2, depths, side="right")
    stopped = np.array([np.bincount(each, minlength=len(edges)) for each in bins_reached.T])
    paid: Ints = len(depths) - stopped.cumsum(axis=1)[:, :-1]
    return paid
