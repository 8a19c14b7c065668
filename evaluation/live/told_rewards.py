"""The rewards that were paid for."""

import math

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.live.guarantees import refutes_sigma

_TICK_BITS = 1074  # every float is a whole number of these ticks, so sums are exact in whatever order they are told


class ToldRewards:
    """An arm's *prefix* is its rewards up to its first missing pull.

    Only prefixes count, since a delay may depend on the reward.
    """

    def __init__(self, n_arms: int, sigma: float | None) -> None:
        self.by_pull: list[dict[int, float]] = [{} for _ in range(n_arms)]
        self.prefixes: list[list[float]] = [[] for _ in range(n_arms)]
        self.paid = 0
        self._sigma = sigma
        self._sums = [0] * n_arms  # in ticks
        self._prefix_sums = [0] * n_arms
        self._prefix_means = [0.0] * n_arms
        self._scatters = [0.0] * n_arms  # each prefix's squared deviations from its mean
        self._pooled_scatter = 0.0
        self._pooled_count = 0
        self._refuting_deviation = 0.0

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

    def _extend_prefix(self, arm: int, reward: float) -> None:
        prefix = self.prefixes[arm]
        prefix.append(reward)
        self._prefix_sums[arm] += _ticks(reward)
        # Welford's update
        surprise = reward - self._prefix_means[arm]
        self._prefix_means[arm] += surprise / len(prefix)
        growth = surprise * (reward - self._prefix_means[arm])
        self._scatters[arm] += growth
        self._pooled_scatter += growth
        self._pooled_count += 1
        if self._sigma is not None and refutes_sigma(self._scatters[arm], len(prefix), self._sigma, len(self.prefixes)):
            self._refuting_deviation = max(self._refuting_deviation, math.sqrt(self._scatters[arm] / (len(prefix) - 1)))


def _ticks(reward: float) -> int:
    numerator, denominator = reward.as_integer_ratio()
    return numerator << (_TICK_BITS + 1 - denominator.bit_length())


def _mean(ticks: int, count: int) -> float:
    return ticks / (count << _TICK_BITS) if count else math.nan
