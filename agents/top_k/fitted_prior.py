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
_EDGES = np.sin(np.pi * np.arange(CELLS + 1) / (2 * CELLS)) ** 2  # fine near 0 and 1, where posteriors are narrow
_FITTING_STEPS = 10
_FLAT_ARMS = 5.0  # the flat prior counts as this many arms in the fit


class Beliefs(NamedTuple):
    units: Units
    origin: Floats  # one entry, in those units: what the grid and the means are measured from
    grid: Floats
    widths: Floats
    linear: Floats  # the log likelihood of a cell is pulls * (mean * linear + constant)
    constant: Floats
    prior: Floats
    spare: Floats
    likelihoods: Floats  # a row for each arm
    means: Floats
    variances: Floats
    noise: Floats  # the expected variance of one reward


def new_beliefs(problem: Problem) -> Beliefs:
    grid, widths, linear, constant, prior, spare = np.zeros((6, CELLS))
    means, variances, noise = np.zeros((3, problem.n_arms))
    likelihoods = np.zeros((problem.n_arms, CELLS))
    return Beliefs(
        units_of(problem),
        np.zeros(1),
        grid,
        widths,
        linear,
        constant,
        prior,
        spare,
        likelihoods,
        means,
        variances,
        noise,
    )


@kernel
def lay_grid(beliefs: Beliefs, seen: StatArrays) -> None:
    """Start from a flat prior, once every arm has one pull."""
    low, high = np.inf, -np.inf
    beliefs.origin[0] = origin_near(summary_of(beliefs.units, seen, 0).mean, 1.0)
    for arm in range(len(seen.counts)):
        first = _record(beliefs, seen, arm).mean
        low, high = min(low, first - 2), max(high, first + 2)
    for cell in range(CELLS):
        if beliefs.units.model == GAUSSIAN:
            beliefs.widths[cell], beliefs.prior[cell] = (high - low) / CELLS, 1 / CELLS
            beliefs.grid[cell] = mean = low + (cell + 0.5) * beliefs.widths[cell]
            beliefs.linear[cell], beliefs.constant[cell] = mean, -mean * mean / 2
        else:
            beliefs.widths[cell] = beliefs.prior[cell] = _EDGES[cell + 1] - _EDGES[cell]
            beliefs.grid[cell] = mean = _EDGES[cell] + beliefs.widths[cell] / 2
            beliefs.linear[cell], beliefs.constant[cell] = math.log(mean / (1 - mean)), math.log(1 - mean)
    for arm in range(len(seen.counts)):
        observe(beliefs, seen, arm)


@kernel
def observe(beliefs: Beliefs, seen: StatArrays, arm: int) -> None:
    summary, row, top = _record(beliefs, seen, arm), beliefs.likelihoods[arm], -np.inf
    for cell in range(CELLS):
        row[cell] = summary.pulls * (summary.mean * beliefs.linear[cell] + beliefs.constant[cell])
        top = max(top, row[cell])
    for cell in range(CELLS):
        row[cell] = math.exp(row[cell] - top) if row[cell] > top - 25 else 0.0


@kernel
def update(beliefs: Beliefs, seen: StatArrays, arm: int) -> None:
    """Set an arm's posterior mean and variance."""
    mean, variance, width = _moments(beliefs.likelihoods[arm], beliefs.prior, beliefs.grid, beliefs.widths)
    summary, gaussian = _record(beliefs, seen, arm), beliefs.units.model == GAUSSIAN
    noise = 1.0 if gaussian else max(mean * (1 - mean) - variance, 1e-9)
    if noise / summary.pulls < width * width / 4:  # sharper than the grid can show
        mean, variance = summary.mean, noise / summary.pulls
    beliefs.means[arm], beliefs.variances[arm], beliefs.noise[arm] = mean, max(variance, 1e-30), noise


@kernel
def _record(beliefs: Beliefs, seen: StatArrays, arm: int) -> ArmSummary:
    return measured_from(summary_of(beliefs.units, seen, arm), beliefs.origin[0])


@summing_kernel
def _moments(likelihood: Floats, prior: Floats, grid: Floats, widths: Floats) -> tuple[float, float, float]:
    mass = first = second = width = 0.0
    for cell in range(CELLS):
        weight, offset = likelihood[cell] * prior[cell], grid[cell] - grid[0]
        mass += weight
        first += weight * offset
        second += weight * (offset * offset + widths[cell] * widths[cell] / 12)
        width += weight * widths[cell]
    return grid[0] + first / mass, second / mass - (first / mass) ** 2, width / mass


@summing_kernel
def fit_prior(beliefs: Beliefs) -> None:
    """Steps of expectation-maximisation, pulled a little towards the flat prior."""
    prior, support, n_arms = beliefs.prior, beliefs.spare, len(beliefs.means)
    span = beliefs.widths.sum()
    for _ in range(_FITTING_STEPS):
        support[:] = 0.0
        for arm in range(n_arms):
            row, mass = beliefs.likelihoods[arm], 0.0
            for cell in range(CELLS):
                mass += row[cell] * prior[cell]
            share = 1 / mass
            for cell in range(CELLS):
                support[cell] += row[cell] * share
        for cell in range(CELLS):
            prior[cell] = (prior[cell] * support[cell] + _FLAT_ARMS * beliefs.widths[cell] / span) / (
                n_arms + _FLAT_ARMS
            )
