"""A user's table as observations, with what a verdict on it has to assume."""

from dataclasses import replace
from typing import Any

import numpy as np

from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation.verdict.assumptions import AssumedNoise, checked_bounds, noise_of, objection_to_pooling
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.observations import (
    Observations,
    ScoredItems,
    centred_moments,
    in_seeded_order,
    moments_of,
    problem_of,
    seed_of,
)
from bandit_envs.game.guarantee import POPULATION, TABLE
from bandit_envs.inputs.options import or_default
from bandit_envs.stopping.periods import PeriodStats
from bandit_envs.tables.dependence import FAIR_GAMES
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.table import Grouping, Table

_COMPLETE = "no observation is missing for a reason to do with its reward"
_GROWTH = (
    "an item is listed whatever became of its scores",
    "the arms, the seed and every filled cell are as they were at each earlier look",
)
_BY_DEFAULT = "The arms share items, so they are compared item by item (--no-paired takes them as independent)."


def observe_table(
    table: Table, goal: Goal, count_columns: Any = None, *, assumptions: tuple[str, ...] = (_COMPLETE,)
) -> Observations:
    assumed = noise_of(table, goal, count_columns)
    problem = problem_of(goal, len(table.names), assumed.noise)
    if table.dependence:
        objection, remedy = table.dependence, table.remedy
    elif assumed.objection:
        objection, remedy = assumed.objection, assumed.remedy
    else:
        objection, remedy = objection_to_pooling(table, problem)
    blocks = table.periods
    periods = blocks and PeriodStats(blocks.arms, blocks.groups, blocks.counts, blocks.means, blocks.variances)
    return Observations(
        names=table.names,
        problem=problem,
        minimize=goal.minimize,
        counts=table.counts,
        means=table.means,
        moments=moments_of(table, with_skewness=not (assumed.noise.is_told or objection)),
        reading=table.reading,
        clipped=table.clipped,
        assumptions=(*assumptions, *filter(None, [assumed.assumption])),
        objection=objection,
        remedy=remedy,
        has_warned=bool(table.dependence),
        periods=periods,
        has_several_rows=any(each.grouping is not Grouping.COVERAGE for each in table.blocks),
        centred=None if goal.threshold is not None else centred_moments(table, assumed.noise),
    )


def observe_grid(grid: Grid, goal: Goal, count_columns: Any, *, is_asked_for: bool, seed: int | None) -> Observations:
    """Where the pairing is the table's own doing, and was not asked for, the question is about the population."""
    goal = replace(goal, target=or_default(goal.target, TABLE if is_asked_for else POPULATION))
    seed = or_default(seed, seed_of(grid.names))
    items = in_seeded_order(grid, seed)
    if goal.target == TABLE and not np.isnan(grid.scores).any():
        if goal.bounds is not None:
            checked_bounds(grid.table, goal.bounds)
        assumed = AssumedNoise(stated_noise(None, grid.table.extremes), "")  # A full table has no other scores.
    else:
        assumed = noise_of(grid.table, goal, count_columns, needs_a_range=True)
    if grid.dependence:
        assumed = assumed._replace(objection=grid.dependence, remedy=FAIR_GAMES)
    observations = observe_items(items, goal, assumed, _GROWTH if goal.target == POPULATION else ())
    reading = grid.reading if is_asked_for else f"{grid.reading} {_BY_DEFAULT}"
    return replace(observations, reading=reading, clipped=grid.clipped, seed=seed)


def observe_items(items: ScoredItems, goal: Goal, assumed: AssumedNoise, assumptions: tuple[str, ...]) -> Observations:
    table = items.table
    return Observations(
        names=items.names,
        problem=problem_of(goal, len(items.names), assumed.noise, n_items=len(items.items)),
        minimize=goal.minimize,
        counts=table.counts,
        means=table.means,
        moments=moments_of(table, with_skewness=False),
        assumptions=(*filter(None, [assumed.assumption]), *assumptions),
        objection=assumed.objection,
        remedy=assumed.remedy,
        items=items,
        prefixes=items.prefixes,
    )
