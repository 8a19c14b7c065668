"""Advice, as facts and in plain words."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from bandit_envs.evaluation.report.grids import number, one_line
from bandit_envs.game.guarantee import Guarantee, Kind
from bandit_envs.tables.reading import counted

_NAMED = 5  # arms in a list; the rest are counted
_NAMED_CELLS = 10
_UNSTATED = Guarantee("", Kind.NONE)


@dataclass(frozen=True, eq=False)
class Advice:
    """What `advise` says of the observations so far. `str` gives it in plain words.

    Attributes:
        leader: The name of the arm that leads.
        decided: Whether one may stop, with the guarantee below.
        shortfall: The most by which the best arm can beat the leader. NaN if nothing can be said.
        ruled_out: The arms that cannot be best.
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
        answer: If decided, the leader, or the top k if they were asked for. Otherwise None.
        is_tied: Whether the top means are equal.
        note: What else to know before acting on it, or "".
        target: On shared items, "table" if this is about these items, or "population". Otherwise None, and the rest
            are None or empty too.
        scope: The same, as a sentence.
        is_exact: Whether it is decided for certain: the table is full, or its empty cells cannot change the answer.
        table_cells: The number of arms times the number of items.
        filled_cells: Those that have a score.
        counted_cells: Those that the verdict rests on. Unless it is exact, an arm's cells count only as far as its
            first empty one, in the random order of the items.
        seed: What that order follows from.
        next_cells: A batch of empty cells to score, as (arm, item), the most useful first.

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

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON: `arms` and `next_cells` are lists of rows, and NaN or infinity is None."""
        facts = {each.name: _finite(getattr(self, each.name)) for each in fields(self)}
        arms = [{key: _finite(value) for key, value in arm.items()} for arm in self.arms.to_dict("records")]
        cells = [{"arm": arm, "item": item} for arm, item in self.next_cells]
        return facts | {"arms": arms, "guarantee": str(self.guarantee), "next_cells": cells}

    def __str__(self) -> str:
        lines = [self._leader_line(), self.verdict, self.scope, self.note, f"Ruled out: {listed(self.ruled_out)}."]
        if self.target is not None:
            lines += [self._cells_line(), *self._next_cells_lines()]
        elif self.sample_next:
            lines.append(f"Sample next: {listed(self.sample_next)}.")
        if self.more_samples:
            lines.append(
                f"If the means stay as they are, it will take roughly {self.more_samples:,} more observations."
            )
        elif self.is_tied and self.target is None:
            lines.append("The top arms are tied, so no number of observations may be enough. Give an epsilon.")
        return "\n".join([*filter(None, lines), f"Guarantee: {self.guarantee}."])

    def _cells_line(self) -> str:
        filled = self.filled_cells or 0
        line = f"Cells filled: {filled:,} of {self.table_cells:,} ({number(100 * filled / (self.table_cells or 1))}%)."
        if self.seed is not None and not self.is_exact:
            line += f" Items count in a random order, from their labels and seed {self.seed}; keep both as they are."
        if waiting := filled - (self.counted_cells or 0):
            line += f" Cells that do not count yet, as their arm lacks an earlier item: {waiting:,}."
        return line

    def _next_cells_lines(self) -> list[str]:
        if not self.next_cells:
            return []
        lines = [f"  {one_line(arm, 60)} on {one_line(item, 100)}" for arm, item in self.next_cells[:_NAMED_CELLS]]
        if unnamed := len(self.next_cells) - len(lines):
            lines.append(f"  and {unnamed:,} more (all are in next_cells, also with --json)")
        return ["Score next, and then ask again:", *lines]

    def _leader_line(self) -> str:
        top = self.arms.iloc[0]
        if not top["samples"]:
            return "Leader: none yet."
        mean = mean_text(top["mean"], self.arms["mean"].iloc[1:2])
        samples = counted(top["samples"], "observation" if self.target is None else "item")
        return f"Leader: {one_line(self.leader, 200)}, with a mean of {mean} over {samples}."


def mean_text(mean: float, others: pd.Series) -> str:
    return number(mean, unlike=others, least_digits=4)


def listed(names: list[str]) -> str:
    shown = "; ".join(one_line(name, 60) for name in names[:_NAMED]) or "none"
    return shown + (f"; and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
