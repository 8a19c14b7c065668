"""LinGapE (Xu, Honda and Sugiyama, 2018), with its greedy choice of the arm."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.linear.base import (
    Linear,
    Precision,
    add_pulls,
    add_scaled,
    dot,
    most_informative,
    new_precision,
    variance_of_difference,
)
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.arms.linear import span_of
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import heuristic
from bandit_envs.game.problem import Problem, known_features, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel


class LinGapEState(NamedTuple):
    arms: Ints  # Each point has its arm here.
    point_of: Ints  # Each arm has its point here.
    sigma: float
    epsilon: float
    norm: float
    precision: Precision  # It is in the features' own units, on which its ridge depends.
    theta: Floats
    means: Floats
    level: Floats  # Its one entry is ln(points ** 2 * sqrt(det V) / delta).

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        n_points = len(self.arms)
        if n_points == 1:
            return answer(move, self.arms[0])
        if total == 0:
            for point, arm in enumerate(self.arms):
                add_pull(move, point, arm, 1)
            return n_points
        for entry in range(n_points if total == n_points else 1):
            _take_in(self, self.point_of[move.arms[entry]], seen.last_sums[entry])
        leader = 0
        for point, features in enumerate(self.precision.points):
            self.means[point] = dot(features, self.theta)
            leader = point if self.means[point] > self.means[leader] else leader
        rival, possible_lead = _most_ambiguous(self, leader)
        if possible_lead <= self.epsilon:
            return answer(move, self.arms[leader])
        return add_pull(move, 0, self.arms[most_informative(self.precision, leader, rival)], 1)


@kernel
def _take_in(state: LinGapEState, point: int, reward: float) -> None:
    """Take in a reward, by one step of recursive ridge regression."""
    precision = state.precision
    state.level[0] += 0.5 * math.log1p(precision.leverages[point])
    add_pulls(precision, point, 1)
    add_scaled(state.theta, reward - dot(precision.points[point], state.theta), precision.solved[point])


@kernel
def _most_ambiguous(state: LinGapEState, leader: int) -> tuple[int, float]:
    """Return the rival that could be the furthest ahead, and how far."""
    radius = state.sigma * math.sqrt(2 * state.level[0]) + state.norm
    rival = leader
    most = -np.inf
    for point, mean in enumerate(state.means):
        lead = mean - state.means[leader] + radius * math.sqrt(variance_of_difference(state.precision, leader, point))
        if point != leader and lead > most:
            rival = point
            most = lead
    return rival, most


@dataclass
class LinGapE(Linear, Compiled):
    """Pull the arm that tells the most about the leader and the rival that could be the furthest ahead of it."""

    norm: float = option("The most that the length of theta is taken to be.", 2.0, between(0))
    guarantee = heuristic("its authors' proof needs the length of theta to be at most `norm`, which nothing checks")

    def build(self, problem: Problem, rng: Generator) -> LinGapEState:
        features = known_features(problem)
        span = span_of(features)
        return LinGapEState(
            arms=span.arms,
            point_of=span.point_of,
            sigma=known_sigma(problem),
            epsilon=problem.epsilon,
            norm=self.norm,
            precision=new_precision(features[span.arms]),
            theta=np.zeros(features.shape[1]),
            means=np.zeros(len(span.arms)),
            level=np.array([math.log(len(span.arms) ** 2 / problem.delta)]),
        )
