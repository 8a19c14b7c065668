from itertools import product

import numpy as np
import pytest
from scipy import optimize

from bandit_envs.evaluation.analysis.fewest_pulls import fewest_pulls


def by_brute_force(means, delta, budget, threshold):
    """Solve a linear programme over every test, with any memory and any coin, that keeps delta on a grid of means.

    Each sequence of rewards has three unknowns: the chances that the test gets there and says "below", says "above" or
    goes on. Neither the price nor the counts' sufficiency is assumed.
    """
    paths = [path for length in range(budget) for path in product((0, 1), repeat=length)]
    wins = np.array([sum(path) for path in paths])
    losses = np.array([len(path) for path in paths]) - wins

    def chance(mean, move):
        return np.kron(mean**wins * (1 - mean) ** losses, np.eye(3)[move])

    flow = np.kron(np.eye(len(paths)), np.ones(3))
    for row, path in enumerate(paths[1:], 1):
        flow[row, 3 * paths.index(path[:-1]) + 2] = -1
    errors = [chance(mean, 1) for mean in np.linspace(0, threshold, 20)]
    errors += [chance(mean, 0) for mean in np.linspace(threshold, 1, 20)]
    pulls = np.mean([chance(mean, 2) for mean in means], axis=0)
    return optimize.linprog(pulls, errors, np.full(len(errors), delta), flow, np.eye(len(paths))[0]).fun


@pytest.mark.parametrize(
    ("means", "delta", "budget"),
    [([0.1, 0.9], 0.05, 7), ([0.05, 0.3, 0.7, 0.95], 0.2, 6), ([0.4, 0.6], 0.01, 5), ([0.2, 0.8], 0.6, 3)],
)
def test_the_bound_is_the_optimum_under_a_symmetric_prior(means, delta, budget):
    expected = by_brute_force(means, delta, budget, 0.5)
    assert fewest_pulls(np.array(means), delta, budget) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("means", "threshold"), [([0.9], 0.5), ([0.05, 0.8], 0.3)])
def test_it_is_still_a_bound_under_a_lopsided_prior(means, threshold):
    optimum = by_brute_force(means, 0.1, 6, threshold)
    assert 0.5 * optimum < fewest_pulls(np.array(means), 0.1, 6, threshold) <= optimum + 1e-9
