"""From a comparison of the arms, and its guarantee, to the advice that a user reads."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.advice import Advice
from bandit_envs.evaluation.live.comparison import Comparison
from bandit_envs.evaluation.live.intervals import Estimates, Intervals, NoEstimates, by_name
from bandit_envs.evaluation.live.rules import Sides
from bandit_envs.evaluation.live.wording import above_text, confidence, listed
from bandit_envs.game.guarantee import Guarantee, Kind
from bandit_envs.inputs import checks
from bandit_envs.tables.reading import counted
from bandit_envs.tables.table import Table

ONE_ARM = "there is only one arm, so it has nothing to beat"
_TOO_FEW = "With so few observations, every interval still spans all possible rewards."


class _NoIntervals(NoEstimates):
    def coverage(self, *, has_control: bool) -> str:
        return "There are no intervals, since they would rest on the same assumptions as a verdict."


@dataclass(frozen=True)
class AdviceDraft:
    """All that advice says, before the arms are named and the verdict is put in words."""

    table: Table
    comparison: Comparison
    delta: float
    epsilon: float
    assumption: str
    guarantee: Guarantee
    estimates: Estimates
    objection: str = ""  # why there is no verdict
    remedy: str = ""  # what would give one
    reason: str = ""  # a study's, for going on or for stopping without a proof
    top: int | None = None  # k, if the top k are asked for
    note: str = ""
    threshold: float | None = None
    minimize: bool = False
    bounds: tuple[float, float] | None = None
    doubt: str = ""  # which arms take part in no verdict under unknown noise, and why

    def withheld(self, objection: str, remedy: str = "") -> Self:
        comparison = self.comparison.without_claims()
        guarantee = guarantees.withheld(objection)
        return replace(self, comparison=comparison, guarantee=guarantee, objection=objection, remedy=remedy)

    def refuted(self, objection: str, remedy: str = "") -> Self:
        """Withhold the intervals with the verdict, since they rest on the same assumption."""
        return replace(self.withheld(objection, remedy), estimates=_NoIntervals(len(self.table.names)))

    def advice(self, control: str | None) -> Advice:
        names = self.table.names
        comparison = self.comparison
        intervals = self.estimates.of_means()
        coverage = self.estimates.coverage(has_control=control is not None)
        if self.bounds is not None and (intervals == self.bounds).all() and np.ptp(self.bounds):
            coverage = f"{_TOO_FEW} {coverage}"
        return Advice(
            leader=names[comparison.order[0]],
            decided=comparison.is_settled,
            shortfall=self._shortfall,
            ruled_out=[names[arm] for arm in comparison.order if comparison.ruled_out[arm]],
            sample_next=self._sample_next(),
            more_samples=self._more_samples(),
            delta=self.delta,
            epsilon=self.epsilon,
            assumption=self.assumption,
            reading=self.table.reading,
            arms=self._arms(),
            guarantee=self.guarantee,
            verdict=self._verdict(),
            answer=self._answer(),
            is_tied=bool(np.isinf(comparison.more_samples).any()),
            note=self.note,
            intervals=by_name(names, intervals, comparison.order),
            differences=None if control is None else self._differences(control),
            control=control,
            coverage=coverage,
            k=self.top,
            threshold=self.threshold,
            settled={} if comparison.sides is None else comparison.sides.named(names),
            minimize=self.minimize,
        )

    def _differences(self, control: str) -> Intervals:
        names = self.table.names
        place = names.index(checks.choice("control", control, names))
        order = self.comparison.order
        return by_name(names, self.estimates.of_differences(place), order[order != place])

    @property
    def _shortfall(self) -> float:
        return float(self.comparison.possible_leads.max())

    @property
    def _picks(self) -> list[str]:
        order = self.comparison.order
        sides = self.comparison.sides
        return [
            self.table.names[arm] for arm in (order[: self.top or 1] if sides is None else order[sides.is_above[order]])
        ]

    def _answer(self) -> str | list[str] | None:
        if not self.comparison.is_settled:
            return None
        return self._picks[0] if self.top is None and self.threshold is None else self._picks

    def _sample_next(self) -> list[str]:
        """Arms without observations come first, and then those that need most."""
        if self.objection:
            return []
        more = self.comparison.more_samples
        order = np.lexsort((-more, self.table.counts > 0))
        return [self.table.names[arm] for arm in order if more[arm] != 0]

    def _more_samples(self) -> int | None:
        """To two digits, since it is a rough forecast."""
        total = self.comparison.more_samples.sum()
        return int(float(f"{total:.2g}")) if np.isfinite(total) else None

    def _verdict(self) -> str:
        if self.objection:
            return f"No verdict: {self.objection}." + (self.remedy and f" {self.remedy}.")
        if self.comparison.is_settled and self.reason:
            return f"The study has ended, with the answer {listed(self._picks)}. {self.reason}"
        if self.comparison.is_settled:
            stop = "You may stop"
            if self.guarantee.kind is Kind.CONDITIONAL:
                stop += ", if the guarantee's condition holds"
            return f"{stop}: {self._certainty()}, {self._claim()} (epsilon {self.epsilon:g})."
        if self.table.empty_arms:
            return f"Do not stop yet: nothing is known about {listed(self.table.empty_arms)}."
        if self.doubt:
            return f"Do not stop yet: {self.doubt}."
        if self.reason:
            return f"Do not stop yet: the study has not decided. {self.reason}"
        if self.comparison.sides is not None:
            return f"Do not stop yet: {self._open_sides(self.comparison.sides)} (epsilon {self.epsilon:g})."
        if np.isnan(self._shortfall):
            return f"Do not stop yet: the top {self.top} are not known {self._certainty()} (epsilon {self.epsilon:g})."
        whom = "it" if self.top is None else f"one of the top {self.top}"
        return (
            f"Do not stop yet: {self._certainty()}, another arm could still beat {whom} by up to "
            f"{self._shortfall:.3g}, and epsilon allows {self.epsilon:g}."
        )

    def _open_sides(self, sides: Sides) -> str:
        if open_arms := int((~sides.is_settled).sum()):
            return (
                f"{self._certainty()}, {counted(open_arms, 'arm')} could still be on either side of {self.threshold:g}"
            )
        return "each arm is settled by a test of its own, and the test of the whole answer needs a little more"

    def _certainty(self) -> str:
        return f"with {confidence(self.delta, is_approximate=self.guarantee.kind is Kind.APPROXIMATE)}"

    def _claim(self) -> str:
        slack = ", to within epsilon" if self.epsilon else ""
        if self.threshold is not None:
            return above_text(self._picks, len(self.table.names), self.threshold) + slack
        if self.top is not None:
            return f"the top {self.top} are {listed(self._picks)}{slack}"
        return "it is the best" if self._shortfall == 0 else f"it is within {self._shortfall:.3g} of the best"

    def _arms(self) -> pd.DataFrame:
        more = [int(each) if np.isfinite(each) else None for each in self.comparison.more_samples]
        columns = {
            "arm": pd.Series(self.table.names, dtype=object),
            "samples": self.table.counts,
            "mean": self.table.means,
            "possible_lead": self.comparison.possible_leads,
            "ruled_out": self.comparison.ruled_out,
            "more_samples": pd.Series(more, dtype=object),
        }
        return pd.DataFrame(columns).iloc[self.comparison.order].reset_index(drop=True)
