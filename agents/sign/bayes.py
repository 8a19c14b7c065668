"""Sign tests that minimise the risk, P(wrong) + cost * E[pulls], under a prior. None promises anything about delta."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.agents.runtime.compiled import Compiled
from bandit_envs.agents.sign.priors import PRIOR, Prior, hashable, prior_points
from bandit_envs.agents.sign.sprt import Corridor
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Bools, Floats
from bandit_envs.game.comparisons import ROUNDING
from bandit_envs.game.guarantee import Guarantee, Kind, heuristic
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem, mean_price
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import Stats
from bandit_envs.inputs.checks import between, whole
from bandit_envs.inputs.options import option

LONGEST_HORIZON = 2000  # The tables grow with its square.


class Posterior(NamedTuple):
    """What a prior says about a Bernoulli mean after k successes in n pulls. Row n has an entry for k = 0..n."""

    success: list[Floats]  # This is the chance that the next pull pays 1.
    error: list[Floats]  # Its two rows have the chance that "below" is wrong, and that "above" is.
    chance: list[Floats]  # This is the chance of k successes in n pulls.


def posterior_of(prior: Prior, problem: Problem) -> Posterior:
    if not FAMILIES[problem.family].is_binary:
        raise UnmetAssumption(f"it needs Bernoulli rewards, and these are {problem.family}")
    points = tuple(prior_points(prior, problem.threshold).tolist())
    return _tabulate(points, problem.threshold, problem.epsilon, min(problem.budget, LONGEST_HORIZON))


@lru_cache(maxsize=2)
def _tabulate(points: tuple[float, ...], threshold: float, epsilon: float, horizon: int) -> Posterior:
    means = np.array(points)
    wrong = np.array([means - threshold, threshold - means]) > epsilon + ROUNDING
    joint = np.full((1, len(means)), 1 / len(means))  # This is the chance of each k and each mean.
    tables = Posterior(success=[], error=[], chance=[])
    for n in range(horizon + 1):
        chance = joint.sum(axis=1)
        tables.chance.append(chance)
        tables.success.append(joint @ means / np.maximum(chance, 1e-300))
        tables.error.append(wrong @ joint.T / np.maximum(chance, 1e-300))
        after = np.zeros((n + 2, len(means)))
        after[:-1] = joint * (1 - means)
        after[1:] += joint * means
        joint = np.where(after > 1e-290, after, 0.0)  # Subnormal numbers are slow.
    return tables


class BayesianSignTest(BuiltIn):
    questions = ("sign",)
    guarantee = heuristic("tuned for the risk under its prior, with no claim about delta")
    claims_delta = False
    memoryless = True


@dataclass
class BayesOptimal(BayesianSignTest):
    """The rule with the least risk on Bernoulli rewards whose mean is drawn from `prior`, by backward induction."""

    prior: Prior = PRIOR.field()
    guarantee = Guarantee(
        f"heuristic as to delta: exactly the least risk under its prior among rules of up to {LONGEST_HORIZON:,} pulls",
        Kind.HEURISTIC,
    )

    def start(self, problem: Problem, rng: Generator) -> None:
        self._signs = _optimal_signs(hashable(self.prior), problem)

    def act(self, stats: Stats) -> Move:
        successes = round(stats.means[0] * stats.total)
        sign = int(self._signs[stats.total][successes])
        return Answer(sign) if sign else Pull(0)


@dataclass
class ConstantTest(BayesianSignTest, Compiled):
    """Stop when the sum of reward - threshold is `height` from 0. By default, the height that is best for `prior`."""

    height: float | None = option(
        "How far the sum must be from 0. Default: the best for the prior.", check=between(0, strict=True)
    )
    prior: Prior = PRIOR.field()

    def build(self, problem: Problem, rng: Generator) -> Corridor:
        height = self.height or _best_height(hashable(self.prior), problem)
        return Corridor(centre=problem.threshold, height=height, horizon=problem.budget)


@dataclass
class FixedSample(BayesianSignTest):
    """Take `pulls` samples and answer with their sign. By default, the number that is best for `prior`."""

    pulls: int | None = option("The size of the sample. Default: the best for the prior.", check=whole(1))
    prior: Prior = PRIOR.field()

    def start(self, problem: Problem, rng: Generator) -> None:
        self._size = self.pulls or _best_size(hashable(self.prior), problem)
        self.require_budget(self._size, "for its sample")

    def act(self, stats: Stats) -> Move:
        if stats.total < self._size:
            return Pull(0, self._size)
        return Answer(1 if stats.means[0] > self.problem.threshold else -1)


def _risk(posterior: Posterior, cost: float, rule: Callable[[int, Floats], tuple[Bools, Floats]]) -> float:
    """Return a rule's risk, by backward induction. At each n, `rule` says for each k whether to stop, at what loss."""
    horizon = len(posterior.success) - 1
    value = rule(horizon, np.full(horizon + 1, np.inf))[1]
    for n in range(horizon - 1, -1, -1):
        go_on = cost + posterior.success[n] * value[1:] + (1 - posterior.success[n]) * value[:-1]
        stops, loss = rule(n, go_on)
        value = np.where(stops, loss, go_on)
    return float(value[0])


@lru_cache(maxsize=8)
def _optimal_signs(prior: Prior, problem: Problem) -> dict[int, NDArray[np.int8]]:
    """Return, for each n and k, the best answer, or 0 to go on."""
    posterior = posterior_of(prior, problem)
    signs = {}

    def stop_if_cheaper(n: int, go_on: Floats) -> tuple[Bools, Floats]:
        below, above = posterior.error[n]
        loss = np.minimum(below, above)
        # Where the prior rules the data out, both errors are 0 and the data decide.
        says_above = np.where(above == below, _walk(n, problem) > 0, above < below)
        sign = np.where(says_above, 1, -1)
        stops = loss <= go_on
        signs[n] = np.where(stops, sign, 0).astype(np.int8)
        return stops, loss

    _risk(posterior, problem.cost * mean_price(problem), stop_if_cheaper)
    return signs


@lru_cache(maxsize=8)
def _best_height(prior: Prior, problem: Problem) -> float:
    posterior = posterior_of(prior, problem)

    def risk_at(height: float) -> float:
        def rule(n: int, go_on: Floats) -> tuple[Bools, Floats]:
            return np.abs(_walk(n, problem)) >= height - 1e-9, _empirical_error(posterior, n, problem)

        return _risk(posterior, problem.cost * mean_price(problem), rule)

    height = 0.5
    risk = risk_at(0.5)
    while (higher := risk_at(height + 0.5)) < risk - 1e-12:
        height += 0.5
        risk = higher
    return height


@lru_cache(maxsize=8)
def _best_size(prior: Prior, problem: Problem) -> int:
    posterior = posterior_of(prior, problem)

    def risk_at(n: int) -> float:
        return float(
            posterior.chance[n] @ _empirical_error(posterior, n, problem) + problem.cost * mean_price(problem) * n
        )

    return min(range(1, len(posterior.chance)), key=risk_at)


def _walk(n: int, problem: Problem) -> Floats:
    """Return the sum of reward - threshold after n pulls, for each number of successes."""
    return np.arange(n + 1, dtype=float) - n * problem.threshold


def _empirical_error(posterior: Posterior, n: int, problem: Problem) -> Floats:
    """Return the chance that the sample's own sign is wrong, for each number of successes."""
    below, above = posterior.error[n]
    return np.where(_walk(n, problem) > 0, above, below)
