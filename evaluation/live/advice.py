"""Advice, as facts and in plain words."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.evaluation.live.wording import interval_text, listed, mean_text, sides_lines
from bandit_envs.evaluation.report.grids import number, one_line
from bandit_envs.game.guarantee import Guarantee, Kind
from bandit_envs.tables.reading import counted

_NAMED_CELLS = 10
_TIE = 4e-16  # Means this close, for their size, differ only by rounding.
_UNSTATED = Guarantee("", Kind.NONE)


@dataclass(frozen=True, eq=False)
class Advice:
    """What `advise` says of the observations so far. `str` gives it in plain words.

    Attributes:
        leader: The name of the arm that leads.
        decided: Whether one may stop, with the guarantee below.
        shortfall: The most by which the best arm can beat the leader. NaN if nothing can be said.
        ruled_out: The arms that cannot be best, or in the top k, or that are settled below the threshold.
        sample_next: The arms that need more observations, those that need most first.
        more_samples: Roughly how many more observations it will take, if the means stay as they are. None if no number
            would do, or none is known.
        delta: The chance of a wrong verdict that was allowed.
        epsilon: How far from the best the leader may be and still be right.
        assumption: What the guarantee takes for granted about the data.
        reading: How the data were read.
        arms: A row for each arm, best first: arm, samples, mean, possible_lead, ruled_out and more_samples. On
            shared items also counted, as in `counted_cells`.
        guarantee: What holds for these data, and what that assumes.
        verdict: Whether one may stop, as a sentence.
        answer: If decided, the leader, or a list of the top k or of the arms above the threshold. Otherwise None.
        is_tied: Whether the top means are equal.
        note: What else to know before acting on it, or "".
        target: On shared items, "table" if this is about these items, or "population". Otherwise None, and the fields
            from `scope` to `next_cells` are None, False or empty.
        scope: The same, as a sentence.
        is_exact: Whether it is decided for certain: the table is full, or its empty cells cannot change the answer.
        table_cells: The number of arms times the number of items.
        filled_cells: Those that have a score.
        counted_cells: Those that the verdict rests on. Unless it is exact, an arm's cells count only as far as its
            first empty one, in the random order of the items.
        seed: What that order follows from.
        next_cells: A batch of empty cells to score, as (arm, item), the most useful first.
        intervals: The lowest and the highest that each arm's true mean can be, for all arms at once and at any time.
        differences: With a control, the same for each other arm's mean minus the control's. Otherwise None.
        control: The control's name, or None.
        coverage: How sure the intervals and the differences are, as a sentence.
        k: The size of the top that was asked for, or None.
        threshold: The bar that was asked about, or None.
        settled: With a threshold, "above" or "below" for each arm whose side is known, to within epsilon.
        minimize: Whether lower is better.
        periods: The number of periods within which the arms were compared, or None. An arm's mean is then weighted by
            all arms' traffic in its periods.
        clipped: The number of rewards that `clip` moved to a bound.

    Example:
        >>> import pandas as pd
        >>> from bandit_envs.evaluation import advise
        >>> advice = advise(pd.DataFrame({"arm": list("aaabbb"), "reward": [1, 1, 0, 0, 1, 0]}))
        >>> advice.leader, advice.decided, advice.answer
        ('a', False, None)
    """

    leader: str
    decided: bool
    shortfall: float
    ruled_out: list[str]
    sample_next: list[str]
    more_samples: int | None
    delta: float
    epsilon: float
    assumption: str
    reading: str
    arms: pd.DataFrame
    guarantee: Guarantee = _UNSTATED
    verdict: str = ""
    answer: Any = None
    is_tied: bool = False
    note: str = ""
    target: str | None = None
    scope: str = ""
    is_exact: bool = False
    table_cells: int | None = None
    filled_cells: int | None = None
    counted_cells: int | None = None
    seed: int | None = None
    next_cells: list[tuple[str, str]] = field(default_factory=list)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    differences: dict[str, tuple[float, float]] | None = None
    control: str | None = None
    coverage: str = ""
    k: int | None = None
    threshold: float | None = None
    settled: dict[str, str] = field(default_factory=dict)
    minimize: bool = False
    periods: int | None = None
    clipped: int = 0

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON: `arms` and `next_cells` are lists of rows, and NaN or infinity is None."""
        facts = {each.name: _finite(getattr(self, each.name)) for each in fields(self)}
        arms = [{key: _finite(value) for key, value in arm.items()} for arm in self.arms.to_dict("records")]
        cells = [{"arm": arm, "item": item} for arm, item in self.next_cells]
        ends = {"intervals": _as_lists(self.intervals), "differences": self.differences and _as_lists(self.differences)}
        return facts | ends | {"arms": arms, "guarantee": str(self.guarantee), "next_cells": cells}

    def __str__(self) -> str:
        return "\n".join([*findings_of(self), *next_steps_of(self), f"Guarantee: {self.guarantee}."])

    def _repr_html_(self) -> str:
        from bandit_envs.evaluation.live.display import advice_grid, in_a_notebook

        footnotes = [self.coverage, f"Guarantee: {self.guarantee}.", self.reading]
        return in_a_notebook([*findings_of(self), *next_steps_of(self)], advice_grid(self), footnotes)


def findings_of(advice: Advice) -> list[str]:
    """As lines."""
    lines = [advice.verdict, advice.scope, advice.note]
    if advice.threshold is None:
        ruled_out = "" if advice.guarantee.kind is Kind.NONE else f"Ruled out: {listed(advice.ruled_out)}."
        lines = [_leader_line(advice), *lines, ruled_out]
    elif not advice.decided:
        lines += sides_lines(advice.arms["arm"].tolist(), advice.settled)
    return list(filter(None, [*lines, _lift_line(advice)]))


def _lift_line(advice: Advice) -> str:
    if advice.control is None or advice.leader not in (advice.differences or {}):
        return ""
    low, high = (advice.differences or {})[advice.leader]
    control = one_line(advice.control, 200)
    lift = f"exactly {number(low)}" if low == high else interval_text((low, high))
    line = f"The leader's mean minus that of the control, {control}: {lift}."
    if low <= 0 <= high and advice.control in advice.ruled_out:
        samples = advice.arms.set_index("arm")["samples"][advice.control]
        line += f" The control is ruled out, but its {samples:,} observations are too few to say by how much."
    return line


def next_steps_of(advice: Advice) -> list[str]:
    """As lines."""
    lines = []
    if advice.target is not None:
        lines += [cells_line(advice), *_next_cells_lines(advice)]
    elif advice.sample_next:
        lines.append(f"Sample next: {listed(advice.sample_next)}.")
    if advice.more_samples:
        lines.append(f"If the means stay as they are, it will take roughly {advice.more_samples:,} more observations.")
    elif advice.is_tied and advice.target is None:
        lines.append("The top arms are tied, so no number of observations may be enough. Give an epsilon.")
    return lines


def cells_line(advice: Advice) -> str:
    filled = advice.filled_cells or 0
    line = f"Cells filled: {filled:,} of {advice.table_cells:,} ({number(100 * filled / (advice.table_cells or 1))}%)."
    if advice.seed is not None and not advice.is_exact and advice.guarantee.kind is not Kind.NONE:
        line += f" Items count in a random order, from their labels and seed {advice.seed}; keep both as they are."
    if waiting := filled - (advice.counted_cells or 0):
        line += f" Cells that do not count yet, as their arm lacks an earlier item: {waiting:,}."
    return line


def _next_cells_lines(advice: Advice) -> list[str]:
    if not advice.next_cells:
        return []
    lines = [f"  {one_line(arm, 60)} on {one_line(item, 100)}" for arm, item in advice.next_cells[:_NAMED_CELLS]]
    if unnamed := len(advice.next_cells) - len(lines):
        lines.append(f"  and {unnamed:,} more (all are in next_cells, also with --json)")
    return ["Score next, and then ask again:", *lines]


def _leader_line(advice: Advice) -> str:
    top = advice.arms.iloc[0]
    if not top["samples"]:
        return "Leader: none yet."
    mean = mean_text(top["mean"], advice.arms["mean"].iloc[1:2])
    samples = counted(top["samples"], "observation" if advice.target is None else "item")
    line = f"Leader: {one_line(advice.leader, 200)}, with a mean of {mean} over {samples}."
    rest = advice.arms.iloc[1:]
    level = rest["arm"][np.abs(rest["mean"] - top["mean"]) <= _TIE * abs(top["mean"])].tolist()
    is_told = advice.target is not None and advice.is_tied  # The verdict names the arms that tie on all items.
    return f"{line} It has the same mean as {listed(level)}." if level and not is_told else line


def _as_lists(intervals: dict[str, tuple[float, float]]) -> dict[str, list[float | None]]:
    return {name: [_finite(end) for end in ends] for name, ends in intervals.items()}


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
