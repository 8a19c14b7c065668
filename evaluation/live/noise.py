"""What advice assumes about the size of the rewards, and whether the table agrees."""

from typing import Any, NamedTuple

from bandit_envs.arms.family import Noise
from bandit_envs.arms.stated import UNKNOWN, stated_noise
from bandit_envs.evaluation.live.guarantees import noise_assumption, refutation, refuting_deviation
from bandit_envs.inputs import checks
from bandit_envs.tables.shapes import counted_rewards
from bandit_envs.tables.table import Table

_BINARY = "that every reward is 0 or 1, as all are so far"
_UNBOUNDED = "no bounds were stated, and one rare value that has not yet appeared could change any mean"
_GIVE_BOUNDS = (
    "Give the lowest and the highest possible reward, as in --bounds 0,100. If there is no highest, as for revenue, "
    "choose a cap and add --clip"
)
_WITHOUT_A_CAP = (
    ". Timings need no cap in find_best(..., by='wins'), which runs the arms side by side. Failing those, "
    "--sigma unknown gives an approximate verdict"
)


class AssumedNoise(NamedTuple):
    noise: Noise
    assumption: str
    objection: str = ""  # if nothing is known about the noise, or the table refutes what was stated
    remedy: str = ""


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
    if not paired:
        return AssumedNoise(stated_noise(UNKNOWN, None), "", _UNBOUNDED, _GIVE_BOUNDS + _WITHOUT_A_CAP)
    low, high = table.extremes  # On items, the arms cannot even be put in order without some range.
    return AssumedNoise(stated_noise(None, (low, high if high > low else low + 1)), "", _UNBOUNDED, _GIVE_BOUNDS)


def checked_bounds(table: Table, bounds: tuple[float, float]) -> tuple[float, float]:
    try:
        return table.checked_bounds(bounds) if len(table.values) else bounds
    except ValueError as error:
        raise ValueError(f"{error}; widen them, or give --clip to count such a reward as the nearest bound") from None


def _sub_gaussian(table: Table, sigma: float) -> AssumedNoise:
    """Sigma is about the noise within a period, to which the differences between periods do not belong."""
    groups = table.periods or table
    deviation = refuting_deviation(groups.counts, groups.variances, sigma)
    objection = "" if deviation is None else refutation(deviation, sigma)
    return AssumedNoise(stated_noise(sigma, None), f"{noise_assumption(None, sigma)}, as stated", objection=objection)


def _bounded(table: Table, bounds: tuple[float, float], source: str) -> AssumedNoise:
    low, high = checked_bounds(table, bounds)
    if table.binary and table.unaveraged is None and (low, high) == (0, 1):
        return AssumedNoise(stated_noise(None, (0.0, 1.0), is_binary=True), _BINARY)
    return AssumedNoise(stated_noise(None, (low, high)), f"{noise_assumption(bounds, None)}, {source}")
