"""These rules prove answers that rest on many comparisons: the top k, and a whole ranking."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import highest_first
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import BOUNDED, STUDENT, ArmSummary, Units, summary_of
from bandit_envs.stopping.pair import PairRule, beats, glr
from bandit_envs.stopping.rule import Review, row_of

_FEW_ARMS = 100  # With at most this many arms on one side of the pairs, pruning does not pay.
_MOST_PRUNED = 100  # Only so many of the latest are looked at, since a table's counts may all differ.


class OrderTest(NamedTuple):
    """Each of the first `above` places must beat every later place from `below` on."""

    units: Units
    margin: float
    level: float
    above: int
    below: int
    is_plain: bool = False  # This says whether the likelihood ratio is enough, without the mixture.
    is_forecast: bool = False  # A forecast proves nothing, so it may take more pulls for more evidence.


class OrderRule(PairRule):
    """This rule proves an order of the arms pair by pair. Compiled agents keep its `test` in their state."""

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        super().__init__(problem, episodes, late=late)
        self.test = OrderTest(self.units, problem.epsilon / self.units.width, self.level, problem.k, self.first_below)

    @property
    @abstractmethod
    def first_below(self) -> int:
        """The first place that has to be beaten by those before it."""

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        orders = highest_first(seen.counts, seen.means, tie_breaks)
        needed = np.zeros(seen.counts.shape, bool)
        _mark_each_row(self.test, seen, orders, needed)
        return Review(orders[:, : self.problem.k], needed)

    def use_plain_ratio(self, level: float) -> None:
        self.test = self.test._replace(level=level, is_plain=True)

    def more_samples(self, seen: StatArrays, picks: Ints, blocking: Bools) -> Floats:
        self.test = self.test._replace(is_forecast=True)
        return super().more_samples(seen, picks, blocking)


class TopKRule(OrderRule):
    """Each of the k leaders beats each of the rest."""

    @property
    def pairs(self) -> int:
        return self.problem.k * (self.problem.n_arms - self.problem.k)

    @property
    def first_below(self) -> int:
        return self.problem.k

    def unproved(self, seen: StatArrays, picks: Ints) -> Bools:
        """Return the arms that hold up the proof of this very answer, which need not have the highest means."""
        is_picked = np.isin(np.arange(self.problem.n_arms), picks)
        needed = np.zeros(len(is_picked), bool)
        mark_unproved(self.test, seen, np.lexsort((-seen.means, ~is_picked)), needed)
        return needed


class RankingRule(OrderRule):
    """Each arm beats every later one."""

    @property
    def pairs(self) -> int:
        return math.comb(self.problem.n_arms, 2)

    @property
    def first_below(self) -> int:
        return 0


@lazy_kernel()
def _mark_each_row(test: OrderTest, seen: StatArrays, orders: Ints, needed: Bools) -> None:
    for row in range(len(orders)):
        mark_unproved(test, row_of(seen, row), orders[row], needed[row])


@lazy_kernel()
def mark_unproved(test: OrderTest, seen: StatArrays, order: Ints, wanted: Bools) -> bool:
    """Return whether `order` is proved.

    If it is not, `wanted` marks the less sampled arm of each pair that holds it up.

    Among the places that must beat others, and among the rest, `order` goes by falling mean.
    """
    wanted[:] = False
    frontier = np.empty(len(order), np.int64)
    # The cheap bound comes first: while it fails anywhere, the mixture need not be tried.
    for exactly in (False, True):
        for downwards in (True, False):
            _sweep(test, seen, order, wanted, frontier, exactly, downwards)
        if wanted.any() or test.is_plain:
            break
    return not wanted.any()


@lazy_kernel()
def _sweep(
    test: OrderTest, seen: StatArrays, order: Ints, wanted: Bools, frontier: Ints, exactly: bool, downwards: bool
) -> None:
    """Test each arm against the better sampled arms that the sweep has passed. Only those in `frontier` need a test."""
    # The cheap bound, which only steers the pulls, can rise as a gap narrows: prune it only where that pays.
    has_many_pairs = min(test.above, len(order) - test.below) > _FEW_ARMS
    prunes = exactly or has_many_pairs
    # That more pulls never give less evidence is not quite true of the mixture, so a proof skips no pair.
    noisiest = 0.0 if has_many_pairs and (test.is_forecast or not exactly) else np.inf
    size = 0
    for step in range(len(order)):
        place = step if downwards else len(order) - 1 - step
        arm = order[place]
        is_high = place < test.above
        is_low = place >= test.below
        if (is_low if downwards else is_high) and not wanted[arm]:
            wanted[arm] = _is_held_up(test, seen, arm, frontier[:size], noisiest, exactly, downwards)
        if is_high if downwards else is_low:
            if prunes:
                size = _prune(test.units, seen, arm, frontier, size)
            frontier[size] = arm
            size += 1
            passed = summary_of(test.units, seen, arm)
            noisiest = max(noisiest, passed.spread / passed.pulls) if passed.pulls else np.inf


@kernel
def _is_held_up(
    test: OrderTest, seen: StatArrays, arm: int, frontier: Ints, noisiest: float, exactly: bool, is_low: bool
) -> bool:
    """Test an arm against the frontier, whose spread for each pull is at most `noisiest`."""
    own = summary_of(test.units, seen, arm)
    for other in frontier[::-1]:  # The nearest arm comes first, since it is the likeliest to fail.
        if seen.counts[other] > own.pulls or (is_low and seen.counts[other] == own.pulls):
            theirs = summary_of(test.units, seen, other)
            if not _is_apart(test, theirs if is_low else own, own if is_low else theirs, exactly):
                return True
            if noisiest < np.inf:  # No arm that is still to be tested is nearer, noisier or less sampled than this.
                worst = ArmSummary(own.pulls, theirs.mean, noisiest * own.pulls)
                if _is_apart(test, worst if is_low else own, own if is_low else worst, exactly):
                    return False
    return False


@kernel
def _is_apart(test: OrderTest, high: ArmSummary, low: ArmSummary, exactly: bool) -> bool:
    if exactly:
        return beats(test.units.model, high, low, test.margin, test.level)
    return glr(test.units.model, high, low, test.margin) >= test.level


@kernel
def _prune(units: Units, seen: StatArrays, arm: int, frontier: Ints, size: int) -> int:
    """Remove from the frontier the arms that `arm` stands for, and return how many stay.

    An earlier arm with as many pulls and no more variance leaves. Its mean is further from all that are still to come,
    so any proof against the new arm holds against it. Batches grow geometrically, so few counts occur in it.
    """
    kept = max(size - _MOST_PRUNED, 0)
    for other in frontier[kept:size]:
        is_noisier = units.model in (BOUNDED, STUDENT) and seen.variances[other] > seen.variances[arm]
        if seen.counts[other] != seen.counts[arm] or is_noisier:
            frontier[kept] = other
            kept += 1
    return kept
