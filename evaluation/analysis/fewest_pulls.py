"""The fewest mean pulls that a sign test can take under a prior, if it keeps delta on every Bernoulli mean.

Such a test answers at a tie with a chance of at most 2 delta. A price on that chance turns the constraint into a
problem of optimal stopping. docs/proofs.md has the argument.
"""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis.exact import binomial_chances

_TOLERANCE = 1e-7  # The search ends once the bound is within this share of the best that any price gives.


class _Rule(NamedTuple):
    pulls: float  # This is its mean under the prior.
    answers: float  # This is the chance that it answers at a tie.


def fewest_pulls(means: Floats, delta: float, budget: int, threshold: float = 0.5) -> float:
    """Return a lower bound on the mean of min(pulls, budget), over equally likely `means` and with no epsilon.

    A test attains it if the threshold is 1/2 and the means are symmetric about that. The time grows with the square of
    the budget.
    """
    allowed = 2 * delta
    if allowed >= 1:  # A coin's toss is then right often enough.
        return 0.0
    under_prior = binomial_chances(budget, means).mean(axis=1)
    at_tie = binomial_chances(budget, np.array([threshold]))[:, 0]
    # One rule answers too often and the other does not. A mixture of the two meets the constraint exactly.
    hasty = _Rule(pulls=0.0, answers=1.0)
    careful = _Rule(pulls=budget, answers=0.0)
    while True:
        price = (careful.pulls - hasty.pulls) / (hasty.answers - careful.answers)
        mixed = careful.pulls + price * (careful.answers - allowed)
        best = _best_rule(under_prior, at_tie, price)
        bound = best.pulls + price * (best.answers - allowed)
        if mixed - bound <= _TOLERANCE * mixed:
            return bound
        if best.answers > allowed:
            hasty = best
        else:
            careful = best


def _best_rule(under_prior: Floats, at_tie: Floats, price: float) -> _Rule:
    """Return the rule with the least pulls + price * answers, given the chances of each count at the budget.

    Each figure is weighted by the chance of its state, since likelihood ratios would overflow. All orders of the same
    rewards are equally likely under every mean, so one step back serves all four rows.
    """
    table = np.array([under_prior, at_tie, np.zeros_like(at_tie), np.zeros_like(at_tie)])
    for total in range(len(at_tie) - 1, 0, -1):
        last_paid = np.arange(1, total + 1) / total  # This is the chance that the last pull paid 1, for each count.
        table = table[:, 1:] * last_paid + table[:, :-1] * last_paid[::-1]
        chance, tie, pulls, answers = table
        pulls += chance
        stops = price * tie <= pulls + price * answers
        pulls[stops] = 0.0
        answers[stops] = tie[stops]
    return _Rule(pulls=float(table[2, 0]), answers=float(table[3, 0]))
