"""A game is one episode: it makes pulls until an answer or the end of the budget. It knows no true mean."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from bandit_envs.arrays import Floats, Ints, read_only
from bandit_envs.game.cells import Cells, Prefixes
from bandit_envs.game.money import affordable_part
from bandit_envs.game.moves import Answer, Pull, Score, read_pull, read_score
from bandit_envs.game.problem import Problem, spent_on
from bandit_envs.game.stats import Progress, Stats, running_stats
from bandit_envs.game.tally import Tally, new_tally, record
from bandit_envs.jit import allocating_kernel, jit_method, kernel, pruned_kernel, uncompiled
from bandit_envs.questions.registry import QUESTIONS

_INTEGERS = frozenset((int, np.int64))
_FEW_ENTRIES = 4  # Handing a Generator to a kernel costs as much as this many draws in Python.


class Arms(Protocol):
    """Arms supply an episode's rewards, from a simulation or from what a live study has been told."""

    @property
    def sigma(self) -> float: ...

    def sample(self, arm: int, pulls: int, times: int, rng: Generator) -> tuple[float, float]:
        """Return the sum of the `times` rewards after the first `pulls`, and of their squared deviations."""


@jit_method
def sample(arms: Arms, arm: int, pulls: int, times: int, rng: Generator) -> tuple[float, float]:
    return arms.sample(arm, pulls, times, rng)


@kernel
def pull(arms: Arms, tally: Tally, arm: int, times: int, rng: Generator) -> float:
    """Sample one arm, record it and return the sum of the rewards."""
    counts, sums, means, variances = tally
    total, scatter = sample(arms, arm, counts[arm], times, rng)
    record(counts, sums, means, variances, arms.sigma, arm, times, total, scatter)
    return total


@pruned_kernel
def pull_entries(
    arms: Arms,
    tally: Tally,
    cells: Prefixes | None,
    which: Ints,
    times: Ints,
    entries: int,
    sums: Floats,
    left: int,
    rng: Generator,
) -> tuple[int, bool]:
    """Make a move's pulls in order, `left` at most. Return how many were made, and whether that was all of them.

    Any `cells` must have room for the scores, which are then drawn one by one.
    """
    made = 0
    for entry in range(entries):
        arm = which[entry]
        allowed = min(times[entry], left - made)
        if cells is None:
            sums[entry] = pull(arms, tally, arm, allowed, rng) if allowed > 0 else 0.0
        else:
            sums[entry] = 0.0
            for _ in range(allowed):
                score = pull(arms, tally, arm, 1, rng)
                cells.values[cells.starts[arm] + cells.counts[arm]] = score
                cells.counts[arm] += 1
                sums[entry] += score
        made += allowed
        if allowed < times[entry]:
            return made, False
    return made, True


@allocating_kernel
def _pull_entries_for_python(
    arms: Arms,
    tally: Tally,
    cells: Prefixes | None,
    which: Ints,
    times: Ints,
    entries: int,
    sums: Floats,
    left: int,
    rng: Generator,
) -> tuple[int, bool]:
    return pull_entries(arms, tally, cells, which, times, entries, sums, left, rng)  # numba is slow on `*arguments`.


class Game:
    """Play moves until it `is_over`. `picks` are then the answer, or None if budget, money or items ran out."""

    def __init__(self, problem: Problem, arms: Arms, rng: Generator, *, compiles: bool = False) -> None:
        self.problem = problem
        self.question = QUESTIONS[problem.question]
        self.arms = arms
        self.rng = rng
        self.compiles = compiles  # This says whether kernels can take the arms.
        self.tally = new_tally(problem.n_arms)
        self.cells = problem.design.new_cells()
        self.named_cells: set[tuple[int, int]] = set()  # Each is an arm and an item that a `Score` has paid for.
        self.progress = Progress(self.cells)
        self.is_over = False
        self.picks: Ints | None = None
        # This gives the player's choice, should a fixed budget run out.
        self.recommend: Callable[[Stats], Any] | None = None
        # Up to this many pulls, a move passes neither a checkpoint nor the budget.
        self.unwatched_until: float = problem.budget
        self._open_views()

    @property
    def spent(self) -> float:
        """What the pulls so far add up to."""
        return float(spent_on(self.problem, self.tally.counts))

    def play(self, move: Any) -> None:
        """Check and play whatever an agent returned as its move."""
        problem = self.problem
        left = self.unwatched_until - self.progress.total
        if type(move) is Pull:
            arm: Any = move.arm
            times: Any = move.times
            is_plain = type(arm) in _INTEGERS and type(times) in _INTEGERS
            if is_plain and 0 <= arm < problem.n_arms and 0 < times <= left and problem.max_spend is None:
                self.pull(arm, int(times))  # The commonest move needs no arrays.
                return
        if isinstance(move, Answer):
            self.finish(self.question.encoding.picks(problem, move.choice))
            return
        if isinstance(move, Score):
            self._score_named(move)
            return
        which, repeats = read_pull(move, problem.n_arms)
        if self.cells is None:
            self._pull_all(which, repeats)
        else:
            self._score_all(self.cells, which, repeats)

    def pull(self, arm: int, times: int) -> None:
        """Make a pull that is known to be legal and within the budget."""
        cells = self.cells
        if cells is not None and (times > 1 or self.named_cells or cells.counts.item(arm) == self.problem.n_items):
            self._score_all(cells, np.array([arm]), np.array([times]))
            return
        # Not through the function `pull`: its two layers of calls would cost a Python agent a tenth of its speed.
        counts, sums, means, variances = self.tally
        total, scatter = self.arms.sample(arm, counts[arm], times, self.rng)
        record(counts, sums, means, variances, self.arms.sigma, arm, times, total, scatter)
        if cells is not None:
            cells.append(arm, total)
        self._one_sum[0] = total
        progress = self.progress
        progress.total += times
        progress.rounds += 1
        progress.last_sums = self._one_sum_view

    def finish(self, picks: Ints | None) -> None:
        """End with an answer or, given None, undecided."""
        self.is_over = True
        self.picks = picks

    def _before_pulls(self, which: Ints, times: Ints) -> None:
        """A game that keeps checkpoints looks at each move here."""

    def _pull_all(self, which: Ints, times: Ints) -> None:
        self._before_pulls(which, times)
        left = self._pulls_left_for(which, times)
        sums = np.zeros(len(which))
        cells = None if self.cells is None else self.cells.prefixes()
        draws = len(which) if cells is None else times.sum()
        is_worth_compiling = self.compiles and draws > _FEW_ENTRIES
        pull_all = _pull_entries_for_python if is_worth_compiling else uncompiled(pull_entries)
        made, is_whole = pull_all(self.arms, self.tally, cells, which, times, len(which), sums, left, self.rng)
        self._count_move(made, sums, is_whole)

    def _pulls_left_for(self, which: Ints, times: Ints) -> int:
        problem = self.problem
        left = problem.budget - self.progress.total
        return (
            left if problem.max_spend is None else min(left, affordable_part(problem, self.tally.counts, which, times))
        )

    def _count_move(self, made: int, sums: Floats, is_whole: bool) -> None:
        self.progress.total += int(made)
        self.progress.rounds += bool(made)
        self.progress.last_sums = read_only(sums)
        if not is_whole:
            self.finish(None)

    def _score_all(self, cells: Cells, which: Ints, times: Ints) -> None:
        """Pull on shared items, as far as each arm has any left."""
        if self.named_cells:
            raise ValueError("illegal move: after a Score, an arm's next item may be paid for, so no Pull can follow")
        times = self.problem.design.allowed_times(self.tally.counts, which, times, self.problem.budget)
        if not times.any():
            self.finish(None)
            return
        wanted: Counter[int] = Counter()
        for arm, count in zip(which.tolist(), times.tolist(), strict=True):
            wanted[arm] += count
            cells.make_room(arm, cells.counts.item(arm) + wanted[arm])
        self._pull_all(which, times)

    def _score_named(self, move: Score) -> None:
        design = self.problem.design
        if self.cells is None or not design.can_be_exact:
            raise ValueError("illegal move: a Score names items, which needs paired=True and the target 'table'")
        which, items = read_score(move, design.n_arms, design.most_pulls)
        ones = np.ones_like(which)
        self._before_pulls(which, ones)
        affordable = list(zip(which.tolist(), items.tolist(), strict=True))[: self._pulls_left_for(which, ones)]
        scores = np.zeros(len(which))
        for entry, (arm, item) in enumerate(affordable):
            if item < self.cells.counts[arm] or (arm, item) in self.named_cells:
                raise ValueError(f"illegal move: arm {arm} has been scored on item {item} already")
            self.named_cells.add((arm, item))
            scores[entry] = score = self.arms.sample(arm, item, 1, self.rng)[0]
            record(*self.tally, self.arms.sigma, arm, 1, score, 0.0)
        self._count_move(len(affordable), scores, len(affordable) == len(which))

    def _open_views(self) -> None:
        self.stats = running_stats(self.tally.counts, self.tally.means, self.tally.variances, self.progress)
        self._one_sum = np.zeros(1)
        self._one_sum_view = read_only(self._one_sum)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.progress.last_sums = read_only(self.progress.last_sums)
        self._open_views()  # Pickling turns views into copies.
