"""The AH paper's batch baselines. Each round discards the samples of the rounds before it.

Their constants are for sigma = 1/2, so means are measured in units of 2 sigma.
"""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.scripted import Script, Scripted
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PUBLISHED
from bandit_envs.game.moves import Pull
from bandit_envs.game.problem import known_sigma
from bandit_envs.game.refusals import Refusal


class Elimination(Scripted):
    questions = ("best_arm",)
    guarantee = PUBLISHED

    @property
    def epsilon(self) -> float:
        return self.problem.epsilon / (2 * known_sigma(self.problem))

    def sample(self, arms: Ints, pulls: float) -> Script[Floats]:
        sums = yield Pull(arms, math.ceil(pulls))
        return sums / (math.ceil(pulls) * 2 * known_sigma(self.problem))

    def estimate(self, arms: Ints, accuracy: float, risk: float) -> Script[Floats]:
        return (yield from self.sample(arms, 2 * math.log(2 / risk) / accuracy**2))

    def median_elimination(self, arms: Ints, accuracy: float, risk: float) -> Script[Ints]:
        """Return one arm within `accuracy` of the best of `arms`, whose random order breaks ties."""
        accuracy /= 4
        risk /= 2
        while len(arms) > 1:
            means = yield from self.sample(arms, 4 * math.log(3 / risk) / accuracy**2)
            better_half = np.argsort(-means, kind="stable")[: (len(arms) + 1) // 2]
            arms = arms[np.sort(better_half)]
            accuracy = accuracy * 3 / 4
            risk /= 2
        return arms


@dataclass
class MedianElimination(Elimination):
    """Drop the worse half in each round (Even-Dar, Mannor and Mansour, 2006). It needs an epsilon above 0."""

    def script(self, rng: Generator) -> Script[int]:
        if self.epsilon == 0:
            raise Refusal("it finds an arm within epsilon of the best, so it needs an epsilon above 0")
        arms = rng.permutation(self.problem.n_arms)
        best = yield from self.median_elimination(arms, self.epsilon, self.problem.delta)
        return int(best[0])


@dataclass
class ExpGap(Elimination):
    """Exponential-gap elimination (Karnin, Koren and Somekh, 2013)."""

    def script(self, rng: Generator) -> Script[int]:
        arms = rng.permutation(self.problem.n_arms)
        round_ = 0
        while len(arms) > 1:
            round_ += 1
            accuracy = 2.0**-round_ / 4
            risk = self.problem.delta / (50 * round_**3)
            means = yield from self.estimate(arms, accuracy, risk)
            good = yield from self.median_elimination(arms, accuracy / 2, risk)
            if accuracy / 2 <= self.epsilon:
                return int(good[0])
            good_mean = means[arms == good[0]]
            arms = arms[means >= good_mean - accuracy]
        return int(arms[0])


@dataclass
class DistributionElimination(Elimination):
    """Distribution-based elimination (Chen and Li, 2015): eliminate only when many arms would go."""

    def script(self, rng: Generator) -> Script[int]:
        arms = rng.permutation(self.problem.n_arms)
        delta = self.problem.delta
        round_ = 0
        purges = 0
        while len(arms) > 1:
            round_ += 1
            gap = 2.0**-round_
            risk = delta / (50 * round_**2)
            if gap / 4 <= self.epsilon:
                arms = yield from self.median_elimination(arms, self.epsilon, risk)
                break
            top = yield from self._near_best(arms, gap / 4, choice_risk=0.01, risk=risk)
            many = yield from self._many_below(
                arms, rng, low=top - 1.5 * gap, high=top - 1.25 * gap, risk=risk, share=0.4, accuracy=0.1
            )
            if many:
                purges += 1
                arms = yield from self._purge(arms, gap, delta / (50 * purges**2), rng)
        return int(arms[0])

    def _near_best(self, arms: Ints, accuracy: float, choice_risk: float, risk: float) -> Script[float]:
        """Return an estimate of the mean of an arm that is nearly the best."""
        good = yield from self.median_elimination(arms, accuracy, choice_risk)
        return float((yield from self.estimate(good, accuracy, risk))[0])

    def _purge(self, arms: Ints, gap: float, risk: float, rng: Generator) -> Script[Ints]:
        """Drop arms that are well below the best, until few such arms are left."""
        top = yield from self._near_best(arms, gap / 4, choice_risk=risk, risk=risk)
        for step in count(1):
            step_risk = risk / (10 * 2**step)
            many = yield from self._many_below(
                arms, rng, low=top - gap / 2, high=top - 3 * gap / 8, risk=step_risk, share=0.075, accuracy=0.025
            )
            if not many or len(arms) == 1:
                break
            means = yield from self.estimate(arms, gap / 16, step_risk)
            arms = arms[(means > top - 5 * gap / 16) | (means == means.max())]  # The best mean always stays.
        return arms

    def _many_below(
        self, arms: Ints, rng: Generator, *, low: float, high: float, risk: float, share: float, accuracy: float
    ) -> Script[bool]:
        """Run the fraction test: do more than `share` of a sample of the arms lie below the middle of the range?"""
        drawn = rng.choice(arms, math.ceil(4.5 * math.log(2 / risk) / accuracy**2))
        means = yield from self.estimate(drawn, (high - low) / 2, accuracy / 3)
        return bool((means < (low + high) / 2).mean() > share)
