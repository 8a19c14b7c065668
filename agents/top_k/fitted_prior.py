"""Posteriors of many arms on one grid of means, under a prior that is fitted to all of them (empirical Bayes).

Bounded rewards are treated as fractional successes, and others as Gaussian.
"""

import math
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.jit import kernel, summing_kernel
from bandit_envs.stopping.mixture import GAUSSIAN, ArmSummary, Units, measured_from, summary_of, units_of

CELLS = 100
# The cells are fine near 0 and 1, where posteriors are narrow.
_EDGES = np.sin(np.pi * np.arange(CELLS + 1) / (2 * CELLS)) ** 2
_NEGLIGIBLE_NATS = 25
_FITTING_STEPS = 10
_FLAT_ARMS = 5.0  # The flat prior counts as this many arms in the fit.


class GridPosteriors(NamedTuple):
    """Every arm's posterior, and the prior, on one grid of means."""

    units: Units
    origin: Floats  # The grid and the means are measured from its one entry, in those units.
    grid: Floats
    widths: Floats
    slopes: Floats  # The log likelihood of a cell is pulls * (mean * slope + intercept).
    intercepts: Floats
    prior: Floats
    support: Floats  # `fit_prior` works in this array.
    likelihoods: Floats  # It has a row for each arm.
    means: Floats  # Each arm has its posterior mean here, and its posterior variance in the next.
    variances: Floats
    noise: Floats  # This is the expected variance of one reward.


def new_posteriors(problem: Problem) -> GridPosteriors:
    return GridPosteriors(
        units=units_of(problem),
        origin=np.zeros(1),
        grid=np.zeros(CELLS),
        widths=np.zeros(CELLS),
        slopes=np.zeros(CELLS),
        intercepts=np.zeros(CELLS),
        prior=np.zeros(CELLS),
        support=np.zeros(CELLS),
        likelihoods=np.zeros((problem.n_arms, CELLS)),
        means=np.zeros(problem.n_arms),
        variances=np.zeros(problem.n_arms),
        noise=np.zeros(problem.n_arms),
    )


@kernel
def lay_grid(posteriors: GridPosteriors, seen: StatArrays) -> None:
    """Start from a flat prior, once every arm has one pull."""
    posteriors.origin[0] = origin_near(summary_of(posteriors.units, seen, 0).mean, 1.0)
    if posteriors.units.model == GAUSSIAN:
        _lay_gaussian_grid(posteriors, seen)
    else:
        _lay_bounded_grid(posteriors)
    for arm in range(len(seen.counts)):
        set_likelihood(posteriors, seen, arm)


@kernel
def _lay_gaussian_grid(posteriors: GridPosteriors, seen: StatArrays) -> None:
    """Lay equal cells that reach two sigma beyond the first rewards."""
    low = np.inf
    high = -np.inf
    for arm in range(len(seen.counts)):
        reward = _summary(posteriors, seen, arm).mean
        low = min(low, reward - 2)
        high = max(high, reward + 2)
    width = (high - low) / CELLS
    for cell in range(CELLS):
        mean = low + (cell + 0.5) * width
        posteriors.grid[cell] = mean
        posteriors.widths[cell] = width
        posteriors.prior[cell] = 1 / CELLS
        posteriors.slopes[cell] = mean
        posteriors.intercepts[cell] = -mean * mean / 2


@kernel
def _lay_bounded_grid(posteriors: GridPosteriors) -> None:
    for cell in range(CELLS):
        width = _EDGES[cell + 1] - _EDGES[cell]
        mean = _EDGES[cell] + width / 2
        posteriors.grid[cell] = mean
        posteriors.widths[cell] = width
        posteriors.prior[cell] = width
        posteriors.slopes[cell] = math.log(mean / (1 - mean))
        posteriors.intercepts[cell] = math.log(1 - mean)


@kernel
def set_likelihood(posteriors: GridPosteriors, seen: StatArrays, arm: int) -> None:
    """Set an arm's likelihood in each cell, relative to the highest."""
    summary = _summary(posteriors, seen, arm)
    row = posteriors.likelihoods[arm]
    highest = -np.inf
    for cell in range(CELLS):
        row[cell] = summary.pulls * (summary.mean * posteriors.slopes[cell] + posteriors.intercepts[cell])
        highest = max(highest, row[cell])
    for cell in range(CELLS):
        row[cell] = math.exp(row[cell] - highest) if row[cell] > highest - _NEGLIGIBLE_NATS else 0.0


@kernel
def set_posterior(posteriors: GridPosteriors, seen: StatArrays, arm: int) -> None:
    """Set an arm's posterior mean and variance."""
    mean, variance, width = _moments(posteriors.likelihoods[arm], posteriors.prior, posteriors.grid, posteriors.widths)
    summary = _summary(posteriors, seen, arm)
    noise = 1.0 if posteriors.units.model == GAUSSIAN else max(mean * (1 - mean) - variance, 1e-9)
    if noise / summary.pulls < width * width / 4:  # The posterior is sharper than the grid can show.
        mean = summary.mean
        variance = noise / summary.pulls
    posteriors.means[arm] = mean
    posteriors.variances[arm] = max(variance, 1e-30)
    posteriors.noise[arm] = noise


@kernel
def _summary(posteriors: GridPosteriors, seen: StatArrays, arm: int) -> ArmSummary:
    return measured_from(summary_of(posteriors.units, seen, arm), posteriors.origin[0])


@summing_kernel
def _moments(likelihood: Floats, prior: Floats, grid: Floats, widths: Floats) -> tuple[float, float, float]:
    """Return the posterior's mean and variance, and the expected width of its cell."""
    mass = 0.0
    first = 0.0
    second = 0.0
    width = 0.0
    for cell in range(CELLS):
        weight = likelihood[cell] * prior[cell]
        offset = grid[cell] - grid[0]
        mass += weight
        first += weight * offset
        second += weight * (offset * offset + widths[cell] * widths[cell] / 12)
        width += weight * widths[cell]
    return grid[0] + first / mass, second / mass - (first / mass) ** 2, width / mass


@summing_kernel
def fit_prior(posteriors: GridPosteriors) -> None:
    """Fit the prior by steps of expectation-maximisation, pulled a little towards the flat prior."""
    prior = posteriors.prior
    support = posteriors.support
    n_arms = len(posteriors.means)
    span = posteriors.widths.sum()
    for _ in range(_FITTING_STEPS):
        support[:] = 0.0
        for arm in range(n_arms):
            row = posteriors.likelihoods[arm]
            mass = 0.0
            for cell in range(CELLS):
                mass += row[cell] * prior[cell]
            share = 1 / mass
            for cell in range(CELLS):
                support[cell] += row[cell] * share
        for cell in range(CELLS):
            fitted_arms = prior[cell] * support[cell]
            flat_arms = _FLAT_ARMS * posteriors.widths[cell] / span
            prior[cell] = (fitted_arms + flat_arms) / (n_arms + _FLAT_ARMS)
