"""What a prior says about the sign of a Bernoulli mean after k successes in n pulls."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.family import FAMILIES
from bandit_envs.arms.instances import Instance, Shape
from bandit_envs.arrays import Floats
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.inputs import checks
from bandit_envs.questions.ties import ROUNDING

LONGEST_HORIZON = 2000  # the tables grow with its square
GRID_POINTS = 80  # the equally likely means that stand for a continuous prior
Prior = str | float | Sequence[float] | Floats  # a named instance, or equally likely means


class Posterior(NamedTuple):
    """Row n of each table has an entry for k = 0..n."""

    success: list[Floats]  # the chance that the next pull pays 1
    error: list[Floats]  # the chance that "below" is wrong, and that "above" is: shape (2, n + 1)
    chance: list[Floats]  # the chance of k successes in n pulls


def prior_points(prior: Prior, threshold: float) -> Floats:
    """Equally likely means that stand for a prior: a named instance, or a list."""
    if isinstance(prior, str):
        points = Instance(prior, Shape(1, 1, threshold), (0.0, 1.0)).quantiles(GRID_POINTS)
        assert points is not None
        return points
    means = np.atleast_1d(checks.floats("prior", prior))
    return Instance(means, Shape(len(means), 1, threshold), (0.0, 1.0)).source


def posterior_of(prior: Prior, problem: Problem) -> Posterior:
    if not FAMILIES[problem.family].is_binary:
        raise UnmetAssumption(f"it needs Bernoulli rewards, and these are {problem.family}")
    points = tuple(prior_points(prior, problem.threshold).tolist())
    return _tabulate(points, problem.threshold, problem.epsilon, min(problem.budget, LONGEST_HORIZON))


@lru_cache(maxsize=2)
def _tabulate(points: tuple[float, ...], threshold: float, epsilon: float, horizon: int) -> Posterior:
    means = np.array(points)
    wrong = np.array([means - threshold, threshold - means]) > epsilon + ROUNDING
    joint = np.full((1, len(means)), 1 / len(means))  # the chance of each k and each mean
    tables = Posterior(success=[], error=[], chance=[])
    for n in range(horizon + 1):
        chance = joint.sum(axis=1)
        tables.chance.append(chance)
        tables.success.append(joint @ means / np.maximum(chance, 1e-300))
        tables.error.append(wrong @ joint.T / np.maximum(chance, 1e-300))
        after = np.zeros((n + 2, len(means)))
        after[:-1] = joint * (1 - means)
        after[1:] += joint * means
        joint = np.where(after > 1e-290, after, 0.0)  # subnormal numbers are slow
    return tables
