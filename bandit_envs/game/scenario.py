"""From a user's arguments to a checked problem and the arms behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.family import Bounds, ExponentialFamily, Noise, Rewards, distributions
from bandit_envs.arms.instances import Instance, MeansSource, Shape, as_means, as_source
from bandit_envs.arms.replay import replayed
from bandit_envs.arms.simulator import simulated
from bandit_envs.arms.source import Memory
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments, read_arguments
from bandit_envs.questions.question import Question
from bandit_envs.questions.registry import ids_that_take
from bandit_envs.questions.ties import allowed_rounding

MAX_ARMS = 10**7


@dataclass(frozen=True)
class Scenario:
    """A problem together with what its agents must not see."""

    question: Question
    problem: Problem
    instance: Instance
    rewards: Rewards
    names: list[str] | None = None
    reading: str = ""  # what was read from a table, in words

    @cached_property
    def rounding(self) -> float:
        """Differences of means up to this are ties."""
        return allowed_rounding(self.instance.largest_mean, self.problem.sigma)

    @property
    def likelihood(self) -> ExponentialFamily | None:
        """The family, if the rewards follow it exactly and its likelihood is known."""
        family = self.rewards.noise.family
        return family if self.rewards.follows_family and isinstance(family, ExponentialFamily) else None

    def new_memory(self, rng: Generator, episodes: int) -> Memory:
        if self.rewards.new_memory is None:
            return np.empty((episodes, 0))
        return self.rewards.new_memory(rng, episodes, self.problem.n_arms)

    def with_means(self, means: Any) -> "Scenario":
        """The same problem on another instance, in any form that the argument `means` takes."""
        if self.reading or not self.rewards.follows_family:
            raise ValueError("means cannot be set for a table or a simulator, which has rewards of its own")
        source = as_source(means)
        if isinstance(source, np.ndarray) and len(source) != self.problem.n_arms:
            raise ValueError(f"{len(source)} means were given for {self.problem.n_arms} arms")
        return replace(self, instance=replace(self.instance, source=source))


def make_scenario(question: Question, given: Mapping[str, Any]) -> Scenario:
    arguments = read_arguments(given)
    _goal(question, arguments)  # a mistake there shows before a long table is read
    arms = _arms(question, arguments, {key for key in given if given[key] is not None})
    listed = len(arms.means) if isinstance(arms.means, np.ndarray) else None
    n_arms = checks.integer("n_arms", _or(arguments.n_arms, listed or question.default_n_arms), 1, MAX_ARMS)
    if listed not in (None, n_arms):
        raise ValueError(f"n_arms is {n_arms}, but {listed} arms were given; leave n_arms out")
    noise = arms.rewards.noise
    problem = make_problem(question, arguments, n_arms, noise)
    instance = Instance(arms.means, Shape(n_arms, problem.k, problem.threshold), noise.support)
    return Scenario(question, problem, instance, arms.rewards, arms.names, arms.reading)


def make_problem(question: Question, arguments: Arguments, n_arms: int, noise: Noise) -> Problem:
    """It needs no true means, so live studies and advice come here too."""
    goal = _goal(question, arguments)
    k = question.answer_size(n_arms, arguments.k)
    budget = checks.integer("budget", _or(arguments.budget, question.default_budget(n_arms)), 1)
    threshold = checks.number("threshold", _or(arguments.threshold, noise.family.default_threshold))
    if arguments.threshold is not None and noise.support is not None:
        checks.number("threshold", threshold, *noise.support)
    return Problem(
        question=question.name,
        n_arms=n_arms,
        k=k,
        delta=goal.delta,
        epsilon=goal.epsilon,
        budget=budget,
        cost=goal.cost,
        threshold=threshold,
        family=noise.family.name,
        sigma=noise.sigma,
        bounds=noise.bounds,
        fixed_budget=question.default_fixed_budget,
    )


class _Goal(NamedTuple):
    delta: float
    epsilon: float
    cost: float


def _goal(question: Question, arguments: Arguments) -> _Goal:
    goal = _Goal(
        delta=checks.number("delta", arguments.delta, 0, 1, strict=True),
        epsilon=checks.number("epsilon", arguments.epsilon, 0),
        cost=checks.number("cost", _or(arguments.cost, question.default_cost), 0),
    )
    if arguments.threshold is not None and "threshold" not in question.own_arguments:
        raise ValueError(f"{question.env_id} takes no threshold; {ids_that_take('threshold')} does")
    if arguments.minimize and question.has_one_arm:
        raise ValueError(f"minimize has no meaning for {question.env_id}, which answers below or above the threshold")
    return goal


class _Arms(NamedTuple):
    means: MeansSource
    rewards: Rewards
    names: list[str] | None = None
    reading: str = ""


def _arms(question: Question, arguments: Arguments, given: set[str]) -> _Arms:
    origins = sorted(given & {"means", "data", "arms"})
    if len(origins) > 1:
        raise ValueError(f"give one of means, data and arms, not {' and '.join(origins)}")
    if "distribution" in given and given & {"data", "arms"}:
        raise ValueError(f"distribution does not go with {origins[0]}, which has rewards of its own")
    sigma = None if arguments.sigma is None else checks.number("sigma", arguments.sigma, 0, strict=True)
    bounds = None if arguments.bounds is None else checks.interval("bounds", arguments.bounds)
    if arguments.data is not None:
        return _from_table(question, arguments, sigma, bounds)
    for key in TABLE_KEYS:
        if key in given and getattr(arguments, key) is not False:
            raise ValueError(f"{key} describes a table, so it needs data")
    if arguments.arms is not None:
        return _from_simulator(arguments.arms, sigma, bounds)
    known = distributions()
    name = checks.choice("distribution", _or(arguments.distribution, question.default_distribution), known)
    means = as_source(_or(arguments.means, question.default_means))
    return _Arms(means, known[name].rewards(sigma, bounds))


def _from_table(question: Question, arguments: Arguments, sigma: float | None, bounds: Bounds | None) -> _Arms:
    from bandit_envs.tables.entries import warn
    from bandit_envs.tables.reader import read_table  # loads pandas
    from bandit_envs.tables.words import quoted

    table = read_table(arguments, one_arm=question.has_one_arm)
    limits = table.checked_bounds(bounds)
    reading = f"{table.reading} Bounds: {limits[0]:g} to {limits[1]:g}, {'as stated' if bounds else 'its range'}."
    if table.empty_arms:
        warn(f"a replay cannot pull an arm without a reward, so it leaves out {quoted(table.empty_arms)}")
        table = table.without_empty_arms()
        reading += f" The replay leaves out the arms without a reward, and has {len(table.names):,}."
    if arguments.minimize:
        table = table.mirrored(limits)
    return _Arms(table.means.clip(*limits), replayed(table, sigma, limits), table.names, reading)


def _from_simulator(simulator: Any, sigma: float | None, bounds: Bounds | None) -> _Arms:
    rewards = simulated(simulator, sigma, bounds)
    means = as_means(simulator.means)
    names = getattr(simulator, "names", None)
    if names is None:
        return _Arms(means, rewards)
    if len(names) != len(means):
        raise ValueError(f"the simulator has {len(names)} names for {len(means)} means")
    return _Arms(means, rewards, [str(name) for name in names])


def _or(value: Any, default: Any) -> Any:
    return default if value is None else value
