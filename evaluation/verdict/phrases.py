"""Names and numbers as a verdict puts them."""

import math
from collections.abc import Iterable

import numpy as np

from bandit_envs.evaluation.text import number, one_line

NAMED = 5  # A list names this many arms, and counts the rest.


def listed(names: list[str]) -> str:
    shown = "; ".join(one_line(name, 60) for name in names[:NAMED]) or "none"
    return shown + (f"; and {len(names) - NAMED:,} more" if len(names) > NAMED else "")


def mean_text(mean: float, others: Iterable[float]) -> str:
    return number(mean, unlike=others, least_digits=4)


def money(amount: float) -> str:
    """Prices come in any unit, so this shows neither a currency nor a fixed number of decimals."""
    return (
        number(amount, least_digits=4)
        if amount >= 1
        else np.format_float_positional(amount, 4, fractional=False, trim="-")
    )


def spent_text(spent: float, max_spend: float | None) -> str:
    return money(spent) + ("" if max_spend is None else f" of at most {money(max_spend)}")


def interval_text(ends: tuple[float, float]) -> str:
    low, high = ends
    if math.isinf(low) or math.isinf(high):
        return "unknown"
    if low == high:
        return "exact"
    return f"{number(low, unlike=[high])} to {number(high, unlike=[low])}"


def confidence(delta: float, *, is_approximate: bool) -> str:
    return f"{'approximately ' if is_approximate else ''}{100 * (1 - delta):.10g}% confidence"


def capitalised(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


def rounded_up(bound: float) -> str:
    """Keep three digits of an upper bound, which would claim too much if it were rounded down."""
    nearest = f"{bound:.3g}"
    if float(nearest) >= bound * (1 - 1e-12):
        return nearest
    return f"{float(nearest) + 10 ** (math.floor(math.log10(bound)) - 2):.3g}"
