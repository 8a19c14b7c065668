"""How many days an A/B test takes when it is read daily, within its periods and with all its days pooled."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bandit_envs.evaluation import advise
from timing import Figure

_INSTANCES = [((0.052, 0.05), 10_000), ((0.19, 0.182), 3200), ((0.55, 0.5), 100)]  # Each has rates, and visits a day.
_RUNS = 200
_MOST_DAYS = 400


def days() -> Iterator[Figure]:
    """Both ways read the same visits, at delta = 0.05. These figures do not depend on the machine."""
    rng = np.random.default_rng(0)
    for rates, visits in _INSTANCES:
        tables = [_table(rng, rates, visits) for _ in range(_RUNS)]
        within, pooled = (np.array([_days_to_a_verdict(each, column) for each in tables]) for column in ("day", ""))
        work = f"rates of {rates[0]:g} and {rates[1]:g}, {visits:,} visits a day each: days within periods / pooled"
        note = f" ({_with_error(within)} against {_with_error(pooled)})"
        yield Figure(work, within.mean() / pooled.mean(), 1, True, note)


def _table(rng: np.random.Generator, rates: tuple[float, float], visits: int) -> pd.DataFrame:
    clicks = rng.binomial(visits, rates, (_MOST_DAYS, 2)).ravel()
    return pd.DataFrame(
        {"day": np.arange(_MOST_DAYS).repeat(2), "arm": ["a", "b"] * _MOST_DAYS, "clicks": clicks, "visits": visits}
    )


def _days_to_a_verdict(table: pd.DataFrame, period_column: str) -> int:
    for day in range(1, _MOST_DAYS + 1):
        so_far = table.head(2 * day)
        if advise(so_far, successes_column="clicks", trials_column="visits", period_column=period_column).decided:
            return day
    return _MOST_DAYS


def _with_error(days: np.ndarray) -> str:
    return f"{days.mean():.1f} ± {days.std(ddof=1) / np.sqrt(len(days)):.1f}"
