"""Sign tests that stop when an e-process, a mixture of likelihood ratios, reaches 1 / delta."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, add_pull, answer
from bandit_envs.game.comparisons import ABOVE, BELOW
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel
from bandit_envs.stopping.mixture import sum_is_high


class MixtureWalk(NamedTuple):
    threshold: float
    epsilon: float
    sigma: float
    level: float  # The log e-value must reach this.
    rho: float  # It sets the half-normal mixture. 0 selects the mixture over all gaps.

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        lead = seen.means[0] - self.threshold
        walk = total * (abs(lead) + self.epsilon) / self.sigma
        is_high = _half_normal_is_high(walk, total, self) if self.rho else sum_is_high(walk, total, self.level)
        if is_high:
            return answer(move, ABOVE if lead > 0 else BELOW)
        return add_pull(move, 0, 0, 1)


@kernel
def _half_normal_is_high(walk: float, n: int, test: MixtureWalk) -> bool:
    exponent = walk * walk / (2 * (n + test.rho))
    if exponent + math.log(2) < test.level:
        return False
    twice_normal_cdf = math.erfc(-math.sqrt(exponent))
    return exponent + math.log(twice_normal_cdf * math.sqrt(test.rho / (n + test.rho))) >= test.level


@dataclass
class MixtureTest(Compiled):
    """The sign test on a mixture of bets that covers gaps of every size.

    If the gap is roughly known, `rho` = (sigma / gap) ** 2 selects Robbins' half-normal mixture, which is faster there.
    """

    rho: float | None = option(
        "The precision of a half-normal mixture. Default: all gaps.", check=between(0, strict=True)
    )
    questions = ("sign",)
    guarantee = PROVED
    memoryless = True

    def build(self, problem: Problem, rng: Generator) -> MixtureWalk:
        return MixtureWalk(
            threshold=problem.threshold,
            epsilon=problem.epsilon,
            sigma=known_sigma(problem),
            level=-math.log(problem.delta),
            rho=self.rho or 0.0,
        )
