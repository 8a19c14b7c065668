"""The standings of a champion race: the champion, the runner-up, and the arms that race, are parked or are dropped."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Records, record_type
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel

CHAMPION, RUNNER_UP = range(2)  # These are places in `Roster.arms`.
_SIZES = record_type(racing=int, left=int)  # `left` also counts the parked arms.


class Roster(NamedTuple):
    arms: Ints  # The order is champion, runner-up, other racing arms, parked arms, dropped arms.
    sizes: Records
    ratings: Floats  # A rating is a mean less its standard error, so that one lucky pull makes no champion.
    sigma: float
    uses_variance: bool


def new_roster(problem: Problem, rng: Generator, *, uses_variance: bool) -> Roster:
    sizes = np.zeros(1, _SIZES)
    sizes[0] = (problem.n_arms, problem.n_arms)
    return Roster(
        arms=rng.permutation(problem.n_arms),
        sizes=sizes,
        ratings=np.zeros(problem.n_arms),
        sigma=known_sigma(problem),
        uses_variance=uses_variance,
    )


@kernel
def rate(roster: Roster, seen: StatArrays, arm: int) -> None:
    roster.ratings[arm] = seen.means[arm] - math.sqrt(squared_error(roster, seen, arm))


@kernel
def squared_error(roster: Roster, seen: StatArrays, arm: int) -> float:
    """Return the variance of an arm's sample mean.

    Where the sample's own variance is used, sigma counts as one pull.
    """
    count = seen.counts[arm]
    variance = roster.sigma * roster.sigma
    if roster.uses_variance:
        variance = (count * seen.variances[arm] + variance) / (count + 1)
    return variance / count


@kernel
def promote_best(roster: Roster, first: int) -> None:
    """Bring the best rated of the racing arms from the place `first` on to that place."""
    best = first
    highest = -np.inf
    for place in range(first, roster.sizes[0].racing):
        rating = roster.ratings[roster.arms[place]]
        if rating > highest:
            best = place
            highest = rating
    _swap(roster.arms, first, best)


@kernel
def park(roster: Roster, place: int) -> None:
    """Set an arm aside until the champion changes."""
    sizes = roster.sizes[0]
    sizes.racing -= 1
    _swap(roster.arms, place, sizes.racing)


@kernel
def drop(roster: Roster, place: int) -> None:
    """Set an arm aside for good."""
    sizes = roster.sizes[0]
    park(roster, place)
    sizes.left -= 1
    _swap(roster.arms, sizes.racing, sizes.left)


@kernel
def _swap(arms: Ints, one: int, other: int) -> None:
    arms[one], arms[other] = arms[other], arms[one]
