"""These tests compare arms within periods, so that all means may move together. docs/proofs.md has the proofs."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.stopping.mixture import GAPS, GAUSSIAN, STAKES, WEIGHTS, units_of

_FIRST_CENTRES = np.array([0.0, 0.5, 1.0])  # No earlier period predicts the first one's mean, so these are averaged.
_CHUNK = 4000  # About this many entries are worked on at once, since each takes a row of twenty components.
_MOST_STEPS = 50
_PRECISION = 1e-9


class PeriodStats(NamedTuple):
    """These have an entry for each arm and each period in which it has rewards, sorted by arm and then by time."""

    arms: Ints
    periods: Ints
    counts: Ints
    means: Floats
    variances: Floats


class WithinPeriods:
    """This holds the evidence of a table with periods. It needs bounds or a sigma, and answers in the problem's units.

    A *level* is the logarithm of the wealth that a claim has to reach.
    """

    def __init__(self, problem: Problem, stats: PeriodStats) -> None:
        self._n_arms = problem.n_arms
        self._units = units = units_of(problem)
        self._stakes = GAPS if units.model == GAUSSIAN else STAKES
        self._arms = stats.arms
        self._periods = stats.periods
        self._counts = stats.counts.astype(float)
        self._means = (stats.means - units.origin) / units.width
        self._variances = stats.variances / units.width**2
        self._starts = np.searchsorted(stats.arms, np.arange(problem.n_arms + 1))

    def least_margins(self, arm: int, rivals: Ints, level: float) -> Floats:
        """Return the least epsilon at which the arm has settled each rival, or infinity if they never met."""
        margins = np.full(self._n_arms, np.inf)
        for own, theirs, firsts in self._meetings(arm, rivals):
            terms = self._pair_terms(own, theirs, firsts)
            weights, leads, penalties = (_running_sums(each, firsts) for each in terms)
            sizes = np.diff(firsts, append=len(weights))
            lasts = firsts + sizes - 1
            at_each_period = np.repeat(self._radii(weights[lasts], penalties[lasts], level), sizes)
            at_each_period -= np.repeat(leads[lasts] / weights[lasts], sizes)
            gains = np.outer(weights * at_each_period + leads, self._stakes) - penalties
            rows = np.exp((gains - level).clip(-50, 50)) @ WEIGHTS > 1  # Only these periods did better than the last.
            at_each_period[rows] = self._radii(weights[rows], penalties[rows], level) - (leads / weights)[rows]
            margins[self._arms[theirs[firsts]]] = np.minimum.reduceat(at_each_period, firsts)
        return self._units.width * margins[rivals]

    def difference_intervals(self, control: int, level: float) -> Floats:
        """Return a row for each arm, with the ends of its mean minus the control's over the periods that they share."""
        ends = np.tile([-np.inf, np.inf], (self._n_arms, 1))
        for own, theirs, firsts in self._meetings(control, np.delete(np.arange(self._n_arms), control)):
            terms = self._pair_terms(own, theirs, firsts)
            weights, leads, penalties = (np.add.reduceat(each, firsts) for each in terms)
            radii = self._radii(weights, penalties, level)
            ends[self._arms[theirs[firsts]]] = np.outer(radii, [-1, 1]) - (leads / weights)[:, None]
        return self._units.width * ends

    def mean_radii(self, level: float) -> Floats:
        """Return how far each arm's true mean, weighted by all arms' traffic, can be from the observed one."""
        radii = np.full(self._n_arms, np.inf)
        for entries in self._chunks(np.arange(self._n_arms)):
            firsts = _firsts(self._arms[entries])
            weights = self._traffic[self._periods[entries]] / self._n_arms
            penalties = self._penalties([entries], weights, self._means[entries], firsts)
            totals = (np.add.reduceat(each, firsts) for each in (weights, penalties))
            radii[self._arms[entries[firsts]]] = self._radii(next(totals), next(totals), level)
        return self._units.width * radii

    @cached_property
    def _traffic(self) -> Floats:
        return np.bincount(self._periods, self._counts).astype(float)

    def _chunks(self, arms: Ints) -> Iterator[Ints]:
        """Yield these arms' entries, a few whole arms at a time."""
        sizes = self._starts[arms + 1] - self._starts[arms]
        before = sizes.cumsum() - sizes
        entries = np.arange(sizes.sum()) + np.repeat(self._starts[arms] - before, sizes)
        return (part for part in np.split(entries, before[_firsts(before // _CHUNK)]) if len(part))

    def _meetings(self, arm: int, rivals: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Yield the arm's entries and its rivals' in the periods that they share, and where each rival's begin."""
        own = np.arange(self._starts[arm], self._starts[arm + 1])
        entry_in = np.full(len(self._traffic), -1)
        entry_in[self._periods[own]] = own
        for entries in self._chunks(rivals):
            theirs = entries[entry_in[self._periods[entries]] >= 0]
            if len(theirs):
                yield entry_in[self._periods[theirs]], theirs, _firsts(self._arms[theirs])

    def _pair_terms(self, own: Ints, theirs: Ints, firsts: Ints) -> tuple[Floats, Floats, Floats]:
        """Return each meeting's weight, the arm's lead times that weight, and each component's penalty."""
        counts, means = self._counts, self._means
        both = counts[own] + counts[theirs]
        weights = counts[own] * counts[theirs] / both
        pooled = (counts[own] * means[own] + counts[theirs] * means[theirs]) / both
        return weights, weights * (means[own] - means[theirs]), self._penalties([own, theirs], weights, pooled, firsts)

    def _penalties(self, sides: list[Ints], weights: Floats, pooled: Floats, firsts: Ints) -> Floats:
        """Return what each component's log wealth pays for noise, when each side's mean has these weights."""
        if self._units.model == GAUSSIAN:
            variances = weights**2 * np.sum([1 / self._counts[side] for side in sides], axis=0)
            return np.outer(variances, GAPS**2 / 2)
        centres = np.roll(pooled, 1)
        penalties = np.zeros((len(weights), len(STAKES)))
        in_first = np.zeros((len(_FIRST_CENTRES), len(firsts), len(STAKES)))
        is_overstaked = np.zeros(penalties.shape, bool)
        for side in sides:
            counts, means, variances = self._counts[side], self._means[side], self._variances[side]
            stakes = np.outer(weights / counts, STAKES)
            is_overstaked |= stakes >= 1
            stakes[is_overstaked] = 0.0
            rates = -np.log1p(-stakes) - stakes
            penalties += rates * (counts * (variances + (means - centres) ** 2))[:, None]
            scatters = counts[firsts] * (variances[firsts] + (means[firsts] - _FIRST_CENTRES[:, None]) ** 2)
            in_first += rates[firsts] * scatters[:, :, None]
        penalties[firsts] = np.log(len(_FIRST_CENTRES)) - np.logaddexp.reduce(-in_first, axis=0)
        penalties[is_overstaked] = np.inf  # Such a bet could lose more than it has, so its component is given up.
        return penalties

    def _radii(self, weights: Floats, penalties: Floats, level: float) -> Floats:
        """Solve for the distance between an estimate and a tested value at which the wealth reaches the level.

        The log wealth is convex in that distance and rises with it. So Newton's steps, which start where one component
        alone reaches the level, never fall below the solution.
        """
        deficits = level + penalties - np.log(WEIGHTS)
        totals = (deficits / self._stakes).min(axis=1)
        rows = np.flatnonzero(np.isfinite(totals))
        for _ in range(_MOST_STEPS):
            if not len(rows):
                break
            shares = np.exp((np.outer(totals[rows], self._stakes) - deficits[rows]).clip(-50, None))
            wealths = shares.sum(axis=1)
            steps = np.log(wealths) * wealths / (shares @ self._stakes)
            totals[rows] -= steps
            rows = rows[steps**2 > _PRECISION * totals[rows] ** 2]  # The error left is about a step's square.
        radii: Floats = totals / weights
        return radii


def _firsts(owners: Ints) -> Ints:
    """Return the places at which a run of equal values begins."""
    return np.flatnonzero(np.diff(owners, prepend=-1))


def _running_sums(terms: Floats, firsts: Ints) -> Floats:
    """Sum down the rows, starting afresh at each of the places `firsts`."""
    sums = terms.cumsum(axis=0)
    return sums - np.repeat(sums[firsts] - terms[firsts], np.diff(firsts, append=len(terms)), axis=0)
