"""How often the Student rule errs on very skewed rewards, after the skew rule. The guarantee warns of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.evaluation import evaluate
from timing import Figure

_ROWS = 10**6
_EPISODES = 4000
_PULLS_AN_ARM = 20_000
_HAIR = 1e-4  # by which the skewed arm is ahead, so that it is all but tied


def errors() -> Iterator[Figure]:
    """At delta = 0.05, on replays of a million lognormal rewards. These figures do not depend on the machine."""
    rng = np.random.default_rng(0)
    for spread in (1, 2):
        skewed = rng.lognormal(0, spread, _ROWS)
        level = skewed.mean() - _HAIR
        steady = rng.normal(0, skewed.std() / 10, _ROWS)
        table = pd.DataFrame({"skewed": skewed, "steady": steady - steady.mean() + level})
        name = f"lognormal(0, {spread})"
        yield _error(f"{name} against a threshold", 15, "MeanSign-v0", table[["skewed"]], threshold=level)
        yield _error(f"{name} against a steady arm", 6, "BestArm-v0", table)


def _error(name: str, warned_of: float, env_id: str, table: pd.DataFrame, **arguments: Any) -> Figure:
    budget = _PULLS_AN_ARM * table.shape[1]
    results = evaluate(
        env_id,
        "auto",
        episodes=_EPISODES,
        data=table,
        arms_in_columns=True,
        sigma="unknown",
        budget=budget,
        **arguments,
    )
    row = results.summary.iloc[0]
    note = f" (95% interval: {100 * row['error_rate_low']:.1f} to {100 * row['error_rate_high']:.1f})"
    return Figure(f"{name}: wrong, in percent", 100 * row["error_rate"], warned_of, True, note)
