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
        arms: A row for each arm, best first: arm, samples, mean, possible_lead, ruled_out and more_samples.
        guarantee: What holds for these data, and what that assumes.
        verdict: Whether one may stop, as a sentence.
        answer: If decided, the leader, or the top k of a study that asked for them. Otherwise None.
        is_tied: Whether the top means are equal.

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

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON: `arms` is a list of rows, and a number that is not finite is None."""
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
