"""A pair test asks whether one arm's mean, plus a margin, exceeds another's.

This module has its GLR statistic and its mixture e-process, and the base of the rules that prove an answer pair by
pair, with a union bound over the pairs.
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import (
    BERNOULLI,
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
from bandit_envs.stopping.rule import StoppingRule, mixture_guarantee

_PIECES = 1024  # The span between two means is cut into at most this many pieces.
_JUDGES = 20  # Every arm is tested against this many of the strongest. Leaving the others out is always safe.


class _Tangent(NamedTuple):
    x: float
    evidence: float
    slope: float


def union_level(pairs: int, delta: float) -> float:
    """Return the evidence that each of `pairs` comparisons needs, for all to be right with probability 1 - delta."""
    return math.log(max(pairs, 1)) - math.log(delta)


@kernel
def glr(model: int, high: ArmSummary, low: ArmSummary, margin: float) -> float:
    """Return the generalised log likelihood ratio for high + margin > low.

    No pair is taken to be apart by more than this.

    Unknown variances are taken to be those of the samples.
    """
    gap = high.mean + margin - low.mean
    if gap <= 0 or high.pulls == 0 or low.pulls == 0:
        return 0.0
    if model == GAUSSIAN:
        return 0.5 * gap * gap * high.pulls * low.pulls / (high.pulls + low.pulls)
    if model == STUDENT:
        return 0.5 * gap * gap / (_uncertainty(high) + _uncertainty(low))
    x = min(max(_meeting_point(high, low, margin), margin, 0.0), 1.0, 1 + margin)
    if model == BERNOULLI:
        return high.pulls * bernoulli_divergence(high.mean, x - margin) + low.pulls * bernoulli_divergence(low.mean, x)
    return _most_evidence(high, high.mean + margin - x) + _most_evidence(low, x - low.mean)


@kernel
def beats(model: int, high: ArmSummary, low: ArmSummary, margin: float, level: float) -> bool:
    """Return whether the samples prove, at this level of evidence, that high's mean + margin is at least low's."""
    if model == STUDENT:
        return glr(model, high, low, margin) >= level and _student_reaches(high, low, margin, level)
    if model != GAUSSIAN and margin >= 1:
        return True
    return glr(model, high, low, margin) >= level and _mixture_reaches(model, high, low, margin, level)


@lazy_kernel()
def _student_reaches(high: ArmSummary, low: ArmSummary, margin: float, level: float) -> bool:
    """Do as `_mixture_reaches`, without convexity: a piece of the span passes if each arm's worse end is enough."""
    step = (high.mean + margin - low.mean) / _PIECES
    start = 0
    size = _PIECES
    while start < _PIECES:
        if student_evidence(high, step * (_PIECES - start - size)) + student_evidence(low, step * start) >= level:
            start += size
            size = start & -start  # This is the largest piece of the bisection that begins there.
        elif size == 1:
            return False
        else:
            size //= 2
    return True


@lazy_kernel()
def _mixture_reaches(model: int, high: ArmSummary, low: ArmSummary, margin: float, level: float) -> bool:
    """Return whether the evidence for "high is above x - margin and low is below x" reaches the level at every x.

    The evidence is convex in x, so the tangents on both sides of its minimum bound it from below.
    """
    origin = origin_near(low.mean, 1.0)  # Far from 0, there are too few floats between the means to search.
    high = measured_from(high, origin)
    low = measured_from(low, origin)
    first = -np.inf if model == GAUSSIAN else max(margin, 0.0)
    last = np.inf if model == GAUSSIAN else min(1 + margin, 1.0)
    x = min(max(_meeting_point(high, low, margin), first), last)
    step = math.sqrt(min(_uncertainty(high), _uncertainty(low)))
    left = right = _Tangent(np.nan, 0.0, 0.0)
    for _ in range(60):
        above, rise = log_e_value(model, high, x - margin)
        below, fall = log_e_value(model, mirrored(low), 1 - x)
        evidence = above + below
        slope = rise - fall
        if not evidence >= level:
            return False
        if x == (last if slope < 0 else first):
            return True
        if slope < 0:
            left = _Tangent(x, evidence, slope)
        else:
            right = _Tangent(x, evidence, slope)
        if math.isnan(left.x + right.x):
            x = min(max(x - math.copysign(step, slope), first), last)
            step = 2 * step
            continue
        crossing = (right.evidence - left.evidence - right.slope * (right.x - left.x)) / (left.slope - right.slope)
        if left.evidence + left.slope * crossing >= level:
            return True
        x = 0.5 * (left.x + right.x)
    return False


@kernel
def _most_evidence(summary: ArmSummary, distance: float) -> float:
    return min(0.5 * distance * distance / _uncertainty(summary), distance * summary.pulls) if distance > 0 else 0.0


@kernel
def _uncertainty(summary: ArmSummary) -> float:
    return summary.spread / (summary.pulls * summary.pulls)


@kernel
def _meeting_point(high: ArmSummary, low: ArmSummary, margin: float) -> float:
    share = _uncertainty(low) / (_uncertainty(high) + _uncertainty(low))
    return low.mean + share * (high.mean + margin - low.mean)


class PairRule(StoppingRule):
    def __init__(
        self, problem: Problem, episodes: int = 1, *, late: bool = False, guarantee: Guarantee | None = None
    ) -> None:
        self.guarantee = guarantee or mixture_guarantee(problem)
        super().__init__(problem, episodes, late=late)
        self.units = units_or_student(problem)
        self.level = pair_level(self.units, self.pairs, problem.delta, late=late)

    @property
    @abstractmethod
    def pairs(self) -> int:
        """The number of comparisons whose error could make the answer wrong."""

    def ruled_out(self, seen: StatArrays) -> Bools:
        """Return the arms that at least k others are proved to beat."""
        k = self.problem.k
        scale = np.sqrt(seen.variances) if self.units.model == STUDENT else self.units.width
        doubt = 2 * scale / np.sqrt(np.maximum(seen.counts, 1e-9))
        strongest = np.argsort(doubt - seen.means, kind="stable")[: k + _JUDGES]
        judges = np.union1d(strongest, seen.means.argmax())
        return _is_beaten_by(k, self.units, seen, self.level, judges[seen.means[judges].argsort(kind="stable")])


def pair_level(units: Units, pairs: int, delta: float, *, late: bool) -> float:
    """Return the log e-value that each pair needs.

    Two Student mixtures' product is not known to be a supermartingale.
    """
    level = union_level(pairs, delta)
    return level_for_any_counts(level) if late or units.model == STUDENT else level


def level_for_any_counts(level: float) -> float:
    """Return the level at which a pair's test holds for any counts, even ones that depend on rewards not yet seen."""
    widened = level
    for _ in range(40):  # This converges to (1 + widened) exp(-widened) = exp(-level).
        widened = level + math.log1p(widened)
    return widened


@lazy_kernel()
def _is_beaten_by(k: int, units: Units, seen: StatArrays, level: float, judges: Ints) -> Bools:
    """Return the arms that k of the judges beat. The weakest judges come first, since a few misses end the count."""
    is_beaten = np.zeros(len(seen.counts), np.bool_)
    for arm in range(len(is_beaten)):
        own = summary_of(units, seen, arm)
        defeats = 0
        for place, judge in enumerate(judges):
            defeats += beats(units.model, summary_of(units, seen, judge), own, 0.0, level)
            if defeats == k or defeats + len(judges) - place <= k:
                break
        is_beaten[arm] = defeats == k
    return is_beaten
