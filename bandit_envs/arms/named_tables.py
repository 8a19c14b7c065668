"""Named tables of scores from 0 to 1, on which paired tests go wrong. In each, the first k arms lead by a little."""

from collections.abc import Callable

import numpy as np

from bandit_envs.arms.instances import Shape
from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_spec


def opposed(shape: Shape, n_items: int, gap: float = 0.01) -> Floats:
    """The others score exactly where the top arms do not."""
    top = np.clip(n_items * (1 + checks.number("gap", gap, 0, 1)) / 2 - np.arange(n_items), 0, 1)
    return _with_top(shape, top, 1 - top)


def rare_wins(shape: Shape, n_items: int, gap: float = 0.001, share: float = 0.02) -> Floats:
    """The top arms score 1 on a share of the items. The others are a little ahead on all the rest."""
    wins = max(round(n_items * checks.number("share", share, 0, 1)), 1)
    top = (np.arange(n_items) < wins).astype(float)
    level = wins / n_items - checks.number("gap", gap, 0, wins / n_items)
    return _with_top(shape, top, np.full(n_items, level))


def near_copies(shape: Shape, n_items: int, wins: int = 9, losses: int = 8) -> Floats:
    """Each other arm is a copy of the top arms but for a few items, on which those have their wins and losses."""
    wins = checks.integer("wins", wins, 0, (n_items + 1) // 2)
    losses = checks.integer("losses", losses, 0, n_items // 2)
    table = np.tile(np.arange(n_items) % 2 == 0, (shape.n_arms, 1)).astype(float)
    for arm in range(shape.k, shape.n_arms):
        passed = table[arm, 0::2]
        failed = table[arm, 1::2]
        passed.put(arm * wins + np.arange(wins), 0.0, mode="wrap")
        failed.put(arm * losses + np.arange(losses), 1.0, mode="wrap")
    return table


NAMED_TABLES: dict[str, Callable[..., Floats]] = {
    "opposed": opposed,
    "rare-wins": rare_wins,
    "near-copies": near_copies,
}


def names_a_table(means: object) -> bool:
    return isinstance(means, str) and parse_spec(means)[0] in NAMED_TABLES


def named_table(spec: str, shape: Shape, n_items: int) -> Floats:
    name, parameters = parse_spec(spec)
    checks.keywords(name, NAMED_TABLES[name], parameters, skip=2)
    return NAMED_TABLES[name](shape, n_items, **parameters)


def _with_top(shape: Shape, top: Floats, other: Floats) -> Floats:
    return np.where(np.arange(shape.n_arms)[:, None] < shape.k, top, other)
