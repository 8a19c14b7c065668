"""Names and numbers as advice and decisions put them."""

import math
from collections.abc import Iterable

from bandit_envs.evaluation.report.grids import number, one_line

NAMED = 5  # arms in a list; the rest are counted


def listed(names: list[str]) -> str:
    shown = "; ".join(one_line(name, 60) for name in names[:NAMED]) or "none"
    return shown + (f"; and {len(names) - NAMED:,} more" if len(names) > NAMED else "")


def as_list(answer: str | list[str]) -> list[str]:
    return [answer] if isinstance(answer, str) else answer


def mean_text(mean: float, others: Iterable[float]) -> str:
    return number(mean, unlike=others, least_digits=4)


def interval_text(ends: tuple[float, float]) -> str:
    low, high = ends
    if math.isinf(low) or math.isinf(high):
        return "unknown"
    if low == high:
        return "exact"
    return f"{number(low, unlike=[high])} to {number(high, unlike=[low])}"


def sides_lines(names: list[str], settled: dict[str, str]) -> list[str]:
    """Where the arms stand against a threshold."""
    groups = {"Settled above": "above", "Settled below": "below", "Still open": None}
    members = {title: [name for name in names if settled.get(name) == side] for title, side in groups.items()}
    return [f"{title}: {listed(arms)}." for title, arms in members.items() if arms]


def confidence(delta: float, *, is_approximate: bool) -> str:
    return f"{'approximately ' if is_approximate else ''}{100 * (1 - delta):.10g}% confidence"


def above_text(above: list[str], n_arms: int, threshold: float) -> str:
    if n_arms == 1:
        return f"the mean is {'above' if above else 'below'} {threshold:g}"
    if not above:
        return f"no arm is above {threshold:g}"
    verb = "is" if len(above) == 1 else "are"
    return f"{len(above):,} of the {n_arms:,} arms {verb} above {threshold:g} ({listed(above)})"
