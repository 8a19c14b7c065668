"""lil'UCB (Jamieson, Malloy, Nowak and Bubeck, 2014): pull the highest upper bound, until one arm has most pulls."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import new_leader_and_rivals
from bandit_envs.agents.best_arm.lucb import ConfidenceSequences, have_parted, open_intervals, update_interval
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer, pull_each_once
from bandit_envs.agents.runtime.tournament import Tournament, new_tournament, swap_if_overtaken, take_out_winner
from bandit_envs.arrays import Ints
from bandit_envs.game.guarantee import PUBLISHED, heuristic
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import one_of
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel
from bandit_envs.stopping.boundaries import LIL_CONSTANT, ConfidenceRadius, lil_at, radii, radius

_MAJORITY = 9.0  # This is the paper's lambda.
_GUARANTEES = {
    "compared": heuristic("the AH paper's setting, which is looser than the theorem's"),
    "theory": PUBLISHED,
    "heuristic": heuristic("its authors' fast setting"),
}


class UpperBounds(NamedTuple):
    radii: ConfidenceRadius
    majority: float  # The answer must have this many times the pulls of all others.
    top: Ints  # Its one entry is the arm with the highest bound.
    rest: Tournament

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        return _follow_highest(self, seen, total, move)


class UpperBoundsWithLUCB(NamedTuple):
    bounds: UpperBounds
    intervals: ConfidenceSequences

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if total == len(seen.counts):
            open_intervals(self.intervals, seen)
        elif total:
            update_interval(self.intervals, seen, move.arms[0])
        if total and have_parted(self.intervals, seen):
            return answer(move, self.intervals.arms.leader[0])
        return _follow_highest(self.bounds, seen, total, move)


@kernel
def _follow_highest(bounds: UpperBounds, seen: StatArrays, total: int, move: MoveBuffer) -> int:
    if total == 0:
        return pull_each_once(move) if len(seen.counts) > 1 else answer(move, 0)
    top = bounds.top[0]
    if total == len(seen.counts):
        top = take_out_winner(bounds.rest, seen.means, radius(bounds.radii, 1))
    elif seen.counts[top] >= 1 + bounds.majority * (total - seen.counts[top]):
        return answer(move, top)
    else:
        top = swap_if_overtaken(bounds.rest, top, seen.means[top] + radius(bounds.radii, seen.counts[top]))
    bounds.top[0] = top
    return add_pull(move, 0, top, 1)


def _upper_bounds(bonus: ConfidenceRadius, majority: float, tie_order: Ints) -> UpperBounds:
    return UpperBounds(radii=bonus, majority=majority, top=np.zeros(1, np.int64), rest=new_tournament(tie_order))


@dataclass
class LilUCB(Compiled):
    """lil'UCB in one of three settings: `compared`, `theory` or `heuristic`. It makes no use of epsilon."""

    setting: str = option(
        "compared is the AH paper's; the other two are its authors'.", "compared", one_of(*_GUARANTEES)
    )
    questions = ("best_arm",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.guarantee = _GUARANTEES[self.setting]

    def build(self, problem: Problem, rng: Generator) -> UpperBounds:
        delta = problem.delta
        tie_order = rng.permutation(problem.n_arms)
        if self.setting == "heuristic":
            bonus = radii(lil_at(delta / 5, epsilon=0.0), 3 * known_sigma(problem))
            return _upper_bounds(bonus, 1 + 10 / problem.n_arms, tie_order)
        risk = delta / 2 if self.setting == "compared" else (delta / (math.sqrt(1 + delta) + 1)) ** 2 / 4
        bonus = radii(lil_at(risk / LIL_CONSTANT), 4 * known_sigma(problem))
        return _upper_bounds(bonus, _MAJORITY, tie_order)


@dataclass
class LilUCBLS(Compiled):
    """lil'UCB that also stops as soon as LUCB would."""

    questions = ("best_arm",)
    guarantee = _GUARANTEES["compared"]

    def build(self, problem: Problem, rng: Generator) -> UpperBoundsWithLUCB:
        omega = problem.delta / (4 * LIL_CONSTANT)
        arms = new_leader_and_rivals(problem.n_arms, rng)
        bonus = radii(lil_at(omega), 4 * known_sigma(problem))
        return UpperBoundsWithLUCB(
            bounds=_upper_bounds(bonus, _MAJORITY, arms.by_mean.tie_order),
            intervals=ConfidenceSequences(
                radii=radii(lil_at(omega / problem.n_arms), 2 * known_sigma(problem)),
                epsilon=problem.epsilon,
                arms=arms,
            ),
        )
