"""The top k with a proved aggregate regret: explore, freeze an answer, and test it on fresh pulls."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn, suits_betting
from bandit_envs.agents.beliefs import Beliefs, in_units
from bandit_envs.agents.top_k.freezing import Border, Outlook, Plan, failure_rate, urgencies
from bandit_envs.agents.top_k.swap_race import SwapRace
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PROVED, PROVED_BOUNDED
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import Stats
from bandit_envs.stopping.frozen import BorderTest, CeilingTest, highest_places, level_of
from bandit_envs.stopping.mixture import BOUNDED, units_of

_ARMS_GROWTH = 1 / 8  # A round adds this share to the pulls of each arm in it.
_ROUNDS_GROWTH = 0.01  # A round adds about this share to all pulls.
_CEILING_GROWTH = 1 / 32
_REVIEW_GROWTH = 1.1  # The answer is reviewed whenever the pulls have grown by this factor.
_RETRY_GROWTH = 1.3  # After a test has failed, the pulls grow by this factor before the next.
_PATIENCE = 4  # A test may take this many times its forecast.
_RUIN = -2.5  # The ceiling test is given up at this log wealth.
_PROBED_ARMS = 20  # Even with a past, so many arms are tried to see whether bounded rewards vary little.
# They do if they have less than this share of the variance of 0s and 1s. A past makes up for more of that.
_LOW_VARIANCE, _LOW_VARIANCE_WITH_PAST = 0.5, 0.2

Round = tuple[Ints, Ints]  # These are different arms, and the pulls of each.


@dataclass
class FrozenRace(BuiltIn):
    """Explore, freeze an answer, and test it on fresh pulls, which needs no union bound. It needs an epsilon.

    Its tests gain nothing from a low variance. If the first rewards lie well inside the bounds, `swap-race` takes over.
    """

    questions = ("top_k",)
    guarantee = PROVED
    uses_past = True

    def start(self, problem: Problem, rng: Generator) -> None:
        if problem.epsilon == 0:
            raise UnmetAssumption("it needs an epsilon above 0; give one, or use auto")
        self._units = units_of(problem, gaussian=not suits_betting(problem))
        self._epsilon = problem.epsilon / self._units.width
        self._arms = rng.permutation(problem.n_arms)  # The race numbers the arms in this order, so that ties are fair.
        self._beliefs = Beliefs.before_any_pull(problem, self._units).of(self._arms)
        self.guarantee = PROVED_BOUNDED if self._beliefs.is_bounded else PROVED
        self._is_any_answer_right = problem.k == problem.n_arms or (self._beliefs.is_bounded and self._epsilon >= 1)
        is_probed = (np.arange(problem.n_arms) < _PROBED_ARMS) & (self._units.model == BOUNDED)
        self._first_arms = np.flatnonzero((self._beliefs.counts == 0) | is_probed)
        if not self._is_any_answer_right:
            self.require_budget(len(self._first_arms), "to try each arm once")
        self._rng = rng
        self._successor: _Successor | None = None
        self._known = float(self._beliefs.counts.sum())  # This counts the pulls, and what the past is worth.
        self._attempts = 0
        self._review_at = 0.0
        self._trial: _BorderTrial | _CeilingTrial | None = None
        self._round: Round | None = None
        self._urgencies: Floats | None = None

    def act(self, stats: Stats) -> Move:
        if self._is_any_answer_right:
            return Answer(self._arms[: self.problem.k])
        if stats.total == 0 and len(self._first_arms):
            return self._pull(_once(self._first_arms))
        if stats.total == len(self._first_arms) and self._varies_little(stats.last_sums):
            self._successor = _Successor(self.problem, self._rng, stats)
        if self._successor:
            return self._successor.act(stats)
        if self._round is not None:
            self._take_in(*self._round, stats.last_sums)
        if self._trial is None and self._known >= self._review_at:
            self._review()
        if (trial := self._trial) is not None:
            if trial.test.passes():
                return Answer(self._arms[trial.plan.is_chosen])
            if trial.pulls <= max(trial.known, _PATIENCE * trial.plan.pulls) and (pulls := trial.next_round()):
                return self._pull(pulls)
            self._trial = None
            self._review_at = _RETRY_GROWTH * trial.known
            self._urgencies = urgencies(self._beliefs, self._divide)
        assert self._urgencies is not None
        return self._pull(_round_of(self._urgencies, self._beliefs.counts, _ROUNDS_GROWTH * self._known))

    def _varies_little(self, rewards: Floats) -> bool:
        if self._units.model != BOUNDED:
            return False
        shares = (rewards - self._units.origin) / self._units.width
        least = _LOW_VARIANCE if self.problem.past is None else _LOW_VARIANCE_WITH_PAST
        return bool(shares.var() < least * shares.mean() * (1 - shares.mean()))

    def _pull(self, pulls: Round) -> Pull:
        self._round = arms, times = pulls
        return Pull(self._arms[arms], times)

    def _take_in(self, arms: Ints, times: Ints, rewards: Floats) -> None:
        sums = in_units(self._units, times, rewards)
        self._beliefs.add(arms, times, sums)
        pulls = int(times.sum())
        self._known += pulls
        if self._trial is not None:
            self._trial.pulls += pulls
            self._trial.add(arms, times, sums)
        elif self._urgencies is not None:
            self._urgencies[arms] = urgencies(self._beliefs.of(arms), self._divide)

    def _review(self) -> None:
        outlook = Outlook(self._beliefs, self.problem.k, self._epsilon)
        self._divide = outlook.divide
        level = level_of(self._attempts + 1, self.problem.delta)
        if (plan := outlook.plan(level)) is None:
            self._urgencies = outlook.urgencies()
            self._review_at = _REVIEW_GROWTH * self._known
            return
        self._attempts += 1
        kind = _CeilingTrial if plan.border is None else _BorderTrial
        self._trial = kind(plan, self._beliefs, self._epsilon, level)


class _Successor:
    """This is `swap-race` on later pulls alone. The first rewards chose it, so its proof cannot count them."""

    def __init__(self, problem: Problem, rng: Generator, first: Stats) -> None:
        self._race = SwapRace()
        self._race.reset(problem, rng)
        self._counts = first.counts.copy()  # Each is 0 or 1.
        self._rewards = first.means.copy()

    def act(self, stats: Stats) -> Move:
        counts = stats.counts - self._counts
        surprises = self._counts * (self._rewards - stats.means)
        means = stats.means - surprises / np.maximum(counts, 1)
        scatters = np.maximum(stats.counts * stats.variances - surprises * (self._rewards - means), 0)
        return self._race.act(
            Stats(counts, means, scatters / np.maximum(counts, 1), int(counts.sum()), stats.last_sums)
        )


class _Trial:
    """A trial chooses the fresh pulls for the test of one frozen answer. It has no next round once it gives up."""

    def __init__(self, plan: Plan, beliefs: Beliefs) -> None:
        self.plan = plan
        self.known = float(beliefs.counts.sum())  # This is as it stood at the freeze.
        self.pulls = 0
        self._beliefs = beliefs


class _BorderTrial(_Trial):
    def __init__(self, plan: Plan, beliefs: Beliefs, epsilon: float, level: float) -> None:
        super().__init__(plan, beliefs)
        assert isinstance(plan.border, Border)
        self.test = BorderTest(
            plan.is_chosen, *plan.border, epsilon=epsilon, level=level, is_bounded=beliefs.is_bounded
        )

    def add(self, arms: Ints, times: Ints, sums: Floats) -> None:
        self.test.add(arms, times, sums)

    def next_round(self) -> Round | None:
        """Pull the arms whose debts are expected to fall fastest."""
        claims = self.test.claims
        if not (claims.is_bounded or self.pulls):
            return _once(np.arange(len(claims.pulls)))
        means = self._beliefs.means
        leads = claims.borders - np.where(self.plan.is_chosen, 1 - means, means)
        stakes = claims.boldness * claims.excesses
        gains = stakes * (leads + claims.excesses - stakes / 2)
        size = _ROUNDS_GROWTH * max(self.pulls, self.known / 4)
        return _round_of(gains, claims.pulls + 1, size) if gains.max() > 0 else None


class _CeilingTrial(_Trial):
    def __init__(self, plan: Plan, beliefs: Beliefs, epsilon: float, level: float) -> None:
        super().__init__(plan, beliefs)
        self.test = CeilingTest(epsilon, level)
        self._highest_rate = 0.75 * epsilon

    def add(self, arms: Ints, times: Ints, sums: Floats) -> None:
        self.test.add(int(times.sum()), float(sums.sum()), self._rate)

    def next_round(self) -> Round | None:
        if self.test.log_wealth <= _RUIN:
            return None
        self._rate = min(failure_rate(self._beliefs, self.plan.is_chosen), self._highest_rate)
        arms = np.flatnonzero(self.plan.is_chosen)
        return arms, np.full(len(arms), math.ceil(_CEILING_GROWTH * (self.pulls + 1) / len(arms)))


def _once(arms: Ints) -> Round:
    return arms, np.ones(len(arms), np.int64)


def _round_of(priorities: Floats, counts: Floats, size: float) -> Round:
    """Take arms by falling positive priority, until the round has its size."""
    arms = highest_places(priorities, min(math.ceil(size), len(priorities)))
    arms = arms[np.argsort(-priorities[arms], kind="stable")]
    times = np.ceil(_ARMS_GROWTH * counts[arms]).astype(np.int64)
    enough = min(times.cumsum().searchsorted(size) + 1, np.count_nonzero(priorities[arms] > 0))
    return arms[:enough], times[:enough]
