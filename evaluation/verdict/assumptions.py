"""The checks of what a proof assumes: the size of the noise, and that each arm keeps one mean."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.agents.runtime.burn_in import LEAST_PULLS
from bandit_envs.arms.family import Noise
from bandit_envs.arms.stated import UNKNOWN, stated_noise
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.guarantees import noise_assumption
from bandit_envs.evaluation.verdict.observations import Moments
from bandit_envs.evaluation.verdict.phrases import listed
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.threshold import Threshold
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping.drift import refutes_one_mean
from bandit_envs.tables.shapes import counted_rewards
from bandit_envs.tables.table import Blocks, Grouping, Table

_FALSE_ALARM = 1e-6  # A true sigma is refuted with this probability at most.
_FIRST_LOOK = 32  # Fewer rewards than this could hardly refute a constant mean.
_BINARY = "every reward is 0 or 1, as all are so far"
_UNBOUNDED = "no bounds were stated, and one rare value that has not yet appeared could change any mean"
_GIVE_BOUNDS = (
    "Give the lowest and the highest possible reward, as in --bounds 0,100. If there is no highest, as for revenue, "
    "choose a cap and add --clip"
)
_WITHOUT_A_CAP = (
    ". Timings need no cap in find_best(..., by='wins'), which runs the arms side by side. Failing those, "
    "--sigma unknown gives an approximate verdict"
)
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
_PERIODS_OF_ANOTHER_QUESTION = (
    "the table has periods, and this question has no test within them",
    "If the time has no effect, give --period-column ''",
)


class AssumedNoise(NamedTuple):
    noise: Noise
    assumption: str
    objection: str = ""  # It says that nothing is known about the noise, or that the table refutes what was stated.
    remedy: str = ""


def noise_of(table: Table, goal: Goal, count_columns: Any = None, *, needs_a_range: bool = False) -> AssumedNoise:
    """Return what a verdict on this table may assume of its noise. Nothing is guessed from the rewards so far."""
    if isinstance(goal.sigma, str):
        return AssumedNoise(stated_noise(goal.sigma, None), noise_assumption(None, goal.sigma))
    if goal.sigma is not None:
        if goal.bounds is not None:
            raise ValueError("give bounds or sigma, not both")
        return _sub_gaussian(table, goal.sigma)
    if goal.bounds is not None:
        return _bounded(table, goal.bounds, "as stated")
    if count_columns is not None:
        rewards = counted_rewards(count_columns).values()
        counted = checks.interval("bounds", (min(rewards), max(rewards)))
        return _bounded(table, counted, "the range of the counted rewards")
    if table.range_of_words is not None:
        return _bounded(table, table.range_of_words, "the range of what the words are worth")
    if table.binary_range:
        return _bounded(table, (0.0, 1.0), "as all do so far")
    if not needs_a_range:
        return AssumedNoise(stated_noise(UNKNOWN, None), "", _UNBOUNDED, _GIVE_BOUNDS + _WITHOUT_A_CAP)
    low, high = table.extremes  # On items, the arms cannot even be put in order without some range.
    return AssumedNoise(stated_noise(None, (low, high if high > low else low + 1)), "", _UNBOUNDED, _GIVE_BOUNDS)


def checked_bounds(table: Table, bounds: tuple[float, float]) -> tuple[float, float]:
    try:
        return table.checked_bounds(bounds) if len(table.values) else bounds
    except ValueError as error:
        raise ValueError(f"{error}; widen them, or give --clip to count such a reward as the nearest bound") from None


def _sub_gaussian(table: Table, sigma: float) -> AssumedNoise:
    """Sigma is about the noise within a period, to which the differences between periods do not belong."""
    groups = table.periods or table
    deviation = refuting_deviation(groups.counts, groups.variances, sigma)
    objection = "" if deviation is None else refutation(deviation, sigma)
    return AssumedNoise(stated_noise(sigma, None), f"{noise_assumption(None, sigma)}, as stated", objection=objection)


def _bounded(table: Table, bounds: tuple[float, float], source: str) -> AssumedNoise:
    low, high = checked_bounds(table, bounds)
    if table.binary and table.unaveraged is None and (low, high) == (0, 1):
        return AssumedNoise(stated_noise(None, (0.0, 1.0), is_binary=True), _BINARY)
    return AssumedNoise(stated_noise(None, (low, high)), f"{noise_assumption(bounds, None)}, {source}")


def refutes_sigma(scatter: float, count: int, sigma: float, tests: int) -> bool:
    """Say whether `count` rewards with these squared deviations refute sigma. docs/proofs.md has the proof."""
    ratio = scatter / sigma / sigma / max(count, 1)
    if ratio <= 1:
        return False
    log_e_value = 0.5 * count * (ratio - 1 - math.log(min(ratio, 1e300)))
    return log_e_value >= math.log(2 * tests * count * (count + 1.0) / _FALSE_ALARM)


def refutation(deviation: float, sigma: float) -> str:
    return (
        f"the rewards refute sigma={sigma:g}: their deviation is about {deviation:.3g}. Give a larger sigma, or bounds"
    )


def refuting_deviation(counts: Ints, variances: Floats, sigma: float) -> float | None:
    """Return the deviation of an arm, or of all together, if it is too large for sigma."""
    scatters = counts * variances
    for arm in np.argsort(-variances)[: np.count_nonzero(variances > sigma * sigma)]:
        if refutes_sigma(scatters[arm], int(counts[arm]), sigma, len(counts)):
            return math.sqrt(scatters[arm] / (counts[arm] - 1))
    if refutes_sigma(scatters.sum(), int(counts.sum()), sigma, 1):
        return math.sqrt(scatters.sum() / (counts.sum() - np.count_nonzero(counts)))
    return None


def constant_arms(names: list[str]) -> str:
    return (
        f"with sigma unknown, nothing can be proved of an arm whose rewards are all the same: {listed(names)}. "
        "Give bounds or a sigma"
    )


def untrusted_arms(names: list[str], moments: Moments) -> str:
    """Say why some arms take part in no verdict under unknown noise, if any do not."""
    if (is_constant := moments.is_constant & (moments.counts > 1)).any():
        return constant_arms([names[arm] for arm in np.flatnonzero(is_constant)])
    untrusted = np.flatnonzero(~moments.meets_skew_rule & (moments.counts > 0))
    if not len(untrusted):
        return ""
    worst = untrusted[moments.trusted_counts[untrusted].argmax()]
    needed = moments.trusted_counts[worst]
    rule = f"with sigma unknown, an arm needs {LEAST_PULLS} observations, and more if it is skewed"
    if needed > LEAST_PULLS:
        rule += (
            f". {listed([names[worst]])} has {moments.counts[worst]:,} with a skewness of "
            f"{moments.skewness[worst]:.3g}, which takes {needed:,}; it may be quicker to clip the rewards at a cap, "
            "and give bounds"
        )
    return f"{rule}. Too few so far: {listed([names[arm] for arm in untrusted])}"


def objection_to_pooling(table: Table, problem: Problem) -> tuple[str, str]:
    """Return why the table can have no verdict and what would give one, or two empty strings.

    A change does no harm to a threshold's test while the arm stays on one side, so that is all that is asked there.
    """
    periods = table.periods
    has_sides = problem.question == Threshold.name
    if periods is not None and not has_sides and periods.groups.any():
        if problem.question not in (BestArm.name, TopK.name):
            return _PERIODS_OF_ANOTHER_QUESTION
        if problem.sigma is None:
            return _UNKNOWN_NOISE
    for blocks in [*table.blocks, *([periods] if periods is not None and has_sides else [])]:
        may_cross = has_sides and blocks.grouping is not Grouping.COVERAGE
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


class DriftWatch:
    """An arm's blocks are its pulls 1, 2, 3 to 4, 5 to 8 and so on. It is checked whenever its pulls have doubled."""

    def __init__(self, problem: Problem, prefixes: list[list[float]]) -> None:
        self._problem = problem
        self._prefixes = prefixes
        self._next_looks = [_FIRST_LOOK] * problem.n_arms

    def after_pulls_of(self, arms: Iterable[int], counts: Ints) -> int | None:
        """Return an arm whose mean is proved to have changed, if there is one among these."""
        for arm in arms:
            if counts[arm] >= self._next_looks[arm]:
                self._next_looks[arm] = 1 << int(counts[arm]).bit_length()
                if self._has_drifted(arm, int(counts[arm])):
                    return arm
        return None

    def before_the_answer(self, counts: Ints) -> int | None:
        arms = np.flatnonzero(counts >= _FIRST_LOOK).tolist()
        return next((arm for arm in arms if self._has_drifted(arm, int(counts[arm]))), None)

    def _has_drifted(self, arm: int, count: int) -> bool:
        rewards = np.array(self._prefixes[arm][:count])
        ends = [0, *(1 << doublings for doublings in range((count - 1).bit_length() + 1))]
        blocks = [rewards[start:end][~np.isnan(rewards[start:end])] for start, end in pairwise(ends)]
        means, variances = zip(
            *((block.mean(), block.var()) if len(block) else (0.0, 0.0) for block in blocks), strict=True
        )
        return refutes_one_mean(self._problem, list(map(len, blocks)), means, variances)


def changing_mean(name: str, *, is_best_arm: bool) -> str:
    instead = (
        "Begin a new study with bounds and the default agent, or with by='wins': both allow for drift"
        if is_best_arm
        else "Begin a new study under steady conditions, or ask for the best arm, whose default test allows for drift"
    )
    return f"the mean of {listed([name])} has changed during the study, and this test needs constant means. {instead}"
