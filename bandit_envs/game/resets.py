"""What `reset` may be given: options, a mask of copies and seeds."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_envs.arrays import Ints
from bandit_envs.game.scenario import Scenario
from bandit_envs.inputs import checks


def read_options(options: Mapping[str, Any] | None, *known: str) -> list[Any]:
    """The value of each known option, or None. Other keys only get a warning, since a wrapper may have read them."""
    given = options or {}
    for key in given:
        if key not in known:
            warnings.warn(f"reset ignores the option {key!r}; it takes {' and '.join(known)}", stacklevel=3)
    return [given.get(key) for key in known]


def masked_rows(mask: Any, copies: int) -> Ints:
    if mask is None:
        return np.arange(copies)
    flags = np.asarray(mask)
    if flags.dtype != bool or flags.shape != (copies,):
        raise ValueError(f"reset_mask must be True or False for each of the {copies} copies, not {mask!r}")
    return flags.nonzero()[0]


def scenarios_by_rows(scenario: Scenario, means: Any, rows: Ints, copies: int) -> list[tuple[Ints, Scenario]]:
    """Groups of `rows`, each with the setting of its next episode. `means` serves all, or has a row for each copy."""
    if isinstance(means, str) or callable(means) or (table := checks.floats("means", means)).ndim != 2:
        return [(rows, scenario.with_means(means))]
    if len(table) != copies:
        raise ValueError(f"means has {len(table)} rows for {copies} copies")
    return [(np.array([row]), scenario.with_means(table[row])) for row in rows]


def means_refused() -> ValueError:
    return ValueError("a wrapper sets the means at a reset, which changes the problem; give them to evaluate instead")


def shared_generator(seeds: Any, copies: int) -> Generator | None:
    """One generator from a seed for each copy; None if all are None. A single seed gives the single env's."""
    if len(seeds) != copies:
        raise ValueError(f"a list of seeds needs one for each of the {copies} copies, not {len(seeds)}")
    given = [checks.integer("each seed", seed, 0, 2**128) for seed in seeds if seed is not None]
    return np.random.default_rng(given) if given else None
