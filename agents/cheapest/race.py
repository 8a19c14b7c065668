"""The race for the cheapest arm that is good enough, which has a form for each way to sample the arms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import INDEPENDENT_OR_SHARED, BuiltIn, Delegating
from bandit_envs.agents.cheapest.on_items import InLockstep, OnTheirWeakItems, suits_chosen_items
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, batch, pull_each_once
from bandit_envs.agents.runtime.tournament import (
    OUT,
    Tournament,
    best_key,
    load_key,
    new_tournament,
    rebuild,
    set_key,
    winner,
)
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.comparisons import Lines, lines_of
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.problem import Problem, prices_of
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel
from bandit_envs.questions.cheapest import Cheapest
from bandit_envs.stopping.cheapest import CheapestByPairs
from bandit_envs.stopping.mixture import Units, summary_of
from bandit_envs.stopping.pair import beats, glr

_GROWTH = 0.05
_TESTS_PER_PULL = 4  # A move has a pull for so many open tests, which keeps a pull's time the same for many arms.
_OPEN, _REJECTED = -1, -2
_BY_LEADER, _BY_BARGAIN = range(2)


@dataclass
class CheapestRace(Delegating):
    """Prove that every cheaper arm is not good, and that the answer is acceptable, for as little money as it can."""

    questions = (Cheapest.name,)
    designs = INDEPENDENT_OR_SHARED
    guarantee = PROVED

    def delegate_for(self, problem: Problem) -> BuiltIn:
        if problem.design.is_independent:
            return ByPairs()
        return OnTheirWeakItems() if suits_chosen_items(problem) else InLockstep()


class CheapestState(NamedTuple):
    """This makes the tests of `CheapestByPairs`, and pulls for the one that has the least evidence."""

    units: Units
    level: float
    lines: Lines
    prices: Floats
    settled_by: Ints  # Each arm is open, rejected, or known to lead this arm by no more than is acceptable.
    urgency: Tournament
    loads: Floats  # Each judge has the sum of price times pulls squared, over its open arms.
    extra: Ints  # Each judge has these pulls in the move that is being made.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0 and len(self.prices) > 1:
            return pull_each_once(move)
        leader, bargain = _leader_and_bargain(self, seen.means)
        n_open = _test_all(self, seen, leader, bargain)
        return _plan_move(self, seen.counts, leader, bargain, n_open, move) if n_open else answer(move, bargain)


@kernel
def _leader_and_bargain(state: CheapestState, means: Floats) -> tuple[int, int]:
    leader = -1
    for arm in state.urgency.tie_order:
        if state.settled_by[arm] != _REJECTED and (leader < 0 or means[arm] > means[leader]):
            leader = arm
    bargain = leader
    prices = state.prices
    for arm in state.urgency.tie_order:
        is_better = prices[arm] < prices[bargain] or (prices[arm] == prices[bargain] and means[arm] > means[bargain])
        if is_better and state.settled_by[arm] != _REJECTED and means[leader] - means[arm] <= state.lines.to_choose:
            bargain = arm
    return leader, bargain


@kernel
def _test_all(state: CheapestState, seen: StatArrays, leader: int, bargain: int) -> int:
    """Close the tests that pass, give the others their urgency, and return how many those are."""
    units = state.units
    n_open = 0
    state.loads[_BY_LEADER] = state.loads[_BY_BARGAIN] = 0.0
    judges = summary_of(units, seen, leader), summary_of(units, seen, bargain)
    margins = -state.lines.to_reject / units.width, state.lines.to_accept / units.width
    for arm in range(len(state.prices)):
        kind = _kind_of_test(state, arm, bargain)
        is_settled = kind == _BY_BARGAIN and state.settled_by[arm] == bargain
        urgency = OUT
        if not (is_settled or arm == bargain or state.settled_by[arm] == _REJECTED):
            own = summary_of(units, seen, arm)
            evidence = glr(units.model, judges[kind], own, margins[kind])
            may_pass = evidence >= state.level or margins[kind] >= 1  # Bounded rewards pass that margin unseen.
            if may_pass and beats(units.model, judges[kind], own, margins[kind], state.level):
                state.settled_by[arm] = _REJECTED if kind == _BY_LEADER else bargain
            else:
                pulls = float(seen.counts[arm])
                urgency = -evidence - np.log(pulls)
                state.loads[kind] += state.prices[arm] * pulls * pulls
                n_open += 1
        load_key(state.urgency, arm, urgency)
    rebuild(state.urgency)
    return n_open


@kernel
def _kind_of_test(state: CheapestState, arm: int, bargain: int) -> int:
    return _BY_LEADER if state.prices[arm] < state.prices[bargain] else _BY_BARGAIN


@kernel
def _plan_move(state: CheapestState, counts: Ints, leader: int, bargain: int, n_open: int, move: MoveBuffer) -> int:
    """A test costs least where price times pulls squared is the same for the judge as for all its arms together."""
    judges = leader, bargain
    extra = state.extra
    extra[_BY_LEADER] = extra[_BY_BARGAIN] = 0
    entries = pulls = 0
    while pulls * _TESTS_PER_PULL < n_open and best_key(state.urgency) > OUT:
        arm = winner(state.urgency)
        kind = _kind_of_test(state, arm, bargain)
        judge = judges[kind]
        planned = counts[judge] + extra[kind]
        if state.prices[judge] * planned * planned < state.loads[kind]:
            times = batch(planned, _GROWTH)
            extra[kind] += times
        else:
            times = batch(counts[arm], _GROWTH)
            entries = add_pull(move, entries, arm, times)
            set_key(state.urgency, arm, OUT)
        pulls += times
    for kind in range(2):
        if extra[kind]:
            entries = add_pull(move, entries, judges[kind], extra[kind])
    return entries


@dataclass
class ByPairs(Compiled):
    """This is the race on independent arms."""

    questions = (Cheapest.name,)
    guarantee = PROVED
    resumes_from_any_counts = True

    def build(self, problem: Problem, rng: Generator) -> CheapestState:
        rule = CheapestByPairs(problem)
        self.guarantee = rule.guarantee
        self._settled_by = np.full(problem.n_arms, _OPEN)
        return CheapestState(
            units=rule.units,
            level=rule.level,
            lines=lines_of(problem),
            prices=prices_of(problem).copy(),
            settled_by=self._settled_by,
            urgency=new_tournament(rng.permutation(problem.n_arms)),
            loads=np.zeros(2),
            extra=np.zeros(2, np.int64),
        )

    def contenders(self) -> Ints:
        return np.flatnonzero(self._settled_by != _REJECTED)
