"""The arms against one another within a table's periods, with their means and intervals."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bandit_envs.arms.costs import as_rewards
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live.comparison import Comparison, best_first, forecast_past_ties
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping import forecast
from bandit_envs.stopping.mixture import units_of
from bandit_envs.stopping.pair import union_level
from bandit_envs.stopping.periods import PeriodStats, WithinPeriods

_MOST_JUDGES = 5  # These few, besides the leader, may rule out an arm in periods that the leader missed.
_ONE_MIXTURE_LESS = 2.1  # The forecast allows for the evidence that two mixtures lose, and this test has one.


def weighted_means(stats: PeriodStats, n_arms: int) -> Floats:
    """Return each arm's mean over its own periods, each of which weighs as much as all arms' traffic in it."""
    origin = stats.means[0]
    return origin + _averages(
        stats, stats.means - origin, np.bincount(stats.periods, stats.counts)[stats.periods], n_arms
    )


def ratings_of(stats: PeriodStats, n_arms: int) -> Floats:
    """Return how far each arm lies above its periods' own means, which is fair to one that missed some periods."""
    traffic = np.bincount(stats.periods, stats.counts)[stats.periods]
    means = stats.means - stats.means[0]
    levels = np.bincount(stats.periods, stats.counts * means)[stats.periods] / traffic
    return _averages(stats, means - levels, traffic, n_arms)


def order_within_periods(stats: PeriodStats, counts: Ints, *, minimize: bool) -> Ints:
    ratings = np.nan_to_num(ratings_of(stats, len(counts)))
    is_noise = np.abs(ratings) <= 1e-12 * np.ptp(stats.means)
    return best_first(counts, np.where(is_noise, 0.0, ratings), minimize, ())


def compare_within_periods(stats: PeriodStats, counts: Ints, problem: Problem, *, minimize: bool) -> Comparison:
    """Put the best rated arms forward. Any others would be as valid, since the tests hold for all arms at once."""
    order = order_within_periods(stats, counts, minimize=minimize)
    if minimize:
        stats = stats._replace(means=as_rewards(stats.means, problem.bounds))
    judge = _Judge(stats, counts, problem, order)
    return judge.against_the_leader() if problem.k == 1 else judge.against_the_top()


def periods_shared_with(stats: PeriodStats, arm: int, n_arms: int) -> Ints:
    is_shared = np.isin(stats.periods, stats.periods[stats.arms == arm])
    return np.bincount(stats.arms[is_shared], minlength=n_arms)


class _Judge:
    def __init__(self, stats: PeriodStats, counts: Ints, problem: Problem, order: Ints) -> None:
        self._stats = stats
        self._counts = counts
        self._problem = problem
        self._order = order
        self._evidence = WithinPeriods(problem, stats)
        self._level = union_level(problem.k * (problem.n_arms - problem.k), problem.delta)
        self._widest = np.inf if problem.bounds is None else problem.bounds[1] - problem.bounds[0]

    def against_the_leader(self) -> Comparison:
        n_arms = self._problem.n_arms
        leader, rivals = int(self._order[0]), self._order[1:]
        leads = np.zeros(n_arms)
        leads[rivals] = self._margins(leader, rivals).clip(0)
        ruled_out = leads == 0
        ruled_out[leader] = False
        has_other_periods = periods_shared_with(self._stats, leader, n_arms) < np.bincount(
            self._stats.arms, None, n_arms
        )
        for judge in rivals[:_MOST_JUDGES].tolist():
            others = np.flatnonzero(has_other_periods & ~ruled_out & (np.arange(n_arms) != judge))
            ruled_out[others] = self._margins(judge, others) <= 0
        leads = np.minimum(leads, leads[~ruled_out].max())
        blocking = ~ruled_out & ((leads > self._problem.epsilon) | (self._counts == 0))
        return Comparison(self._order, ruled_out, leads, self._more_samples(leader, blocking), not blocking.any())

    def against_the_top(self) -> Comparison:
        """Try the weakest leader first, since a rival that it cannot settle needs no other test."""
        n_arms, epsilon = self._problem.n_arms, self._problem.epsilon
        leaders, rivals = np.split(self._order, [self._problem.k])
        leads = np.full(n_arms, -np.inf)
        for leader in leaders[::-1].tolist():
            settled = rivals[leads[rivals] <= epsilon]
            if len(settled):
                leads[settled] = np.maximum(leads[settled], self._margins(leader, settled))
        ruled_out = (leads <= 0) & np.isfinite(leads)
        blocking = (leads > epsilon) | (self._counts == 0)
        more = self._more_samples(int(leaders[-1]), blocking)
        return Comparison(self._order, ruled_out, np.full(n_arms, np.nan), more, not blocking.any())

    def _margins(self, arm: int, rivals: Ints) -> Floats:
        return np.minimum(self._evidence.least_margins(arm, rivals, self._level), self._widest)

    def _more_samples(self, leader: int, blocking: Bools) -> Floats:
        """Forecast from the observations in the leader's periods, since the others say nothing about the gaps."""
        if not blocking.any():
            return np.zeros(len(blocking))
        problem, stats = self._problem, self._stats
        is_shared = np.isin(stats.periods, stats.periods[stats.arms == leader])
        seen = StatArrays(
            counts=np.bincount(stats.arms, stats.counts * is_shared, problem.n_arms).astype(np.int64),
            means=np.nan_to_num(ratings_of(stats, problem.n_arms)),
            variances=np.nan_to_num(_averages(stats, stats.variances, stats.counts, problem.n_arms)),
        )
        level = self._level - _ONE_MIXTURE_LESS
        plan = partial(forecast.more_samples, units_of(problem), seen, level, leader, epsilon=problem.epsilon)
        more = forecast_past_ties(plan, blocking & (seen.counts > 0))
        is_unmet = blocking & (seen.counts == 0)
        more[is_unmet] = np.nan
        if (is_unmet & (self._counts > 0)).any() and not more[leader]:
            more[leader] = np.nan
        return more


@dataclass(frozen=True)
class PeriodIntervals:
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


def _averages(stats: PeriodStats, values: Floats, weights: Floats | Ints, n_arms: int) -> Floats:
    totals = np.bincount(stats.arms, weights, n_arms)
    return np.bincount(stats.arms, weights * values, n_arms) / np.where(totals > 0, totals, np.nan)
