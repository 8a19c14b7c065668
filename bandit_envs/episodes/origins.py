"""A scenario's arms come from means, a table or a simulator, and may share items."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bandit_envs.arms.deviations import as_deviations, with_deviations
from bandit_envs.arms.distributions import GaussianFamily
from bandit_envs.arms.family import Bounds, Rewards, distributions
from bandit_envs.arms.instances import MeansSource, Shape, as_source, named_table, names_a_table
from bandit_envs.arms.linear import LinearArms, linear_arms
from bandit_envs.arms.replay import replayed
from bandit_envs.arms.shared_items import drawn_items, replayed_items
from bandit_envs.arms.simulator import simulated, true_means
from bandit_envs.arms.stated import checked_noise, is_unknown
from bandit_envs.arrays import Floats, as_rewards
from bandit_envs.game.guarantee import POPULATION
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments
from bandit_envs.inputs.options import or_default
from bandit_envs.questions.question import Question
from bandit_envs.questions.registry import ids_that_take

MAX_ARMS = 10**7
MAX_DRAWN = 10**7  # This limits the items, or the cells of a named instance, that an episode draws.


class Origin(NamedTuple):
    means: MeansSource
    rewards: Rewards
    names: list[str] | None = None
    reading: str = ""
    n_items: int | None = None
    has_whole_scores: bool = False  # This says whether each mean has to be a whole number of items.
    is_named: bool = False  # This says whether a name stood for these means.
    features: Floats | None = None
    items: list[str] | None = None  # Only the items of a user's table have names.


def origin_of(question: Question, arguments: Arguments, given: set[str]) -> Origin:
    origins = sorted(given & {"means", "data", "arms"})
    if len(origins) > 1:
        raise ValueError(f"give one of means, data and arms, not {' and '.join(origins)}")
    for key in ("distribution", "deviations", "features", "theta"):
        if key in given and given & {"data", "arms"}:
            raise ValueError(f"{key} does not go with {origins[0]}, which has rewards of its own")
    return (_on_shared_items if arguments.paired else _on_independent_arms)(question, arguments, given)


def _on_shared_items(question: Question, arguments: Arguments, given: set[str]) -> Origin:
    refuse_sigma(arguments.sigma)
    _, bounds = checked_noise(None, arguments.bounds)
    if arguments.data is not None:
        return _from_grid(arguments, bounds)
    _refuse_table_keys(arguments, given)
    if _linear_arms(question, arguments) is not None:
        raise ValueError("linear arms draw afresh, so they cannot be paired")
    return _from_drawn_items(question, arguments, bounds)


def _on_independent_arms(question: Question, arguments: Arguments, given: set[str]) -> Origin:
    stated, bounds = checked_noise(arguments.sigma, arguments.bounds)
    origin = _with_noise(question, arguments, given, None if isinstance(stated, str) else stated, bounds)
    if not is_unknown(stated):
        return origin
    rewards = origin.rewards
    return origin._replace(rewards=rewards._replace(noise=rewards.noise._replace(is_told=False)))


def _with_noise(
    question: Question, arguments: Arguments, given: set[str], sigma: float | None, bounds: Bounds | None
) -> Origin:
    if arguments.data is not None:
        return _from_table(question, arguments, sigma, bounds)
    _refuse_table_keys(arguments, given)
    if (linear := _linear_arms(question, arguments)) is not None:
        origin = _from_distribution(question, replace(arguments, means=linear.means), sigma, bounds)
        return origin._replace(features=linear.features)
    if names_a_table(arguments.means):
        raise ValueError(f"{arguments.means} is a table of shared items, so it needs paired and n_items")
    if arguments.arms is not None:
        return _from_simulator(arguments, sigma, bounds)
    return _from_distribution(question, arguments, sigma, bounds)


def _refuse_table_keys(arguments: Arguments, given: set[str]) -> None:
    for key in TABLE_KEYS:
        describes_the_past = "past" in given and key != "minimize"
        if key in given and getattr(arguments, key) is not False and not describes_the_past:
            raise ValueError(f"{key} describes a table, so it needs data")


def refuse_sigma(sigma: Any) -> None:
    if sigma is not None:
        raise ValueError("paired needs bounded scores, and has no use for sigma; give bounds alone")


def count_arms(question: Question, arguments: Arguments, means: MeansSource) -> int:
    listed = len(means) if isinstance(means, np.ndarray) else None
    by_deviations = np.size(arguments.deviations)
    by_prices = len(arguments.prices) if isinstance(arguments.prices, list) else 1
    default = listed or next((size for size in (by_deviations, by_prices) if size > 1), question.default_n_arms)
    n_arms = checks.integer("n_arms", or_default(arguments.n_arms, default), 1, MAX_ARMS)
    if listed not in (None, n_arms):
        raise ValueError(f"n_arms is {n_arms}, but {listed} arms were given; leave n_arms out")
    return n_arms


def _linear_arms(question: Question, arguments: Arguments) -> LinearArms | None:
    linear = linear_arms(arguments.means, arguments.features, arguments.theta, arguments.n_arms)
    if linear is not None and not question.takes("features"):
        raise ValueError(f"{question.env_id} has no linear arms; {ids_that_take('features')} does")
    return linear


def _from_distribution(question: Question, arguments: Arguments, sigma: float | None, bounds: Bounds | None) -> Origin:
    known = distributions()
    default = question.default_distribution if arguments.deviations is None else GaussianFamily.name
    family = known[checks.choice("distribution", or_default(arguments.distribution, default), known)]
    means = as_source(or_default(arguments.means, question.default_means))
    if arguments.deviations is not None and not family.is_gaussian:
        raise ValueError(f"deviations are for Gaussian arms, not {family.name} ones")
    rewards = family.rewards(sigma, bounds)
    if family.is_gaussian and (arguments.deviations is not None or is_unknown(arguments.sigma)):
        deviations = as_deviations(or_default(arguments.deviations, rewards.noise.sigma))
        rewards = with_deviations(deviations, count_arms(question, arguments, means), sigma)
    return Origin(means, rewards)


def _from_table(question: Question, arguments: Arguments, sigma: float | None, bounds: Bounds | None) -> Origin:
    from bandit_envs.tables.reader import read_table  # This loads pandas.
    from bandit_envs.tables.reading import warn_of_constant_arms, warn_of_empty_arms
    from bandit_envs.tables.shapes import ArmCount

    table = read_table(arguments, arms=ArmCount.ONE if question.has_one_arm else ArmCount.SEVERAL)
    limits = table.checked_bounds(bounds)
    is_told = not is_unknown(arguments.sigma)
    reading = (_with_bounds(table.reading, limits, bounds) if is_told else table.reading) + warn_of_empty_arms(table)
    if table.empty_arms:
        table = table.without_empty_arms()
    if not is_told:
        warn_of_constant_arms(table)
    if arguments.minimize:
        table = table.mirrored(limits)
    return Origin(table.means.clip(*limits), replayed(table, sigma, limits), table.names, reading)


def _from_grid(arguments: Arguments, bounds: Bounds | None) -> Origin:
    from bandit_envs.tables.grid import read_grid  # This loads pandas.

    grid = read_grid(arguments).complete()
    limits = grid.table.checked_bounds(bounds)
    is_population = arguments.target == POPULATION
    n_items = checks.integer("n_items", or_default(arguments.n_items, len(grid.items)), 1, MAX_DRAWN)
    if n_items != len(grid.items) and not is_population:
        raise ValueError(
            f"n_items is {n_items:,}, but the table has {len(grid.items):,}; leave n_items out, "
            "or give target='population' to draw that many with replacement"
        )
    scores = as_rewards(grid.scores, limits) if arguments.minimize else grid.scores
    rewards = replayed_items(scores, limits, n_items, is_population=is_population)
    reading = _with_bounds(grid.reading, limits, bounds)
    return Origin(scores.mean(axis=1).clip(*limits), rewards, grid.names, reading, n_items, items=grid.items)


def _with_bounds(reading: str, limits: Bounds, stated: Bounds | None) -> str:
    return f"{reading} Bounds: {limits[0]:g} to {limits[1]:g}, {'as stated' if stated else 'its range'}."


def _from_drawn_items(question: Question, arguments: Arguments, bounds: Bounds | None) -> Origin:
    if arguments.arms is not None:
        raise ValueError("paired has no items to pair on, since a simulator draws afresh; give its scores as data")
    if arguments.deviations is not None:
        raise ValueError("paired needs bounded scores, and deviations are for Gaussian arms")
    if arguments.n_items is None:
        raise ValueError("paired has no items to pair on: give data with item_column, or n_items to draw a table")
    known = distributions()
    if arguments.distribution and not known[checks.choice("distribution", arguments.distribution, known)].is_binary:
        raise ValueError(f"paired needs bounded scores, and draws 0s and 1s, not {arguments.distribution} rewards")
    if bounds not in (None, (0.0, 1.0)):
        raise ValueError("a drawn table's scores lie from 0 to 1; leave bounds out")
    means = as_source(or_default(arguments.means, question.default_means))
    n_arms = count_arms(question, arguments, means)
    n_items = checks.integer(f"n_items, for {n_arms:,} arms,", arguments.n_items, 1, MAX_DRAWN // n_arms)
    is_population = arguments.target == POPULATION
    if not names_a_table(means):
        rewards = drawn_items(n_items, is_population=is_population)
        return Origin(means, rewards, n_items=n_items, has_whole_scores=not is_population)
    shape = Shape(n_arms, question.answer_size(n_arms, arguments.k), threshold=0.0)
    scores = named_table(arguments.means, shape, n_items)
    rewards = replayed_items(scores, (0.0, 1.0), n_items, is_population=is_population)
    return Origin(scores.mean(axis=1), rewards, n_items=n_items, is_named=True)


def _from_simulator(arguments: Arguments, sigma: float | None, bounds: Bounds | None) -> Origin:
    simulator = arguments.arms
    means = true_means(simulator)
    if is_unknown(arguments.sigma):
        sigma = float(np.ptp(means) or np.abs(means).max() or 1)  # This is only a scale, and no agent is told it.
    rewards = simulated(simulator, sigma, bounds)
    names = getattr(simulator, "names", None)
    if names is None:
        return Origin(means, rewards)
    if len(names) != len(means):
        raise ValueError(f"the simulator has {len(names)} names for {len(means)} means")
    return Origin(means, rewards, [str(name) for name in names])
