"""From a user's arguments to a checked problem and the arms behind it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bandit_envs.arms import DISTRIBUTIONS
from bandit_envs.arms.instances import Instance, Shape, as_means, as_source
from bandit_envs.arms.noise import Noise, RewardSource
from bandit_envs.arms.replay import table_noise
from bandit_envs.arms.simulator import Simulated, simulated
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments, read_arguments
from bandit_envs.questions import Question
from bandit_envs.questions.question import allowed_rounding

MAX_ARMS = 10**7


@dataclass(frozen=True)
class Scenario:
    """A problem together with what its agents must not see."""

    question: Question
    problem: Problem
    instance: Instance
    reward_source: RewardSource
    names: list[str] | None = None
    reading: str = ""  # what was read from a table, in words

    @cached_property
    def rounding(self) -> float:
        """Differences of means up to this are ties."""
        return allowed_rounding(self.instance.largest_mean, self.problem.sigma)

    def with_means(self, means: Any) -> "Scenario":
        """The same problem on another instance, in any form that the argument `means` takes."""
        if self.reading or isinstance(self.reward_source, Simulated):
            raise ValueError("means cannot be set for a table or a simulator, which has rewards of its own")
        source, n_arms = as_source(means), self.problem.n_arms
        if isinstance(source, np.ndarray) and len(source) != n_arms:
            raise ValueError(f"{len(source)} means were given for {n_arms} arms")
        return replace(self, instance=replace(self.instance, source=source))


def make_scenario(question: Question, given: dict[str, Any]) -> Scenario:
    arguments = read_arguments(given)
    delta = checks.number("delta", arguments.delta, 0, 1, strict=True)
    epsilon = checks.number("epsilon", arguments.epsilon, 0)
    cost = checks.number("cost", _or(arguments.cost, question.default_cost), 0)
    if arguments.threshold is not None and question.name != "sign":
        raise ValueError(f"{question.env_id} takes no threshold; MeanSign-v0 does")
    if arguments.minimize and question.name == "sign":
        raise ValueError("minimize has no meaning for MeanSign-v0, which answers below or above the threshold")

    means, noise, names, reading = _arms(question, arguments, {key for key in given if given[key] is not None})
    listed = None if isinstance(means, str) or callable(means) else len(means)
    n_arms = checks.integer("n_arms", _or(arguments.n_arms, listed or question.default_n_arms), 1, MAX_ARMS)
    if listed not in (None, n_arms):
        raise ValueError(f"n_arms is {n_arms}, but {listed} arms were given; leave n_arms out")
    k = question.answer_size(n_arms, arguments.k)
    budget = checks.integer("budget", _or(arguments.budget, question.default_budget(n_arms)), 1)
    threshold = checks.number("threshold", _or(arguments.threshold, 0.5 if noise.family == "bernoulli" else 0.0))
    if arguments.threshold is not None and noise.bounds is not None:
        checks.number("threshold", threshold, *noise.bounds)

    problem = Problem(
        question.name, n_arms, k, delta, epsilon, budget, cost, threshold, noise.family, noise.sigma, noise.bounds
    )
    instance = Instance(means, Shape(n_arms, k, threshold), noise.bounds)
    return Scenario(question, problem, instance, noise.reward_source, names, reading)


def _arms(question: Question, arguments: Arguments, given: set[str]) -> tuple[Any, Noise, list[str] | None, str]:
    """The means (an array, a spec or a function), the noise, the arms' names and what was read."""
    sources = sorted(given & {"means", "data", "arms"})
    if len(sources) > 1:
        raise ValueError(f"give one of means, data and arms, not {' and '.join(sources)}")
    if "distribution" in given and given & {"data", "arms"}:
        raise ValueError(f"distribution does not go with {sources[0]}, which has rewards of its own")
    sigma = None if arguments.sigma is None else checks.number("sigma", arguments.sigma, 0, strict=True)
    bounds = None if arguments.bounds is None else checks.interval("bounds", arguments.bounds)

    if arguments.data is not None:
        from bandit_envs.tables.entries import warn
        from bandit_envs.tables.reader import read_table  # loads pandas
        from bandit_envs.tables.words import quoted

        table = read_table(arguments, one_arm=question.name == "sign")
        limits = table.checked_bounds(bounds)
        reading = f"{table.reading} Bounds: {limits[0]:g} to {limits[1]:g}, {'as stated' if bounds else 'its range'}."
        if table.empty_arms:
            warn(f"a replay cannot pull an arm without a reward, so it leaves out {quoted(table.empty_arms)}")
            table = table.without_empty_arms()
            reading += f" The replay leaves out the arms without a reward, and has {len(table.names):,}."
        if arguments.minimize:
            table = table.mirrored(limits)
        return table.means.clip(*limits), table_noise(table, sigma, limits), table.names, reading

    for key in TABLE_KEYS:
        if key in given and getattr(arguments, key) is not False:
            raise ValueError(f"{key} describes a table, so it needs data")
    if arguments.arms is not None:
        noise = simulated(arguments.arms, sigma, bounds)
        means, names = as_means(arguments.arms.means), getattr(arguments.arms, "names", None)
        if names is not None and len(names) != len(means):
            raise ValueError(f"the simulator has {len(names)} names for {len(means)} means")
        return means, noise, None if names is None else [str(name) for name in names], ""

    name = checks.choice("distribution", _or(arguments.distribution, question.default_distribution), DISTRIBUTIONS)
    source = as_source(_or(arguments.means, question.default_means))
    return source, DISTRIBUTIONS[name](sigma, bounds), None, ""


def _or(value: Any, default: Any) -> Any:
    return default if value is None else value
