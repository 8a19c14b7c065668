"""The test within a table's periods, which a change of all means from one period to the next cannot fool."""

from dataclasses import replace
from functools import partial

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, as_rewards
from bandit_envs.evaluation.verdict.findings import (
    DECIDED,
    RUNNING,
    Findings,
    best_first,
    forecast_past_ties,
    promise_on,
    unknown_for,
)
from bandit_envs.evaluation.verdict.observations import Observations
from bandit_envs.evaluation.verdict.phrases import listed
from bandit_envs.game.guarantee import ERROR_CLAIM, proved
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping import forecast
from bandit_envs.stopping.mixture import units_of
from bandit_envs.stopping.pair import union_level
from bandit_envs.stopping.periods import PeriodStats, WithinPeriods
from bandit_envs.tables.reading import counted

_MOST_JUDGES = 5  # These few, besides the leader, may rule out an arm in periods that the leader missed.
_ONE_MIXTURE_LESS = 2.1  # The forecast allows for the evidence that two mixtures lose, and this test has one.
_WITHIN_PERIODS = (
    "within a period, all rewards are independent and each arm's have one mean",
    "a period's split among the arms was fixed before its rewards",
    "its rows are final when they are read",
    "the list of arms is fixed",
    "the arms keep their order from period to period",
)


def is_judged_within_periods(observations: Observations) -> bool:
    """Under unknown noise, a single period is pooled. Several get no verdict, but their order still allows for them."""
    problem = observations.problem
    has_a_test = problem.question in (BestArm.name, TopK.name)
    return observations.periods is not None and has_a_test and bool(problem.sigma or observations.objection)


def judge_within_periods(observations: Observations) -> Findings:
    """Put the best rated arms forward. Any others would be as valid, since the tests hold for all arms at once."""
    stats, problem, counts = observations.periods, observations.problem, observations.counts
    assert stats is not None
    ratings = np.nan_to_num(ratings_of(stats, len(counts)))
    is_noise = np.abs(ratings) <= 1e-12 * np.ptp(stats.means)
    order = best_first(counts, np.where(is_noise, 0.0, ratings), observations.minimize)
    unproved = Findings(
        test="the test within periods",
        promise=promise_on(observations, proved(ERROR_CLAIM), _WITHIN_PERIODS),
        outcome=RUNNING,
        order=order,
        leaders=order[: problem.k],
        ruled_out=np.zeros(len(order), bool),
        possible_leads=unknown_for(order),
        more_samples=unknown_for(order),
        note=_note(stats, counts),
    )
    if observations.objection:
        return unproved
    if observations.minimize:
        stats = stats._replace(means=as_rewards(stats.means, problem.bounds))
    test = _Test(stats, counts, problem, unproved)
    findings = test.against_the_leader() if problem.k == 1 else test.against_the_top()
    return replace(findings, obstacle=_unmet_rivals(stats, observations.names, findings))


def count_periods(stats: PeriodStats) -> int:
    return len(np.unique(stats.periods))


def _note(stats: PeriodStats, counts: Ints) -> str:
    n_periods = count_periods(stats)
    note = f"The arms are compared within {counted(n_periods, 'period')}"
    note += ", and each mean weighs its periods by all arms' traffic." if n_periods > 1 else "."
    if len(stats.arms) < n_periods * np.count_nonzero(counts):
        note += " Not every arm has every period, so the order of the means may not be that of the arms."
    return note


def _unmet_rivals(stats: PeriodStats, names: list[str], findings: Findings) -> str:
    leader, rivals = findings.leaders[-1], findings.order[len(findings.leaders) :]
    is_unmet = (periods_shared_with(stats, leader, len(names)) == 0) & ~findings.ruled_out
    if not (unmet := [names[arm] for arm in rivals[is_unmet[rivals]]]):
        return ""
    return (
        f"{listed([names[leader]])} shares no period with {listed(unmet)}, so the time could explain any difference. "
        "Run them side by side or, if the time has no effect, give --period-column ''"
    )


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


def periods_shared_with(stats: PeriodStats, arm: int, n_arms: int) -> Ints:
    is_shared = np.isin(stats.periods, stats.periods[stats.arms == arm])
    return np.bincount(stats.arms[is_shared], minlength=n_arms)


class _Test:
    def __init__(self, stats: PeriodStats, counts: Ints, problem: Problem, unproved: Findings) -> None:
        self._stats = stats
        self._counts = counts
        self._problem = problem
        self._unproved = unproved
        self._order = unproved.order
        self._evidence = WithinPeriods(problem, stats)
        self._level = union_level(problem.k * (problem.n_arms - problem.k), problem.delta)
        self._widest = np.inf if problem.bounds is None else problem.bounds[1] - problem.bounds[0]

    def against_the_leader(self) -> Findings:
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
        return self._found(leader, ruled_out, leads, blocking)

    def against_the_top(self) -> Findings:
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
        return self._found(int(leaders[-1]), ruled_out, unknown_for(self._order), blocking)

    def _found(self, leader: int, ruled_out: Bools, leads: Floats, blocking: Bools) -> Findings:
        return replace(
            self._unproved,
            outcome=RUNNING if blocking.any() else DECIDED,
            ruled_out=ruled_out,
            possible_leads=leads,
            more_samples=self._more_samples(leader, blocking),
        )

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


def _averages(stats: PeriodStats, values: Floats, weights: Floats | Ints, n_arms: int) -> Floats:
    totals = np.bincount(stats.arms, weights, n_arms)
    return np.bincount(stats.arms, weights * values, n_arms) / np.where(totals > 0, totals, np.nan)
