"""In duels, the game pulls pairs of contestants. Their order is (0, 1), (0, 2), ..., (1, 2), and so on."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Floats, Ints, read_only

MOST_CONTESTANTS = 1000  # Every two of them have their own counts.
WIN, TIE, LOSS, LOST = range(4)  # These are a duel's outcomes for one side. The result of the last never came.
OPPOSITE = [LOSS, TIE, WIN, LOST]  # These are the same outcomes for the other side.
SCORES = (1.0, 0.5, 0.0)


def checked_contestants(count: int) -> int:
    if not 2 <= count <= MOST_CONTESTANTS:
        raise ValueError(f"duels take from 2 to {MOST_CONTESTANTS:,} arms, not {count:,}")
    return count


def check_epsilon(epsilon: float) -> None:
    if epsilon > 0.5:
        raise ValueError(
            f"in duels, epsilon is how far the answer's chance to win may lie below 0.5, so it is at most 0.5, "
            f"not {epsilon:g}"
        )


@lru_cache(maxsize=16)
def pairs_of(n_contestants: int) -> Ints:
    """Return a row for each pair, with the contestant whose score is the reward, and then its opponent."""
    return read_only(np.column_stack(np.triu_indices(n_contestants, 1)).astype(np.int64))


@lru_cache(maxsize=16)
def pair_numbers(n_contestants: int) -> Ints:
    """Return the number of the pair of every two contestants, in either order."""
    numbers = np.arange(len(pairs_of(n_contestants)))
    return read_only(as_matrix(numbers, numbers, 0))


def contestants_in(n_pairs: int) -> int:
    return (1 + math.isqrt(1 + 8 * n_pairs)) // 2


def as_matrix(of_firsts: NDArray[Any], of_seconds: NDArray[Any], diagonal: float) -> NDArray[Any]:
    """Turn the last axis, which has the pairs, into a row and a column for each contestant."""
    size = contestants_in(of_firsts.shape[-1])
    firsts, seconds = pairs_of(size).T
    matrix = np.full((*of_firsts.shape[:-1], size, size), diagonal, of_firsts.dtype)
    matrix[..., firsts, seconds] = of_firsts
    matrix[..., seconds, firsts] = of_seconds
    return matrix


def of_pairs(matrix: NDArray[Any]) -> NDArray[Any]:
    """Return the inverse of `as_matrix`."""
    firsts, seconds = pairs_of(matrix.shape[-1]).T
    return matrix[..., firsts, seconds]


def deficits(means: Floats) -> Floats:
    """Return how far below 0.5 each contestant's chance against its hardest rival lies. A winner's is negative."""
    worst: Floats = as_matrix(0.5 - means, means - 0.5, -np.inf).max(axis=-1)
    return worst


def pooled(seats: Ints) -> Ints:
    """Add up both orders of showing. `seats[a, b]` counts a's outcomes in the duels that showed it before b."""
    outcomes: Ints = seats + seats.transpose(1, 0, 2)[..., OPPOSITE]
    return outcomes


def mean_over_duels(seats: Ints, worths: tuple[float, float, float], *, by_seat: bool) -> Floats:
    """Return the mean worth of the row's outcomes against the column, or NaN if they never met.

    With `by_seat`, both orders of showing weigh the same wherever both have occurred.
    """
    wins, ties, losses = (seats[..., outcome] for outcome in (WIN, TIE, LOSS))
    duels = wins + ties + losses
    weights = 1 / np.maximum(duels, 1) if by_seat else 1.0
    as_first = weights * (worths[WIN] * wins + worths[TIE] * ties + worths[LOSS] * losses)
    as_second = weights * (worths[WIN] * losses + worths[TIE] * ties + worths[LOSS] * wins)
    weighed = weights * duels
    with np.errstate(invalid="ignore"):
        means: Floats = (as_first + as_second.T) / (weighed + weighed.T)
    return means


def groups_that_met(seats: Ints) -> list[Ints]:
    """Return the contestants in groups, between which there has been no duel."""
    from scipy.sparse.csgraph import connected_components

    count, groups = connected_components(seats.any(axis=-1), directed=False)
    return [np.flatnonzero(groups == group) for group in range(count)]


def log_chances_ahead(leads: Floats, decisive: Floats) -> Floats:
    """Return roughly the log of the chance that a side is truly ahead, given its wins less losses, and their sum."""
    from scipy.special import log_ndtr

    log_chances: Floats = log_ndtr(leads / np.sqrt(decisive + 1))
    return log_chances


def contestants_tie_breaks(tie_breaks: Floats) -> Floats:
    """Make a tie-break for each contestant from those of the pairs. Two contestants have only one pair."""
    return np.concatenate([tie_breaks, 1 - tie_breaks], axis=-1)[..., : contestants_in(tie_breaks.shape[-1])]
