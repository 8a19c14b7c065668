"""What advice assumes about the size of the rewards, and whether the table agrees."""

import warnings
from typing import Any, NamedTuple

from bandit_envs.arms.family import Noise
from bandit_envs.arms.stated import stated_noise
from bandit_envs.evaluation.live.guarantees import noise_assumption, refutation, refuting_deviation
from bandit_envs.evaluation.planning.plan import SetupWarning
from bandit_envs.inputs import checks
from bandit_envs.tables.shapes import counted_rewards
from bandit_envs.tables.table import Table

_BINARY = "that every reward is 0 or 1, as all are so far"


class AssumedNoise(NamedTuple):
    noise: Noise
    assumption: str
    condition: str = ""  # if it was guessed
    objection: str = ""  # if the table refutes it


def noise_of(
    table: Table,
    bounds: tuple[float, float] | None,
    sigma: float | str | None,
    count_columns: Any = None,
    *,
    paired: bool = False,
) -> AssumedNoise:
    if isinstance(sigma, str):
        return AssumedNoise(stated_noise(sigma, None), noise_assumption(None, sigma))
    if sigma is not None:
        if bounds is not None:
            raise ValueError("give bounds or sigma, not both")
        return _sub_gaussian(table, checks.number("sigma", sigma, 0, strict=True))
    if bounds is not None:
        return _bounded(table, checks.interval("bounds", bounds), "as stated")
    if count_columns is not None:
        rewards = counted_rewards(count_columns).values()
        counted = checks.interval("bounds", (min(rewards), max(rewards)))
        return _bounded(table, counted, "the range of the counted rewards")
    if table.binary_range:
        return _bounded(table, (0.0, 1.0), "as all do so far")
    low, high = table.checked_bounds(None)
    span = f"{low:.15g} to {high:.15g}"
    instead = (
        "state the bounds" if paired else "state the bounds for a proof, or sigma='unknown' for an approximate verdict"
    )
    warnings.warn(f"no bounds were stated, so the table's range, {span}, is assumed", SetupWarning, stacklevel=4)
    guess = f"which is only a GUESS from the range so far; if a reward could lie outside it, {instead}"
    return _bounded(table, (low, high), guess)._replace(condition=f"no reward can lie outside {span}")


def _sub_gaussian(table: Table, sigma: float) -> AssumedNoise:
    deviation = refuting_deviation(table.counts, table.variances, sigma)
    objection = "" if deviation is None else refutation(deviation, sigma)
    return AssumedNoise(stated_noise(sigma, None), f"{noise_assumption(None, sigma)}, as stated", objection=objection)


def _bounded(table: Table, bounds: tuple[float, float], source: str) -> AssumedNoise:
    low, high = table.checked_bounds(bounds) if len(table.values) else bounds
    if table.binary and table.unaveraged is None and (low, high) == (0, 1):
        return AssumedNoise(stated_noise(None, (0.0, 1.0), is_binary=True), _BINARY)
    return AssumedNoise(stated_noise(None, (low, high)), f"{noise_assumption(bounds, None)}, {source}")
