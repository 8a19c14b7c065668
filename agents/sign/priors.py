"""A sign test's prior is a named instance or a list of means, and equally likely means stand for either."""

from collections.abc import Sequence

import numpy as np

from bandit_envs.arms.instances import Instance, Shape
from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks
from bandit_envs.inputs.options import Option

GRID_POINTS = 80  # By default, this many means stand for a continuous prior.
Prior = str | float | Sequence[float] | Floats
PRIOR = Option("The distribution of the mean: a named instance, or a list of equally likely means.", "gap")


def prior_points(
    prior: Prior, threshold: float, bounds: tuple[float, float] = (0.0, 1.0), count: int = GRID_POINTS
) -> Floats:
    """Return equally likely means that stand for a prior. A continuous one gives `count` of its quantiles."""
    if isinstance(prior, str):
        points = Instance(prior, Shape(1, 1, threshold), bounds).quantiles(count)
        assert points is not None
        return points
    means = np.atleast_1d(checks.floats("prior", prior))
    if not means.size:
        raise ValueError("prior must have at least one mean")
    return Instance(means, Shape(len(means), 1, threshold), bounds).source


def hashable(prior: Prior) -> str | tuple[float, ...]:
    """Return the prior as a cache's key, since an agent is reset for every episode."""
    return prior if isinstance(prior, str) else tuple(np.ravel(checks.floats("prior", prior)).tolist())
