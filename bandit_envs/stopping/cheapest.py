"""The proof that an arm is the cheapest that is good enough. docs/proofs.md has the argument.

The arm with the highest mean, the *leader*, rejects for good each cheaper arm that it is shown to beat by more than
epsilon. The *bargain* is the cheapest arm that seems good enough. It is proved once every cheaper arm is rejected, and
no arm that is left can beat it by more than epsilon plus the slack.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import leader_and_bargain, lines_of
from bandit_envs.game.guarantee import PROVED_ON_ITEMS
from bandit_envs.game.problem import Problem, prices_of
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import lazy_kernel
from bandit_envs.stopping.certificate import Certificate
from bandit_envs.stopping.mixture import Units, summary_of, units_or_student
from bandit_envs.stopping.pair import beats, pair_level
from bandit_envs.stopping.paired import rounded_depths
from bandit_envs.stopping.rule import Review, StoppingRule, mixture_guarantee

Evidence = Callable[[int], StatArrays]  # It gives the samples as a judge's tests have to read them.


class CheapestRule(StoppingRule):
    """A subclass says how one arm is tested against others."""

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        super().__init__(problem, episodes, late=late)
        self._lines = lines_of(problem)
        self._prices = prices_of(problem)
        self._is_rejected = np.zeros((episodes, problem.n_arms), bool)

    @abstractmethod
    def settles(self, row: int, seen: StatArrays, judge: int, arms: Bools, margin: float) -> Bools:
        """Return those of the arms whose means are shown to be at most the judge's plus the margin."""

    def restart(self, rows: Ints) -> None:
        self._is_rejected[rows] = False

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        review = Review(np.zeros((len(rows), 1), np.int64), np.zeros(seen.counts.shape, bool))
        for place, row in enumerate(rows.tolist()):
            cells = seen.cells and (seen.cells[place],)
            own = StatArrays(seen.counts[place], seen.means[place], seen.variances[place], cells=cells)
            review.picks[place], review.needed[place] = self.review_by(own, tie_breaks[place], row=row)
        return review

    def review_by(self, seen: StatArrays, tie_breaks: Floats, evidence: Evidence | None = None, row: int = 0) -> Review:
        """Review one episode. `seen` chooses the two judges, and their tests read any `evidence` in its place."""
        evidence = evidence or (lambda judge: seen)
        is_rejected = self._is_rejected[row]
        is_known = ~is_rejected & ((seen.counts > 0) | ~seen.counts[~is_rejected].any())
        leader, bargain = map(int, leader_and_bargain(self.problem, is_known, seen.means, tie_breaks))
        is_cheaper = ~is_rejected & (self._prices < self._prices[bargain])
        is_rival = ~is_rejected & ~is_cheaper
        is_rival[bargain] = False
        is_rejected |= self.settles(row, evidence(leader), leader, is_cheaper, -self._lines.to_reject)
        is_cheaper &= ~is_rejected
        is_rival &= ~self.settles(row, evidence(bargain), bargain, is_rival, self._lines.to_accept)
        needed = is_cheaper | is_rival
        needed[bargain] = is_rival.any()
        needed[leader] |= is_cheaper.any()
        can_help = needed & ~self.problem.design.is_finished(seen.counts)
        return Review(np.array([bargain]), can_help if can_help.any() else needed)

    def ruled_out(self, seen: StatArrays) -> Bools:
        """Return the arms that the leader shows not to be good."""
        leader, _ = leader_and_bargain(self.problem, seen.counts > 0, seen.means, np.ones(self.problem.n_arms))
        others = np.arange(self.problem.n_arms) != leader
        is_out: Bools = self._is_rejected[0] | self.settles(0, seen, int(leader), others, -self._lines.to_reject)
        return is_out


class CheapestByPairs(CheapestRule):
    """Only a test of the best arm or of the cheapest good one can cause an error, so there are 2 (n_arms - 1) pairs."""

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        self.guarantee = mixture_guarantee(problem)
        super().__init__(problem, episodes, late=late)
        self.units = units_or_student(problem)
        self.level = pair_level(self.units, 2 * (problem.n_arms - 1), problem.delta, late=late)

    def settles(self, row: int, seen: StatArrays, judge: int, arms: Bools, margin: float) -> Bools:
        return _beaten(self.units, seen._replace(cells=None), judge, arms, margin / self.units.width, self.level)


@lazy_kernel()
def _beaten(units: Units, seen: StatArrays, judge: int, arms: Bools, margin: float, level: float) -> Bools:
    is_beaten = np.zeros(len(arms), np.bool_)
    own = summary_of(units, seen, judge)
    for arm in range(len(arms)):
        is_beaten[arm] = arms[arm] and beats(units.model, own, summary_of(units, seen, arm), margin, level)
    return is_beaten


class CheapestOnItems(CheapestRule):
    """The best arm and the cheapest good one each have the certificate's tests, at half of delta."""

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        self.guarantee = PROVED_ON_ITEMS[problem.target]
        super().__init__(problem, episodes, late=late)
        self._certificates: list[dict[float, Certificate]] = [{} for _ in range(episodes)]  # A margin has its own.

    def restart(self, rows: Ints) -> None:
        super().restart(rows)
        for row in rows:
            self._certificates[row].clear()

    def settles(self, row: int, seen: StatArrays, judge: int, arms: Bools, margin: float) -> Bools:
        if not arms.any():
            return arms
        certificates = self._certificates[row]
        if margin not in certificates:
            certificates[margin] = Certificate(replace(self.problem, epsilon=margin, delta=self.problem.delta / 2))
        depths = rounded_depths(self.problem, seen.counts)
        is_settled = ~certificates[margin].unsettled(seen, np.array([judge]), depths)[0]
        if self.problem.design.can_be_exact:  # The certificate settles any finished arm that trails a finished judge.
            is_exact = self.problem.design.is_finished(seen.counts)
            is_settled = np.where(is_exact & is_exact[judge], seen.means - seen.means[judge] <= margin, is_settled)
        return arms & is_settled
