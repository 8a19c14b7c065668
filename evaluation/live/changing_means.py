"""Why a table's rewards may not be pooled: its own blocks show that an arm has no single mean."""

import numpy as np

from bandit_envs.arrays import Bools
from bandit_envs.evaluation.live.wording import listed
from bandit_envs.game.problem import Problem
from bandit_envs.stopping.drift import refutes_one_mean
from bandit_envs.tables.blocks import Blocks, Grouping
from bandit_envs.tables.table import Table

_MOST_SUSPECTS = 20  # Only the arms whose blocks differ most are tested, since testing fewer is safe.
_ADD_UP = "If you want the average over just these rows, add them up to one for each arm"
_OBJECTIONS = {
    Grouping.ROW: (
        "the rows of {} differ by more than chance, so its mean changes, and pooled means can favour the worse arm",
        "Name the column of each row's day or segment with --period-column, to compare the arms within those",
    ),
    Grouping.STRETCH: (
        "both the arms' shares and the mean of {} change down the table, so pooled means can favour the worse arm",
        "Add a column with each row's day, to compare the arms within days. If the rows are merely sorted by "
        "something that has no bearing on which arm was chosen, give --period-column ''",
    ),
    Grouping.COVERAGE: (
        "{} scores differently on the items that other arms lack, so the arms' items are not alike",
        "Score every arm on the same items, or ask for the best with --paired. If each arm's items were drawn at "
        "random, give --no-paired",
    ),
}
_CROSSING = (
    "the mean of {} changes by more than chance, and has been on both sides of the threshold",
    f"Give only the rows since its last change. {_ADD_UP}",
)
_UNKNOWN_NOISE = (
    "the table has periods, and the arms can be compared within those only if the size of the noise is known",
    "Give --bounds, with --clip if that is a cap. If all periods split their traffic alike, --period-column '' pools "
    "them",
)


def objection_to_pooling(table: Table, problem: Problem, threshold: float | None) -> tuple[str, str]:
    """Return why the table can have no verdict and what would give one, or two empty strings.

    A change does no harm to a threshold's test while the arm stays on one side, so that is all that is asked there.
    """
    periods = table.periods
    if periods is not None and threshold is None and problem.sigma is None and periods.groups.any():
        return _UNKNOWN_NOISE
    for blocks in [*table.blocks, *([] if periods is None or threshold is None else [periods])]:
        may_cross = threshold is not None and blocks.grouping is not Grouping.COVERAGE
        is_watched = np.bincount(blocks.arms, minlength=problem.n_arms) > 1
        if may_cross and problem.sigma is not None:
            above = np.bincount(blocks.arms, blocks.means > problem.threshold, problem.n_arms)
            is_watched &= (above > 0) & (above < np.bincount(blocks.arms, minlength=problem.n_arms))
        if (arm := _changing_arm(table, blocks, problem, is_watched)) is not None:
            objection, remedy = _CROSSING if may_cross else _OBJECTIONS[blocks.grouping]
            return objection.format(listed([table.names[arm]])), remedy
    return "", ""


def _changing_arm(table: Table, blocks: Blocks, problem: Problem, is_watched: Bools) -> int | None:
    surprises = np.zeros(problem.n_arms)
    np.maximum.at(surprises, blocks.arms, blocks.counts * (blocks.means - table.means[blocks.arms]) ** 2)
    arms = np.flatnonzero(is_watched & (table.variances > 0))
    for arm in arms[np.argsort(-surprises[arms] / table.variances[arms])[:_MOST_SUSPECTS]].tolist():
        own = slice(*blocks.arms.searchsorted([arm, arm + 1]))
        if refutes_one_mean(problem, blocks.counts[own], blocks.means[own], blocks.variances[own]):
            return int(arm)
    return None
