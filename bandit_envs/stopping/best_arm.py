"""The best arm is proved once the leader passes a GLR test against every rival."""

from functools import cached_property

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import PROVED, PUBLISHED, heuristic
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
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
    in_play,
    leader_by_tie_breaks,
    leader_if_proved,
    new_glr_test,
    settled,
)
from bandit_envs.stopping.pair import PairRule
from bandit_envs.stopping.rule import Review

_NEVER = -1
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

    @cached_property
    def _tested_at(self) -> Ints:
        """Each episode's counts at its last review, and then its leader."""
        return np.full((self._episodes, self.problem.n_arms + 1), _NEVER)

    def restart(self, rows: Ints) -> None:
        self._beaten_by[rows] = OPEN
        self._tested_at[rows] = _NEVER
        self.test.beaten_by[:] = OPEN  # This forgets what `check` has proved.

    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        picks, needed = np.empty((len(rows), 1), np.int64), np.empty(seen.counts.shape, bool)
        counts, means, variances = seen[:3]
        _review_leaders(
            self.test, self._beaten_by, self._tested_at, rows, counts, means, variances, tie_breaks, picks, needed
        )
        return Review(picks, needed)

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
    shared: GLRTest,
    beaten_by: Ints,
    tested_at: Ints,
    rows: Ints,
    counts: Ints,
    means: Floats,
    variances: Floats,
    tie_breaks: Floats,
    picks: Ints,
    needed: Bools,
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
        seen = StatArrays(counts[place], means[place], variances[place], means[place, :0], None)
        picks[place, 0] = _review_one(test, tested_at[row], seen, tie_breaks[place], needed[place])


@kernel
def _review_one(test: GLRTest, tested_at: Ints, seen: StatArrays, tie_breaks: Floats, needed: Bools) -> int:
    """Fill in `needed`, and return the leader. The mixture does not test a pair again until it has new pulls."""
    total = 0
    for arm in range(len(needed)):
        total += seen.counts[arm]
    leader = leader_by_tie_breaks(test, seen, tie_breaks)
    is_all_new = test.threshold != MIXTURE or tested_at[-1] != leader or tested_at[leader] != seen.counts[leader]
    is_proved = True
    for arm in range(len(needed)):
        is_new = is_all_new or tested_at[arm] != seen.counts[arm]
        is_open = not settled(test, seen, total, leader, arm) if is_new else in_play(test, arm, leader)
        needed[arm] = is_open and total < test.horizon
        is_proved &= not needed[arm]
        tested_at[arm] = seen.counts[arm]
    tested_at[-1] = leader
    needed[leader] = not is_proved
    return leader
