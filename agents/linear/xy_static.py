"""Static designs (Soare, Lazaric and Munos, 2014), stopped by the confidence ellipsoid."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.linear.base import Linear, check_designable, design_for
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, evidence_of
from bandit_envs.inputs.checks import one_of
from bandit_envs.inputs.options import option
from bandit_envs.stopping.ellipsoid import EllipsoidRule

_GROWTH = 0.02  # A move adds this share to all pulls.


@dataclass
class XYStatic(Linear):
    """Follow the shares that are best for estimating all differences or, with `design=g`, all means."""

    design: str = option("xy estimates all differences best, and g all means.", "xy", one_of("xy", "g"))

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rule = EllipsoidRule(problem)
        check_designable(self._rule.span)
        self._tie_order = rng.permutation(problem.n_arms)
        self._size = float(len(self._rule.span.basis))  # The shares are applied to this many pulls.

    def act(self, stats: Stats) -> Move:
        picks, needed = self._rule.check(evidence_of(stats), stats.total, self._tie_order)
        if needed is None:
            return Answer(int(picks[0]))
        span = self._rule.span
        if not stats.total:
            self._shares = design_for(span, np.arange(len(span.arms)), of_pairs=self.design == "xy").shares
        times = np.zeros(len(span.arms), np.int64)
        while not times.any():
            self._size *= 1 + _GROWTH
            times = np.rint(self._size * self._shares).astype(np.int64) - stats.counts[span.arms]
        return Pull(span.arms[times > 0], times[times > 0])
