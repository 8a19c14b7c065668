"""Intervals for the arms' means, and for their differences from a control. docs/proofs.md has the proofs."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.verdict import guarantees
from bandit_envs.evaluation.verdict.observations import (
    Moments,
    Observations,
    as_judged,
    possible_means,
    with_stages_delta,
)
from bandit_envs.evaluation.verdict.periods import is_judged_within_periods, weighted_means
from bandit_envs.evaluation.verdict.shared_items import growing_table
from bandit_envs.game.problem import Problem, first_unseen_items
from bandit_envs.stopping.certificate import mean_floor_after
from bandit_envs.stopping.confidence import difference_intervals, mean_intervals
from bandit_envs.stopping.growing_certificate import GrowingTable
from bandit_envs.stopping.pair import union_level
from bandit_envs.stopping.periods import PeriodStats, WithinPeriods


class Estimates(Protocol):
    """An array has a row for each arm, with its interval's low end and its high end."""

    def of_means(self) -> Floats: ...
    def of_differences(self, control: int) -> Floats: ...
    def coverage(self, *, has_control: bool) -> str: ...


def estimates_of(observations: Observations) -> Estimates:
    n_arms = len(observations.names)
    if observations.objection:
        return NoEstimates(n_arms, "they would rest on the same assumptions as a verdict")
    if observations.problem.n_contestants:
        return NoEstimates(n_arms, "an arm's share of wins depends on whom it met")
    if observations.lost is not None:
        return WorstCaseEstimates(observations)
    return _estimates_if(observations, is_high=np.zeros(n_arms, bool))


def _estimates_if(observations: Observations, is_high: Bools) -> Estimates:
    """The lost rewards of the arms that are marked count as the high bound, and those of the others as the low one."""
    problem, added = observations.problem, observations.added
    if observations.items is not None and (growing := growing_table(observations.items, problem)) is not None:
        return GrowingEstimates(problem, growing)
    if (prefixes := observations.prefixes) is not None:
        if observations.lost is not None:
            fills = np.array(problem.bounds)[is_high.astype(int)]
            prefixes = [np.nan_to_num(own, nan=fill) for own, fill in zip(prefixes, fills, strict=True)]
        return PairedEstimates(problem, added, prefixes, observations.counts, observations.means)
    if is_judged_within_periods(observations):
        assert observations.periods is not None
        return PeriodEstimates(problem, observations.periods)
    moments = observations.moments
    if observations.lost is not None:
        assert problem.bounds is not None
        moments = moments.with_lost_rewards(observations.lost, problem.bounds, is_high)
    return IndependentEstimates(problem, added, moments, late=observations.late, may_drift=observations.may_drift)


@dataclass(frozen=True)
class _Covering:
    problem: Problem
    added: int  # This many arms joined a study under way.

    def coverage(self, *, has_control: bool) -> str:
        return guarantees.coverage(self.problem, has_control=has_control)

    @property
    def _staged(self) -> Problem:
        return as_judged(with_stages_delta(self.problem, self.added))


@dataclass(frozen=True)
class IndependentEstimates(_Covering):
    moments: Moments
    late: bool  # This says that an arm's count may depend on a reward that is not yet seen.
    may_drift: bool = False  # This says that the verdict beside them allows for drift, as they do not.

    def coverage(self, *, has_control: bool) -> str:
        drift = " Unlike the verdict, they assume that no arm's mean changes over time." if self.may_drift else ""
        return super().coverage(has_control=has_control) + drift

    def of_means(self) -> Floats:
        return mean_intervals(self._staged, self.moments.as_seen(self.problem))

    def of_differences(self, control: int) -> Floats:
        seen = self.moments.as_seen(self.problem)
        return difference_intervals(self._staged, seen, control, late=self.late)


@dataclass(frozen=True)
class PairedEstimates(_Covering):
    """On a table, the cells after an arm's first gap still limit what its mean can be."""

    prefixes: list[Floats]  # Each has an arm's scores before its first gap.
    counts: Ints  # These and the means are of all filled cells.
    means: Floats

    def of_means(self) -> Floats:
        low, high = self._bounds
        lowest, highest = possible_means(self.problem, self.counts, self.means)
        risk = self._staged.delta / (2 * self.problem.n_arms)
        arms = zip(first_unseen_items(self.problem).tolist(), self.prefixes, strict=True)
        shown = [self._shown(seen, own - low, high - low, risk) for seen, own in arms]
        return _within(low + np.array(shown), lowest, highest)

    def of_differences(self, control: int) -> Floats:
        low, high = self._bounds
        width = high - low
        lowest, highest = possible_means(self.problem, self.counts, self.means)
        risk = self._staged.delta / (2 * max(self.problem.n_arms - 1, 1))
        theirs = self.prefixes[control]
        first_unseen = first_unseen_items(self.problem)
        arms = zip(np.maximum(first_unseen, first_unseen[control]).tolist(), self.prefixes, strict=True)
        shown = [
            self._shown(seen, width + own[: len(theirs)] - theirs[: len(own)], 2 * width, risk) for seen, own in arms
        ]
        return _within(np.array(shown) - width, lowest - highest[control], highest - lowest[control])

    @property
    def _bounds(self) -> tuple[float, float]:
        assert self.problem.bounds is not None
        return self.problem.bounds

    def _shown(self, seen: int, scores: Floats, width: float, risk: float) -> tuple[float, float]:
        """Return the interval of the mean of scores from 0 to `width`, of which the first `seen` are no sample."""
        table_size = self.problem.design.most_pulls if self.problem.design.can_be_exact else 0
        if width == 0 or 0 < table_size == len(scores):  # Counting leaves no doubt.
            return 0.0, width
        shares = scores / width
        floor = mean_floor_after(seen, shares, risk, table_size, 0.0)
        ceiling = 1 - mean_floor_after(seen, 1 - shares, risk, table_size, 0.0)
        return width * floor, width * ceiling


@dataclass(frozen=True)
class GrowingEstimates:
    """These intervals for a population hold however the table grows."""

    problem: Problem
    table: GrowingTable

    def of_means(self) -> Floats:
        assert self.problem.bounds is not None
        low, high = self.problem.bounds
        risk = self.problem.delta / (2 * self.problem.n_arms)
        return low + (high - low) * np.sort(np.column_stack([self.table.floors(risk), self.table.ceilings(risk)]))

    def of_differences(self, control: int) -> Floats:
        assert self.problem.bounds is not None
        low, high = self.problem.bounds
        risk = self.problem.delta / (2 * max(self.problem.n_arms - 1, 1))
        ends = [-self.table.most_behind(control, risk), self.table.most_ahead(control, risk)]
        return (high - low) * np.sort(np.column_stack(ends))

    def coverage(self, *, has_control: bool) -> str:
        return guarantees.coverage(self.problem, has_control=has_control)


@dataclass(frozen=True)
class PeriodEstimates:
    """These are for the means that `weighted_means` estimates, and for differences within periods."""

    problem: Problem
    stats: PeriodStats

    def of_means(self) -> Floats:
        problem = self.problem
        radii = WithinPeriods(problem, self.stats).mean_radii(union_level(2 * problem.n_arms, problem.delta))
        ends = np.nan_to_num(weighted_means(self.stats, problem.n_arms))[:, None] + np.outer(radii, [-1, 1])
        return ends if problem.bounds is None else ends.clip(*problem.bounds)

    def of_differences(self, control: int) -> Floats:
        problem = self.problem
        level = union_level(2 * (problem.n_arms - 1), problem.delta)
        ends = WithinPeriods(problem, self.stats).difference_intervals(control, level)
        widest = np.inf if problem.bounds is None else problem.bounds[1] - problem.bounds[0]
        return ends.clip(-widest, widest)

    def coverage(self, *, has_control: bool) -> str:
        scope = "An interval is for an arm's weighted mean over its periods so far"
        scope += ", and a difference is taken within the periods that both arms have." if has_control else "."
        return f"{scope} {guarantees.coverage(self.problem, has_control=has_control)}"


@dataclass(frozen=True)
class WorstCaseEstimates:
    """Each end of an interval takes the lost rewards at the values that move it furthest out."""

    observations: Observations

    def of_means(self) -> Floats:
        return self._ends(self._if_high([]).of_means(), self._if_low([]).of_means())

    def of_differences(self, control: int) -> Floats:
        return self._ends(*(each([control]).of_differences(control) for each in (self._if_high, self._if_low)))

    def coverage(self, *, has_control: bool) -> str:
        return f"{self._if_high([]).coverage(has_control=has_control)} They hold whatever the lost results were."

    def _if_high(self, arms: list[int]) -> Estimates:
        return _estimates_if(self.observations, np.isin(np.arange(len(self.observations.names)), arms))

    def _if_low(self, arms: list[int]) -> Estimates:
        return _estimates_if(self.observations, ~np.isin(np.arange(len(self.observations.names)), arms))

    @staticmethod
    def _ends(at_the_lowest: Floats, at_the_highest: Floats) -> Floats:
        return np.column_stack([at_the_lowest[:, 0], at_the_highest[:, 1]])


@dataclass(frozen=True)
class NoEstimates:
    n_arms: int
    reason: str

    def of_means(self) -> Floats:
        return np.tile([-np.inf, np.inf], (self.n_arms, 1))

    def of_differences(self, control: int) -> Floats:
        return self.of_means()

    def coverage(self, *, has_control: bool) -> str:
        return f"There are no intervals, since {self.reason}."


def _within(ends: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Ends can cross only where one of them has failed."""
    return np.sort(ends.clip(lowest[:, None], highest[:, None]), axis=1)
