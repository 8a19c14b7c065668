"""The first pulls under unknown noise, after which an arm's sample variance may be trusted."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.agents.runtime.compiled import MoveBuffer, add_pull, pull_each_once
from bandit_envs.arms.distributions import GaussianFamily
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, square
from bandit_envs.stopping.mixture import is_constant

LEAST_PULLS = 100  # An arm that may be skewed gets at least this many.
_PULLS_PER_SQUARED_SKEWNESS = 25


class BurnIn(NamedTuple):
    """Gaussian arms get `pulls` at once. Others are pulled singly, until each also meets the skew rule."""

    pulls: int
    checks_skew: bool
    firsts: Floats  # This is each arm's first reward.
    cubes: Floats  # This is the sum of the cubed differences of its rewards from the first.
    entries: Ints  # Its one number counts the entries of the last move, and is 0 once the burn-in is over.


def new_burn_in(problem: Problem, pulls: int) -> BurnIn:
    checks_skew = not FAMILIES[problem.family].is_gaussian
    return BurnIn(
        pulls=max(pulls, LEAST_PULLS) if checks_skew else pulls,
        checks_skew=checks_skew,
        firsts=np.zeros(problem.n_arms),
        cubes=np.zeros(problem.n_arms),
        entries=np.zeros(1, np.int64),
    )


def after_burn_in(problem: Problem) -> Problem:
    """Return the problem as the Student rule takes it after the burn-in: Gaussian, with unknown variances."""
    return replace(problem, family=GaussianFamily.name, sigma=None, bounds=None)


@kernel
def burn_in_move(burn_in: BurnIn, seen: StatArrays, total: int, move: MoveBuffer) -> int:
    """Write the next move and return its entries, or 0 if the burn-in is over."""
    entries = 0
    if total == 0:
        entries = pull_each_once(move)
        if not burn_in.checks_skew:
            move.times[:] = burn_in.pulls
    elif burn_in.checks_skew:
        for entry in range(burn_in.entries[0]):
            arm = move.arms[entry]
            if seen.counts[arm] == 1:
                burn_in.firsts[arm] = seen.last_sums[entry]
            step = seen.last_sums[entry] - burn_in.firsts[arm]
            burn_in.cubes[arm] += step * square(step)
            if not _meets_skew_rule(burn_in, seen, arm):
                entries = add_pull(move, entries, arm, 1)
    burn_in.entries[0] = entries
    return entries


@kernel
def _meets_skew_rule(burn_in: BurnIn, seen: StatArrays, arm: int) -> bool:
    count = seen.counts[arm]
    if count < burn_in.pulls or is_constant(seen, arm):
        return False
    variance = seen.variances[arm]
    shift = seen.means[arm] - burn_in.firsts[arm]
    skewness = (burn_in.cubes[arm] / count - 3 * shift * variance - shift * square(shift)) / variance**1.5
    return bool(count >= pulls_for_skewness(skewness))


@kernel
def pulls_for_skewness(skewness: Any) -> Any:
    """Return the pulls after which a mean with this skewness is nearly Gaussian, for one arm or for an array."""
    return np.maximum(LEAST_PULLS, _PULLS_PER_SQUARED_SKEWNESS * skewness * skewness)
