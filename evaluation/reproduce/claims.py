"""A claim's verdict, computed from a check in each setting: true, false, or None where noise could explain it."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from bandit_envs.evaluation.report.grids import number


class Claim(NamedTuple):
    text: str
    measured: str
    checks: list[bool | None]

    @property
    def verdict(self) -> str:
        if all(check is None for check in self.checks):
            return "too close to call"
        if any(self.checks):
            return "holds" if all(self.checks) else "partly"
        return "does not hold"


def is_lower(ours: Any, theirs: Any, name: str) -> bool | None:
    """Whether one summary row's mean is below another's, at the level of their intervals."""
    reach = math.hypot(*(row[f"{name}_high"] - row[name] for row in (ours, theirs)))
    lead = theirs[name] - ours[name]
    return bool(lead > 0) if abs(lead) > reach else None


def beats_all(rows: pd.DataFrame, by: list[str], agent: str, rivals: Iterable[str], name: str) -> list[bool | None]:
    """For each setting: true if the agent is clearly lowest, and false if some rival is clearly lower."""
    verdicts = []
    for _, setting in rows.groupby(by, sort=False):
        of = setting.set_index("agent").loc
        duels = [is_lower(of[agent], of[rival], name) for rival in rivals]
        verdicts.append(False if False in duels else all(duels) or None)
    return verdicts


def tally(checks: list[bool | None]) -> str:
    ahead, behind = checks.count(True), checks.count(False)
    return f"ahead in {ahead}, behind in {behind} and level in {len(checks) - ahead - behind} of {len(checks)} settings"


def span(values: Any) -> str:
    low, high = number(float(min(values))), number(float(max(values)))
    return low if low == high else f"{low} to {high}"
