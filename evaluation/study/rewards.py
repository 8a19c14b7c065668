"""The rewards that were paid for, and the requests whose rewards were lost."""

import math

import numpy as np

from bandit_envs.agents.runtime.burn_in import LEAST_PULLS
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.verdict.assumptions import refutes_sigma
from bandit_envs.evaluation.verdict.observations import Moments
from bandit_envs.game.comparisons import looks_constant
from bandit_envs.stopping.mixture import BURN_IN

Key = tuple[int, int]  # It names an arm and one of its pulls.
_TICK_BITS = 1074  # Every float is a whole number of these ticks, so sums are exact in any order.
EARLY_LOOK = 10  # An arm whose first rewards are this many times the same may be answered from a cache.


class ToldRewards:
    """An arm's *prefix* is its rewards up to its first pull that is neither told nor lost. A lost reward is NaN.

    Only prefixes count, since a delay may depend on the reward. Counts and moments leave the lost rewards out.
    """

    def __init__(self, n_arms: int, sigma: float | None) -> None:
        self.by_pull: list[dict[int, float]] = [{} for _ in range(n_arms)]
        self.prefixes: list[list[float]] = [[] for _ in range(n_arms)]
        self.paid = 0
        self.lost = 0
        self.lost_pulls: dict[int, list[int]] = {}  # It has only the arms that have lost a reward.
        self.chosen: set[Key] = set()  # A race has chosen these cells, whether or not they are told yet.
        self.repeating: list[int] = []  # The first `EARLY_LOOK` rewards of each of these arms are the same.
        self.is_binary = True  # This says that every reward of a prefix is 0 or 1.
        self.constant_for: dict[int, int] = {}  # These arms begin with at least so many equal rewards.
        self.longest_constant = 0  # This is the largest of those numbers.
        self._sigma = sigma
        self._sums = [0] * n_arms  # These are in ticks.
        self._prefix_counts = [0] * n_arms
        self._prefix_sums = [0] * n_arms
        self._prefix_means = [0.0] * n_arms
        self._scatters = [0.0] * n_arms  # Each is a prefix's sum of squared deviations from its mean,
        self._cubes = [0.0] * n_arms  # and each of these its sum of cubed ones.
        self._pooled_scatter = 0.0
        self._pooled_count = 0
        self._refuting_deviation = 0.0

    def add_arm(self) -> None:
        self.by_pull.append({})
        self.prefixes.append([])
        for totals in (self._sums, self._prefix_counts, self._prefix_sums):
            totals.append(0)
        for moments in (self._prefix_means, self._scatters, self._cubes):
            moments.append(0.0)

    def add(self, arm: int, pull: int, reward: float) -> None:
        self.paid += 1
        self._sums[arm] += _ticks(reward)
        self._enter(arm, pull, reward)

    def lose(self, arm: int, pull: int) -> None:
        self.lost += 1
        self.lost_pulls.setdefault(arm, []).append(pull)
        self._enter(arm, pull, math.nan)

    def knows(self, arm: int, pull: int) -> bool:
        """Say whether this pull was told or lost."""
        return pull in self.by_pull[arm]

    def is_lost(self, arm: int, pull: int) -> bool:
        return math.isnan(self.by_pull[arm].get(pull, 0.0))

    @property
    def spent(self) -> int:
        """A lost request has used the budget too."""
        return self.paid + self.lost

    @property
    def refuting_deviation(self) -> float | None:
        """This is the rewards' deviation, if it is too large for the stated sigma."""
        if self._sigma is not None and refutes_sigma(self._pooled_scatter, self._pooled_count, self._sigma, 1):
            sampled_arms = np.count_nonzero(self._prefix_counts)
            return math.sqrt(self._pooled_scatter / (self._pooled_count - sampled_arms))
        return self._refuting_deviation or None

    def counts(self) -> list[int]:
        return [len(told) - len(self.lost_pulls.get(arm, ())) for arm, told in enumerate(self.by_pull)]

    def has_chosen_items(self) -> Bools:
        return np.isin(np.arange(len(self.by_pull)), [arm for arm, pull in self.chosen if self.knows(arm, pull)])

    def means(self) -> list[float]:
        return list(map(_mean, self._sums, self.counts()))

    def medians(self) -> list[float]:
        counted = zip(self.by_pull, self.counts(), strict=True)
        return [float(np.nanmedian(list(told.values()))) if count else math.nan for told, count in counted]

    def prefix_means(self) -> Floats:
        return np.array(list(map(_mean, self._prefix_sums, self._prefix_counts)))

    def repeated_reward(self, arm: int) -> float | None:
        """Return the one value of all rewards in the arm's prefix, if they have just one."""
        return self._prefix_means[arm] if self._prefix_counts[arm] and self._scatters[arm] == 0 else None

    def prefix_lengths(self) -> Ints:
        return np.array([len(prefix) for prefix in self.prefixes], np.int64)

    def prefix_moments(self) -> Moments:
        counts = np.array(self._prefix_counts, np.int64)
        divisors = np.maximum(counts, 1)
        return Moments(counts, self.prefix_means(), self._scatters / divisors, self._cubes / divisors)

    def _enter(self, arm: int, pull: int, reward: float) -> None:
        told, prefix = self.by_pull[arm], self.prefixes[arm]
        told[pull] = reward
        while len(prefix) in told:
            prefix.append(told[len(prefix)])
            if not math.isnan(prefix[-1]):
                self._update_moments(arm, prefix[-1])

    def _update_moments(self, arm: int, reward: float) -> None:
        count = self._prefix_counts[arm] = self._prefix_counts[arm] + 1
        self._prefix_sums[arm] += _ticks(reward)
        self.is_binary &= reward in (0, 1)
        # This is Welford's update.
        surprise = reward - self._prefix_means[arm]
        self._prefix_means[arm] += surprise / count
        growth = surprise * (reward - self._prefix_means[arm])
        self._cubes[arm] += surprise / count * (growth * (count - 2) - 3 * self._scatters[arm])
        self._scatters[arm] += growth
        if count == EARLY_LOOK and self._scatters[arm] == 0:
            self.repeating.append(arm)
        if count in (LEAST_PULLS, BURN_IN) and looks_constant(reward, self._scatters[arm] / count):
            self.constant_for[arm] = count
            self.longest_constant = max(self.longest_constant, count)
        self._pooled_scatter += growth
        self._pooled_count += 1
        if self._sigma is not None and refutes_sigma(self._scatters[arm], count, self._sigma, len(self.prefixes)):
            self._refuting_deviation = max(self._refuting_deviation, math.sqrt(self._scatters[arm] / (count - 1)))


def _ticks(reward: float) -> int:
    numerator, denominator = reward.as_integer_ratio()
    return numerator << (_TICK_BITS + 1 - denominator.bit_length())


def _mean(ticks: int, count: int) -> float:
    return ticks / (count << _TICK_BITS) if count else math.nan
