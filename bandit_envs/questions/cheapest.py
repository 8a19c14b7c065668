"""Which is the cheapest arm that is good enough?

An arm is *good* if it is within epsilon of the best, and *acceptable* if it is within epsilon plus the slack. An answer
is right if it is acceptable and no cheaper arm is good. Without a slack, no sample could place an arm on the line.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, picked
from bandit_envs.game.comparisons import leader_and_bargain, wasted_shares
from bandit_envs.game.problem import Problem, prices_of
from bandit_envs.game.refusals import Refusal
from bandit_envs.inputs import checks
from bandit_envs.questions.question import CurrentEstimates, HardCase, Question, hoeffding_pulls

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.bound import Bound, BoundSetting
    from bandit_envs.stopping.rule import StoppingRule

_USERS_ARMS = {"means", "data", "arms", "deviations"}
_DEAREST = 100.0  # The default prices rise by equal factors from 1 to this.
_MOST_DEFAULT_PRICES = 10**7
_HARD_SLACK = 0.2  # This is in units of the noise.


class Cheapest(Question):
    """Which is the cheapest arm that is within epsilon of the best?"""

    name = "cheapest"
    env_id = "Cheapest-v0"
    own_arguments = ("slack", "paired")
    has_rule_on_items = True
    default_means = "uniform"
    default_distribution = "bernoulli"
    easy_instance: ClassVar[Mapping[str, Any]] = {
        "means": [0.9, 0.8, 0.1],
        "prices": [10, 2, 1],
        "epsilon": 0.25,
        "slack": 0.2,
    }

    def with_defaults(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The default arms bring their own prices and lines. Nothing is guessed for a user's arms."""
        stated = {key: value for key, value in given.items() if value is not None}
        if stated.keys() & _USERS_ARMS:
            return given
        n_arms = checks.integer("n_arms", stated.get("n_arms", self.default_n_arms), 1, _MOST_DEFAULT_PRICES)
        return {"prices": _rising_prices(n_arms), "epsilon": 0.1, "slack": 0.05} | stated

    def check(self, problem: Problem) -> None:
        if problem.prices is None:
            raise ValueError("the cheapest arm needs prices: what a pull of each arm costs, as in prices=[1, 12]")
        if not (problem.slack or problem.design.can_be_exact or problem.fixed_budget):
            example = problem.epsilon / 2 or 0.01
            on_a_table = "" if problem.design.is_independent else " Only the target 'table' needs none."
            raise ValueError(
                "the cheapest arm needs a slack above 0, since no sample could settle an arm that trails the best by "
                f"just epsilon. With slack={example:g}, the answer may trail the best by "
                f"{problem.epsilon + example:g}.{on_a_table}"
            )

    def allowed_regret(self, problem: Problem) -> float:
        return 0.0

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """Return the share of the answer's price that is wasted. If the answer is not acceptable, all of it is."""
        return picked(wasted_shares(problem, means), picks)[:, 0]

    def margin(self, problem: Problem, means: Floats) -> float:
        """Return how far the arms are from their lines, for the right answer that is easiest to prove."""
        if len(means) == 1:
            return math.inf
        prices = prices_of(problem)
        order = prices.argsort()
        best_so_far = np.append(-np.inf, np.maximum.accumulate(means[order]))
        best_cheaper = best_so_far[prices[order].searchsorted(prices)]
        second, best = np.sort(means)[-2:]
        leads = means + problem.epsilon + problem.slack - np.where(means == best, second, best)
        return max(float(np.minimum(leads, best - problem.epsilon - best_cheaper).max()), 0.0)

    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        return leader_and_bargain(problem, counts > 0, means, tie_breaks)[1][..., None]

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        from bandit_envs.stopping.cheapest import CheapestByPairs, CheapestOnItems

        return CheapestByPairs if problem.design.is_independent else CheapestOnItems

    def fixed_sample_size(self, problem: Problem) -> int:
        """The leaders go wrong only if some arm's difference from one of two arms errs by half the slack."""
        if not problem.slack:
            raise Refusal("budget=derived needs a slack above 0")
        return hoeffding_pulls(problem, 2, math.log(2 * max(problem.n_arms - 1, 1)), problem.slack / 2)

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.cheapest import bound_for_cheapest

        return bound_for_cheapest(setting, means)

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        """The best arm is the dearest, and the others are just short of acceptable. The cheapest may be just good."""
        slack = checks.number("slack", held.get("slack", _HARD_SLACK * case.unit), 0)
        best = case.centre + (case.gap + slack) / 2
        means = [best] + [best - case.gap - slack] * (case.n_arms - 1)
        if case.layout in ("mirrored", "lone"):
            means[-1] = best - case.epsilon
        if case.layout == "outlier" and case.n_arms > 2:
            means[-1] = case.centre - 10 * case.unit
        return {"means": means, "prices": _rising_prices(case.n_arms)[::-1], "slack": slack}

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        means, squared_errors, ranked, _ = estimates
        judges, leads, is_bargain = _tests(problem, means, ranked.argsort())
        return leads / np.sqrt(picked(squared_errors, judges) + squared_errors), is_bargain

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        """Each arm is as far from its borders as its test is from failing, once `ArmFeatures` has added epsilon."""
        _, leads, is_bargain = _tests(problem, means, np.arange(problem.n_arms))
        least = np.where(is_bargain, problem.epsilon + problem.slack, leads).min(axis=1, keepdims=True)
        distances = np.where(is_bargain, least, leads) - problem.epsilon
        other_way = distances.clip(max=0)
        return means - np.where(is_bargain, distances, other_way), means + np.where(is_bargain, other_way, distances)


def _tests(problem: Problem, means: Floats, tie_breaks: Ints) -> tuple[Ints, Floats, Bools]:
    """Return the arm that judges each arm, by how much that test seems to hold, and which arm seems the answer."""
    prices = prices_of(problem)
    leader, bargain = leader_and_bargain(problem, np.ones(means.shape, bool), means, tie_breaks)
    is_cheaper = prices < prices[bargain, None]
    judges = np.where(is_cheaper, leader[:, None], bargain[:, None])
    leads = picked(means, judges) - means + np.where(is_cheaper, -problem.epsilon, problem.epsilon + problem.slack)
    return judges, leads, np.arange(problem.n_arms) == bargain[:, None]


def _rising_prices(n_arms: int) -> list[float]:
    prices: list[float] = np.geomspace(1, _DEAREST, n_arms).round(3).tolist()
    return prices
