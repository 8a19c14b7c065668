"""The adaptive Hoeffding races of Zhao, Zhou, Sabharwal and Ermon (2016).

Each arm has a confidence sequence. Pull the arm with the widest interval, and remove every arm whose interval lies
below the leader's. The best arm's upper limit takes delta / 2, and a bonus on the leader's radius gives each rival's
lower limit delta / (2 n_arms).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import (
    NO_ARM,
    LeaderAndRivals,
    find_leader,
    new_leader_and_rivals,
    remove_rival,
    update_mean,
)
from bandit_envs.agents.runtime.compiled import (
    Compiled,
    MoveBuffer,
    Records,
    add_pull,
    answer,
    pull_each_once,
    record_type,
)
from bandit_envs.agents.runtime.tournament import OUT, best_key, set_key, winner
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.guarantee import PROVED, heuristic
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import one_of
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, square
from bandit_envs.stopping import boundaries
from bandit_envs.stopping.boundaries import ConfidenceRadius, radii, radius, step_from

_MOST_PULLS = np.iinfo(np.int64).max
_SCALARS = record_type(
    n_left=int,
    n_queued=int,
    lowest_count=int,  # The rivals at this count have the widest radius, and take turns.
    cursor=int,  # This is the place in the queue whose turn it is.
    bonus=float,
    leader_radius=float,
)
_GUARANTEES = {
    "fixed": PROVED,
    "shrinking": heuristic("the printed bonus, whose union bound does not cover the arms that survive by luck"),
}


class AHRaceState(NamedTuple):
    radii: ConfidenceRadius
    bonus_weight: float
    bonus_shrinks: bool
    epsilon: float
    arms: LeaderAndRivals  # The key is minus the upper limit, so the weakest rival comes first.
    queue: Ints
    removed: Bools
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(self.queue) > 1 else answer(move, 0)
        scalars = self.scalars[0]
        if scalars.lowest_count == 0:
            _start(self, seen)
        else:
            _update(self, seen, move.arms[0])
        leader = self.arms.leader[0]
        while _weakest_is_beaten(self, seen, leader):
            weakest = winner(self.arms.by_key)
            self.removed[weakest] = True
            remove_rival(self.arms, weakest)
            scalars.n_left -= 1
            if best_key(self.arms.by_key) == OUT:
                return answer(move, leader)
            if self.bonus_shrinks and not _weakest_is_beaten(self, seen, leader):
                scalars.bonus = self.bonus_weight * math.log(scalars.n_left)
                _set_leader_radius(self, seen)
        rival = _widest_rival(self, seen, leader)
        rival_radius = radius(self.radii, scalars.lowest_count)
        lower_limit = seen.means[leader] - scalars.leader_radius
        if best_key(self.arms.by_mean) + rival_radius < lower_limit + self.epsilon:
            return answer(move, leader)
        arm = leader if scalars.leader_radius > rival_radius else rival
        return add_pull(move, 0, arm, step_from(self.radii.boundary, seen.counts[arm]))


@kernel
def _start(race: AHRaceState, seen: StatArrays) -> None:
    """Enter all arms, once each has one pull."""
    scalars = race.scalars[0]
    n_arms = len(race.queue)
    scalars.n_left = n_arms
    scalars.n_queued = n_arms
    scalars.lowest_count = 1
    scalars.bonus = race.bonus_weight * math.log(n_arms)
    leader = find_leader(race.arms, seen)
    for arm in range(n_arms):
        if arm != leader:
            set_key(race.arms.by_key, arm, -seen.means[arm] - radius(race.radii, 1))
    _set_leader_radius(race, seen)


@kernel
def _update(race: AHRaceState, seen: StatArrays, pulled: int) -> None:
    scalars = race.scalars[0]
    old_leader = race.arms.leader[0]
    rival = update_mean(race.arms, seen, pulled)
    if rival != NO_ARM:
        set_key(race.arms.by_key, rival, -seen.means[rival] - radius(race.radii, seen.counts[rival]))
        if seen.counts[rival] < scalars.lowest_count:  # It has just lost the lead.
            scalars.lowest_count = seen.counts[rival]
            scalars.cursor = 0
    if rival != pulled or old_leader == pulled:  # The leader has changed, or its count has.
        _set_leader_radius(race, seen)


@kernel
def _weakest_is_beaten(race: AHRaceState, seen: StatArrays, leader: int) -> bool:
    lowest_upper_limit = -best_key(race.arms.by_key)
    return lowest_upper_limit < seen.means[leader] - race.scalars[0].leader_radius


@kernel
def _set_leader_radius(race: AHRaceState, seen: StatArrays) -> None:
    scalars = race.scalars[0]
    count = seen.counts[race.arms.leader[0]]
    scalars.leader_radius = math.sqrt(square(radius(race.radii, count)) + scalars.bonus / count)


@kernel
def _widest_rival(race: AHRaceState, seen: StatArrays, leader: int) -> int:
    scalars = race.scalars[0]
    while True:
        while scalars.cursor < scalars.n_queued:
            arm = race.queue[scalars.cursor]
            if seen.counts[arm] == scalars.lowest_count and arm != leader and not race.removed[arm]:
                return arm
            scalars.cursor += 1
        _restart_queue(race, seen, leader)


@kernel
def _restart_queue(race: AHRaceState, seen: StatArrays, leader: int) -> None:
    """Clear out the removed arms, and find the rivals' lowest count."""
    scalars = race.scalars[0]
    scalars.cursor = 0
    scalars.lowest_count = _MOST_PULLS
    n_kept = 0
    for place in range(scalars.n_queued):
        arm = race.queue[place]
        if not race.removed[arm]:
            race.queue[n_kept] = arm
            n_kept += 1
            if arm != leader:
                scalars.lowest_count = min(scalars.lowest_count, seen.counts[arm])
    scalars.n_queued = n_kept


@dataclass
class AHRace(Compiled):
    """The adaptive Hoeffding race. `bonus=shrinking` is the printed algorithm, whose bonus counts the arms left."""

    bonus: str = option(
        "fixed counts all arms; shrinking, as printed, counts those left.", "fixed", one_of(*_GUARANTEES)
    )
    questions = ("best_arm",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.guarantee = _GUARANTEES[self.bonus]

    def boundary(self, delta: float) -> boundaries.Boundary:
        return boundaries.ah(delta)

    def build(self, problem: Problem, rng: Generator) -> AHRaceState:
        boundary = self.boundary(problem.delta / 2)
        scale = 2 * known_sigma(problem)
        # A risk that is e times lower adds this much.
        per_nat = boundary.b - self.boundary(math.e * problem.delta / 2).b
        arms = new_leader_and_rivals(problem.n_arms, rng)
        return AHRaceState(
            radii=radii(boundary, scale),
            bonus_weight=per_nat * scale**2,
            bonus_shrinks=self.bonus == "shrinking",
            epsilon=problem.epsilon,
            arms=arms,
            queue=arms.by_mean.tie_order.copy(),
            removed=np.zeros(problem.n_arms, bool),
            scalars=np.zeros(1, _SCALARS),
        )


@dataclass
class ESAHRace(AHRace):
    """The AH race on the sparse boundary: each arm is pulled up to its next count on a grid that grows by 5%."""

    def boundary(self, delta: float) -> boundaries.Boundary:
        return boundaries.esah(delta)
