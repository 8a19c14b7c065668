"""The adaptive Hoeffding races of Zhao, Zhou, Sabharwal and Ermon (2016).

Pull the arm with the widest interval, and remove every arm whose interval lies below the leader's. The best arm's upper
limit takes delta / 2, and a bonus on the leader's radius gives each rival's lower limit delta / (2 n_arms).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.standings import Standings, move_up, new_standings, open_standings, remove
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, pull_each_once, scalars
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
_SCALARS = scalars(left=int, queued=int, cursor=int, level=int, bonus=float, leader_radius=float)
_GUARANTEES = {
    "fixed": PROVED,
    "shrinking": heuristic("the printed bonus, whose union bound does not cover the arms that survive by luck"),
}


class Race(NamedTuple):
    radii: ConfidenceRadius
    bonus_weight: float
    shrinking: bool
    epsilon: float
    standings: Standings  # keyed by minus the upper limit, so the weakest rival wins
    queue: Ints
    removed: Bools
    now: Any

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(self.queue) > 1 else answer(move, 0)
        now, standings = self.now[0], self.standings
        if now.level == 0:
            _open(self, seen)
        else:
            _take_in(self, seen, move.arms[0])
        leader = standings.leader[0]
        while -best_key(standings.by_key) < seen.means[leader] - now.leader_radius:
            self.removed[winner(standings.by_key)] = True
            remove(standings, winner(standings.by_key))
            now.left -= 1
            if best_key(standings.by_key) == OUT:
                return answer(move, leader)
            if self.shrinking and -best_key(standings.by_key) >= seen.means[leader] - now.leader_radius:
                now.bonus = self.bonus_weight * math.log(now.left)
                _measure_leader(self, seen)
        rival = _widest_rival(self, seen, leader)
        widest = radius(self.radii, now.level)
        if best_key(standings.by_mean) + widest < seen.means[leader] - now.leader_radius + self.epsilon:
            return answer(move, leader)
        arm = leader if now.leader_radius > widest else rival
        return add_pull(move, 0, arm, step_from(self.radii.boundary, seen.counts[arm]))


@kernel
def _open(race: Race, seen: StatArrays) -> None:
    now, leader = race.now[0], open_standings(race.standings, seen)
    now.left, now.queued, now.level = len(race.queue), len(race.queue), 1
    now.bonus = race.bonus_weight * math.log(now.left)
    for arm in range(len(race.queue)):
        if arm != leader:
            set_key(race.standings.by_key, arm, -seen.means[arm] - radius(race.radii, 1))
    _measure_leader(race, seen)


@kernel
def _take_in(race: Race, seen: StatArrays, pulled: int) -> None:
    now, before = race.now[0], race.standings.leader[0]
    rival = move_up(race.standings, seen, pulled)
    if rival >= 0:
        set_key(race.standings.by_key, rival, -seen.means[rival] - radius(race.radii, seen.counts[rival]))
        if seen.counts[rival] < now.level:  # a deposed leader
            now.level, now.cursor = seen.counts[rival], 0
    if rival != pulled or before == pulled:
        _measure_leader(race, seen)


@kernel
def _measure_leader(race: Race, seen: StatArrays) -> None:
    now, count = race.now[0], seen.counts[race.standings.leader[0]]
    now.leader_radius = math.sqrt(radius(race.radii, count) ** 2 + now.bonus / count)


@kernel
def _widest_rival(race: Race, seen: StatArrays, leader: int) -> int:
    now = race.now[0]
    while True:
        while now.cursor < now.queued:
            arm = race.queue[now.cursor]
            if seen.counts[arm] == now.level and arm != leader and not race.removed[arm]:
                return arm
            now.cursor += 1
        kept, now.cursor, now.level = 0, 0, np.iinfo(np.int64).max
        for place in range(now.queued):
            arm = race.queue[place]
            if not race.removed[arm]:
                race.queue[kept] = arm
                kept += 1
                if arm != leader:
                    now.level = min(now.level, seen.counts[arm])
        now.queued = kept


@dataclass
class AHRace(Compiled):
    """The adaptive Hoeffding race. `bonus=shrinking` is the printed algorithm, whose bonus counts the arms left."""

    bonus: str = "fixed"
    questions = ("best_arm",)

    def __post_init__(self) -> None:
        self.guarantee = _GUARANTEES[checks.choice("bonus", self.bonus, _GUARANTEES)]

    def boundary(self, delta: float) -> boundaries.Boundary:
        return boundaries.ah(delta)

    def build(self, problem: Problem, rng: Generator) -> Race:
        boundary, scale = self.boundary(problem.delta / 2), 2 * problem.sigma
        weight = (boundary.b - self.boundary(math.e * problem.delta / 2).b) * scale**2  # what a risk e times lower adds
        standings = new_standings(problem.n_arms, rng)
        queue, removed = standings.by_mean.tie_order.copy(), np.zeros(problem.n_arms, bool)
        shrinking = self.bonus == "shrinking"
        return Race(
            radii(boundary, scale), weight, shrinking, problem.epsilon, standings, queue, removed, np.zeros(1, _SCALARS)
        )


@dataclass
class ESAHRace(AHRace):
    """The AH race on the sparse boundary: each arm is pulled up to its next count on a grid that grows by 5%."""

    def boundary(self, delta: float) -> boundaries.Boundary:
        return boundaries.esah(delta)
