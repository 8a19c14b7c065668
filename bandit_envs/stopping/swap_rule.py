"""The stopping rule for the top k with an epsilon: the swap bound on the aggregate regret is within it."""

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.question import highest_first
from bandit_envs.stopping.order import TopKRule
from bandit_envs.stopping.rule import Review, StoppingRule
from bandit_envs.stopping.swaps import SwapBound

_LEAST_URGENCY = 1 / 4  # of the most urgent arm's, for an arm to be needed


class SwapRule(StoppingRule):
    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        super().__init__(problem, episodes, late=late)
        if late:
            raise UnmetAssumption("the swap bound does not hold at counts that depend on rewards not yet seen")
        self._bounds: dict[int, SwapBound] = {}

    def restart(self, rows: Ints) -> None:
        for row in rows.tolist():
            self._bounds.pop(row, None)

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        problem = self.problem
        picks = highest_first(seen.counts, seen.means, tie_breaks)[:, : problem.k]
        if problem.k == problem.n_arms:
            return Review(picks, np.zeros(seen.counts.shape, bool))
        needed = seen.counts == 0
        for place in np.flatnonzero(~needed.any(axis=1)):
            if (row := int(rows[place])) not in self._bounds:
                self._bounds[row] = SwapBound(problem, tie_breaks[place].argsort())
            own = StatArrays(seen.counts[place], seen.means[place], seen.variances[place])
            swaps = self._bounds[row].least(own)
            picks[place] = swaps.picks
            if not swaps.regret <= problem.epsilon:
                urgencies = swaps.urgencies(own.counts)
                needed[place] = urgencies >= _LEAST_URGENCY * urgencies.max()
        return Review(picks, needed)

    def ruled_out(self, seen: StatArrays) -> Bools:
        """By the pair mixture, since the swap bound says nothing of single arms."""
        return TopKRule(self.problem).ruled_out(seen)
