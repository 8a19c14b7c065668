"""These functions compare means: they say when two count as equal, and which arms lead."""

from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem, prices_of

BELOW, ABOVE = range(2)  # These are the picks for an arm's side of a threshold.
ROUNDING = 1e-12  # This is a share of the rewards' size. Real data tie, and their means then differ in the last bits.
_FINEST_GAP = 1e-6  # This is in units of sigma. No stopping rule resolves a smaller gap.
_LEAST_DEVIATION = 1e-7  # This is a share of an arm's mean. Rounding leaves even a constant arm with some variance.


def allowed_rounding(largest_mean: float, sigma: float | None) -> float:
    """Return how far apart means up to this size may be and still tie. No offset hides a gap that pulls can find."""
    if sigma is None:
        sigma = 0.0
    size = max(largest_mean, 2 * sigma)
    return min(ROUNDING * size, max(_FINEST_GAP * sigma, ROUNDING))


def looks_constant(mean: Any, variance: Any) -> Any:
    """Return whether an arm's rewards are all the same, up to rounding. It also takes arrays of arms."""
    least_deviation = _LEAST_DEVIATION * mean
    return variance <= least_deviation * least_deviation


def highest_first(counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
    """Return the arms by falling mean. Unpulled arms come last, and the lowest tie-break wins a tie."""
    return np.lexsort((tie_breaks, -means, counts == 0))


def highest(counts: Ints | Bools, means: Floats, tie_breaks: Floats | Ints) -> Ints:
    """Return the first arm of `highest_first`, without the time for a sort."""
    known = np.where(counts > 0, means, -np.inf)
    first: Ints = np.where(known == known.max(axis=-1, keepdims=True), tie_breaks, np.inf).argmin(axis=-1)
    return first


def sides_taken(problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
    """Return 1 for each arm that seems to be above the threshold, and 0 for the others."""
    tied = (counts == 0) | (means == problem.threshold)
    safe = safe_side(problem)
    guesses = tie_breaks < 0.5 if safe is None else safe
    return np.where(tied, guesses, means > problem.threshold).astype(np.int64)


def safe_side(problem: Problem) -> int | None:
    """Return the side that is right for every mean, which exists if the threshold is at an edge of the rewards."""
    if problem.bounds is None or problem.threshold not in problem.bounds:
        return None
    return int(problem.threshold == problem.bounds[0])


class Lines(NamedTuple):
    """These are the gaps to the best arm on which the cheapest good arm depends, each with its room for rounding.

    They rise, so a full table always proves an answer, and rounding never rejects a good arm that lies on the line.
    """

    good: float
    to_reject: float
    to_choose: float
    to_accept: float
    acceptable: float


def lines_of(problem: Problem) -> Lines:
    epsilon, slack = problem.epsilon, problem.slack
    low, high = problem.bounds or (0.0, epsilon + slack + (problem.sigma or 0.0))
    step = ROUNDING * max(abs(low), abs(high), high - low)
    return Lines(
        good=epsilon + step,
        to_reject=epsilon + 2 * step,
        to_choose=epsilon + slack / 2 + 2 * step,
        to_accept=epsilon + slack + 2 * step,
        acceptable=epsilon + slack + 3 * step,
    )


def wasted_shares(problem: Problem, means: Floats) -> Floats:
    """Return the share of each arm's price that the cheapest good arm would save, or 1 if it is not acceptable."""
    lines, prices = lines_of(problem), prices_of(problem)
    gaps = means.max(axis=-1, keepdims=True) - means
    fair_prices = np.where(gaps <= lines.good, prices, np.inf).min(axis=-1, keepdims=True)
    return np.where(gaps <= lines.acceptable, (1 - fair_prices / prices).clip(0), 1.0)


def leader_and_bargain(problem: Problem, is_in: Bools, means: Floats, tie_breaks: Floats | Ints) -> tuple[Ints, Ints]:
    """Of the marked arms, return the one with the highest mean, and the cheapest that seems good enough beside it."""
    known = np.where(is_in, means, -np.inf)
    seems_good = known >= known.max(axis=-1, keepdims=True) - lines_of(problem).to_choose
    prices = np.where(seems_good, prices_of(problem), np.inf)
    is_cheapest = prices == prices.min(axis=-1, keepdims=True)
    return highest(is_in, means, tie_breaks), highest(is_cheapest, means, tie_breaks)


def draw_tie_breaks(rng: np.random.Generator, episodes: int, n_arms: int) -> Floats:
    """Draw a tie-break for each arm. A single arm needs none, so a policy without chance can be scored exactly."""
    return rng.random((episodes, n_arms)) if n_arms > 1 else np.ones((episodes, 1))
