"""Stand-ins for the envs, around which a policy's wrappers run in the harness.

A stand-in has the rules of the real env, but draws nothing and holds only what an agent may know. Its moves go to the
real games through an `Exchange`, and their statistics come back the same way.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.agent import Playable
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.env import Episode, GameEnv, Observation, read_options
from bandit_envs.episodes.actions import BUDGET_USED, PULLED, REPEATED, WAIT, observe
from bandit_envs.episodes.batch import Games
from bandit_envs.episodes.batch_kernels import advance
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.game.cells import Cells
from bandit_envs.game.comparisons import draw_tie_breaks
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, cells_of, stacked
from bandit_envs.game.tally import Tally, new_tally
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review
from bandit_envs.vector import GameVectorEnv, means_refused


class EpisodeOver(BaseException):
    """This unwinds an episode's last step, which has no true verdict to return. No wrapper should catch it."""


class Exchange:
    """The exchange holds each episode's pending move and a copy of its statistics, so no wrapper can alter a game."""

    wait_for_pulls: Callable[[], None]  # The agent sets this. It returns once the pending pulls have been made.

    def __init__(self, problem: Problem, count: int, budget: int) -> None:
        """`problem` is the one that the envs show, and `budget` that of the games, which may be larger."""
        self.problem = problem
        self.tally = new_tally((count, problem.n_arms))
        self.cells = [Cells(problem.n_arms) for _ in range(count)] if problem.design.keeps_cells else None
        self.is_over = np.zeros(count, bool)
        self.needs_proof = False
        self.pulls: dict[int, Pull] = {}
        self._last_moves: dict[int, Move] = {}
        self._past_the_budget = Pull(np.arange(problem.n_arms), budget + 1)

    def make_moves(self, games: Sequence[Playable]) -> None:
        """Play what the envs have asked for, and show them the results."""
        pulls, self.pulls = self.pulls, {}
        last_moves, self._last_moves = self._last_moves, {}
        for row, move in last_moves.items():
            while not games[row].is_over:  # On shared items, giving up first pays for the cells that are left.
                games[row].play(move)
        for row, pull in pulls.items():
            if not games[row].is_over:
                games[row].play(pull)
            self.is_over[row] = games[row].is_over
        if rows := [row for row in pulls if not self.is_over[row]]:
            self.show(rows, [games[row].stats for row in rows])

    def show(self, rows: list[int], stats: Sequence[Stats]) -> None:
        """Take the statistics of these games, which have made the pulls that were asked for."""
        self.pulls = {}
        seen = stacked(stats)
        self.tally.counts[rows] = seen.counts
        self.tally.means[rows] = seen.means
        self.tally.variances[rows] = seen.variances
        if self.cells is not None:
            for row, each in zip(rows, stats, strict=True):
                _catch_up(self.cells[row], cells_of(each))

    def answer(self, row: int, picks: Ints, review: Review | None, place: int) -> None:
        """End an episode with an answer. `place` is its row in the shield's `review`."""
        if self.needs_proof:
            _check_proved(picks, review, place)
        self._end(row, Answer(QUESTIONS[self.problem.question].encoding.choice(picks)))

    def give_up(self, row: int) -> None:
        """End an episode undecided, by asking for more than the budget. A game has no other way."""
        self._end(row, self._past_the_budget)

    def move(self, row: int) -> Move | None:
        return self._last_moves.get(row) or self.pulls.get(row)

    def _end(self, row: int, move: Move) -> None:
        self.is_over[row] = True
        self._last_moves[row] = move


def _catch_up(ours: Cells, theirs: Cells) -> None:
    for arm in np.flatnonzero(theirs.counts > ours.counts).tolist():
        ours.extend(arm, theirs.scores(arm)[ours.counts[arm] :])


def _check_proved(picks: Ints, review: Review | None, place: int) -> None:
    if review is None or review.needed[place].any() or not np.array_equal(picks, review.picks[place]):
        raise ValueError("a wrapper gave an answer that the Shield has not proved; let only the Shield answer")


class _StandInGame:
    is_over = False

    def __init__(self, exchange: Exchange, row: int) -> None:
        self._exchange = exchange
        self._row = row
        self.tally = Tally(*(each[row] for each in exchange.tally))
        self.cells = None if exchange.cells is None else exchange.cells[row]

    def pull(self, arm: int, times: int) -> None:
        self._exchange.pulls[self._row] = Pull(arm, times)
        self._exchange.wait_for_pulls()
        if self._exchange.is_over[self._row]:
            raise EpisodeOver


class StandInEnv(GameEnv):
    """This env plays one episode. Its last step never returns, so no wrapper is told a made-up verdict."""

    def __init__(self, exchange: Exchange, row: int, rng: Generator) -> None:
        super().__init__(exchange.problem)
        self._exchange = exchange
        self._row = row
        self.np_random = rng

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if read_options(options, "means")[0] is not None:
            raise means_refused()
        if self.episode.counters.any():
            raise _restart_refused()
        game = _StandInGame(self._exchange, self._row)
        self.episode = Episode(self.problem, game)
        self.episode.counters[BUDGET_USED] = game.tally.counts.sum()
        return observe(self.problem, game.tally, self.episode.chosen), {}

    def _finish(self, picks: Ints | None) -> tuple[float, dict[str, Any]]:
        if picks is None:
            self._exchange.give_up(self._row)
        else:
            self._exchange.answer(self._row, picks, self.episode.review, 0)
        raise EpisodeOver


class StandInGames(Games):
    """These games stand behind a vector env. A row that has ended stays as it is, and its loss is given as 0."""

    def __init__(self, exchange: Exchange, rngs: list[Generator]) -> None:
        super().__init__(exchange.problem, len(rngs))
        self.cells = exchange.cells
        self.envs = GameVectorEnv(self, AutoresetMode.NEXT_STEP)
        self.gives_up_on_repeats = False  # A memoryless policy would make the same wasted move until the end.
        self._exchange = exchange
        self._rngs = rngs
        self._begun: tuple[Ints, Ints] | None = None  # These are the events and units of a waiting step.

    def keep_cells(self) -> None:
        """Do nothing, since the exchange keeps the cells."""

    def draw_tie_breaks(self, rows: Ints, rng: Generator) -> Floats:
        """Draw from each episode's own generator, so that it plays the same in any batch."""
        return np.vstack([draw_tie_breaks(self._rngs[row], 1, self.problem.n_arms) for row in rows])

    def restart(self, rows: Ints, rng: Generator, scenario: Scenario | None = None) -> None:
        if self.counters[rows[~self._exchange.is_over[rows]]].any():
            raise _restart_refused()
        self._catch_up()
        self.counters[rows, BUDGET_USED] = self.tally.counts[rows].sum(axis=1)

    def step(self, actions: Ints, times: Ints, rng: Generator) -> tuple[Ints, Ints]:
        """Take a step. If the wait for its pulls unwinds this call, the same call again finishes it."""
        if self._begun is None:
            self._begun = self._begin(np.where(self._exchange.is_over, WAIT, actions), times)
            self._exchange.wait_for_pulls()
        begun, self._begun = self._begun, None
        self._catch_up()
        return begun

    def finish(self, rows: Ints, decided: Bools, rewards: Floats, rng: Generator) -> dict[str, NDArray[Any]]:
        exchange = self._exchange
        for row, is_decided in zip(rows.tolist(), decided.tolist(), strict=True):
            if exchange.is_over[row]:
                continue
            if is_decided:
                exchange.answer(row, self.picks[row], self.envs.review, row)
            else:
                exchange.give_up(row)
        return {}

    def _catch_up(self) -> None:
        """Copy the statistics. This happens only after the wait, so that a repeated call sees what it saw before."""
        for ours, theirs in zip(self.tally, self._exchange.tally, strict=True):
            ours[:] = theirs

    def _begin(self, actions: Ints, times: Ints) -> tuple[Ints, Ints]:
        events, units = np.empty((2, len(actions)), np.int64)
        advance(self.board, actions, times, events, units)
        rows = np.flatnonzero(events == PULLED)
        self._exchange.pulls = dict(
            zip(rows.tolist(), map(Pull, actions[rows].tolist(), units[rows].tolist()), strict=True)
        )
        if self.gives_up_on_repeats:
            for row in np.flatnonzero(events == REPEATED).tolist():
                self._exchange.give_up(row)
        return events, units


def _restart_refused() -> ValueError:
    return ValueError("a wrapper starts the episode again before its end, which changes the problem")
