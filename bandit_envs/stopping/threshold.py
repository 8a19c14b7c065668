"""This rule proves the side of a threshold that each arm is on. The sign is its case of one arm."""

import math
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.divergences import bernoulli_divergence
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import ABOVE, BELOW, sides_taken
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel, square
from bandit_envs.stopping.mixture import (
    BERNOULLI,
    GAUSSIAN,
    STUDENT,
    ArmSummary,
    Units,
    log_e_value,
    mirrored,
    student_evidence,
    summary_of,
    units_or_student,
)
from bandit_envs.stopping.pair import union_level
from bandit_envs.stopping.rule import Review, StoppingRule, mixture_guarantee, row_of


class _ThresholdTest(NamedTuple):
    units: Units
    threshold: float
    epsilon: float
    least_level: float  # No arm passes with less evidence.


class ThresholdRule(StoppingRule):
    """Each side pays a union bound over the arms that are put on the other. Only the whole answer is proved.

    With late rewards, unknown variances or at most two arms, each arm has an equal share of delta instead, at any of
    its counts.
    """

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        self.guarantee = mixture_guarantee(problem)
        super().__init__(problem, episodes, late=late)
        self._units = units_or_student(problem)
        self._shares_equally = late or self._units.model == STUDENT or problem.n_arms <= 2
        self._evidence = np.zeros((episodes, problem.n_arms))
        self._weighed_at = np.zeros((episodes, problem.n_arms), np.int64)  # These are the counts, or 0 for never.
        self._plain_level: float | None = None

    def restart(self, rows: Ints) -> None:
        self._weighed_at[rows] = 0

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        problem = self.problem
        sides = sides_taken(problem, seen.counts, seen.means, tie_breaks)
        if self._plain_level is not None:
            ratios = _plain_ratios(self._units, problem.threshold, problem.epsilon, seen)
            return Review(sides, ratios < self._plain_level)
        return Review(sides, self._needed(rows, seen, sides))

    def unproved(self, seen: StatArrays, picks: Ints) -> Bools:
        """Return the arms that hold up the proof of these very sides, which need not be those of the means."""
        as_a_row = StatArrays(seen.counts[None], seen.means[None], seen.variances[None])
        needed: Bools = self._needed(np.zeros(1, np.int64), as_a_row, picks[None])[0]
        return needed

    def _needed(self, rows: Ints, seen: StatArrays, sides: Ints) -> Bools:
        problem = self.problem
        bar = _ThresholdTest(self._units, problem.threshold, problem.epsilon, least_level=-math.log(problem.delta))
        _weigh(bar, rows, seen, sides, self._weighed_at, self._evidence)
        evidence = self._evidence[rows]
        if self._shares_equally:
            return ~(evidence >= union_level(problem.n_arms, problem.delta))
        return _unproved(evidence, sides, problem.delta)

    def use_plain_ratio(self, level: float) -> None:
        self._plain_level = level


@lazy_kernel()
def _plain_ratios(units: Units, threshold: float, epsilon: float, seen: StatArrays) -> Floats:
    """Return each arm's log likelihood ratio against being epsilon on the other side."""
    ratios = np.zeros(seen.counts.shape)
    for row in range(len(ratios)):
        for arm in range(len(ratios[row])):
            summary = summary_of(units, row_of(seen, row), arm)
            lead = summary.mean - (threshold - units.origin) / units.width
            distance = lead + math.copysign(epsilon / units.width, lead)
            ratios[row, arm] = _ratio(units.model, summary, distance)
    return ratios


@lazy_kernel()
def _weigh(
    bar: _ThresholdTest,
    rows: Ints,
    seen: StatArrays,
    sides: Ints,
    weighed_at: Ints,
    evidence: Floats,
) -> None:
    """Bring up to date each arm's evidence against being more than epsilon on the other side."""
    for place, row in enumerate(rows):
        own = row_of(seen, place)
        for arm, count in enumerate(own.counts):
            if count == 0 or count != weighed_at[row, arm]:
                weighed_at[row, arm] = count
                evidence[row, arm] = _evidence_for(bar, own, arm, sides[place, arm])


@kernel
def _evidence_for(bar: _ThresholdTest, seen: StatArrays, arm: int, side: int) -> float:
    units, threshold, epsilon, least_level = bar
    summary = summary_of(units, seen, arm)
    if units.model == STUDENT:
        return student_evidence(summary, abs(summary.mean - threshold) + epsilon)
    null = (threshold - units.origin) / units.width
    if side == BELOW:
        summary = mirrored(summary)
        null = 1 - null
    null -= epsilon / units.width
    if units.model != GAUSSIAN and null <= 0:
        return np.inf
    if _ratio(units.model, summary, summary.mean - null) < least_level:  # No mixture beats its best component.
        return 0.0
    return log_e_value(units.model, summary, null)[0]


@kernel
def _ratio(model: int, summary: ArmSummary, distance: float) -> float:
    """Return the log likelihood ratio of the sample mean against that mean less `distance`."""
    pulls, mean, spread = summary
    if pulls == 0:
        return 0.0
    if model == BERNOULLI:
        return pulls * bernoulli_divergence(mean, mean - distance)
    return 0.5 * square(pulls * distance) / spread


@lazy_kernel()
def _unproved(evidence: Floats, sides: Ints, delta: float) -> Bools:
    """Return the arms whose evidence does not reach their side's level.

    An arm that passes raises the level of the other side, so an arm which passed there may fail again.
    """
    is_open = np.zeros(evidence.shape, np.bool_)
    for row in range(len(evidence)):
        charged = np.zeros(2, np.int64)  # This counts the most arms that have passed on each side.
        while True:
            levels = (
                math.log(2 * (charged[1] + 1) / delta),
                math.log(2 * (charged[0] + 1) / delta),
            )  # Each side pays for the arms on the other.
            passed = np.zeros(2, np.int64)
            for arm, side in enumerate(sides[row]):
                is_open[row, arm] = not evidence[row, arm] >= levels[side]
                passed[side] += not is_open[row, arm]
            if passed[BELOW] <= charged[BELOW] and passed[ABOVE] <= charged[ABOVE]:
                break
            charged = np.maximum(charged, passed)
    return is_open
