"""A verdict as lines of text and as a table, for a terminal, a notebook or a page."""

from __future__ import annotations

from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from bandit_envs.evaluation.report.tables import Cell, TextTable
from bandit_envs.evaluation.text import number, one_line
from bandit_envs.evaluation.verdict.phrases import NAMED, interval_text, listed, mean_text, money, spent_text
from bandit_envs.game.guarantee import Kind
from bandit_envs.tables.reading import counted

if TYPE_CHECKING:
    from bandit_envs.evaluation.verdict.verdict import Verdict

_NAMED_CELLS = 10
_TIE = 4e-16  # Means this close, for their size, differ only by rounding.
_TOP_ARMS = 15
_LONGEST_NAME = 60
_NEIGHBOURS = 7  # An arm's mean is printed so that it differs from this many on each side.


def findings_of(verdict: Verdict) -> list[str]:
    """Return the lines that say what was found."""
    lines = [verdict._opening_line(), verdict.verdict, verdict.scope, verdict.note]
    if verdict.threshold is None and verdict.guarantee.kind is not Kind.NONE:
        lines.append(f"Ruled out: {listed(verdict.ruled_out)}.")
    elif verdict.threshold is not None and not verdict.decided:
        groups = {"Settled above": "above", "Settled below": "below", "Still open": None}
        for title, side in groups.items():
            if members := [name for name in verdict.intervals if verdict.settled.get(name) == side]:
                lines.append(f"{title}: {listed(members)}.")
    return list(filter(None, [*lines, _lift_line(verdict), _spent_line(verdict)]))


def _spent_line(verdict: Verdict) -> str:
    return "" if verdict.spent is None else f"Spent: {spent_text(verdict.spent, verdict.max_spend)}."


def _lift_line(verdict: Verdict) -> str:
    if verdict.control is None or verdict.leader not in (verdict.differences or {}):
        return ""
    low, high = (verdict.differences or {})[verdict.leader]
    control = one_line(verdict.control, 200)
    lift = f"exactly {number(low)}" if low == high else interval_text((low, high))
    line = f"The leader's mean minus that of the control, {control}: {lift}."
    if low <= 0 <= high and verdict.control in verdict.ruled_out:
        samples = verdict.arms.set_index("arm")["samples"][verdict.control]
        line += f" The control is ruled out, but its {samples:,} observations are too few to say by how much."
    return line


@singledispatch
def next_steps_of(verdict: Verdict) -> list[str]:
    """Return the lines that say what to do next."""
    lines = []
    if verdict.target is not None:
        lines += [cells_line(verdict), *_next_cells_lines(verdict)]
    elif verdict.sample_next:
        lines.append(f"Sample next: {listed(verdict.sample_next)}.")
    if verdict.more_samples:
        lines.append(f"If the means stay as they are, it will take roughly {verdict.more_samples:,} more observations.")
    elif verdict.is_tied and verdict.target is None:
        lines.append("The top arms are tied, so no number of observations may be enough. Give an epsilon.")
    return lines


def cells_line(verdict: Verdict) -> str:
    filled = verdict.filled_cells or 0
    line = (
        f"Cells filled: {filled:,} of {verdict.table_cells:,} ({number(100 * filled / (verdict.table_cells or 1))}%)."
    )
    if verdict.seed is not None and not verdict.is_exact and verdict.guarantee.kind is not Kind.NONE:
        line += f" Items count in a random order, from their labels and seed {verdict.seed}; keep both as they are."
    if waiting := filled - (verdict.counted_cells or 0):
        line += f" Cells that do not count yet, as their arm lacks an earlier item: {waiting:,}."
    return line


def _next_cells_lines(verdict: Verdict) -> list[str]:
    if not verdict.next_cells:
        return []
    lines = [f"  {one_line(arm, 60)} on {one_line(item, 100)}" for arm, item in verdict.next_cells[:_NAMED_CELLS]]
    if unnamed := len(verdict.next_cells) - len(lines):
        lines.append(f"  and {unnamed:,} more (all are in next_cells, also with --json)")
    return ["Score next, and then ask again:", *lines]


def leader_line(verdict: Verdict) -> str:
    top = verdict.arms.iloc[0]
    if not top["samples"]:
        return "Leader: none yet."
    mean = mean_text(top["mean"], verdict.arms["mean"].iloc[1:2])
    samples = counted(top["samples"], "observation" if verdict.target is None else "item")
    basis = "scored on" if np.isnan(top["mean"]) else f"with a mean of {mean} over"
    line = f"Leader: {one_line(verdict.leader, 200)}, {basis} {samples}."
    rest = verdict.arms.iloc[1:]
    level = rest["arm"][np.abs(rest["mean"] - top["mean"]) <= _TIE * abs(top["mean"])].tolist()
    is_told = verdict.target is not None and verdict.is_tied  # The verdict names the arms that tie on all items.
    return f"{line} It has the same mean as {listed(level)}." if level and not is_told else line


def lines_on_arms(verdict: Verdict) -> list[str]:
    shown = [name for name in list(verdict.intervals)[:NAMED] if verdict.counts[name]]
    prices = {name: f" (price {money(verdict.prices[name])})" if verdict.prices else "" for name in shown}
    return [f"  {listed([name])}{prices[name]}: {_arm_text(verdict, name)}" for name in shown]


def cost_line(verdict: Verdict) -> str:
    if verdict.table_cells is None:
        cost = f"Rewards paid for: {verdict.samples:,}."
    else:
        share = 100 * verdict.samples / verdict.table_cells
        cost = f"Paid for {verdict.samples:,} of the table's {verdict.table_cells:,} cells ({share:.3g}%)."
    cost += f" Lost, and counted against the claim: {verdict.lost:,}." if verdict.lost else ""
    cost += f" Clipped to the bounds: {verdict.clipped:,}." if verdict.clipped else ""
    return cost


def _arm_text(verdict: Verdict, name: str) -> str:
    count = counted(verdict.counts[name], "reward" if verdict.target is None else "item")
    mean = f"mean {mean_text(verdict.means[name], [])}"
    interval = f"interval {interval_text(verdict.intervals[name])}"
    if verdict.medians:
        return f"median {mean_text(verdict.medians[name], [])} and {mean} over {count}"
    if name not in verdict.gaps or verdict.counts[name] == verdict.counts[verdict._leaders[-1]]:
        return f"scored on {count}; {interval}" if np.isnan(verdict.means[name]) else f"{mean} over {count}, {interval}"
    gap = verdict.gaps[name]
    side = f"{abs(gap):.3g} {'ahead of' if (gap < 0) == verdict.minimize else 'behind'}" if gap else "level with"
    return f"scored on {count}, and there {side} {listed(verdict._leaders[-1:])}; {interval}"


def caution_on_means(verdict: Verdict) -> list[str]:
    """Explain a mean that is better than a leader's, since a reader would take it for a contradiction."""
    if not verdict._sentences.ranks_by_mean or verdict.target is not None or verdict.medians:
        return []
    sign = -1 if verdict.minimize else 1
    last = min(sign * verdict.means[name] for name in verdict._leaders)
    better = [
        name for name in list(verdict.intervals)[len(verdict._leaders) : NAMED] if sign * verdict.means[name] > last
    ]
    if not better:
        return []
    return [f"The mean of {listed(better)} looks better, but each mean is over that arm's own calls and times."]


@singledispatch
def table_of_arms(verdict: Verdict, most: int = _TOP_ARMS, longest_name: int = _LONGEST_NAME) -> TextTable:
    """Return the arms as a table of text, for a terminal, a notebook or a page."""
    arms = list(verdict.arms.head(most).itertuples())
    means = [arm.mean for arm in arms]
    columns = {
        "observations" if verdict.target is None else "cells filled": [f"{arm.samples:,}" for arm in arms],
        "mean": [_mean_among(means, place) for place in range(len(arms))],
    }
    if verdict.prices:
        columns = {"price": [money(verdict.prices[arm.arm]) for arm in arms]} | columns
    if verdict.medians:
        columns["median"] = [mean_text(verdict.medians[arm.arm], []) for arm in arms]
    else:
        columns["interval"] = [interval_text(verdict.intervals[arm.arm]) for arm in arms]
    if verdict.gaps and len({arm.samples for arm in arms}) > 1:  # The means are then over different items.
        gaps = [verdict.gaps.get(arm.arm) for arm in arms]
        columns["minus the leader, on the same items"] = ["" if gap is None else number(gap) for gap in gaps]
    if (differences := verdict.differences) is not None:
        columns["minus the control"] = [_difference_text(differences.get(arm.arm)) for arm in arms]
    if verdict.threshold is not None:
        columns["side"] = [verdict.settled.get(arm.arm, "open") for arm in arms]
    elif verdict.arms["possible_lead"].isna().all():
        columns["standing"] = [_standing_text(verdict, arm, "open") for arm in arms]
    else:
        columns["if best, leads by at most"] = [_standing_text(verdict, arm, number(arm.possible_lead)) for arm in arms]
    if "counted" in verdict.arms:
        columns["cells that count"] = [f"{arm.counted:,}" for arm in arms]
    elif verdict.FORECASTS:
        columns["needs about"] = [_need_text(arm.more_samples, verdict.is_tied) for arm in arms]
    rows = [
        [Cell(one_line(arm.arm, longest_name)), *(Cell(text, is_number=True) for text in texts)]
        for arm, *texts in zip(arms, *columns.values(), strict=True)
    ]
    title = "Arms" if len(arms) == len(verdict.arms) else f"The top {len(arms):,} of {len(verdict.arms):,} arms"
    return TextTable(title, ["arm", *columns], rows)


def _standing_text(verdict: Verdict, arm: Any, otherwise: str) -> str:
    if arm.Index < len(verdict._leaders) and arm.samples:
        return "leader"
    return "ruled out" if arm.ruled_out else otherwise


def _mean_among(means: list[float], place: int) -> str:
    return mean_text(means[place], means[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1])


def _difference_text(ends: tuple[float, float] | None) -> str:
    if ends is None:
        return "control"
    return number(ends[0]) if ends[0] == ends[1] else interval_text(ends)


def _need_text(more_samples: float | None, is_tied: bool) -> str:
    if more_samples is None:
        return "∞" if is_tied else "–"
    two_digits = float(f"{more_samples:.2g}")
    return f"{two_digits:,.0f}"
