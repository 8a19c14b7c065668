"""RAGE (Fiez, Jain, Jamieson and Ratliff, 2019): rounds of fresh pulls, each in the best design for the survivors."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.linear.base import Linear, check_designable, design_for
from bandit_envs.arms.linear import span_of
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem, known_features, known_sigma
from bandit_envs.game.stats import Stats

_LEAST_SHARE = 1e-5  # A point with a smaller share is not pulled.
_LEAST_PULLS = 20  # Each point that is pulled gets this many on average, so that rounding costs at most a tenth.


@dataclass
class RAGE(Linear):
    """In round r, estimate the survivors' differences to within 2 ** -r, and drop those that are clearly behind."""

    def start(self, problem: Problem, rng: Generator) -> None:
        self._span = span_of(known_features(problem))
        check_designable(self._span)
        self._sigma = known_sigma(problem)
        self._survivors = np.arange(len(self._span.arms))
        self._round = 0

    def act(self, stats: Stats) -> Move:
        if self._round:
            self._shrink(stats.last_sums)
        if len(self._survivors) == 1:
            return Answer(int(self._span.arms[self._survivors[0]]))
        self._round += 1
        self._times = self._plan()
        return Pull(self._span.arms, self._times)

    @property
    def _level(self) -> float:
        return math.log(2 * (len(self._span.arms) * self._round) ** 2 / self.problem.delta)

    def _plan(self) -> Ints:
        design = design_for(self._span, self._survivors)
        shares = np.where(design.shares > _LEAST_SHARE, design.shares, 0.0)
        wanted = 2.2 * 4.0**self._round * self._sigma**2 * design.variance * self._level
        size = max(wanted, _LEAST_PULLS * np.count_nonzero(shares))
        times: Ints = np.ceil(min(size, self.problem.budget + 1) * shares).astype(np.int64)
        times[self._span.basis] = times[self._span.basis].clip(1)  # With the basis, every difference can be estimated.
        return times

    def _shrink(self, sums: Floats) -> None:
        points = self._span.points
        root = np.sqrt(self._times)
        solver = points[self._survivors] @ np.linalg.pinv(points * root[:, None])
        means = solver @ (sums / root.clip(1))
        widths = self._sigma * math.sqrt(2 * self._level) * _distances(solver)
        leads = means[:, None] - means
        leader = means.argmax()
        if (leads[leader] + self.problem.epsilon >= widths[leader]).all():
            self._survivors = self._survivors[[leader]]
        else:
            self._survivors = self._survivors[~(leads > widths).any(axis=0)]


def _distances(rows: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    distances: Floats = cdist(rows, rows)
    return distances
