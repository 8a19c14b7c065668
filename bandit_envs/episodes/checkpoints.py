"""Checkpoints record an episode's statistics after given numbers of pulls, and draw nothing until it is over.

A move that passes a checkpoint is drawn as sums, so its first pulls cannot be told from its last. The checkpoint gets
the statistics from before the move and, afterwards, fresh pulls of the move's arms in the move's proportions. That has
the distribution of an agent which is cut off there.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arrays import Floats, Ints, picked
from bandit_envs.episodes.game import Arms, pull
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.episodes.simulated import SimulatedGame
from bandit_envs.game.problem import tells_arms_apart
from bandit_envs.game.tally import Tally, new_tally
from bandit_envs.jit import allocating_kernel, hot_kernel, kernel, uncompiled


class Snapshots(NamedTuple):
    """Each array has a row for each checkpoint."""

    pulls: Ints  # These are the checkpoints, in rising order.
    tally: Tally
    planned: Ints  # These are each arm's pulls in the move that passed the checkpoint.
    starts: Ints  # These are the pulls before that move.
    taken: Ints  # Its one entry counts the checkpoints that have been passed.


def new_snapshots(pulls: Ints, n_arms: int) -> Snapshots:
    shape = (len(pulls), n_arms)
    return Snapshots(
        pulls, new_tally(shape), np.zeros(shape, np.int64), np.zeros(len(pulls), np.int64), np.zeros(1, np.int64)
    )


@kernel
def next_checkpoint(snapshots: Snapshots) -> float:
    return float(snapshots.pulls[snapshots.taken[0]]) if snapshots.taken[0] < len(snapshots.pulls) else np.inf


@hot_kernel
def note_move(snapshots: Snapshots, tally: Tally, total: int, which: Ints, times: Ints, entries: int) -> None:
    """Take a snapshot for each checkpoint that this move will pass. Call it before the move is played."""
    end = float(total)
    for entry in range(entries):
        end += times[entry]
    while next_checkpoint(snapshots) < end:
        _take(snapshots, tally, total, which, times, entries)


@allocating_kernel
def _take(snapshots: Snapshots, tally: Tally, total: int, which: Ints, times: Ints, entries: int) -> None:
    row = snapshots.taken[0]
    _copy(tally, _tally_at(snapshots, row))
    for entry in range(entries):
        snapshots.planned[row, which[entry]] += times[entry]
    snapshots.starts[row] = total
    snapshots.taken[0] += 1


def is_incomplete(snapshots: Snapshots) -> bool:
    """Return whether some checkpoint lay within a move."""
    taken = snapshots.taken[0]
    return bool(snapshots.starts[:taken].tolist() != snapshots.pulls[:taken].tolist())


@allocating_kernel
def complete(snapshots: Snapshots, arms: Arms, rng: Generator) -> None:
    """Bring each snapshot up to its checkpoint. Those within one move build on one another."""
    for row in range(snapshots.taken[0]):
        tally = _tally_at(snapshots, row)
        planned = snapshots.planned[row]
        made = snapshots.starts[row]
        if row and made == snapshots.starts[row - 1]:
            _copy(_tally_at(snapshots, row - 1), tally)
            for arm in range(len(planned)):
                planned[arm] = snapshots.planned[row - 1, arm]
            made = snapshots.pulls[row - 1]
        share = (snapshots.pulls[row] - made) / planned.sum()
        so_far = 0
        given = 0
        for arm in range(len(planned) if share else 0):
            so_far += planned[arm]
            times = round(share * so_far) - given
            if times:
                pull(arms, tally, arm, times, rng)
            given += times
            planned[arm] -= times


@allocating_kernel
def _tally_at(snapshots: Snapshots, row: int) -> Tally:
    counts, sums, means, variances = snapshots.tally
    return Tally(counts[row], sums[row], means[row], variances[row])


@kernel
def _copy(source: Tally, target: Tally) -> None:
    for arm in range(len(source.counts)):
        target.counts[arm] = source.counts[arm]
        target.sums[arm] = source.sums[arm]
        target.means[arm] = source.means[arm]
        target.variances[arm] = source.variances[arm]


class WatchedGame(SimulatedGame):
    """This game also keeps its statistics at `checkpoints`, which rise and lie below the budget."""

    def __init__(self, scenario: Scenario, rng: Generator, checkpoints: Ints) -> None:
        super().__init__(scenario, rng, shuffle=True)
        self.snapshots = new_snapshots(checkpoints, self.problem.n_arms)
        # If the agent recommends, this has its answer at each checkpoint that was passed.
        self.recommended: list[Ints] = []
        self._watch()

    def finish(self, picks: Ints | None) -> None:
        super().finish(picks)
        snapshots = self.snapshots
        if not self.recommended and is_incomplete(snapshots):
            (complete if self.compiles else uncompiled(complete))(snapshots, self.arms, self.rng)

    def _before_pulls(self, which: Ints, times: Ints) -> None:
        if self.progress.total + sum(times.tolist()) > self.unwatched_until:
            note_move(self.snapshots, self.tally, self.progress.total, which, times, len(which))
            if self.recommend and (passed := self.snapshots.taken[0] - len(self.recommended)):
                self.recommended += [self.recommendation()] * passed
            self._watch()

    def _watch(self) -> None:
        self.unwatched_until = min(next_checkpoint(self.snapshots), self.problem.budget)


def regrets_at_checkpoints(games: list[WatchedGame], n_checkpoints: int) -> Floats:
    """Return a row for each game of one agent: the regret of its answer once it has one, and until then of its best
    guess.

    Any checkpoint beyond the games' own is the budget.
    """
    final = np.array([game.verdict.regret for game in games if game.verdict])
    regrets = final[:, None].repeat(n_checkpoints, axis=1)
    taken = np.array([game.snapshots.taken[0] for game in games])
    if taken.any():
        of_guesses = _of_recommendations if games[0].recommend else _of_leaders
        regrets[np.arange(n_checkpoints) < taken[:, None]] = of_guesses(games, taken)
    return regrets


def _of_recommendations(games: list[WatchedGame], taken: Ints) -> Floats:
    """Each game has its own problem, since prices follow the arms through a shuffle."""
    regrets = [
        game.question.regret(game.problem, game.arms.means[None].repeat(rows, axis=0), np.array(game.recommended))
        for game, rows in zip(games, taken.tolist(), strict=True)
        if rows
    ]
    return np.concatenate(regrets)


def _of_leaders(games: list[WatchedGame], taken: Ints) -> Floats:
    scenario = games[0].scenario
    problem = scenario.problem
    true_means = np.array([game.arms.means for game in games])
    tie_breaks = np.array([game.rng.random(problem.n_arms) for game in games]).repeat(taken, axis=0)
    tallies = [(game.snapshots.tally, rows) for game, rows in zip(games, taken.tolist(), strict=True)]
    counts = np.concatenate([tally.counts[:rows] for tally, rows in tallies])
    means = np.concatenate([tally.means[:rows] for tally, rows in tallies])
    if tells_arms_apart(problem):  # The scenario's features and prices fit the arms only once the shuffle is undone.
        order = np.array([game.arms.identities for game in games]).argsort(axis=1)
        true_means = picked(true_means, order)
        counts = picked(counts, order.repeat(taken, axis=0))
        means = picked(means, order.repeat(taken, axis=0))
    picks = scenario.question.leaders(problem, counts, means, tie_breaks)
    return scenario.question.regret(problem, true_means.repeat(taken, axis=0), picks)
