"""A race in which every linear arm is tested against the champion on fresh batches. docs/proofs.md has the proof.

Each batch is planned before any of its rewards is seen, and is scored by a fit to that batch alone. As in the champion
race, only the best arm's test can end in an error, so neither the number of arms nor that of features costs evidence.
"""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import DROPPED, NO_ARM, PARKED, RACING, withdraw_credit
from bandit_envs.agents.linear.base import (
    Linear,
    Precision,
    add_pulls,
    add_scaled,
    dot,
    most_informative,
    new_precision,
    restart,
    variance_of_difference,
)
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, Records, add_pull, answer, record_type
from bandit_envs.arms.linear import Span, span_of
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem, known_features, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel
from bandit_envs.stopping.mixture import LENIENT, STRICT, MixtureEProcess, add_and_test

_GROWTH = 1 / 20  # A batch adds this share to all pulls.
_LEAST_BATCH = 4  # A batch has at least this many pulls for each dimension.
_CHUNKS = 10  # A batch is planned in this many chunks for each dimension.
_SCALARS = record_type(champion=int, runner_up=int, entries=int)  # They describe the last batch.


class LinearRaceState(NamedTuple):
    span: Span
    epsilon: float
    e_process: MixtureEProcess
    standings: Ints  # Each point is racing, parked or dropped.
    overall: Precision  # It covers all pulls.
    theta: Floats  # It is fitted to all pulls.
    means: Floats  # They follow from that theta.
    batch: Precision
    planned: Ints  # Each point has this many pulls in the batch.
    residuals: Floats  # This sums the batch's rewards less those means, with their points as weights.
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        span = self.span
        scalars = self.scalars[0]
        if len(span.arms) == 1:
            return answer(move, span.arms[0])
        if total == 0:
            for entry, point in enumerate(span.basis):
                add_pull(move, entry, span.arms[point], 1)
            return len(span.basis)
        if total == len(span.basis):
            add_scaled(self.theta, 1.0, seen.last_sums)
        else:
            _take_in_batch(self, seen, move)
            _score_batch(self)
            if _is_won(self):
                return answer(move, span.arms[scalars.champion])
        _choose_champion(self)
        if scalars.runner_up == NO_ARM:
            return answer(move, span.arms[scalars.champion])
        return _plan_batch(self, total, move)


@kernel
def _choose_champion(race: LinearRaceState) -> None:
    """Choose the champion. Among near ties it stays, since a new reign starts the lenient accounts afresh."""
    scalars = race.scalars[0]
    for point, features in enumerate(race.span.points):
        race.means[point] = dot(features, race.theta)
    champion = scalars.champion
    best = _best_open(race, NO_ARM)
    is_vacant = champion == NO_ARM or race.standings[champion] == DROPPED
    if best != NO_ARM and (is_vacant or race.means[best] > race.means[champion] + race.epsilon / 4):
        scalars.champion = best
        for point in range(len(race.means)):
            race.standings[point] = DROPPED if race.standings[point] == DROPPED else RACING
            withdraw_credit(race.e_process.accounts, point)
    scalars.runner_up = _best_open(race, scalars.champion)


@kernel
def _best_open(race: LinearRaceState, left_out: int) -> int:
    best = NO_ARM
    for point, mean in enumerate(race.means):
        if point != left_out and race.standings[point] != DROPPED and (best == NO_ARM or mean > race.means[best]):
            best = point
    return best


@kernel
def _plan_batch(race: LinearRaceState, total: int, move: MoveBuffer) -> int:
    """Plan the basis, then chunks of whatever tells most about the champion and the rival with the least evidence."""
    scalars = race.scalars[0]
    rank = len(race.span.basis)
    size = max(_LEAST_BATCH * rank, math.ceil(_GROWTH * total))
    chunk = math.ceil(size / (_CHUNKS * rank))
    restart(race.batch)
    race.planned[:] = 0
    for point in race.span.basis:
        race.planned[point] = 1
    for given in range(rank, size, chunk):
        point = most_informative(race.batch, scalars.champion, _least_beaten_rival(race))
        times = min(chunk, size - given)
        add_pulls(race.batch, point, times)
        race.planned[point] += times
    entries = 0
    for point, times in enumerate(race.planned):
        if times:
            entries = add_pull(move, entries, race.span.arms[point], times)
    scalars.entries = entries
    return entries


@kernel
def _least_beaten_rival(race: LinearRaceState) -> int:
    """Return the racing rival whose z-score would be the least after the batch as planned so far."""
    champion = race.scalars[0].champion
    accounts = race.e_process.accounts
    weakest = race.scalars[0].runner_up
    least = np.inf
    for point, mean in enumerate(race.means):
        if point != champion and race.standings[point] == RACING:
            weight = 1 / variance_of_difference(race.batch, champion, point)
            expected = weight * (race.means[champion] - mean + race.epsilon) * race.e_process.unit
            z_score = (accounts[point, LENIENT, 0] + expected) / math.sqrt(accounts[point, LENIENT, 1] + weight)
            if z_score < least:
                weakest = point
                least = z_score
    return weakest


@kernel
def _take_in_batch(race: LinearRaceState, seen: StatArrays, move: MoveBuffer) -> None:
    """Refit theta from the last one, so that rounding acts on the noise alone and not on the means."""
    race.residuals[:] = 0.0
    for entry in range(race.scalars[0].entries):
        point = race.span.point_of[move.arms[entry]]
        residual = seen.last_sums[entry] - move.times[entry] * race.means[point]
        add_scaled(race.residuals, residual, race.span.points[point])
        add_pulls(race.overall, point, move.times[entry])
    for axis, point in enumerate(race.span.basis):
        race.theta[axis] += dot(race.overall.solved[point], race.residuals)


@kernel
def _score_batch(race: LinearRaceState) -> None:
    """Enter each open point's deficit to the champion, and the champion's to the runner-up."""
    champion = race.scalars[0].champion
    for point in range(len(race.means)):
        if race.standings[point] == DROPPED:
            continue
        other = race.scalars[0].runner_up if point == champion else champion
        deficit = _batch_mean(race, other) - _batch_mean(race, point)
        variance = variance_of_difference(race.batch, other, point)
        may_park = race.epsilon > 0 and point != champion
        if add_and_test(race.e_process, point, STRICT, deficit, 1 / variance, variance):
            race.standings[point] = DROPPED
        elif add_and_test(race.e_process, point, LENIENT, deficit + race.epsilon, 1 / variance, variance) and may_park:
            race.standings[point] = PARKED


@kernel
def _batch_mean(race: LinearRaceState, point: int) -> float:
    return float(race.means[point] + dot(race.batch.solved[point], race.residuals))


@kernel
def _is_won(race: LinearRaceState) -> bool:
    """Say whether the batch's own champion races alone."""
    racing = 0
    for standing in race.standings:
        racing += standing == RACING
    return bool(racing == 1 and race.standings[race.scalars[0].champion] == RACING)


@dataclass
class LinearRace(Linear, Compiled):
    """Test each linear arm against the champion, in batches that pull whichever arms tell them apart best."""

    tries_each_arm = False

    def build(self, problem: Problem, rng: Generator) -> LinearRaceState:
        span = span_of(known_features(problem))
        n_points, rank = span.points.shape
        self.require_budget(rank, "to try each direction of the features once")
        scalars = np.zeros(1, _SCALARS)
        scalars["champion"] = NO_ARM
        return LinearRaceState(
            # A copy is writable, as it would be after pickling, so the kernels are compiled only once.
            span=copy.deepcopy(span),
            epsilon=problem.epsilon,
            e_process=MixtureEProcess(np.zeros((n_points, 2, 2)), 1 / known_sigma(problem), -math.log(problem.delta)),
            standings=np.full(n_points, RACING),
            overall=new_precision(span.points),
            theta=np.zeros(rank),
            means=np.zeros(n_points),
            batch=new_precision(span.points),
            planned=np.zeros(n_points, np.int64),
            residuals=np.zeros(rank),
            scalars=scalars,
        )
