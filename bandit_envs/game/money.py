"""This module holds an episode to its `max_spend`."""

import math
from collections.abc import Sequence

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem, prices_of, spent_on

_ROUNDING = 1e-12  # With this share to spare, three pulls at 0.1 fit into 0.3.


def check_max_spend(max_spend: float, prices: Sequence[float] | None) -> None:
    if prices is None:
        raise ValueError("max_spend needs prices, which say what each arm costs; to limit the samples, give budget")
    if max_spend * (1 + _ROUNDING) < (one_round := math.fsum(prices)):
        raise ValueError(
            f"max_spend={max_spend:g} is less than one round: to try each of the {len(prices):,} arms once costs "
            f"{one_round:.12g}"
        )


def affordable_pulls(problem: Problem, counts: Ints) -> Ints:
    """Return how many more pulls each arm could have if it alone were pulled, for one episode or for each row."""
    pulls: Ints = (_left(problem, counts)[..., None] / prices_of(problem)).clip(0, problem.budget).astype(np.int64)
    return pulls


def affordable_part(problem: Problem, counts: Ints, arms: Ints, times: Ints) -> int:
    """Return how many of a move's pulls, in their order, come before the first that cannot be paid for."""
    prices, left = prices_of(problem)[arms], _left(problem, counts)
    bills = np.cumsum(prices * times)
    if (whole := int(bills.searchsorted(left, "right"))) == len(arms):
        return sum(times.tolist())
    return sum(times[:whole].tolist()) + max(int((left - (bills[whole - 1] if whole else 0)) / prices[whole]), 0)


def _left(problem: Problem, counts: Ints) -> Floats:
    assert problem.max_spend is not None
    return np.asarray(problem.max_spend * (1 + _ROUNDING) - spent_on(problem, counts))
