"""Between envs that draw nothing and the games that an agent really plays: moves go out, and statistics come back."""

from collections.abc import Callable, Sequence

import numpy as np

from bandit_envs.agents.agent import Playable
from bandit_envs.arrays import Ints
from bandit_envs.game.cells import Cells
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, cells_of, stacked
from bandit_envs.game.tally import new_tally
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review


class EpisodeOver(BaseException):
    """It leaves an episode's last step, which has nothing true to return. No wrapper should catch it."""


class Relay:
    """With a row for each episode. It holds copies, so no wrapper can alter a game."""

    pause: Callable[[], None]  # returns once the pulls that were asked for have been made

    def __init__(self, problem: Problem, count: int, budget: int) -> None:
        """`problem` is the one that the envs show, and `budget` that of the games, which may be larger."""
        self.problem = problem
        self.tally = new_tally((count, problem.n_arms))
        self.cells = [Cells(problem.n_arms) for _ in range(count)] if problem.paired else None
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
            while not games[row].is_over:  # on shared items, giving up first pays for the cells that are left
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
        """`place` is the episode's row in the shield's `review`."""
        if self.needs_proof:
            _check_proved(picks, review, place)
        self._end(row, Answer(QUESTIONS[self.problem.question].encoding.choice(picks)))

    def give_up(self, row: int) -> None:
        """A game has no other way to end undecided than to run out of budget."""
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
