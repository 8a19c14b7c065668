"""A forecast of the empty cells of a table. It steers a race, and no proof rests on it.

It is a logistic model with a Gaussian belief about each weight, which learns from one cell at a time.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.item_bets import CLOSED, OPEN, Ledger

_PROBIT = 0.39  # This is about pi / 8, by which a Gaussian's variance flattens the logistic curve.
MEAN, VARIANCE = range(2)


class Belief(NamedTuple):
    mean: float
    variance: float


class Term(NamedTuple):
    """This is a feature with a value for each item, and the first belief about its weight, which all arms share."""

    feature: Floats
    belief: Belief


def past_terms(problem: Problem) -> list[Term]:
    """Return a term for how easy the past found each item, if there is a past. Its weight is the trust in that."""
    past = problem.past
    if past is None:
        return []
    assert problem.bounds is not None
    low, high = problem.bounds
    sums = ((past.item_sums - low * past.item_counts) / (high - low)).clip(0, past.item_counts)
    logits = np.log((sums + 0.5) / (past.item_counts - sums + 0.5))
    return [Term(logits - logits.mean(), Belief(1.0, 0.25))]


class Weights(NamedTuple):
    """But for `features`, which has a row for each item, each array has a mean and a variance in each row."""

    arms: Floats
    items: Floats
    shared: Floats
    features: Floats


class Forecast:
    """A cell's score is predicted from its arm's own weight, its item's own, and the shared terms.

    A belief with a variance of 0 never changes, so `Belief(0, 0)` leaves a weight out.
    """

    def __init__(self, n_arms: int, n_items: int, *, arm: Belief, item: Belief, shared: Sequence[Term]) -> None:
        self.weights = Weights(
            arms=np.tile(np.array(arm, float), (n_arms, 1)),
            items=np.tile(np.array(item, float), (n_items, 1)),
            shared=np.array([term.belief for term in shared], float).reshape(-1, 2),
            features=np.array([term.feature for term in shared], float).reshape(-1, n_items).T.copy(),
        )
        self._by_item = _by_item(self.weights)

    def learn(self, cells: Sequence[tuple[int, int, float]]) -> None:
        """Take in cells in turn, each as an arm, an item and a score from 0 to 1."""
        if cells:
            arms, items, scores = map(np.array, zip(*cells, strict=True))
            _learn(self.weights, arms, items, scores)
            self._by_item = _by_item(self.weights)

    def scores(self, arm: int, items: Ints) -> Floats:
        return _scores(self.weights.arms[arm], self._by_item, items)

    def totals(self, ledger: Ledger, arms: Ints) -> tuple[Floats, Floats]:
        """Return these arms' likely totals, and the variances that those will have once the open cells are told."""
        rest, variances = _rest(self.weights.arms, self._by_item, ledger.cells, arms)
        return ledger.totals[arms] + rest, variances


@kernel
def _predict(mean: float, variance: float) -> tuple[float, float]:
    """Return the predicted score, and the factor by which doubt has flattened its logit."""
    flattening = 1 / math.sqrt(1 + _PROBIT * variance)
    return 1 / (1 + math.exp(-flattening * mean)), flattening


@kernel
def _of_item(weights: Weights, item: int) -> tuple[float, float]:
    """Return the mean and the variance of all that a cell's logit owes to anything but its arm."""
    mean, variance = weights.items[item, MEAN], weights.items[item, VARIANCE]
    for term in range(len(weights.shared)):
        feature = weights.features[item, term]
        mean += feature * weights.shared[term, MEAN]
        variance += feature * feature * weights.shared[term, VARIANCE]
    return mean, variance


@lazy_kernel()
def _by_item(weights: Weights) -> Floats:
    by_item = np.empty((len(weights.items), 2))
    for item in range(len(by_item)):
        by_item[item, MEAN], by_item[item, VARIANCE] = _of_item(weights, item)
    return by_item


@lazy_kernel()
def _learn(weights: Weights, arms: Ints, items: Ints, scores: Floats) -> None:
    for cell in range(len(arms)):
        arm, item = arms[cell], items[cell]
        mean, variance = _of_item(weights, item)
        predicted, flattening = _predict(mean + weights.arms[arm, MEAN], variance + weights.arms[arm, VARIANCE])
        _update(weights.arms, arm, flattening, predicted, scores[cell])
        _update(weights.items, item, flattening, predicted, scores[cell])
        for term in range(len(weights.shared)):
            _update(weights.shared, term, flattening * weights.features[item, term], predicted, scores[cell])


@kernel
def _update(beliefs: Floats, row: int, slope: float, predicted: float, score: float) -> None:
    variance = beliefs[row, VARIANCE]
    beliefs[row, MEAN] += variance * slope * (score - predicted)
    beliefs[row, VARIANCE] *= 1 - variance * slope * slope * predicted * (1 - predicted)


@lazy_kernel()
def _scores(own: Floats, by_item: Floats, items: Ints) -> Floats:
    scores = np.empty(len(items))
    for place in range(len(items)):
        item = items[place]
        scores[place] = _predict(own[MEAN] + by_item[item, MEAN], own[VARIANCE] + by_item[item, VARIANCE])[0]
    return scores


@lazy_kernel()
def _rest(beliefs: Floats, by_item: Floats, cells: NDArray[np.int8], arms: Ints) -> tuple[Floats, Floats]:
    """Return the sums of the predictions for the cells that are not closed, and their variances."""
    sums = np.empty(len(arms))
    variances = np.empty(len(arms))
    for place in range(len(arms)):
        arm = arms[place]
        mean, variance = beliefs[arm, MEAN], beliefs[arm, VARIANCE]
        total = noise = slope = news = 0.0
        for item in range(len(by_item)):
            if cells[arm, item] == CLOSED:
                continue
            predicted, flattening = _predict(mean + by_item[item, MEAN], variance + by_item[item, VARIANCE])
            scatter = predicted * (1 - predicted)
            total += predicted
            if cells[arm, item] == OPEN:
                news += flattening * flattening * scatter
            else:
                noise += scatter
                slope += flattening * scatter
        sums[place] = total
        variances[place] = noise + variance / (1 + variance * news) * slope * slope
    return sums, variances
