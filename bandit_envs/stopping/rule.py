"""A proved stopping rule for each question, over many episodes at once. The shield is made of it."""

import math
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import allocating_kernel
from bandit_envs.questions import QUESTIONS, require_question
from bandit_envs.stopping.best_arm import OPEN, GLRTest, leader_if_proved, new_glr_test, settled
from bandit_envs.stopping.mixture import GAUSSIAN, Units, log_e_value, mirrored, summary_of, units_of
from bandit_envs.stopping.order import ORDERED, OrderTest, mark_unproved, new_order_test


class Review(NamedTuple):
    picks: Ints  # the answer, if one stopped now
    needed: Bools  # the arms whose samples could complete its proof; none, once it is proved


class Guard:
    def __init__(self, problem: Problem, count: int) -> None:
        require_question(problem, ("sign", "best_arm", *ORDERED), "proved stopping rule")
        self._problem = problem
        self._beaten_by = np.full((count, problem.n_arms), OPEN)

    def restart(self, rows: Any) -> None:
        self._beaten_by[rows] = OPEN

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        """`seen` and `tie_breaks` have a row for each of `rows`."""
        problem, needed = self._problem, np.zeros(seen.counts.shape, bool)
        picks = QUESTIONS[problem.question].leaders(problem, seen.counts, seen.means, tie_breaks).copy()
        if problem.question == "sign":
            _review_signs(units_of(problem), problem.threshold, problem.epsilon, problem.delta, seen, picks, needed)
        elif problem.question == "best_arm":
            _review_leaders(new_glr_test(problem), self._beaten_by, rows, seen, tie_breaks.argsort(), picks, needed)
        else:
            _review_orders(
                new_order_test(problem), seen, np.lexsort((tie_breaks, -seen.means, seen.counts == 0)), needed
            )
        return Review(picks, needed)


@allocating_kernel
def _review_signs(
    units: Units, threshold: float, epsilon: float, delta: float, seen: StatArrays, picks: Ints, needed: Bools
) -> None:
    for row in range(len(picks)):
        summary, null = summary_of(units, _row(seen, row), 0), (threshold - units.origin) / units.width
        if picks[row, 0] == 0:
            summary, null = mirrored(summary), 1 - null
        null -= epsilon / units.width
        impossible = units.family != GAUSSIAN and null <= 0
        needed[row, 0] = not (impossible or log_e_value(units.family, summary, null)[0] >= -math.log(delta))


@allocating_kernel
def _review_leaders(
    rule: GLRTest, beaten_by: Ints, rows: Ints, seen: StatArrays, tie_order: Ints, picks: Ints, needed: Bools
) -> None:
    for place, row in enumerate(rows):
        test = GLRTest(
            rule.rule, rule.units, rule.margin, rule.level, rule.fall, beaten_by[row], rule.horizon, rule.witness
        )
        own, total = _row(seen, place), seen.counts[place].sum()
        leader, proved = leader_if_proved(test, own, total, tie_order[place])
        picks[place, 0] = leader
        for arm in range(needed.shape[1]):
            needed[place, arm] = not proved and (arm == leader or not settled(test, own, total, leader, arm))


@allocating_kernel
def _review_orders(test: OrderTest, seen: StatArrays, orders: Ints, needed: Bools) -> None:
    for row in range(len(orders)):
        mark_unproved(test, _row(seen, row), orders[row], needed[row])


@allocating_kernel
def _row(seen: StatArrays, row: int) -> StatArrays:
    return StatArrays(seen.counts[row], seen.means[row], seen.variances[row], seen.last_sums)
