"""What an agent believes of the means, from the past and its own pulls. Beliefs steer, and no proof rests on them."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtr

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.stopping.mixture import GAUSSIAN, Units

# A mean is expected to have moved this far since the past: as a share of the bounds' width, or else of sigma.
_BOUNDED_DRIFT, _UNBOUNDED_DRIFT = 0.01, 0.02


class Beliefs(NamedTuple):
    """Each arm has a posterior under a flat prior, in `Units`: a Beta if rewards are bounded, and else a normal one."""

    is_bounded: bool
    counts: Floats  # An unbounded arm has no posterior until this is above 0.
    sums: Floats

    @classmethod
    def before_any_pull(cls, problem: Problem, units: Units) -> "Beliefs":
        """The past counts for less than its pulls, since the means may have drifted."""
        is_bounded = units.model != GAUSSIAN
        if problem.past is None:
            return cls(is_bounded, *np.zeros((2, problem.n_arms)))
        counts = problem.past.counts
        sums = in_units(units, counts, problem.past.sums)
        rates = (sums + 1) / (counts + 2)
        variances = np.maximum(rates * (1 - rates), _BOUNDED_DRIFT)  # A flawless record keeps its worth.
        drift = _BOUNDED_DRIFT**2 / variances if is_bounded else _UNBOUNDED_DRIFT**2
        weights = 1 / (1 + counts * drift)
        return cls(is_bounded, weights * counts, weights * sums)

    def add(self, arms: Ints, times: Ints, sums: Floats) -> None:
        self.counts[arms] += times
        self.sums[arms] += sums

    def of(self, arms: Ints) -> "Beliefs":
        return Beliefs(self.is_bounded, self.counts[arms], self.sums[arms])

    def distinct(self) -> tuple["Beliefs", Ints]:
        """Return the different posteriors, and each arm's place among them. Rewards of 0 or 1 give only a few."""
        if not self.is_bounded:
            return self, np.arange(len(self.counts))
        pairs, places = np.unique(self.counts + 1j * self.sums, return_inverse=True)
        return Beliefs(True, pairs.real, pairs.imag), places

    @property
    def means(self) -> Floats:
        return (self.sums + 1) / (self.counts + 2) if self.is_bounded else self.sums / self.counts

    @property
    def deviations(self) -> Floats:
        means = self.means
        return np.sqrt(means * (1 - means) / (self.counts + 3) if self.is_bounded else 1 / self.counts)

    def chances_above(self, value: float) -> Floats:
        if self.is_bounded:
            return betainc(self.counts - self.sums + 1, self.sums + 1, 1 - value)
        return ndtr((self.means - value) * np.sqrt(self.counts))

    def excesses(self, value: float) -> tuple[Floats, Floats]:
        """Return by how much each mean is expected to lie above the value, and by how much below it."""
        leads = self.means - value
        if self.is_bounded:
            alpha, beta = self.sums + 1, self.counts - self.sums + 1
            above = self.means * betainc(beta, alpha + 1, 1 - value) - value * betainc(beta, alpha, 1 - value)
        else:
            z = leads * np.sqrt(self.counts)
            above = leads * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi * self.counts)
        return np.maximum(above, 0), np.maximum(above - leads, 0)


def in_units(units: Units, counts: Ints, sums: Floats) -> Floats:
    """Return the sums of these many rewards in `Units`. Rounding never takes a bounded one past its limits."""
    scaled = (sums - counts * units.origin) / units.width
    return scaled if units.model == GAUSSIAN else np.minimum(np.maximum(scaled, 0), counts)
