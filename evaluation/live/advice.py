"""Advice, as facts and in plain words."""

import math
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from bandit_envs.evaluation.report.grids import number, one_line
from bandit_envs.game.guarantee import Guarantee, Kind

_NAMED = 5  # arms in a list; the rest are counted
_UNSTATED = Guarantee("", Kind.NONE)


@dataclass(frozen=True, eq=False)
class Advice:
    """`str` gives it in plain words."""

    leader: str
    decided: bool  # whether one may stop, with the guarantee below
    shortfall: float  # the most by which the best arm can beat the leader; NaN if nothing can be said
    ruled_out: list[str]
    sample_next: list[str]  # the arms that need more observations, those that need most first
    more_samples: int | None  # roughly, if the means stay as they are; None if no number would do, or none is known
    delta: float
    epsilon: float
    assumption: str
    reading: str
    arms: pd.DataFrame  # best first: arm, samples, mean, possible_lead, ruled_out, more_samples
    guarantee: Guarantee = _UNSTATED  # what holds for these data, and what that assumes
    verdict: str = ""  # whether one may stop, as a sentence
    answer: Any = None  # if decided, the leader, or the top k of a study that asked for them
    is_tied: bool = False  # whether the top means are equal

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON, where a number that is not finite is None."""
        facts = {each.name: _finite(getattr(self, each.name)) for each in fields(self)}
        arms = [{key: _finite(value) for key, value in arm.items()} for arm in self.arms.to_dict("records")]
        return facts | {"arms": arms, "guarantee": str(self.guarantee)}

    def __str__(self) -> str:
        lines = [self._leader_line(), self.verdict, f"Ruled out: {listed(self.ruled_out)}."]
        if self.sample_next:
            lines.append(f"Sample next: {listed(self.sample_next)}.")
        if self.more_samples:
            lines.append(
                f"If the means stay as they are, it will take roughly {self.more_samples:,} more observations."
            )
        elif self.is_tied:
            lines.append("The top arms are tied, so no number of observations may be enough. Give an epsilon.")
        return "\n".join([*lines, f"Guarantee: {self.guarantee}."])

    def _leader_line(self) -> str:
        top = self.arms.iloc[0]
        if not top["samples"]:
            return "Leader: none yet."
        mean = mean_text(top["mean"], self.arms["mean"].iloc[1:2])
        return f"Leader: {one_line(self.leader, 200)}, with a mean of {mean} over {top['samples']:,} observations."


def mean_text(mean: float, others: pd.Series) -> str:
    return number(mean, unlike=others, least_digits=4)


def listed(names: list[str]) -> str:
    shown = "; ".join(one_line(name, 60) for name in names[:_NAMED]) or "none"
    return shown + (f"; and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
