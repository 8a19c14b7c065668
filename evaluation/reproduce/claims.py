"""A claim's verdict, computed from a check in each setting: true, false, or None where noise could explain it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from bandit_envs.evaluation.text import number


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


def is_lower(ours: pd.Series, theirs: pd.Series, name: str) -> bool | None:
    """Return whether one summary row's mean is below another's, at the level of their intervals."""
    reach = math.hypot(*(row[f"{name}_high"] - row[name] for row in (ours, theirs)))
    lead = theirs[name] - ours[name]
    return bool(lead > 0) if abs(lead) > reach else None


def beats_all(rows: pd.DataFrame, by: list[str], agent: str, rivals: Iterable[str], name: str) -> list[bool | None]:
    """Check each setting: true if the agent is clearly lowest, and false if some rival is clearly lower."""
    verdicts: list[bool | None] = []
    for _, setting in rows.groupby(by, sort=False):
        of = setting.set_index("agent").loc
        duels = [is_lower(of[agent], of[rival], name) for rival in rivals]
        if False in duels:
            verdicts.append(False)
        elif all(duels):
            verdicts.append(True)
        else:
            verdicts.append(None)
    return verdicts


def tally(checks: list[bool | None]) -> str:
    ahead = checks.count(True)
    behind = checks.count(False)
    level = len(checks) - ahead - behind
    return f"ahead in {ahead}, behind in {behind} and level in {level} of {len(checks)} settings"


def span(values: pd.Series) -> str:
    low = number(float(min(values)))
    high = number(float(max(values)))
    return low if low == high else f"{low} to {high}"
