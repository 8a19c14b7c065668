"""These kernels loop over a batch's rows. Each call from Python is slow, so they do whole jobs and fill given arrays.

Only an allocating kernel can open a `Holder`. It leaves each loop to a kernel that counts no references.
"""

from typing import NamedTuple

import numpy as np
from numba.np.random.random_methods import random_interval
from numpy.random import Generator

from bandit_envs.arms.draws import SimulatedArms
from bandit_envs.arms.family import Memory, RewardSource
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.episodes.actions import ANSWERED, BUDGET_USED, N_PICKS, PULLED, WAIT, ActionRules, advance_on_items
from bandit_envs.episodes.game import pull
from bandit_envs.episodes.simulated import CORRECT, UNDECIDED, WRONG
from bandit_envs.game.tally import Tally
from bandit_envs.jit import allocating_kernel, hot_kernel, kernel
from bandit_envs.jit.holder import Holder
from bandit_envs.questions.question import correctness_and_loss

_correctness_and_loss = kernel(correctness_and_loss)


class BatchState(NamedTuple):
    """The players of a batch may know all of this."""

    rules: ActionRules
    tally: Tally
    counters: Ints
    chosen: Floats
    picks: Ints


class Simulation(NamedTuple):
    """This adds to a batch's state what is hidden from its players."""

    board: BatchState
    means: Floats
    identities: Ints
    # These are flat views of the means, the identities and the tally, which are quicker to index.
    end_to_end: tuple[Floats, Ints, Tally]
    memory: Memory
    sigma: float
    allowed_regrets: Floats
    rng: Generator


@hot_kernel
def read_actions(given: Ints, n_actions: int, waiting: Ints, actions: Ints) -> bool:
    """Copy `given` into `actions`, where the `waiting` rows wait instead. Return whether all are legal."""
    are_legal = True
    for row in range(len(given)):
        actions[row] = given[row]
        are_legal &= (given[row] >= 0) & (given[row] < n_actions)
    for row in waiting:
        actions[row] = WAIT
    return are_legal


@hot_kernel
def advance(board: BatchState, actions: Ints, times: Ints, events: Ints, units: Ints) -> None:
    """Apply the actions' rules. The caller makes the pulls."""
    rules, tally, counters, chosen, picks = board
    for row in range(len(actions)):
        action = actions[row]
        if action <= WAIT:  # Unlike ==, this tells the compiler that no other action is a negative index.
            events[row] = WAIT
            units[row] = 0
        else:
            events[row], units[row] = advance_on_items(
                action, times[row], tally.counts[row], rules, counters[row], chosen[row], picks[row]
            )


@allocating_kernel
def play(held: Holder[Simulation], source: RewardSource, actions: Ints, times: Ints, events: Ints, units: Ints) -> None:
    advance(held.contents.board, actions, times, events, units)
    pull_rows(held.contents, source, actions, events, units)


@kernel
def pull_rows(games: Simulation, source: RewardSource, actions: Ints, events: Ints, units: Ints) -> None:
    means, identities, tally = games.end_to_end
    n_arms = games.means.shape[1]
    for row in range(len(actions)):
        if events[row] == PULLED:
            arms = SimulatedArms(source, means, identities, games.memory[row], games.sigma)
            place = np.uint64(row * n_arms + actions[row])  # An unsigned index is not tested for being negative.
            pull(arms, tally, place, units[row], games.rng)  # type: ignore[arg-type]


@hot_kernel
def sum_up(
    events: Ints,
    charges: Ints | Floats,
    cost: float,
    started: Ints,
    too_early: int,
    rewards: Floats,
    terminated: Bools,
    truncated: Bools,
    rows: Ints,
    decided: Bools,
) -> tuple[int, int]:
    """Fill in a step's results, except for the losses, and list the `rows` that terminated.

    Return how many terminated, and how many were truncated.
    """
    n_truncated = 0
    for row in range(len(events)):
        rewards[row] = 0.0 - cost * charges[row]
        terminated[row] = events[row] >= ANSWERED
        truncated[row] = started[row] <= too_early
        n_truncated += truncated[row]
    n_terminated = np.uint64(0)
    for row in range(len(events)):
        rows[n_terminated] = row  # The next overwrites it unless it counts, so there is no branch to mispredict.
        n_terminated += np.uint64(terminated[row])
    for place in range(n_terminated):
        decided[place] = events[rows[place]] == ANSWERED
    return int(n_terminated), n_truncated


@hot_kernel
def close(
    rows: Ints,
    decided: Bools,
    regrets: Floats,
    allowed_regrets: Floats,
    fixed_budget: bool,
    means: Floats,
    counts: Ints,
    rewards: Floats,
    places: Ints,
    shown: tuple[Bools, Floats, Ints, Floats],
) -> None:
    """Take each loss off its row's reward, and fill in the places in `OUTCOMES` and the numbers of the last info."""
    successes, shown_regrets, samples, shown_means = shown
    for place, row in enumerate(rows):
        is_correct, loss = _correctness_and_loss(regrets[place], allowed_regrets[row], decided[place], fixed_budget)
        rewards[row] -= loss
        places[place] = (CORRECT if is_correct else WRONG) if decided[place] else UNDECIDED
        successes[row] = is_correct
        shown_regrets[row] = regrets[place]
        pulls = 0
        for arm in range(counts.shape[1]):
            shown_means[row, arm] = means[row, arm]
            pulls += counts[row, arm]
        samples[row] = pulls


@allocating_kernel
def reopen(held: Holder[Simulation], rows: Ints, allowed_regret: float, shuffled: Floats | None) -> None:
    """Clear these rows and, given means that are to be `shuffled`, deal them to each."""
    _clear(held.contents, rows, allowed_regret)
    if shuffled is not None:
        _deal(held.contents, rows, shuffled)


@kernel
def _clear(games: Simulation, rows: Ints, allowed_regret: float) -> None:
    _, (counts, sums, means, variances), counters, chosen, _ = games.board
    for row in rows:
        for arm in range(counts.shape[1]):
            counts[row, arm] = sums[row, arm] = means[row, arm] = variances[row, arm] = 0
        counters[row, BUDGET_USED] = counters[row, N_PICKS] = 0
        for choice in range(chosen.shape[1]):
            chosen[row, choice] = 0.0
        games.allowed_regrets[row] = allowed_regret


@kernel
def _deal(games: Simulation, rows: Ints, means: Floats) -> None:
    """Shuffle the means into each row, with the same draws as the `Generator.permuted` of a single game."""
    for row in rows:
        order = games.identities[row]
        for arm in range(len(order)):
            order[arm] = arm
        for arm in range(len(order) - 1, 0, -1):
            other = np.int64(random_interval(games.rng.bit_generator, arm))
            order[arm], order[other] = order[other], order[arm]
        for arm in range(len(order)):
            games.means[row, arm] = means[order[arm]]
