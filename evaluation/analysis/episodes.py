"""Stored episodes as DataFrames, and what each agent's episodes say about where its pulls went."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.episodes.simulated import OUTCOMES
from bandit_envs.evaluation.analysis.summary import curve_of, effort_of
from bandit_envs.evaluation.execution.measures import ALLOCATION_DTYPE, COLUMNS, CURVE_DTYPE, rank_edges
from bandit_envs.evaluation.storage.records import EntryKey, ProblemRecord
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import Problem, risk_of

_SHOWN = [name for name, column in COLUMNS.items() if column.sql != "BLOB"]
_OPTIONAL = [name for name in _SHOWN if COLUMNS[name].sql in ("REAL", "INTEGER")]  # These numbers may be NULL.
_AMOUNTS = ["samples", "regret", "loss"]  # A store in which one is negative or not finite is damaged.
MOST_EVEN_ITEMS = 1000  # With more, most arms' cells would vanish at the edge of a linear scale.
_MOST_BINS = 200


class Played(NamedTuple):
    episodes: pd.DataFrame
    pulls_by_rank: Floats  # These are the mean pulls of an arm in each bin of true rank.
    paid_cells: Floats  # On shared items, this is the share of episodes that paid for each bin of rank and of items.
    curve: pd.DataFrame  # It has a row for each checkpoint.


def read_episodes(batches: Iterable[dict[str, tuple[Any, ...]]], record: ProblemRecord) -> Played | None:
    """Read one entry's episodes, or return None if it has none.

    They end before the first that is missing: after a gap, the quick ones would be over-represented.
    """
    problem = record.problem
    design = problem.design
    parts = []
    regrets = []
    count = 0
    pulls = np.zeros(1)
    paid = np.zeros(1)
    for batch in batches:
        part = pd.DataFrame({name: _series(name, values) for name, values in batch.items()})
        part = part[part["episode"] == count + part.index]
        if part.empty:
            break
        _check(part, problem)
        depths = _pulls_by_bin(part) / np.diff(rank_edges(problem))
        pulls = pulls + depths.sum(axis=0)
        if isinstance(design, SharedItems):
            paid = paid + times_paid(depths, design.n_items)
        parts.append(part[_SHOWN])
        packed = b"".join(part["curve"]) if record.checkpoints else b""
        regrets.append(np.frombuffer(packed, CURVE_DTYPE).reshape(len(part), len(record.checkpoints)))
        count += len(part)
    if not parts:
        return None
    frame = pd.concat(parts, ignore_index=True)
    frame["risk"] = risk_of(problem, frame["loss"], frame[effort_of(problem)])
    return Played(frame, pulls / count, paid / count, curve_of(np.concatenate(regrets), record))


def episode_table(played: Mapping[EntryKey, pd.DataFrame]) -> pd.DataFrame:
    """Return the episodes of every problem and agent, as users see them."""
    frames = [frame.assign(agent=key.agent, problem=key.problem) for key, frame in played.items()]
    names = ["agent", *_SHOWN, "risk", "problem"]
    table = pd.concat(frames, ignore_index=True)[names] if frames else pd.DataFrame(columns=names)
    unused = [name for name in _OPTIONAL if table[name].isna().all()]
    return table.drop(columns=unused)


def _series(name: str, values: tuple[Any, ...]) -> pd.Series:
    dtype = COLUMNS[name].dtype
    return pd.Series(np.array(values, dtype) if isinstance(dtype, type) else values, dtype=dtype)


def _pulls_by_bin(episodes: pd.DataFrame) -> Floats:
    """Return the pulls in each bin of true rank, with a row for each episode."""
    allocations = episodes["allocation"].tolist()
    if allocations[0] is None:  # There is only one arm.
        return episodes[["samples"]].to_numpy(float)
    return np.frombuffer(b"".join(allocations), ALLOCATION_DTYPE).reshape(len(allocations), -1).astype(float)


def _check(episodes: pd.DataFrame, problem: Problem) -> None:
    if not episodes["outcome"].isin(OUTCOMES).all():
        raise ValueError("an outcome is unknown")
    amounts = episodes[[*_AMOUNTS, effort_of(problem)]].to_numpy(float)
    if not (np.isfinite(amounts) & (amounts >= 0)).all():
        raise ValueError("a count or a loss is impossible")


def item_edges(n_items: int) -> Ints:
    """Return the edges of bins of places in the item order, from 0. With many items they grow geometrically."""
    space = np.linspace if n_items <= MOST_EVEN_ITEMS else np.geomspace
    return np.unique(np.append(0, space(1, n_items, min(n_items, _MOST_BINS)).round())).astype(np.int64)


def times_paid(depths: Floats, n_items: int) -> Ints:
    """Count, for each arm and bin of items, the episodes that paid for the bin's middle item.

    `depths` has the arms' pulls, with a row for each episode. An arm meets the items in order, so its pulls say which
    cells it paid for.
    """
    edges = item_edges(n_items)
    bins_reached = np.searchsorted((edges[:-1] + edges[1:]) / 2, depths, side="right")
    stopped = np.array([np.bincount(each, minlength=len(edges)) for each in bins_reached.T])
    paid: Ints = len(depths) - stopped.cumsum(axis=1)[:, :-1]
    return paid
