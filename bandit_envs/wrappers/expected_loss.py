"""The loss that the training prior expects of an answer. As a reward it has far less noise than the true loss."""

from collections.abc import Callable

import numpy as np

from bandit_envs.arrays import Floats, Ints, picked
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.game.comparisons import BELOW
from bandit_envs.game.problem import known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.jit import summing_kernel

_POINTS = 80  # The grid of means has this many.
_LEAST_LOG_WEIGHT = -60
_STALE = -1


def has_posterior(scenario: Scenario) -> bool:
    """Return whether the noise and the prior of the means are known, and there is a formula for the loss."""
    problem = scenario.problem
    known_loss = (problem.question, problem.fixed_budget) in _LOSSES
    return known_loss and scenario.likelihood is not None and scenario.instance.quantiles(_POINTS) is not None


class ExpectedLoss:
    """This class keeps each arm's posterior, on a grid of equally likely means."""

    def __init__(self, scenario: Scenario, count: int) -> None:
        self._problem = scenario.problem
        family = scenario.likelihood
        grid = scenario.instance.quantiles(_POINTS)
        assert family is not None and grid is not None
        self._origin = origin_near(grid[0], known_sigma(self._problem)) if family.is_location_family else 0.0
        self._grid = grid - self._origin
        self._tolerance = self._problem.epsilon + scenario.rounding
        self._linear, self._constant = family.log_likelihood(self._grid, known_sigma(self._problem))
        self._formula = _LOSSES[self._problem.question, self._problem.fixed_budget]
        self._posteriors = np.zeros((count, self._problem.n_arms, len(grid)))
        self._counts = np.full((count, self._problem.n_arms), _STALE)  # Each posterior has seen this many pulls.

    def restart(self, rows: Ints) -> None:
        self._counts[rows] = _STALE

    def observe(self, rows: Ints, seen: StatArrays) -> None:
        """Catch up with the samples. `seen` has a row for each of `rows`."""
        places, arms = (seen.counts != self._counts[rows]).nonzero()
        counts = seen.counts[places, arms]
        means = seen.means[places, arms, None] - self._origin
        logs = counts[:, None] * (means * self._linear + self._constant)
        weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), _LEAST_LOG_WEIGHT))
        self._posteriors[rows[places], arms] = weights / weights.sum(axis=1, keepdims=True)
        self._counts[rows[places], arms] = counts

    def of(self, rows: Ints, picks: Ints) -> Floats:
        return self._formula(self, rows, picks)

    def saved(self, rows: Ints, picks: Ints, others: Ints) -> Floats:
        """Return the loss that is saved by answering with `others` in place of `picks`."""
        if self._formula is not ExpectedLoss.aggregate_regret:
            return self.of(rows, picks) - self.of(rows, others)
        means = self._posteriors[rows] @ self._grid  # The best answer's mean cancels, and is slow to find.
        return picked(means, others).mean(axis=1) - picked(means, picks).mean(axis=1)

    def chance_of_wrong_side(self, rows: Ints, picks: Ints) -> Floats:
        excess = self._grid - (self._problem.threshold - self._origin)
        wrong = np.where(picks[..., None] == BELOW, excess, -excess) > self._tolerance
        return 1 - (1 - (self._posteriors[rows] * wrong).sum(axis=2)).prod(axis=1)

    def chance_of_better_arm(self, rows: Ints, picks: Ints) -> Floats:
        losses = np.zeros(len(rows))
        reach = np.searchsorted(self._grid, self._grid + self._problem.epsilon, "right") - 1
        spare = np.zeros((2, len(self._grid)))
        _chances_beaten(self._posteriors, rows, picks, reach, spare, losses)
        return losses

    def aggregate_regret(self, rows: Ints, picks: Ints) -> Floats:
        losses = np.zeros(len(rows))
        spare = np.zeros((self._problem.k + 1, len(self._grid)))
        _regrets(self._posteriors, rows, picks, self._grid, spare, losses)
        return losses


# The keys are a question's name and whether the budget is fixed.
_LOSSES: dict[tuple[str, bool | None], Callable[[ExpectedLoss, Ints, Ints], Floats]] = {
    ("sign", False): ExpectedLoss.chance_of_wrong_side,
    ("threshold", False): ExpectedLoss.chance_of_wrong_side,
    ("best_arm", False): ExpectedLoss.chance_of_better_arm,
    ("best_arm", True): ExpectedLoss.aggregate_regret,
    ("top_k", True): ExpectedLoss.aggregate_regret,
}


@summing_kernel
def _chances_beaten(posteriors: Floats, rows: Ints, picks: Ints, reach: Ints, spare: Floats, losses: Floats) -> None:
    """A rival in the last cell within epsilon, which at epsilon 0 is the pick's own, beats it half the time."""
    unbeaten = spare[0]
    below = spare[1]
    for place, row in enumerate(rows):
        for cell in range(len(reach)):
            unbeaten[cell] = posteriors[row, picks[place, 0], cell]
        for arm in range(posteriors.shape[1]):
            if arm != picks[place, 0]:
                running = 0.0
                for cell in range(len(reach)):
                    below[cell] = running + posteriors[row, arm, cell] / 2
                    running += posteriors[row, arm, cell]
                for cell in range(len(reach)):
                    unbeaten[cell] *= below[reach[cell]]
        losses[place] = 1 - unbeaten.sum()


@summing_kernel
def _regrets(posteriors: Floats, rows: Ints, picks: Ints, grid: Floats, spare: Floats, losses: Floats) -> None:
    """The sum of the k best means is the integral, over x, of the number of arms above x, capped at k."""
    k = picks.shape[1]
    cells = len(grid)
    above = spare[-1]
    for place, row in enumerate(rows):
        spare[:] = 0.0  # Row j holds the chance that exactly j of the arms so far are above each cell.
        spare[0] = 1.0
        for arm in range(posteriors.shape[1]):
            running = 1.0
            for cell in range(cells):
                running -= posteriors[row, arm, cell]
                above[cell] = running
            for j in range(k - 1, 0, -1):
                for cell in range(cells):
                    spare[j, cell] += (spare[j - 1, cell] - spare[j, cell]) * above[cell]
            for cell in range(cells):
                spare[0, cell] *= 1 - above[cell]
        regret = k * grid[-1]
        for j in range(k):
            for cell in range(cells - 1):
                regret -= (k - j) * spare[j, cell] * (grid[cell + 1] - grid[cell])
            for cell in range(cells):
                regret -= posteriors[row, picks[place, j], cell] * grid[cell]
        losses[place] = regret / k
