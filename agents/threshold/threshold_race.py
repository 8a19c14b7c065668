"""Which arms are above the threshold, with a proof: pull every arm whose side is still open."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.agents.beliefs import Beliefs, in_units
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, arrays_of
from bandit_envs.questions.threshold import Threshold
from bandit_envs.stopping.guessed_sides import GuessedSides, both_sides
from bandit_envs.stopping.mixture import units_of
from bandit_envs.stopping.threshold import ThresholdRule

_GROWTH = 0.03
_LEAST_BET = 1.5  # A bet expects the mean to be at least this many epsilons from the one that it rules out.
_CAUTION = 0.3  # Otherwise it expects the posterior's mean, less this many deviations.


@dataclass
class ThresholdRace(BuiltIn):
    """Sample each arm until its side is proved. Rejecting many arms costs only the logarithm of the few that pass.

    With a past, it guesses each side and bets on each mean, which is cheaper as far as those are right.
    """

    questions = ("threshold",)
    guarantee = PROVED
    resumes_from_any_counts = True
    late: ClassVar[bool] = False  # The stopping rule takes this, for a start from counts that others chose.

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rule = ThresholdRule(problem, late=self.late)
        self.guarantee = self._rule.guarantee
        self._tie_breaks = rng.random(problem.n_arms)
        self.uses_past = problem.sigma is not None and not self.late
        self._guessing = _Guessing(problem) if self.uses_past and problem.past is not None else None

    def act(self, stats: Stats) -> Move:
        if self._guessing:
            return self._guessing.act(stats)
        return _move(*self._rule.review_one(arrays_of(stats), self._tie_breaks), stats)


class _Guessing:
    """This is the race with a past. Its bets are placed before each move, so it must see every one."""

    def __init__(self, problem: Problem) -> None:
        self._units = units = units_of(problem)
        self._epsilon = problem.epsilon / units.width
        self._beliefs = beliefs = Beliefs.before_any_pull(problem, units)
        threshold = (problem.threshold - units.origin) / units.width
        is_above = beliefs.means > threshold if beliefs.is_bounded else beliefs.sums > threshold * beliefs.counts
        self._test = GuessedSides(problem, units, is_above.astype(np.int64))
        self._open: tuple[Ints, Ints, Floats] | None = None  # These are the last move's arms, pulls and bets.

    def act(self, stats: Stats) -> Move:
        if self._open:
            arms, times, bets = self._open
            sums = in_units(self._units, times, stats.last_sums)
            self._test.add(arrays_of(stats), arms, times, sums, bets)
            self._beliefs.add(arms, times, sums)
        move = _move(*self._test.review(), stats)
        if isinstance(move, Pull):
            arms = np.asarray(move.arm)
            self._open = arms, np.asarray(move.times), self._bets(self._beliefs.of(arms))
        return move

    def _bets(self, beliefs: Beliefs) -> Floats:
        """Return the mean that each side expects. To expect its null is to bet nothing."""
        nulls = self._test.nulls[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):  # An unbounded arm without a pull has no mean, and no bet.
            leads = both_sides(beliefs.means) - nulls
            steps = np.maximum(_LEAST_BET * self._epsilon, leads - _CAUTION * beliefs.deviations)
        if beliefs.is_bounded:
            steps = np.minimum(steps, 7 / 8 * (1 - nulls))
        return nulls + np.where(leads > 0, steps, 0.0)


def _move(sides: Ints, needed: Bools, stats: Stats) -> Move:
    arms = np.flatnonzero(needed)
    if not len(arms):
        return Answer(Threshold.encoding.choice(sides))
    return Pull(arms, np.maximum(_GROWTH * stats.counts[arms], 1).astype(np.int64))
