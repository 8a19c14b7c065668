"""Races in which every arm is tested against fresh pulls of the current champion. docs/proofs.md has the proof.

Only the best arm's test can end in an error, and no champion is better than that arm, so there is no union bound.
With an epsilon, a second ledger credits each round with it: a rival that loses there is parked for this reign.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs import checks
from bandit_envs.agents.agent import PROVED, PROVED_BOUNDED
from bandit_envs.agents.compiled import Compiled, Orders, Readings, answer, batch, order, order_all, scalars
from bandit_envs.arrays import Floats, Ints
from bandit_envs.certificates.ladder import WEIGHTS, bet, sum_is_high
from bandit_envs.jit import dispatched, kernel
from bandit_envs.problem import Problem

STRICT, LENIENT = range(2)
# `arms` lists the racing arms, then the parked ones up to `left`. The champion is first.
_NOW = scalars(racing=int, left=int, rounds=int, runner_up=int)


@dispatched
def loses(ledger: Any, arm: int, account: int, deficit: float, weight: float) -> bool:
    """Enter one round, in which the arm fell short by `deficit`. Returns whether the evidence now suffices."""
    return ledger.loses(arm, account, deficit, weight)


class Sums(NamedTuple):
    """The evidence is the ladder on a weighted sum of deficits."""

    accounts: Floats  # for each arm and account: the sum, and its variance proxy
    unit: float
    level: float

    def loses(self, arm: int, account: int, deficit: float, weight: float) -> bool:
        self.accounts[arm, account, 0] += weight * deficit * self.unit
        self.accounts[arm, account, 1] += weight
        return sum_is_high(self.accounts[arm, account, 0], self.accounts[arm, account, 1], self.level)


class Wealths(NamedTuple):
    """The evidence is the wealth from betting on each deficit."""

    accounts: Floats  # for each arm and account: the wealth of each rung
    unit: float
    goal: float

    def loses(self, arm: int, account: int, deficit: float, weight: float) -> bool:
        return bet(self.accounts[arm, account], deficit * self.unit) >= self.goal


class Race(NamedTuple):
    ledger: Any
    epsilon: float
    growth: float
    arms: Ints
    now: Any

    def decide(self, seen: Readings, total: int, orders: Orders) -> int:
        now = self.now[0]
        if total == 0:
            now.racing = now.left = len(self.arms)
            return order_all(orders) if now.left > 1 else answer(orders, 0)
        deposed = now.rounds > 0 and _score_round(self, seen, orders)
        if now.left > 1:
            _choose_champion(self, seen, deposed)
        if min(now.racing, now.left) <= 1:
            return answer(orders, self.arms[0])
        repeats = batch(now.rounds, self.growth)
        now.rounds += repeats
        order(orders, 0, self.arms[0], repeats * int(math.sqrt(now.racing - 1) + 0.5))
        for place in range(1, now.racing):
            order(orders, place, self.arms[place], repeats)
        return now.racing


@kernel
def _score_round(race: Race, seen: Readings, orders: Orders) -> bool:
    """Enter the round's deficits, then drop or park the losers. Returns whether the champion was dropped."""
    now, repeats = race.now[0], orders.times[1]
    share, champion = 1.0 / repeats, seen.last_sums[0] / orders.times[0]
    weight = 1.0 / (share + 1.0 / orders.times[0])
    for place in range(now.racing - 1, 0, -1):  # backwards, since a loser swaps with an arm that is already scored
        arm, deficit = race.arms[place], champion - seen.last_sums[place] * share
        if loses(race.ledger, arm, STRICT, deficit, weight):
            _drop(race, place)
        elif race.epsilon > 0 and loses(race.ledger, arm, LENIENT, deficit + race.epsilon, weight):
            _park(race, place)
    deficit = seen.last_sums[now.runner_up] * share - champion
    deposed = loses(race.ledger, race.arms[0], STRICT, deficit, weight) and now.left > 1
    if deposed:
        _drop(race, 0)
    return deposed


@kernel
def _choose_champion(race: Race, seen: Readings, deposed: bool) -> None:
    now, arms = race.now[0], race.arms
    if not deposed and now.rounds > 0:
        if now.racing == 1:
            return
        now.runner_up = _best_place(race, seen, 1)
        # Among near ties the champion keeps its place, since a new reign starts its lenient ledger afresh.
        if seen.means[arms[now.runner_up]] <= seen.means[arms[0]] + race.epsilon / 4:
            return
    now.racing = now.left
    _swap(arms, 0, _best_place(race, seen, 0))
    now.runner_up = _best_place(race, seen, 1)
    if race.epsilon > 0:
        accounts = race.ledger.accounts
        for arm in arms[: now.left]:
            for entry in range(accounts.shape[2]):
                accounts[arm, LENIENT, entry] = accounts[arm, STRICT, entry]


@kernel
def _best_place(race: Race, seen: Readings, first: int) -> int:
    best, highest = first, -np.inf
    for place in range(first, race.now[0].racing):
        if seen.means[race.arms[place]] > highest:
            best, highest = place, seen.means[race.arms[place]]
    return best


@kernel
def _park(race: Race, place: int) -> None:
    race.now[0].racing -= 1
    _swap(race.arms, place, race.now[0].racing)


@kernel
def _drop(race: Race, place: int) -> None:
    now = race.now[0]
    _park(race, place)
    now.left -= 1
    _swap(race.arms, now.racing, now.left)


@kernel
def _swap(arms: Ints, one: int, other: int) -> None:
    arms[one], arms[other] = arms[other], arms[one]


class RaceAgent(Compiled):
    questions = ("best_arm",)

    def contenders(self) -> Ints:
        """The arms that have not been dropped."""
        return self.state.arms[: self.state.now[0]["left"] or None].copy()


@dataclass
class ChampionRace(RaceAgent):
    """The champion race for sub-Gaussian rewards. Each move adds the share `growth` to the rounds so far."""

    growth: float = 0.01
    guarantee = PROVED

    def __post_init__(self) -> None:
        self.growth = checks.number("growth", self.growth, 0, 1)

    def build(self, problem: Problem, rng: Generator) -> Race:
        ledger = Sums(np.zeros((problem.n_arms, 2, 2)), 1 / problem.sigma, -math.log(problem.delta))
        return Race(ledger, problem.epsilon, self.growth, rng.permutation(problem.n_arms), np.zeros(1, _NOW))


@dataclass
class BettingRace(RaceAgent):
    """The champion race by betting, for bounded rewards. It gains from low variance."""

    guarantee = PROVED_BOUNDED

    def build(self, problem: Problem, rng: Generator) -> Race:
        low, high = self.require_bounds("champion-race")
        ledger = Wealths(np.tile(WEIGHTS, (problem.n_arms, 2, 1)), 1 / (high - low), 1 / problem.delta)
        return Race(ledger, problem.epsilon, 0.0, rng.permutation(problem.n_arms), np.zeros(1, _NOW))
