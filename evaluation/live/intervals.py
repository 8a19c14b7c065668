"""Intervals for the arms' means, and for their differences from a control. docs/proofs.md has the proofs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.additions import with_stages_delta
from bandit_envs.evaluation.live.moments import Moments, as_judged
from bandit_envs.game.problem import TABLE, Problem, first_unseen_items
from bandit_envs.stopping.certificate import highest_shown_after
from bandit_envs.stopping.confidence import difference_intervals, mean_intervals

Intervals = dict[str, tuple[float, float]]


class Estimates(Protocol):
    """An array has a row for each arm: its interval's low end and its high end."""

    def of_means(self) -> Floats: ...
    def of_differences(self, control: int) -> Floats: ...
    def coverage(self, *, has_control: bool) -> str: ...


@dataclass(frozen=True)
class _Covering:
    problem: Problem
    added: int  # the arms that joined a study under way

    def coverage(self, *, has_control: bool) -> str:
        return guarantees.coverage(self.problem, has_control=has_control)

    @property
    def _staged(self) -> Problem:
        return as_judged(with_stages_delta(self.problem, self.added))


@dataclass(frozen=True)
class IndependentEstimates(_Covering):
    moments: Moments
    late: bool  # whether an arm's count may depend on a reward that is not yet seen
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

    prefixes: list[Floats]  # each arm's scores before its first gap
    counts: Ints  # of all its filled cells
    means: Floats  # likewise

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
        """The interval of the mean of scores that lie from 0 to `width`."""
        table_size = (self.problem.n_items or 0) if self.problem.target == TABLE else 0
        if width == 0 or 0 < table_size == len(scores):  # counting leaves no doubt
            return 0.0, width
        shares = scores / width
        floor = highest_shown_after(seen, shares, risk, table_size, 0.0)
        ceiling = 1 - highest_shown_after(seen, 1 - shares, risk, table_size, 0.0)
        return width * floor, width * ceiling


@dataclass(frozen=True)
class WorstCaseEstimates:
    """Each end of an interval takes the lost rewards at the values that move it furthest out."""

    n_arms: int
    estimates_if: Callable[[Bools], Estimates]  # It is given the arms whose lost rewards are high.

    def of_means(self) -> Floats:
        nobody = np.zeros(self.n_arms, bool)
        return self._ends(self.estimates_if(nobody).of_means(), self.estimates_if(~nobody).of_means())

    def of_differences(self, control: int) -> Floats:
        is_control = np.arange(self.n_arms) == control
        return self._ends(*(self.estimates_if(each).of_differences(control) for each in (is_control, ~is_control)))

    def coverage(self, *, has_control: bool) -> str:
        coverage = self.estimates_if(np.zeros(self.n_arms, bool)).coverage(has_control=has_control)
        return f"{coverage} They hold whatever the lost results were."

    @staticmethod
    def _ends(at_the_lowest: Floats, at_the_highest: Floats) -> Floats:
        return np.column_stack([at_the_lowest[:, 0], at_the_highest[:, 1]])


@dataclass(frozen=True)
class NoEstimates:
    n_arms: int
    reason: str = "the data refute what they would assume"

    def of_means(self) -> Floats:
        return np.tile([-np.inf, np.inf], (self.n_arms, 1))

    def of_differences(self, control: int) -> Floats:
        return self.of_means()

    def coverage(self, *, has_control: bool) -> str:
        return f"There are no intervals, since {self.reason}."


def possible_means(problem: Problem, counts: Ints, means: Floats) -> tuple[Floats, Floats]:
    """The lowest and the highest that each arm's mean can be on shared items, whatever its empty cells hold."""
    assert problem.bounds is not None
    assert problem.n_items is not None
    known = counts / problem.n_items if problem.target == TABLE else np.zeros(len(counts))  # the share of each mean
    lowest, highest = (known * np.where(counts, means, 0.0) + (1 - known) * end for end in problem.bounds)
    return lowest, highest


def by_name(names: Sequence[str], ends: Floats, order: Ints) -> Intervals:
    return {names[arm]: (low, high) for arm, (low, high) in zip(order.tolist(), ends[order].tolist(), strict=True)}


def _within(ends: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Ends can cross only where one of them has failed."""
    return np.sort(ends.clip(lowest[:, None], highest[:, None]), axis=1)
