"""On shared items, a certificate proves the best arm or the top k."""

from dataclasses import replace

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.design import Design, SharedItems
from bandit_envs.game.guarantee import PROVED_ON_ITEMS
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.certificate import Certificate
from bandit_envs.stopping.rule import Review, StoppingRule

_DIGITS = 7  # A review rounds a count down to this many binary digits.


class PairedRule(StoppingRule):
    """The certificate holds for any counts, so late scores change nothing."""

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        self.guarantee = PROVED_ON_ITEMS[problem.target]
        super().__init__(problem, episodes, late=late)
        self._certificates = [Certificate(problem) for _ in range(episodes)]

    def restart(self, rows: Ints) -> None:
        for row in rows:
            self._certificates[row] = Certificate(self.problem)

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        """Mark finished arms as `needed` only once no other is. The items have then run out."""
        assert seen.cells is not None
        review = Review(np.zeros((len(rows), self.problem.k), np.int64), np.zeros(seen.counts.shape, bool))
        for place, row in enumerate(rows):
            own = StatArrays(seen.counts[place], seen.means[place], seen.variances[place], cells=(seen.cells[place],))
            certificate = self._certificates[row]
            leaders = certificate.leaders(own, tie_breaks[place])
            unsettled = certificate.unsettled(own, leaders, rounded_depths(self.problem, own.counts))
            is_open = unsettled.any(axis=0)
            is_open[leaders] = unsettled.any(axis=1)
            can_help = is_open & ~self.problem.design.is_finished(own.counts)
            review.picks[place] = leaders
            review.needed[place] = can_help if can_help.any() else is_open
        return review

    def ruled_out(self, seen: StatArrays) -> Bools:
        """Return the arms that are shown to be no better than any of k others. One of them may still tie with those."""
        certificate = Certificate(replace(self.problem, epsilon=0.0))
        leaders = certificate.leaders(seen, np.arange(self.problem.n_arms))
        is_out: Bools = np.all(~certificate.unsettled(seen, leaders), axis=0)
        is_out[leaders] = False
        return is_out


def rounded_depths(problem: Problem, counts: Ints) -> Ints:
    """Round the counts down. A test reads an arm from its first item, so one after each pull takes quadratic time."""
    if counts.sum() >= problem.budget:
        return counts.copy()
    dropped = np.maximum(np.frexp(counts)[1] - _DIGITS, 0)
    return np.where(problem.design.is_finished(counts), counts, counts >> dropped << dropped)


# These designs have a rule of their own, which takes the place of the question's.
DESIGN_RULES: dict[type[Design], type[StoppingRule]] = {SharedItems: PairedRule}
