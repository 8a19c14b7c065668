"""The arms against one another, or against a threshold, by the proved stopping rule."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.family import Noise
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live.additions import with_verdicts_delta
from bandit_envs.evaluation.live.moments import moments_of
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.evaluation.live.rules import Sides, rule_of, sides_so_far
from bandit_envs.evaluation.live.settings import problem_of
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.tables.table import Table

_FAR = 1e6  # in widths; further from 0, sums of rewards lose digits that matter
_DIGITS = 12  # means that agree to these are tied


class Comparison(NamedTuple):
    """But for `order`, each array has an entry for each arm."""

    order: Ints  # the leader first
    ruled_out: Bools
    possible_leads: Floats  # the most by which each arm beats the leader, if it is the best
    more_samples: Floats  # the observations that each arm needs, roughly
    is_settled: bool  # whether the answer is right to within epsilon
    sides: Sides | None = None  # of a threshold

    def without_claims(self) -> "Comparison":
        unknown = np.full(len(self.order), np.nan)
        nobody = np.zeros(len(self.order), bool)
        sides = self.sides and self.sides._replace(is_settled=nobody)
        return Comparison(
            self.order, nobody, possible_leads=unknown, more_samples=unknown, is_settled=False, sides=sides
        )


def compare(observed: ObservedData, noise: Noise, arguments: Arguments, leaders: Sequence[int] = ()) -> Comparison:
    """`leaders` come first, whatever their means."""
    judge = _Judge(observed, noise, arguments)
    if arguments.threshold is not None:
        return judge.against_the_threshold(leaders)
    return judge.against_the_leader(leaders) if arguments.k is None else judge.against_the_top(leaders)


def by_means_alone(table: Table, arguments: Arguments, leaders: Sequence[int] = ()) -> Comparison:
    """Put the arms in order and claim nothing, for a table that can have no verdict."""
    order = best_first(table.counts, np.nan_to_num(table.means), arguments.minimize, leaders)
    nobody = np.zeros(len(order), bool)
    sides = None if arguments.threshold is None else Sides(table.means > arguments.threshold, is_settled=nobody)
    unknown = np.full(len(order), np.nan)
    return Comparison(order, nobody, possible_leads=unknown, more_samples=unknown, is_settled=False, sides=sides)


class _Judge:
    def __init__(self, observed: ObservedData, noise: Noise, arguments: Arguments) -> None:
        table = observed.table
        if arguments.threshold is None:
            table, noise = _near_zero(table, noise)
        self._problem = with_verdicts_delta(problem_of(arguments, len(table.names), noise), observed.added)
        self._late = observed.may_be_late
        self._minimize = arguments.minimize
        self._rule = rule_of(self._problem, late=self._late)
        self._moments = moments_of(table, with_skewness=not noise.is_told)
        self._seen = self._moments.as_seen(self._problem, minimize=arguments.minimize)

    def against_the_leader(self, leaders: Sequence[int]) -> Comparison:
        order = self._best_first(leaders)
        ruled_out = self._rule.ruled_out(self._seen)
        leads = self._rule.possible_leads(self._seen, order[:1])
        leads = np.minimum(leads, leads[~ruled_out].max())
        blocking = leads > self._problem.epsilon * (1 + 1e-12)
        more = self._more_samples(order, blocking & ~ruled_out)
        is_settled = not (blocking | (self._seen.counts == 0)).any()
        return Comparison(order, ruled_out, possible_leads=leads, more_samples=more, is_settled=is_settled)

    def against_the_top(self, leaders: Sequence[int]) -> Comparison:
        picks, needed = self._rule.review_one(self._seen)
        order = self._best_first(leaders)
        if not (len(leaders) or needed.any()):  # the swap bound may prefer an arm that is better known
            order = self._best_first(order[np.isin(order, picks)].tolist())
        return self._by_review(order, self._rule.ruled_out(self._seen), needed)

    def against_the_threshold(self, leaders: Sequence[int]) -> Comparison:
        picks, needed = self._rule.review_one(self._seen)
        if needed.any():
            sides = sides_so_far(self._problem, self._seen)
        else:
            sides = Sides(is_above=picks > 0, is_settled=np.ones(len(picks), bool))
        return self._by_review(self._best_first(leaders), sides.is_settled & ~sides.is_above, needed)._replace(
            sides=sides
        )

    def _by_review(self, order: Ints, ruled_out: Bools, needed: Bools) -> Comparison:
        more = self._more_samples(order, needed) if needed.any() else np.zeros(len(order))
        leads = np.full(len(order), np.nan)  # they are about one best arm
        return Comparison(order, ruled_out, possible_leads=leads, more_samples=more, is_settled=not needed.any())

    def _best_first(self, leaders: Sequence[int]) -> Ints:
        return best_first(self._moments.counts, np.nan_to_num(self._moments.means), self._minimize, leaders)

    def _more_samples(self, order: Ints, blocking: Bools) -> Floats:
        """Under unknown noise, an arm has to meet the skew rule first."""
        moments = self._moments
        counts = moments.counts
        is_constant = np.zeros(len(counts), bool)
        if self._problem.sigma is None:
            is_constant = moments.is_constant
            counts = np.where(is_constant | (counts == 0), 0, np.maximum(counts, moments.trusted_counts))
        forecaster = rule_of(self._problem, late=self._late)
        is_comparable = (counts > 0) & (counts[order[0]] > 0)
        seen = self._seen._replace(counts=counts)
        more = forecast_past_ties(partial(forecaster.more_samples, seen, order[:1]), blocking & is_comparable)
        more += counts - moments.counts
        more[is_constant] = np.nan
        more[moments.counts == 0] = max(moments.counts[order[0]], 1)
        return more


def best_first(counts: Ints, means: Floats, minimize: bool, leaders: Sequence[int]) -> Ints:
    """The better known arm wins a tie."""
    ranks = (means / (np.abs(means).max() or 1)).round(_DIGITS)
    places = np.full(len(means), len(leaders))
    places[list(leaders)] = np.arange(len(leaders))
    return np.lexsort((-counts, ranks if minimize else -ranks, counts == 0, places))


def forecast_past_ties(forecast: Callable[[Bools], Floats], blocking: Bools) -> Floats:
    """Forecast for the other rivals too, where a tie makes the forecast stop at the tied arms."""
    more = forecast(blocking)
    is_tied = np.isinf(more)
    return np.where(is_tied, np.inf, forecast(blocking & ~is_tied)) if is_tied.any() else more


def _near_zero(table: Table, noise: Noise) -> tuple[Table, Noise]:
    offset = float(table.values[0]) if len(table.values) else 0.0
    width = noise.sigma if noise.bounds is None else noise.bounds[1] - noise.bounds[0]
    if abs(offset) < _FAR * width:
        return table, noise
    if noise.bounds is not None:
        noise = noise._replace(bounds=(noise.bounds[0] - offset, noise.bounds[1] - offset))
    return replace(table, values=table.values - offset), noise
