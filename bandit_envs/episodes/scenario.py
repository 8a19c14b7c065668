"""This module turns a user's arguments into a checked problem and the arms behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.family import ExponentialFamily, Memory, Noise, Rewards
from bandit_envs.arms.instances import Instance, Shape, as_source
from bandit_envs.arms.linear import is_linear
from bandit_envs.arms.preferences import PairInstance, rewards_of
from bandit_envs.arms.shared_items import ReplayedItems
from bandit_envs.arms.stated import UnknownFamily
from bandit_envs.arrays import Floats, Ints
from bandit_envs.episodes.duels import preferences_of
from bandit_envs.episodes.origins import count_arms, origin_of
from bandit_envs.episodes.past import past_of
from bandit_envs.game.comparisons import allowed_rounding
from bandit_envs.game.design import design_of
from bandit_envs.game.guarantee import POPULATION, TABLE
from bandit_envs.game.money import affordable_pulls, check_max_spend
from bandit_envs.game.pairs import contestants_in
from bandit_envs.game.problem import Problem, in_order
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments, read_arguments
from bandit_envs.inputs.options import or_default
from bandit_envs.inputs.prices import prices_in_order
from bandit_envs.questions.question import Question
from bandit_envs.questions.registry import ids_that_take


@dataclass(frozen=True)
class Scenario:
    """A scenario is a problem together with what its agents must not see."""

    question: Question
    problem: Problem
    instance: Instance
    rewards: Rewards
    names: list[str] | None = None
    reading: str = ""  # This says in words what was read from a table.

    @property
    def scale(self) -> float:
        """The size of the noise: sigma or, where agents are told none, a number of about its size."""
        return self.rewards.noise.sigma

    @property
    def inputs_in_words(self) -> str:
        """What was read from any table, and what any past has matched."""
        return f"{self.reading} {self.problem.past or ''}".strip()

    @cached_property
    def rounding(self) -> float:
        """Differences of means up to this are ties."""
        return allowed_rounding(self.instance.largest_mean, self.scale)

    @property
    def likelihood(self) -> ExponentialFamily | None:
        """The family, if independent arms follow it exactly and its likelihood is known."""
        family = self.rewards.noise.family
        is_followed = (
            self.rewards.follows_family and self.problem.design.is_independent and family.name == self.problem.family
        )
        return family if is_followed and isinstance(family, ExponentialFamily) else None

    def problem_in_order(self, identities: Ints, memory: Memory) -> Problem:
        """Return the problem as an agent meets it once the arms are shuffled, and a table's items put in order."""
        return in_order(self.problem, identities, memory if isinstance(self.rewards.source, ReplayedItems) else None)

    def new_memory(self, rng: Generator, episodes: int) -> Memory:
        if self.rewards.new_memory is None:
            return np.empty((episodes, 0))
        return self.rewards.new_memory(rng, episodes, self.problem.n_arms)

    def with_means(self, means: Any) -> "Scenario":
        """Return the same problem on another instance, in any form that the argument `means` takes."""
        if self.reading or not self.rewards.follows_family:
            raise ValueError("means cannot be set for a table or a simulator, which has rewards of its own")
        source = as_source(means)
        if isinstance(source, np.ndarray) and len(source) != self.problem.n_arms:
            raise ValueError(f"{len(source)} means were given for {self.problem.n_arms} arms")
        features = self.problem.features
        if features is not None and not (isinstance(source, np.ndarray) and is_linear(features, source)):
            raise ValueError("the means of linear arms must be their features times some theta")
        return replace(self, instance=replace(self.instance, source=source, is_named=False))


def make_scenario(question: Question, given: Mapping[str, Any]) -> Scenario:
    given = question.with_defaults(given)
    arguments = read_arguments(given)
    _goal(question, arguments)  # A mistake there shows before a long table is read.
    if question.takes("preferences"):
        return _of_duels(question, arguments, given)
    origin = origin_of(question, arguments, {key for key in given if given[key] is not None})
    n_arms = count_arms(question, arguments, origin.means)
    noise = origin.rewards.noise
    arguments = replace(arguments, n_items=origin.n_items)
    problem = make_problem(question, arguments, n_arms, noise, origin.features, origin.names)
    instance = Instance(
        origin.means,
        Shape(n_arms, problem.k, problem.threshold),
        noise.support,
        n_items=origin.n_items if origin.has_whole_scores else None,
        is_named=origin.is_named,
        prices=problem.prices,
    )
    if arguments.past is not None:
        problem = replace(problem, past=past_of(arguments, origin, instance))
    return Scenario(question, problem, instance, origin.rewards, origin.names, origin.reading)


def _of_duels(question: Question, arguments: Arguments, given: Mapping[str, Any]) -> Scenario:
    preferences = preferences_of(question, arguments, given)
    rewards, n_pairs = rewards_of(preferences), len(preferences.means)
    problem = replace(make_problem(question, arguments, n_pairs, rewards.noise), n_contestants=contestants_in(n_pairs))
    shape = Shape(n_pairs, problem.k, problem.threshold)
    instance = PairInstance(preferences.means, shape, problem.bounds, is_named=preferences.is_named)
    return Scenario(question, problem, instance, rewards, preferences.names, preferences.reading)


def make_problem(
    question: Question,
    arguments: Arguments,
    n_arms: int,
    noise: Noise,
    features: Floats | None = None,
    names: Sequence[str] | None = None,
) -> Problem:
    """Return the checked problem. This needs no true means, so live studies and advice use it too."""
    goal = _goal(question, arguments)
    k = question.answer_size(n_arms, arguments.k)
    budget = design_of(n_arms, arguments.n_items).checked_budget(arguments.budget, is_fixed=goal.is_fixed)
    if goal.is_fixed and not question.default_fixed_budget and budget < n_arms and features is None:
        raise ValueError(f"a fixed budget of {budget:,} is too small: it cannot try each of the {n_arms:,} arms once")
    threshold = checks.number("threshold", or_default(arguments.threshold, noise.family.default_threshold))
    if noise.support is not None and (arguments.threshold is not None or question.needs_threshold_within_bounds):
        _check_threshold(threshold, noise.support)
    is_family_told = noise.is_told or noise.deviations is not None
    problem = Problem(
        question=question.name,
        n_arms=n_arms,
        k=k,
        delta=goal.delta,
        epsilon=goal.epsilon,
        budget=budget,
        cost=goal.cost,
        threshold=threshold,
        family=noise.family.name if is_family_told else UnknownFamily.name,
        sigma=noise.sigma if noise.is_told else None,
        bounds=noise.bounds if noise.is_told else None,
        fixed_budget=goal.is_fixed,
        n_items=arguments.n_items,
        target=checked_target(arguments.target),
        features=features,
        prices=prices_in_order(arguments.prices, n_arms, names),
        slack=or_default(arguments.slack, 0.0),
    )
    question.check(problem)
    return problem if arguments.max_spend is None else _limited_to(arguments.max_spend, problem)


def _limited_to(max_spend: float, problem: Problem) -> Problem:
    """The budget falls to what the money could buy, so that at equal prices the two limits are one."""
    check_max_spend(max_spend, None if problem.prices is None else problem.prices.tolist())
    limited = replace(problem, max_spend=max_spend)
    return replace(limited, budget=int(affordable_pulls(limited, np.zeros(problem.n_arms, np.int64)).max()))


def checked_target(target: Any) -> str:
    return checks.choice("target", or_default(target, TABLE), (TABLE, POPULATION))


class _Goal(NamedTuple):
    delta: float
    epsilon: float
    cost: float
    is_fixed: bool  # This says whether the budget is fixed.


def _goal(question: Question, arguments: Arguments) -> _Goal:
    by_default = question.default_fixed_budget and not arguments.paired  # A whole table would leave no regret.
    is_fixed = or_default(arguments.fixed_budget, by_default)
    goal = _Goal(
        delta=arguments.delta,
        epsilon=arguments.epsilon,
        cost=or_default(arguments.cost, 0.0 if is_fixed else 0.001),
        is_fixed=is_fixed,
    )
    for name in ("threshold", "slack", "preferences"):
        if getattr(arguments, name) is not None and not question.takes(name):
            raise ValueError(f"{question.env_id} takes no {name}; {ids_that_take(name)} does")
    if arguments.minimize and question.takes("threshold"):
        raise ValueError(f"minimize has no meaning for {question.env_id}, which answers below or above the threshold")
    if arguments.past is not None and not (question.takes("past") or arguments.paired):
        raise ValueError(f"{question.env_id} has no use for a past; that is for {ids_that_take('past')}, or paired")
    _check_pairing(question, arguments)
    return goal


def _check_threshold(threshold: float, bounds: tuple[float, float]) -> None:
    low, high = bounds
    if not low <= threshold <= high:
        raise ValueError(
            f"threshold must be from {low:g} to {high:g}, as the rewards are, not {threshold:g}: "
            f"every mean lies {'above' if threshold < low else 'below'} that"
        )


def _check_pairing(question: Question, arguments: Arguments) -> None:
    if not arguments.paired:
        for key in ("target", "n_items"):
            if getattr(arguments, key) is not None:
                raise ValueError(f"{key} describes shared items, so it needs paired")
    elif not question.takes("paired"):
        raise ValueError(f"{question.env_id} cannot be paired; that is for {ids_that_take('paired')}")
    checked_target(arguments.target)
