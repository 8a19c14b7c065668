"""The moves of the game, and the checks that they are legal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_envs.arrays import Ints

Indices = int | np.integer[Any] | Sequence[int] | NDArray[np.integer[Any]]


class Pull(NamedTuple):
    """The move that samples. A batch costs about as much time as one pull.

    A batch that would pass the budget is made up to it, and the episode is then undecided.

    Args:
        arm: An arm's index, or an array of them. Arms may repeat, which is how to see single rewards.
        times: How often to pull it, or an array with a number for each entry of `arm`.

    Example:
        >>> from bandit_envs import Pull
        >>> Pull([0, 2], times=10)
        Pull(arm=[0, 2], times=10)
    """

    arm: Indices
    times: Indices = 1


class Answer(NamedTuple):
    """The move that stops.

    Args:
        choice: A sign (-1 or +1), an arm, or a sequence of arms, as the question asks.

    Example:
        >>> from bandit_envs import Answer
        >>> Answer([4, 1]).choice
        [4, 1]
    """

    choice: Indices


class Score(NamedTuple):
    """The move that samples chosen cells of a table. An agent may make it where `problem.can_name_items`.

    `stats.last_sums` then has the scores. They enter the counts and the means, but not `stats.scores`, which stays a
    random sample. No `Pull` may follow.

    Args:
        arm: An array of arms.
        item: For each, an item's place in the episode's order. No cell may be paid for twice.
    """

    arm: Indices
    item: Indices


Move = Pull | Score | Answer


def read_pull(move: Any, n_arms: int) -> tuple[Ints, Ints]:
    """Return the arms and the times of a legal pull, as two arrays of one length."""
    if not isinstance(move, Pull):
        raise ValueError(f"illegal move: act must return a Pull or an Answer, not {move!r}")
    arms = whole_numbers("Pull's arm", move.arm)
    times = whole_numbers("Pull's times", move.times)
    if len(times) == 1:
        times = times.repeat(len(arms))
    elif len(arms) == 1:
        arms = arms.repeat(len(times))
    elif len(arms) != len(times):
        raise ValueError(f"illegal move: a Pull of {len(arms)} arms has {len(times)} times")
    check_arms(arms, n_arms)
    # A move that draws nothing could be repeated for ever without reaching the budget.
    if not np.count_nonzero(times) or np.count_nonzero(times < 0):
        raise ValueError(f"illegal move: a Pull needs at least one pull and no negative times, not {move.times}")
    return arms, times


def read_score(move: Score, n_arms: int, n_items: int) -> tuple[Ints, Ints]:
    """Return the arms and the items of cells that exist, as two arrays of one length."""
    arms = whole_numbers("Score's arm", move.arm)
    items = whole_numbers("Score's item", move.item)
    if len(arms) != len(items) or not len(arms):
        raise ValueError(f"illegal move: a Score needs at least one arm, and an item for each, not {move!r}")
    check_arms(arms, n_arms)
    if (outside := items.view(np.uint64) >= n_items).any():
        raise ValueError(f"illegal move: there is no item {items[outside][0]}; the items are 0 to {n_items - 1}")
    return arms, items


def whole_numbers(what: str, value: Any) -> Ints:
    array = np.array(value, ndmin=1)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"illegal move: {what} must be an integer or a flat sequence of integers, not {value!r}")
    return array.astype(np.int64, copy=False)


def check_arms(arms: Ints, n_arms: int) -> None:
    outside = arms.view(np.uint64) >= n_arms  # As unsigned, a negative index is huge.
    if np.count_nonzero(outside):  # On a short array, this takes a quarter of the time of `any`.
        raise ValueError(f"illegal move: there is no arm {arms[outside][0]}; the arms are 0 to {n_arms - 1}")
