"""Each arm's rewards in a few numbers, and what of those a stopping rule may use."""

from typing import NamedTuple

import numpy as np

from bandit_envs.agents.runtime.burn_in import after_burn_in, pulls_for_skewness
from bandit_envs.arms.costs import as_rewards
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.ties import looks_constant
from bandit_envs.stopping.lost_rewards import with_lost_rewards
from bandit_envs.tables.table import Table


class Moments(NamedTuple):
    """In the user's own units. An arm without rewards has a mean of NaN."""

    counts: Ints
    means: Floats
    variances: Floats
    third_moments: Floats

    @property
    def is_constant(self) -> Bools:
        is_flat: Bools = looks_constant(self.means, self.variances)
        return is_flat

    @property
    def skewness(self) -> Floats:
        """0 for an arm that shows no noise."""
        cubed_deviations = self.variances**1.5
        has_noise = (cubed_deviations > 0) & ~self.is_constant
        return np.where(has_noise, self.third_moments, 0.0) / np.where(has_noise, cubed_deviations, 1.0)

    @property
    def trusted_counts(self) -> Ints:
        """From which the skew rule trusts each arm's variance, if its skewness stays."""
        counts: Ints = np.ceil(pulls_for_skewness(self.skewness)).astype(np.int64)
        return counts

    @property
    def meets_skew_rule(self) -> Bools:
        return (self.counts >= self.trusted_counts) & ~self.is_constant

    def with_lost_rewards(self, lost: Ints, bounds: tuple[float, float], is_high: Bools) -> "Moments":
        counts, means, variances, *_ = with_lost_rewards(
            StatArrays(self.counts, self.means, self.variances), lost, bounds, is_high=is_high
        )
        return Moments(counts, means, variances, self.third_moments)

    def as_seen(self, problem: Problem, *, minimize: bool = False) -> StatArrays:
        """For the rules of `as_judged(problem)`. Under unknown noise, an arm counts once it meets the skew rule."""
        counts = np.where(self.meets_skew_rule, self.counts, 0) if problem.sigma is None else self.counts
        means = np.where(self.counts == 0, problem.bounds[0] if problem.bounds else 0.0, self.means)
        return StatArrays(counts, as_rewards(means, problem.bounds) if minimize else means, self.variances)


def as_judged(problem: Problem) -> Problem:
    """Where the skew rule is applied beforehand, the Student rule needs no burn-in of its own."""
    return after_burn_in(problem) if problem.sigma is None else problem


def moments_of(table: Table, *, with_skewness: bool) -> Moments:
    """Skewness takes another pass over the table."""
    third_moments = table.third_moments if with_skewness else np.zeros(len(table.names))
    return Moments(table.counts, table.means, table.variances, third_moments)


def moments_of_lists(rewards: list[list[float]]) -> Moments:
    arms = np.repeat(np.arange(len(rewards)), [len(own) for own in rewards])
    table = Table([""] * len(rewards), arms, np.concatenate(rewards), np.ones(len(arms), np.int64))
    return moments_of(table, with_skewness=True)
