"""Advice on a user's table of arms by items, which has no order of its own."""

from dataclasses import replace

import numpy as np

from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation.live.noise import AssumedNoise, checked_bounds, noise_of
from bandit_envs.evaluation.live.paired_draft import PairedDraft, draft_on_items
from bandit_envs.evaluation.live.scored_items import ScoredItems, in_seeded_order, seed_of
from bandit_envs.evaluation.live.wording import listed
from bandit_envs.game.problem import POPULATION, TABLE
from bandit_envs.inputs.arguments import Arguments, or_default
from bandit_envs.tables.dependence import FAIR_GAMES
from bandit_envs.tables.grid import Grid

_GROWTH = [
    "that an item is listed whatever became of its scores",
    "that the arms, the seed and every filled cell are as they were at each earlier look",
]
_UNLISTED = (
    "Each listed item has a score from some arm. If there are more items, which no arm has yet, this advice does not "
    "cover them: list them with empty cells, and ask again."
)
_BY_DEFAULT = "The arms share items, so they are compared item by item (--no-paired takes them as independent)."
_EMPTY_CELLS = (
    "Where cells are empty, the arms' means are over different items and may mislead. The verdict takes each empty "
    "cell at its worst for the leader."
)


def draft_from_grid(grid: Grid, arguments: Arguments, seed: int | None) -> PairedDraft:
    """Without `paired`, the pairing is the table's own doing, and the question is about the population."""
    is_default = not arguments.paired
    arguments = replace(arguments, target=or_default(arguments.target, POPULATION if is_default else TABLE))
    seed = or_default(seed, seed_of(grid.names))
    scored = in_seeded_order(grid, seed)
    if is_default:
        scored = replace(scored, reading=f"{scored.reading} {_BY_DEFAULT}")
    is_empty = np.isnan(grid.scores)
    if arguments.target == TABLE and not is_empty.any():
        assumed = _own_range(grid, arguments.bounds)
    else:
        assumed = noise_of(grid.table, arguments.bounds, None, arguments.count_columns, paired=True)
    assumptions = _GROWTH if arguments.target == POPULATION else []
    draft = replace(draft_on_items(scored, arguments, assumed, assumptions=assumptions), seed=seed)
    if grid.dependence:
        return draft.refuted(grid.dependence, FAIR_GAMES)
    if arguments.target == TABLE:
        return replace(draft, note="" if is_empty.all(axis=0).any() else _UNLISTED)
    if is_empty.any():
        return replace(draft, note=_EMPTY_CELLS)
    if draft.comparison.is_settled or len(grid.names) == 1:
        return draft
    return replace(draft, note=_on_these_items(grid, scored, arguments))


def _on_these_items(grid: Grid, scored: ScoredItems, arguments: Arguments) -> str:
    """Say what a full table settles for certain, where it leaves the population open."""
    exact = draft_on_items(scored, replace(arguments, target=TABLE, epsilon=0.0), _own_range(grid, None))
    order = exact.comparison.order[: exact.top or 1].tolist()
    if exact.top is not None:
        finding = f"the top {exact.top} are {listed([grid.names[arm] for arm in order])}"
        finding += ", with a tie for the last place" if exact.findings.tied else ""
    elif exact.findings.tied:
        finding = f"the lead is shared by {listed([grid.names[arm] for arm in exact.findings.tied])}"
    else:
        finding = f"the best is {listed([grid.names[order[0]]])}"
    return f"On these items alone, {finding}. That is exact, and --target table makes it the verdict."


def _own_range(grid: Grid, stated: tuple[float, float] | None) -> AssumedNoise:
    """A full table has no other scores, so nothing is assumed."""
    if stated is not None:
        checked_bounds(grid.table, stated)
    return AssumedNoise(stated_noise(None, (float(grid.scores.min()), float(grid.scores.max()))), assumption="")
