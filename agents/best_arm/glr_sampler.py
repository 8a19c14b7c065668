"""The base of the sampling rules that stop by a generalised likelihood ratio (GLR) test of the user's choice."""

import copy
import math
from dataclasses import dataclass
from typing import ClassVar, Self

from bandit_envs.agents.best_arm.leader import LeaderAndRivals, remove_rival
from bandit_envs.agents.runtime.compiled import Compiled
from bandit_envs.agents.runtime.tournament import best_key, set_key, swap_if_overtaken, winner
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.inputs.checks import between, one_of
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel
from bandit_envs.stopping.best_arm import GUARANTEES, BestArmRule
from bandit_envs.stopping.glr_test import DROPPED, FALL, HEIGHT, THRESHOLDS, GLRTest


@dataclass
class GLRSampler(Compiled):
    """`threshold=falling` stops once every z-score is above `height` - `fall` * ln(pulls / 50)."""

    threshold: str = option(f"The stopping rule: {', '.join(THRESHOLDS)}.", "mixture", one_of(*THRESHOLDS))
    height: float = option("The falling rule's least z-score at 50 pulls.", HEIGHT, checks.number)
    fall: float = option("By how much that z-score falls with the logarithm of the pulls.", FALL, between(0))
    questions: ClassVar[tuple[str, ...]] = ("best_arm",)
    _stops = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.guarantee = GUARANTEES[self.threshold]
        self.claims_delta = self.threshold != "falling"
        if self.claims_delta and (self.height, self.fall) != (HEIGHT, FALL):
            raise ValueError("height and fall belong to threshold=falling")

    def stopping_rule(self, problem: Problem) -> BestArmRule:
        known_sigma(problem)  # These samplers take the variances to be equal.
        if self._stops:
            return BestArmRule(problem, threshold=self.threshold, height=self.height, fall=self.fall)
        rule = BestArmRule(problem)
        rule.use_plain_ratio(math.inf)
        return rule

    def as_sampler(self) -> Self:
        """Return a copy that never stops, and sets no arm aside."""
        sampler = copy.copy(self)
        sampler._stops = False
        return sampler


@kernel
def follow_leader(arms: LeaderAndRivals, test: GLRTest, seen: StatArrays, pulled: int) -> int:
    """Take in an arm's new mean, and return the leader among the arms that the GLR test has not dropped."""
    leader = arms.leader[0]
    if pulled != leader:
        set_key(arms.by_mean, pulled, seen.means[pulled])
    while best_key(arms.by_mean) > seen.means[leader]:
        rival = winner(arms.by_mean)
        if test.beaten_by[rival] == DROPPED:
            remove_rival(arms, rival)
        else:
            leader = swap_if_overtaken(arms.by_mean, leader, seen.means[leader])
    arms.leader[0] = leader
    return leader
