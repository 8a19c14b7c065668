"""The rewards that were paid for."""

import math

import numpy as np

from bandit_envs.agents.runtime.burn_in import LEAST_PULLS
from bandit_envs.arrays import Floats, Ints
from bandit_envs.evaluation.live.guarantees import refutes_sigma
from bandit_envs.evaluation.live.moments import Moments
from bandit_envs.questions.ties import looks_constant
from bandit_envs.stopping.mixture import BURN_IN

_TICK_BITS = 1074  # every float is a whole number of these ticks, so sums are exact in whatever order they are told


class ToldRewards:
    """An arm's *prefix* is its rewards up to its first missing pull.

    Only prefixes count, since a delay may depend on the reward.
    """

    def __init__(self, n_arms: int, sigma: float | None) -> None:
        self.by_pull: list[dict[int, float]] = [{} for _ in range(n_arms)]
        self.prefixes: list[list[float]] = [[] for _ in range(n_arms)]
        self.paid = 0
        self.is_binary = True  # whether every reward of a prefix is 0 or 1
        self.constant_for: dict[int, int] = {}  # the arms that begin with many equal rewards, and how many at least
        self.longest_constant = 0  # the largest of those numbers
        self._sigma = sigma
        self._sums = [0] * n_arms  # in ticks
        self._prefix_sums = [0] * n_arms
        self._prefix_means = [0.0] * n_arms
        self._scatters = [0.0] * n_arms  # each prefix's squared deviations from its mean
        self._cubes = [0.0] * n_arms  # and its cubed ones
        self._pooled_scatter = 0.0
        self._pooled_count = 0
        self._refuting_deviation = 0.0

    def add_arm(self) -> None:
        self.by_pull.append({})
        self.prefixes.append([])
        for totals in (self._sums, self._prefix_sums, self._prefix_means, self._scatters, self._cubes):
            totals.append(0)

    def add(self, arm: int, pull: int, reward: float) -> None:
        told = self.by_pull[arm]
        told[pull] = reward
        self.paid += 1
        self._sums[arm] += _ticks(reward)
        while len(self.prefixes[arm]) in told:
            self._extend_prefix(arm, told[len(self.prefixes[arm])])

    @property
    def refuting_deviation(self) -> float | None:
        """The rewards' deviation, if it is too large for the stated sigma."""
        if self._sigma is not None and refutes_sigma(self._pooled_scatter, self._pooled_count, self._sigma, 1):
            sampled_arms = sum(1 for prefix in self.prefixes if prefix)
            return math.sqrt(self._pooled_scatter / (self._pooled_count - sampled_arms))
        return self._refuting_deviation or None

    def counts(self) -> list[int]:
        return [len(told) for told in self.by_pull]

    def means(self) -> list[float]:
        return [_mean(total, len(told)) for total, told in zip(self._sums, self.by_pull, strict=True)]

    def prefix_means(self) -> Floats:
        return np.array(
            [_mean(total, len(prefix)) for total, prefix in zip(self._prefix_sums, self.prefixes, strict=True)]
        )

    def prefix_counts(self) -> Ints:
        return np.array([len(prefix) for prefix in self.prefixes], np.int64)

    def prefix_moments(self) -> Moments:
        counts = self.prefix_counts()
        divisors = np.maximum(counts, 1)
        return Moments(counts, self.prefix_means(), self._scatters / divisors, self._cubes / divisors)

    def _extend_prefix(self, arm: int, reward: float) -> None:
        prefix = self.prefixes[arm]
        prefix.append(reward)
        self._prefix_sums[arm] += _ticks(reward)
        self.is_binary &= reward in (0, 1)
        # Welford's update
        surprise = reward - self._prefix_means[arm]
        self._prefix_means[arm] += surprise / len(prefix)
        growth = surprise * (reward - self._prefix_means[arm])
        self._cubes[arm] += surprise / len(prefix) * (growth * (len(prefix) - 2) - 3 * self._scatters[arm])
        self._scatters[arm] += growth
        if len(prefix) in (LEAST_PULLS, BURN_IN) and looks_constant(reward, self._scatters[arm] / len(prefix)):
            self.constant_for[arm] = len(prefix)
            self.longest_constant = max(self.longest_constant, len(prefix))
        self._pooled_scatter += growth
        self._pooled_count += 1
        if self._sigma is not None and refutes_sigma(self._scatters[arm], len(prefix), self._sigma, len(self.prefixes)):
            self._refuting_deviation = max(self._refuting_deviation, math.sqrt(self._scatters[arm] / (len(prefix) - 1)))


def _ticks(reward: float) -> int:
    numerator, denominator = reward.as_integer_ratio()
    return numerator << (_TICK_BITS + 1 - denominator.bit_length())


def _mean(ticks: int, count: int) -> float:
    return ticks / (count << _TICK_BITS) if count else math.nan
