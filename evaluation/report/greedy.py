"""A policy that was trained by sampling its actions can fail when it always takes the likeliest. A report says so."""

import pandas as pd

from bandit_envs.evaluation.storage.records import EntryKey, EntryRecord
from bandit_envs.inputs.specs import parse_spec

_MANY_UNDECIDED = 0.1
_MANY_WRONG = 0.5
_FAR_WORSE = 2  # A risk is far worse at this many times the least,
_NOTABLE_RISK = 0.1  # unless it is below this.


def notes_on_greedy_play(summary: pd.DataFrame, entries: dict[EntryKey, EntryRecord]) -> list[str]:
    """Return one note for each greedy model that did badly on some problem of the summary."""
    notes: dict[str, str] = {}
    for row in summary.itertuples():
        entry = entries[EntryKey(row.problem, row.agent)]
        if _plays_greedily(entry) and (fault := _fault(row, summary, is_proved=entry.claims_delta)):
            notes.setdefault(
                row.agent,
                f"{row.agent} played greedily, and {fault}. A model can do far better when it samples its actions, "
                "as in training: try sb3,path=FILE,deterministic=false.",
            )
    return list(notes.values())


def _plays_greedily(entry: EntryRecord) -> bool:
    if not (entry.spec and entry.is_built_in):
        return False
    name, parameters = parse_spec(entry.spec)
    return name in ("sb3", "learned") and bool(parameters.get("deterministic", True))


def _fault(row: pd.Series, summary: pd.DataFrame, *, is_proved: bool) -> str:
    """A proof costs pulls, so a proved model's risk is no sign of a fault."""
    if row.undecided_rate >= _MANY_UNDECIDED:
        return f"gave no answer in {row.undecided_rate:.0%} of its episodes"
    if row.error_rate >= _MANY_WRONG:
        return f"was wrong in {row.error_rate:.0%} of its episodes"
    rivals = summary[summary["problem"] == row.problem]
    best = rivals.loc[rivals["risk"].idxmin()]
    if not is_proved and row.risk > max(_FAR_WORSE * best.risk, _NOTABLE_RISK):
        return f"has a risk of {row.risk:.3g}, where {best.agent} has {best.risk:.3g}"
    return ""
