"""The best arm is proved once the leader passes a GLR test against every rival."""

from functools import cached_property

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import PROVED, PUBLISHED, heuristic
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import lazy_kernel
from bandit_envs.stopping import forecast
from bandit_envs.stopping.confidence import least_margins
from bandit_envs.stopping.glr_test import (
    FALL,
    GIVEN,
    HEIGHT,
    MIXTURE,
    OPEN,
    THRESHOLDS,
    GLRTest,
    holdout,
    leader_if_proved,
    new_glr_test,
    settled,
)
from bandit_envs.stopping.pair import PairRule
from bandit_envs.stopping.rule import Review, row_of

GUARANTEES = {
    "mixture": PROVED,
    "kaufmann-koolen": PUBLISHED,
    "heuristic": heuristic("the usual threshold of published experiments, which has no guarantee"),
    "falling": heuristic("a threshold that falls with time, to be tuned for the risk; no claim about delta"),
}


class BestArmRule(PairRule):
    """This rule tests the leader against each rival. Compiled agents keep its `test` in their state.

    Whatever the threshold, its advice on single arms is that of the mixture.
    """

    def __init__(
        self,
        problem: Problem,
        episodes: int = 1,
        *,
        late: bool = False,
        threshold: str = "mixture",
        height: float = HEIGHT,
        fall: float = FALL,
    ) -> None:
        kind = THRESHOLDS.index(threshold)
        super().__init__(problem, episodes, late=late, guarantee=None if kind == MIXTURE else GUARANTEES[threshold])
        self.test = new_glr_test(problem, kind, self.level, height, fall)
        self._episodes = episodes

    @property
    def pairs(self) -> int:
        return self.problem.n_arms - 1

    @cached_property
    def _beaten_by(self) -> Ints:
        """What `review` has proved in each episode."""
        return np.full((self._episodes, self.problem.n_arms), OPEN)

    def restart(self, rows: Ints) -> None:
        self._beaten_by[rows] = OPEN
        self.test.beaten_by[:] = OPEN  # This forgets what `check` has proved.

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        review = Review(np.zeros((len(rows), 1), np.int64), np.zeros(seen.counts.shape, bool))
        self.test.witness[0] = 0  # A review must not depend on the one before.
        _review_leaders(self.test, self._beaten_by, rows, seen, tie_breaks.argsort(), review)
        return review

    def check(self, seen: StatArrays, total: int, tie_order: Ints) -> tuple[Ints, int | None]:
        leader, is_proved = leader_if_proved(self.test, seen, total, tie_order)
        return np.array([leader]), None if is_proved else int(holdout(self.test, seen, leader))

    def use_plain_ratio(self, level: float) -> None:
        self.test = self.test._replace(threshold=GIVEN, level=level)

    def possible_leads(self, seen: StatArrays, picks: Ints) -> Floats:
        width = self.units.width
        return width * least_margins(self.units, seen, self.level, int(picks[0]), self.problem.epsilon / width)

    def more_samples(self, seen: StatArrays, picks: Ints, blocking: Bools) -> Floats:
        return forecast.more_samples(self.units, seen, self.level, int(picks[0]), blocking, self.problem.epsilon)


@lazy_kernel()
def _review_leaders(
    shared: GLRTest, beaten_by: Ints, rows: Ints, seen: StatArrays, tie_order: Ints, review: Review
) -> None:
    for place, row in enumerate(rows):
        test = GLRTest(
            threshold=shared.threshold,
            units=shared.units,
            margin=shared.margin,
            level=shared.level,
            fall=shared.fall,
            beaten_by=beaten_by[row],
            horizon=shared.horizon,
            witness=shared.witness,
        )
        own = row_of(seen, place)
        total = own.counts.sum()
        leader, is_proved = leader_if_proved(test, own, total, tie_order[place])
        review.picks[place, 0] = leader
        for arm in range(len(own.counts)):
            review.needed[place, arm] = not is_proved and (arm == leader or not settled(test, own, total, leader, arm))
