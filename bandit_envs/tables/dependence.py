"""Signs that a table's observations are not independent, and the cure for those that have one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.tables.entries import Entries, Keys
from bandit_envs.tables.words import quoted

FAIR_GAMES = (
    "For a verdict, let each arm play games of its own, against one fixed opponent or against opponents drawn at "
    "random from one pool. If every arm plays in every match, give --paired, with the matches as items"
)
_MATCHES = 1000  # that are enough to tell
_SHUFFLES = 5
_EVIDENCE = 8  # independent arms that should break the pattern this often keep to it about once in e^8 tables


def averaged(entries: Entries) -> Entries | None:
    """An entry for each arm and item, with the mean of its repeats; None if there is nothing to average."""
    if entries.items is None or entries.suspected or not _repeats(entries, entries.items):
        return None
    cells, _ = pd.factorize(_cells(entries, entries.items))
    first = np.unique(cells, return_index=True)[1]
    means = np.bincount(cells, entries.weights * entries.values) / np.bincount(cells, entries.weights)
    return replace(
        entries,
        arms=entries.arms[first],
        values=means.clip(entries.values.min(), entries.values.max()),
        weights=np.ones(len(first), np.int64),
        items=entries.items[first],
        matches=None,
        groups=None if entries.groups is None else pd.Series(entries.groups).groupby(cells).min().to_numpy(),
    )


def dependence_of(entries: Entries) -> tuple[str, str]:
    """A clause that says what the table shows, and what its owner can do; or two empty strings."""
    if entries.counts_both_sides or any(_is_zero_sum(entries, *each) for each in _pairings(entries)):
        return (
            "one arm's win is another's loss, as in head-to-head records, so the arms are not independent",
            FAIR_GAMES,
        )
    items = entries.items
    if entries.suspected and items is not None and (items != items[0]).any() and _repeats(entries, items):
        return (
            f"an arm has several rewards for the same {quoted(entries.suspected)}, and repeats are not independent",
            f"Give --item-column {','.join(entries.suspected)!r} to count each item once, "
            "or --item-column '' if every reward is a fresh draw",
        )
    return "", ""


def _cells(entries: Entries, items: Keys) -> Keys:
    """A key for each arm and item. An entry without an item is a cell of its own."""
    own = np.arange(len(items), dtype=np.uint64)
    return pd.util.hash_array(np.where(items == 0, own, items)) + entries.arms.astype(np.uint64)


def _repeats(entries: Entries, items: Keys) -> bool:
    cells = np.sort(_cells(entries, items))
    return bool(((entries.weights > 1) & (items != 0)).any() or (cells[1:] == cells[:-1]).any())


def _pairings(entries: Entries) -> Iterator[tuple[Ints, Ints]]:
    """Ways in which entries may belong to one match: some entries, and the match of each."""
    if entries.weights.max() > 1:
        return
    for keys in (entries.matches, entries.items):
        if keys is not None:
            chosen = np.flatnonzero(pd.Series(keys).isin(keys[:_MATCHES]) & (keys != 0))
            yield chosen, pd.factorize(keys[chosen])[0]
    half = len(entries.arms) // 2
    matches = np.arange(min(half, _MATCHES))
    yield np.r_[2 * matches, 2 * matches + 1], np.r_[matches, matches]  # a match's two sides are neighbours
    yield np.r_[matches, half + matches], np.r_[matches, matches]  # all first sides come before all second sides


def _is_zero_sum(entries: Entries, chosen: Ints, matches: Ints) -> bool:
    """Whether every match pays the same in all, which the same rewards in another order would often not."""
    is_contested = np.bincount(matches, minlength=1)[matches] > 1
    arms = entries.arms[chosen][is_contested]
    values = entries.values[chosen][is_contested]
    matches = matches[is_contested]
    if not len(arms) or _uneven(values, matches) or pd.Series(matches * len(entries.names) + arms).duplicated().any():
        return False
    rng = np.random.default_rng(0)
    by_arm = np.argsort(arms, kind="stable")
    orders = (np.lexsort((rng.random(len(arms)), arms)) for _ in range(_SHUFFLES))
    return bool(np.mean([_uneven(values[order], matches[by_arm]) for order in orders]) >= _EVIDENCE)


def _uneven(values: Floats, matches: Ints) -> int:
    """The matches that pay another sum than most. One that pays nobody is a draw."""
    sums = np.bincount(matches, values)[np.bincount(matches, values != 0) > 0]
    usual = np.quantile(sums, 0.5, method="lower") if len(sums) else 0
    return int(np.count_nonzero(np.abs(sums - usual) > 1e-9 * np.abs(values).max()))
