"""These confidence sequences cover independent arms' means and their differences. docs/proofs.md has the proofs."""

from collections.abc import Callable

import numpy as np

from bandit_envs.arrays import Bools, Floats
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import (
    GAUSSIAN,
    STUDENT,
    ArmSummary,
    Units,
    log_e_value,
    measured_from,
    mirrored,
    student_evidence,
    summary_of,
    units_or_student,
)
from bandit_envs.stopping.pair import beats, pair_level, union_level

LOW, HIGH = range(2)  # These index an interval's ends.
_OUTWARDS = np.array([-1.0, 1.0])
_PRECISION = 1e-5  # This is a share of an end's distance from the estimate.
_MOST_STEPS = 100
_MARGIN_PRECISION = 1e-4  # This is a share of a margin's size.


def mean_intervals(problem: Problem, seen: StatArrays) -> Floats:
    """Return an interval for each arm's mean. With probability 1 - delta, all hold at all counts."""
    units = units_or_student(problem)
    level = union_level(2 * problem.n_arms, problem.delta)
    has_data = seen.counts > 0
    return _intervals(
        lambda distances: _rejects_means(units, seen, level, distances),
        estimates=np.where(has_data, seen.means, np.nan),
        errors=_standard_errors(units, seen),
        limits=problem.bounds or (-np.inf, np.inf),
    )


def difference_intervals(problem: Problem, seen: StatArrays, control: int, *, late: bool = False) -> Floats:
    """Return an interval for each arm's mean minus that of a control which was chosen before the data.

    The control's own row says nothing.
    """
    units = units_or_student(problem)
    level = pair_level(units, 2 * (problem.n_arms - 1), problem.delta, late=late)
    has_data = (seen.counts > 0) & (seen.counts[control] > 0)
    errors = _standard_errors(units, seen)
    widest = np.inf if problem.bounds is None else units.width
    return _intervals(
        lambda distances: _rejects_differences(units, seen, level, control, distances),
        estimates=np.where(has_data, seen.means - seen.means[control], np.nan),
        errors=np.hypot(errors, errors[control]),
        limits=(-widest, widest),
    )


def _standard_errors(units: Units, seen: StatArrays) -> Floats:
    """Return rough standard errors, which only start the search."""
    variances = seen.variances if units.model == STUDENT else units.width**2
    errors: Floats = np.sqrt(variances / np.maximum(seen.counts, 1))
    return errors


def _intervals(
    rejects: Callable[[Floats], Bools], estimates: Floats, errors: Floats, limits: tuple[float, float]
) -> Floats:
    """Bisect for each end's distance from its estimate, and keep the wider. `rejects` skips any that is NaN."""
    kept = np.zeros((len(estimates), 2))
    rejected = np.abs(limits - estimates[:, None])
    distances = np.minimum(errors[:, None], rejected / 2)
    for _ in range(_MOST_STEPS):
        distances[~(kept < (1 - _PRECISION) * rejected)] = np.nan
        is_open = ~np.isnan(distances)
        if not is_open.any():
            break
        is_rejected = rejects(distances)
        rejected = np.where(is_rejected, distances, rejected)
        kept = np.where(is_open & ~is_rejected, distances, kept)
        distances = np.minimum(4 * kept + errors[:, None], (kept + rejected) / 2)
    ends = estimates[:, None] + _OUTWARDS * rejected
    return np.where(np.isnan(ends), limits, ends).clip(*limits)


@lazy_kernel()
def _rejects_means(units: Units, seen: StatArrays, level: float, distances: Floats) -> Bools:
    is_rejected = np.zeros(distances.shape, np.bool_)
    for arm in range(len(distances)):
        summary = summary_of(units, seen, arm)
        for end in range(2):
            distance = distances[arm, end] / units.width
            if distance > 0:
                facing = summary if end == LOW else mirrored(summary)
                is_rejected[arm, end] = _evidence_above(units.model, facing, distance) >= level
    return is_rejected


@kernel
def _evidence_above(model: int, summary: ArmSummary, distance: float) -> float:
    """Return the evidence that the mean is above the sample mean less this distance."""
    if model == STUDENT:
        return student_evidence(summary, distance)
    if model == GAUSSIAN:  # Far from 0, the subtraction would lose the distance's digits.
        summary = measured_from(summary, summary.mean)
    return log_e_value(model, summary, summary.mean - distance)[0]


@lazy_kernel()
def _rejects_differences(units: Units, seen: StatArrays, level: float, control: int, distances: Floats) -> Bools:
    is_rejected = np.zeros(distances.shape, np.bool_)
    theirs = summary_of(units, seen, control)
    for arm in range(len(distances)):
        own = summary_of(units, seen, arm)
        for end in range(2):
            distance = distances[arm, end] / units.width
            if distance > 0:
                high = own if end == LOW else theirs
                low = theirs if end == LOW else own
                is_rejected[arm, end] = beats(units.model, high, low, low.mean - high.mean + distance, level)
    return is_rejected


@lazy_kernel()
def least_margins(units: Units, seen: StatArrays, level: float, leader: int, first_try: float) -> Floats:
    """Return by how much each arm could still beat the leader, as one-sided confidence sequences.

    The bisection tries epsilon first, so that a margin is at most epsilon exactly when the rule holds there.
    """
    margins = np.zeros(len(seen.counts))
    high = summary_of(units, seen, leader)
    for arm in range(len(margins)):
        if arm == leader:
            continue
        low = summary_of(units, seen, arm)
        fails = 0.0
        holds = np.inf if units.model in (GAUSSIAN, STUDENT) else 1.0
        margin = min(first_try, holds)
        if beats(units.model, high, low, 0.0, level):
            holds = 0.0
        for _ in range(_MOST_STEPS if high.pulls and low.pulls else 0):
            if fails >= (1 - _MARGIN_PRECISION) * holds:
                break
            if beats(units.model, high, low, margin, level):
                holds = margin
            else:
                fails = margin
            margin = 0.5 * (fails + holds) if holds < np.inf else 4 * fails + 1
        margins[arm] = holds
    return margins
