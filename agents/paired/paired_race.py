"""A race on shared items in which the leader runs ahead, and whose proof is the certificate's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.agents.runtime.compiled import ANSWER, Compiled, MoveBuffer, add_pull, pull_each_once
from bandit_envs.arrays import Bools, Floats, Ints, read_only
from bandit_envs.game.design import SharedItems
from bandit_envs.game.guarantee import PROVED_ON_ITEMS
from bandit_envs.game.problem import TABLE, Problem
from bandit_envs.game.stats import ItemArrays, StatArrays
from bandit_envs.jit import array_kernel, kernel, lazy_kernel
from bandit_envs.stopping.certificate import (
    Certificate,
    Proofs,
    likeliest_leaders,
    lowest_first,
    standard_errors,
    unsettled_arms,
)

_LEAST_BATCH = 8
_BATCH_GROWTH = 0.02  # A move adds this share to the cells so far.
_OPTIMISM = 3  # Rivals are ranked by their mean plus this many standard errors.
_PULLS_PER_EXTRA = 16  # A rival's turn has one more pull for each 16 that it has had.
# The leaders get at least this share of all cells, since a high lower bound on them helps against every rival.
_LEADERS_SHARE = 1 / 4
_FIRST_PLAN = 64  # A plan without end is made this long at first, and then twice as long each time.


class OnSharedItems(BuiltIn):
    """The base of the agents that play on shared items alone."""

    designs = (SharedItems,)
    requires: ClassVar[Mapping[str, Any]] = {"paired": True}

    def start(self, problem: Problem, rng: Generator) -> None:
        self.n_items = problem.n_items or 0
        self.tie_order = rng.permutation(problem.n_arms)
        super().start(problem, rng)


class PairedRaceState(NamedTuple):
    proofs: Proofs
    n_items: int
    budget: int
    tie_order: Ints  # This lists the arms, and the first wins a tie.

    def decide(self, seen: ItemArrays, total: int, move: MoveBuffer) -> int:
        return _next_move(self, seen, total, move)


@dataclass
class PairedRace(OnSharedItems, Compiled):
    """Score the leaders ahead of the rest, and the likeliest rivals first, until the certificate settles them all."""

    questions = ("best_arm", "top_k")
    guarantee = PROVED_ON_ITEMS[TABLE]
    stops_by_the_certificate = True
    tries_each_arm = False

    def build(self, problem: Problem, rng: Generator) -> PairedRaceState:
        self.guarantee = PROVED_ON_ITEMS[problem.target]
        return PairedRaceState(Certificate(problem).proofs, self.n_items, problem.budget, self.tie_order.argsort())


@lazy_kernel(most_numbers=50_000)
def _next_move(race: PairedRaceState, seen: ItemArrays, total: int, move: MoveBuffer) -> int:
    leaders = likeliest_leaders(race.proofs, seen, race.tie_order)
    unsettled = unsettled_arms(race.proofs, seen.counts, seen.means, seen.scores, leaders)
    if not unsettled.any():
        for place, leader in enumerate(leaders):
            move.arms[place] = leader
        return ANSWER
    if total == 0:
        return pull_each_once(move)
    rivals = _hopeful_first(race.proofs, seen, race.tie_order)
    size = batch_size(race, total)
    times = np.zeros(len(seen.counts), np.int64)
    for arm in _planned_pulls(seen.counts, leaders, rivals, unsettled, race.n_items, size):
        times[arm] += 1
    entries = 0
    for arm in range(len(times)):
        if times[arm]:
            entries = add_pull(move, entries, arm, times[arm])
    if entries:
        return entries
    # The budget or the items have run out, so this pull ends the episode undecided.
    return add_pull(move, 0, leaders[unsettled.argmax() // len(times)], 1)


@kernel
def batch_size(problem: Problem | PairedRaceState, total: int) -> int:
    return min(max(_LEAST_BATCH, int(_BATCH_GROWTH * total)), problem.budget - total)


def next_pulls(
    certificate: Certificate, seen: StatArrays, leaders: Ints, unsettled: Bools, n_items: int, tie_breaks: Floats | Ints
) -> Iterator[int]:
    """Yield the arms to pull, in order, while no new score is seen. End when all that could help are finished."""
    rivals = _hopeful_first(certificate.proofs, seen, tie_breaks.argsort(kind="stable"))
    counts = read_only(seen.counts.copy())
    given, size = 0, _FIRST_PLAN
    while len(plan := _planned_pulls(counts, leaders, rivals, unsettled, n_items, size)) > given:
        yield from plan[given:].tolist()
        given, size = len(plan), 2 * size


@array_kernel
def _hopeful_first(proofs: Proofs, seen: StatArrays | ItemArrays, tie_order: Ints) -> Ints:
    return lowest_first(-(seen.means + _OPTIMISM * standard_errors(proofs, seen)), tie_order)


@lazy_kernel(most_numbers=50_000)
def _planned_pulls(before: Ints, leaders: Ints, rivals: Ints, unsettled: Bools, n_items: int, most: int) -> Ints:
    """Return the first `most` pulls. The open ones among the `rivals` take turns, each after its leaders."""
    plan = np.zeros(most, np.int64)
    counts = before.copy()
    paid = before.sum()
    share = _LEADERS_SHARE / len(leaders)
    size = 0
    size_before = -1
    while size_before < size:
        size_before = size
        for rival in rivals:
            for _ in range(1 + before[rival] // _PULLS_PER_EXTRA):
                is_open = False
                for place, leader in enumerate(leaders):
                    is_open |= unsettled[place, rival]
                    while size < most and unsettled[place, rival] and counts[leader] < n_items:
                        if counts[leader] > counts[rival] and counts[leader] >= share * (paid + size):
                            break
                        size = _add_to_plan(plan, size, counts, leader)
                if size == most:
                    return plan
                if not is_open:
                    break
                if counts[rival] < n_items:
                    size = _add_to_plan(plan, size, counts, rival)
    return plan[:size]


@kernel
def _add_to_plan(plan: Ints, size: int, counts: Ints, arm: int) -> int:
    plan[size] = arm
    counts[arm] += 1
    return size + 1
