"""What the top-K agents that work in rounds share: a shrinking set of open arms, and two ways to shrink it."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.comparisons import allowed_rounding
from bandit_envs.game.guarantee import FIXED_BUDGET
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats
from bandit_envs.questions.registry import QUESTIONS


class Rounds(BuiltIn):
    """An agent that pulls all `open` arms in each round, and then closes some. It has yet to accept `need` of them."""

    questions: ClassVar[tuple[str, ...]] = ("top_k",)
    guarantee = FIXED_BUDGET
    seeks_the_worst = False  # If so, it accepts the worst arms, and answers with all the others.

    @abstractmethod
    def plan(self, stats: Stats) -> Ints | int:
        """Return this round's pulls of each open arm. They may be 0."""

    @abstractmethod
    def shrink(self, stats: Stats) -> None:
        """Close some arms at the end of a round."""

    def start(self, problem: Problem, rng: Generator) -> None:
        if problem.k < problem.n_arms:
            self.require_budget(problem.n_arms, "to try each arm once")
        self.tie_breaks = rng.random(problem.n_arms)
        self.open_all()

    def open_all(self) -> None:
        problem = self.problem
        self.open = np.arange(problem.n_arms)
        self.need = problem.n_arms - problem.k if self.seeks_the_worst else problem.k
        self.round = -1
        self._accepted: list[Ints] = []

    def act(self, stats: Stats) -> Move:
        while self._is_undecided():
            if self.round >= 0:
                self.shrink(stats)
            self.round += 1
            if self._is_undecided():
                times = self.plan(stats)
                if np.any(times):
                    return Pull(self.open, times)
        chosen = np.concatenate([*self._accepted, self.open[: self.need]])
        if self.seeks_the_worst:
            chosen = np.delete(np.arange(self.problem.n_arms), chosen)
        return Answer(QUESTIONS[self.problem.question].encoding.choice(chosen))

    def keep_best(self, stats: Stats, count: int) -> None:
        """Drop by rank, in linear time. Sample means tie often, so dropping by value might drop nothing."""
        scores = self.scores(stats)
        cut = np.partition(scores, -count)[-count]
        kept = scores > cut
        tied = np.flatnonzero(scores == cut)
        places = count - np.count_nonzero(kept)
        tie_breaks = self.tie_breaks[self.open[tied]]
        kept[tied[np.argpartition(tie_breaks, places - 1)[:places]]] = True
        self.open = self.open.compress(kept)

    def accept_or_reject(self, stats: Stats, count: int) -> None:
        """Close `count` arms, each time the first or the last, whichever is further from the border."""
        scores = self.scores(stats)
        ranked = np.lexsort((self.tie_breaks[self.open], -scores))
        means = scores[ranked].tolist()
        last_in = means[self.need - 1]
        first_out = means[self.need]
        rounding = allowed_rounding(max(means[0], -means[-1]), self.problem.sigma)
        first = 0
        end = len(means)
        while count and first < self.need < end:
            if means[first] - first_out > last_in - means[end - 1] + rounding:
                first += 1
            else:
                end -= 1
            count -= 1
        self._accepted.append(self.open[ranked[:first]])
        self.open = self.open[ranked[first:end]]
        self.need -= first

    def scores(self, stats: Stats) -> Floats:
        """Return what the open arms are ranked by: the mean of all their pulls so far."""
        means = stats.means.take(self.open)
        return -means if self.seeks_the_worst else means

    def _is_undecided(self) -> bool:
        return 0 < self.need < len(self.open)
