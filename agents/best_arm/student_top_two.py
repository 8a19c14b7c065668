"""Top-two sampling for unknown and unequal variances, under the Student rule."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import NO_ARM
from bandit_envs.agents.runtime.burn_in import BurnIn, after_burn_in, burn_in_move, new_burn_in
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, Records, add_pull, answer, batch, record_type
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
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import APPROXIMATE
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, square
from bandit_envs.stopping.best_arm import BestArmRule
from bandit_envs.stopping.glr_test import GLRTest, in_play, leader_of, may_stop, settled
from bandit_envs.stopping.mixture import is_constant
from bandit_envs.stopping.rule import student_guarantee

_GROWTH = 0.02  # This is the share that a move adds to an arm's pulls.
_SPARE_PULLS = 4  # An arm can be beaten only once its pulls pass the test's level, so it starts with these few more.
# `squares` is the sum of the open rivals' weighted squares, and `turnover` that of all terms that have entered it.
_SCALARS = record_type(leader=int, squares=float, turnover=float)
_ROUNDING = 1e-9  # The running sum is off by less than this share of its turnover.


class StudentTopTwoState(NamedTuple):
    burn_in: BurnIn
    test: GLRTest
    tie_order: Ints
    closeness: Tournament  # An open rival's key is minus its squared z-score against the leader.
    squares: Floats  # This is each open rival's weighted square, and 0 for any other arm.
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        if len(seen.counts) == 1:
            return answer(move, 0)
        entries = burn_in_move(self.burn_in, seen, total, move)
        if entries:
            return entries
        now = self.scalars[0]
        if _update(self, seen, total, move.arms[0]):
            return answer(move, now.leader)
        leader = now.leader
        while settled(self.test, seen, total, leader, _closest_rival(self)):
            _update_rival(self, seen, _closest_rival(self))
        rival = _closest_rival(self)
        for arm in (leader, rival):
            if is_constant(seen, arm):
                return add_pull(move, 0, arm, batch(seen.counts[arm], _GROWTH))
        if not abs(_weighted_square(seen, leader) - now.squares) > _ROUNDING * now.turnover:
            _rank_rivals(self, seen)  # A tie must not depend on the history of the sum.
        arm = leader if _weighted_square(seen, leader) < now.squares else rival
        return add_pull(move, 0, arm, batch(min(seen.counts[arm], seen.counts[leader]), _GROWTH))


@kernel
def _update(state: StudentTopTwoState, seen: StatArrays, total: int, pulled: int) -> bool:
    """Take in the last move, and return whether the leader is proved. Most moves change one rival, in O(log n)."""
    test, now = state.test, state.scalars[0]
    witness = test.witness[0]
    if now.leader == NO_ARM or seen.means[pulled] >= seen.means[now.leader]:
        now.leader = leader_of(test, seen, state.tie_order)
        _rank_rivals(state, seen)
    else:
        _update_rival(state, seen, pulled)
        if pulled != witness:  # The pair that held up the proof is as it was.
            return False
    if may_stop(test, seen, total, now.leader):
        return True
    while witness != test.witness[0]:  # The test has settled the arms that it passed.
        _update_rival(state, seen, witness)
        witness = (witness + 1) % len(seen.counts)
    return False


@kernel
def _rank_rivals(state: StudentTopTwoState, seen: StatArrays) -> None:
    now = state.scalars[0]
    now.squares = 0.0
    for arm in state.tie_order:
        key, state.squares[arm] = _key_and_square(state, seen, arm)
        load_key(state.closeness, arm, key)
        now.squares += state.squares[arm]
    now.turnover = now.squares
    rebuild(state.closeness)


@kernel
def _update_rival(state: StudentTopTwoState, seen: StatArrays, arm: int) -> None:
    now = state.scalars[0]
    now.squares -= state.squares[arm]
    key, state.squares[arm] = _key_and_square(state, seen, arm)
    set_key(state.closeness, arm, key)
    now.squares += state.squares[arm]
    now.turnover += state.squares[arm]


@kernel
def _key_and_square(state: StudentTopTwoState, seen: StatArrays, arm: int) -> tuple[float, float]:
    leader = state.scalars[0].leader
    if not in_play(state.test, arm, leader):
        return OUT, 0.0
    squared_error = seen.variances[leader] / seen.counts[leader] + seen.variances[arm] / seen.counts[arm]
    squared_z = square(seen.means[leader] + state.test.margin - seen.means[arm]) / squared_error
    return -squared_z if squared_z < np.inf else OUT, 0.0 if is_constant(seen, arm) else _weighted_square(seen, arm)


@kernel
def _closest_rival(state: StudentTopTwoState) -> int:
    """Return the open rival with the least z-score or, if none has one, the rival that holds up the proof."""
    return winner(state.closeness) if best_key(state.closeness) > OUT else state.test.witness[0]


@kernel
def _weighted_square(seen: StatArrays, arm: int) -> float:
    """Return pulls ** 2 / variance. In the optimal allocation, the best arm's is the sum of its rivals'."""
    return square(float(seen.counts[arm])) / seen.variances[arm]


@dataclass
class StudentTopTwo(Compiled):
    """Pull the leader or its closest rival, each by its own variance. It is proved for Gaussian rewards.

    For others it is approximate.
    """

    questions = ("best_arm",)
    guarantee = APPROXIMATE
    requires: ClassVar[dict[str, str]] = {"sigma": UNKNOWN}

    def build(self, problem: Problem, rng: Generator) -> StudentTopTwoState:
        self.guarantee = student_guarantee(problem)
        rule = BestArmRule(after_burn_in(problem))
        tie_order = rng.permutation(problem.n_arms)
        return StudentTopTwoState(
            burn_in=new_burn_in(problem, pulls=math.ceil(rule.level) + _SPARE_PULLS),
            test=rule.test,
            tie_order=tie_order,
            closeness=new_tournament(_leaves_from_the_left(tie_order)),
            squares=np.zeros(problem.n_arms),
            scalars=np.array([(NO_ARM, 0.0, 0.0)], _SCALARS),
        )


def _leaves_from_the_left(order: Ints) -> Ints:
    """Return the places in a tournament at which earlier arms win ties. Its deepest leaves are the leftmost."""
    n_arms = len(order)
    first_deepest = 1 << (n_arms - 1).bit_length()
    return (order.argsort() + first_deepest) % n_arms
