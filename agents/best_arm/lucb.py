"""LUCB on confidence sequences: pull the leader and the rival with the highest upper limit, until they part."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import NO_ARM, LeaderAndRivals, find_leader, new_leader_and_rivals, update_mean
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, pull_each_once
from bandit_envs.agents.runtime.tournament import best_key, set_key, winner
from bandit_envs.game.guarantee import PROVED, PUBLISHED
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel
from bandit_envs.stopping import boundaries
from bandit_envs.stopping.boundaries import ConfidenceRadius, radii, radius


class ConfidenceSequences(NamedTuple):
    radii: ConfidenceRadius
    epsilon: float
    arms: LeaderAndRivals  # The key is the upper limit.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == 0:
            return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
        if total == len(seen.counts):
            open_intervals(self, seen)
        else:
            update_interval(self, seen, move.arms[1])
        leader = self.arms.leader[0]
        if have_parted(self, seen):
            return answer(move, leader)
        add_pull(move, 0, leader, 1)
        return add_pull(move, 1, winner(self.arms.by_key), 1)


@kernel
def open_intervals(intervals: ConfidenceSequences, seen: StatArrays) -> None:
    leader = find_leader(intervals.arms, seen)
    for arm in range(len(seen.counts)):
        if arm != leader:
            _set_upper_limit(intervals, seen, arm)


@kernel
def update_interval(intervals: ConfidenceSequences, seen: StatArrays, arm: int) -> None:
    """Take in new pulls of `arm`, and of the leader."""
    rival = update_mean(intervals.arms, seen, arm)
    if rival != NO_ARM:
        _set_upper_limit(intervals, seen, rival)
    if arm != rival and arm != intervals.arms.leader[0]:  # A third arm has taken the lead.
        _set_upper_limit(intervals, seen, arm)


@kernel
def have_parted(intervals: ConfidenceSequences, seen: StatArrays) -> bool:
    """Say whether the leader's lower limit is within epsilon of every rival's upper limit, or above it."""
    leader = intervals.arms.leader[0]
    room = seen.means[leader] + intervals.epsilon - best_key(intervals.arms.by_key)
    return room > 0 and room > radius(intervals.radii, seen.counts[leader])


@kernel
def _set_upper_limit(intervals: ConfidenceSequences, seen: StatArrays, rival: int) -> None:
    set_key(intervals.arms.by_key, rival, seen.means[rival] + radius(intervals.radii, seen.counts[rival]))


class BoundaryLUCB(Compiled):
    questions = ("best_arm",)

    @abstractmethod
    def boundary(self, risk: float) -> boundaries.Boundary:
        """Return the boundary for one side of one arm."""

    def build(self, problem: Problem, rng: Generator) -> ConfidenceSequences:
        boundary = self.boundary(problem.delta / problem.n_arms)
        return ConfidenceSequences(
            radii=radii(boundary, 2 * known_sigma(problem)),
            epsilon=problem.epsilon,
            arms=new_leader_and_rivals(problem.n_arms, rng),
        )


@dataclass
class LilLUCB(BoundaryLUCB):
    """LUCB on the law of the iterated logarithm (Jamieson and Nowak, 2014)."""

    guarantee = PUBLISHED

    def boundary(self, risk: float) -> boundaries.Boundary:
        return boundaries.lil_at(risk / (2 * boundaries.LIL_CONSTANT))


@dataclass
class AHLUCB(BoundaryLUCB):
    """LUCB on the adaptive Hoeffding boundary. It tells the boundary's gain from the race's."""

    guarantee = PROVED

    def boundary(self, risk: float) -> boundaries.Boundary:
        return boundaries.ah(risk)
