"""The adaptive Hoeffding races of Zhao, Zhou, Sabharwal and Ermon (2016).

Pull the arm with the widest interval, and remove every arm whose interval lies below the leader's. The best arm's upper
limit takes delta / 2, and a bonus on the leader's radius gives each rival's lower limit delta / (2 n_arms).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import (
    LeaderAndRivals,
    find_leader,
    new_leader_and_rivals,
    remove_rival,
    update_mean,
)
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, pull_each_once, record_type
from bandit_envs.agents.runtime.tournament import OUT, best_key, set_key, winner
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import PROVED, heuristic
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.jit import kernel
from bandit_envs.stopping import boundaries
from bandit_envs.stopping.boundaries import ConfidenceRadius, radii, radius, step_from

# Rivals take turns: `cursor` sweeps the queue for those at the lowest count, `level`, whose radius is the widest.
_SCALARS = record_type(left=int, queued=int, cursor=int, level=int, bonus=float, leader_radius=float)
_GUARANTEES = {
    "fixed": PROVED,
    "shrinking": heuristic("the printed bonus, whose union bound does not cover the arms that survive by luck"),
}


class EliminationState(NamedTuple):
    radii: ConfidenceRadius
    bonus_weight: float
    shrinking: bool
    epsilon: float
    arms: LeaderAndRivals  # keyed by minus the upper limit, so the weakest rival wins
    queue: Ints
    removed: Bools
    scalars: Any

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(self.queue) > 1 else answer(move, 0)
        scalars, arms = self.scalars[0], self.arms
        if scalars.level == 0:
            _open(self, seen)
        else:
            _take_in(self, seen, move.arms[0])
        leader = arms.leader[0]
        while -best_key(arms.by_key) < seen.means[leader] - scalars.leader_radius:
            self.removed[winner(arms.by_key)] = True
            remove_rival(arms, winner(arms.by_key))
            scalars.left -= 1
            if best_key(arms.by_key) == OUT:
                return answer(move, leader)
            if self.shrinking and -best_key(arms.by_key) >= seen.means[leader] - scalars.leader_radius:
                scalars.bonus = self.bonus_weight * math.log(scalars.left)
                _measure_leader(self, seen)
        rival = _widest_rival(self, seen, leader)
        widest = radius(self.radii, scalars.level)
        if best_key(arms.by_mean) + widest < seen.means[leader] - scalars.leader_radius + self.epsilon:
            return answer(move, leader)
        arm = leader if scalars.leader_radius > widest else rival
        return add_pull(move, 0, arm, step_from(self.radii.boundary, seen.counts[arm]))


@kernel
def _open(race: EliminationState, seen: StatArrays) -> None:
    scalars, leader = race.scalars[0], find_leader(race.arms, seen)
    scalars.left, scalars.queued, scalars.level = len(race.queue), len(race.queue), 1
    scalars.bonus = race.bonus_weight * math.log(scalars.left)
    for arm in range(len(race.queue)):
        if arm != leader:
            set_key(race.arms.by_key, arm, -seen.means[arm] - radius(race.radii, 1))
    _measure_leader(race, seen)


@kernel
def _take_in(race: EliminationState, seen: StatArrays, pulled: int) -> None:
    scalars, before = race.scalars[0], race.arms.leader[0]
    rival = update_mean(race.arms, seen, pulled)
    if rival >= 0:
        set_key(race.arms.by_key, rival, -seen.means[rival] - radius(race.radii, seen.counts[rival]))
        if seen.counts[rival] < scalars.level:  # a deposed leader
            scalars.level, scalars.cursor = seen.counts[rival], 0
    if rival != pulled or before == pulled:
        _measure_leader(race, seen)


@kernel
def _measure_leader(race: EliminationState, seen: StatArrays) -> None:
    scalars, count = race.scalars[0], seen.counts[race.arms.leader[0]]
    scalars.leader_radius = math.sqrt(radius(race.radii, count) ** 2 + scalars.bonus / count)


@kernel
def _widest_rival(race: EliminationState, seen: StatArrays, leader: int) -> int:
    scalars = race.scalars[0]
    while True:
        while scalars.cursor < scalars.queued:
            arm = race.queue[scalars.cursor]
            if seen.counts[arm] == scalars.level and arm != leader and not race.removed[arm]:
                return arm
            scalars.cursor += 1
        kept, scalars.cursor, scalars.level = 0, 0, np.iinfo(np.int64).max
        for place in range(scalars.queued):
            arm = race.queue[place]
            if not race.removed[arm]:
                race.queue[kept] = arm
                kept += 1
                if arm != leader:
                    scalars.level = min(scalars.level, seen.counts[arm])
        scalars.queued = kept


@dataclass
class AHRace(Compiled):
    """The adaptive Hoeffding race. `bonus=shrinking` is the printed algorithm, whose bonus counts the arms left."""

    bonus: str = "fixed"
    questions = ("best_arm",)

    def __post_init__(self) -> None:
        self.guarantee = _GUARANTEES[checks.choice("bonus", self.bonus, _GUARANTEES)]

    def boundary(self, delta: float) -> boundaries.Boundary:
        return boundaries.ah(delta)

    def build(self, problem: Problem, rng: Generator) -> EliminationState:
        boundary, scale = self.boundary(problem.delta / 2), 2 * problem.sigma
        weight = (boundary.b - self.boundary(math.e * problem.delta / 2).b) * scale**2  # what a risk e times lower adds
        arms = new_leader_and_rivals(problem.n_arms, rng)
        queue, removed = arms.by_mean.tie_order.copy(), np.zeros(problem.n_arms, bool)
        shrinking = self.bonus == "shrinking"
        return EliminationState(
            radii(boundary, scale), weight, shrinking, problem.epsilon, arms, queue, removed, np.zeros(1, _SCALARS)
        )


@dataclass
class ESAHRace(AHRace):
    """The AH race on the sparse boundary: each arm is pulled up to its next count on a grid that grows by 5%."""

    def boundary(self, delta: float) -> boundaries.Boundary:
        return boundaries.esah(delta)
