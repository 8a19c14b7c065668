"""Advice on a user's table of arms by items, which has no order of its own."""

from dataclasses import replace

import numpy as np

from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation.live.noise import AssumedNoise, noise_of
from bandit_envs.evaluation.live.paired_draft import PairedDraft, draft_on_items
from bandit_envs.evaluation.live.scored_items import in_seeded_order
from bandit_envs.game.problem import POPULATION
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.tables.grid import Grid, read_grid

_NO_GROWTH = "that the table has gained no items since an earlier look (or else the chances of error add up)"
_UNLISTED = (
    "Each listed item has a score from some arm. If there are more items, which no arm has yet, this advice does not "
    "cover them: list them with empty cells, and ask again."
)


def draft_from_grid(arguments: Arguments, seed: int) -> PairedDraft:
    grid = read_grid(arguments)
    is_empty = np.isnan(grid.scores)
    is_population = arguments.target == POPULATION
    if is_population or is_empty.any():
        assumed = noise_of(grid.table, arguments.bounds, None, arguments.count_columns, paired=True)
    else:
        assumed = _own_range(grid, arguments.bounds)
    assumptions = [_NO_GROWTH] if is_population else []
    draft = draft_on_items(in_seeded_order(grid, seed), arguments, assumed, assumptions=assumptions)
    may_lack_items = not is_population and not is_empty.all(axis=0).any()
    return replace(draft, seed=seed, note=_UNLISTED if may_lack_items else "")


def _own_range(grid: Grid, stated: tuple[float, float] | None) -> AssumedNoise:
    """A full table has no other scores, so nothing is assumed."""
    if stated is not None:
        grid.table.checked_bounds(stated)
    return AssumedNoise(stated_noise(None, (float(grid.scores.min()), float(grid.scores.max()))), assumption="")
