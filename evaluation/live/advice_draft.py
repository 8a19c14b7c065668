"""From a comparison of the arms, and its guarantee, to the advice that a user reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bandit_envs.evaluation.live.advice import Advice, listed
from bandit_envs.evaluation.live.comparison import Comparison
from bandit_envs.game.guarantee import Guarantee, Kind
from bandit_envs.tables.table import Table


@dataclass(frozen=True)
class AdviceDraft:
    table: Table
    comparison: Comparison
    delta: float
    epsilon: float
    assumption: str
    guarantee: Guarantee
    objection: str = ""  # why there is no verdict
    reason: str = ""  # a study's, for going on or for stopping without a proof
    top: int | None = None  # a study's k

    def advice(self) -> Advice:
        names = self.table.names
        order, out, _, more, is_settled = self.comparison
        wanted = np.lexsort((-more, self.table.counts > 0))
        return Advice(
            leader=names[order[0]],
            decided=is_settled,
            shortfall=self._shortfall,
            ruled_out=[names[arm] for arm in order if out[arm]],
            sample_next=[] if self.objection else [names[arm] for arm in wanted if more[arm] != 0],
            more_samples=int(float(f"{more.sum():.2g}")) if np.isfinite(more.sum()) else None,
            delta=self.delta,
            epsilon=self.epsilon,
            assumption=self.assumption,
            reading=self.table.reading,
            arms=self._arms(),
            guarantee=self.guarantee,
            verdict=self._verdict(),
            answer=None if not is_settled else names[order[0]] if self.top is None else self._picks,
            is_tied=bool(np.isinf(more).any()),
        )

    @property
    def _shortfall(self) -> float:
        return float(self.comparison.possible_leads.max())

    @property
    def _picks(self) -> list[str]:
        return [self.table.names[arm] for arm in self.comparison.order[: self.top or 1]]

    def _verdict(self) -> str:
        confidence = f"with {100 * (1 - self.delta):.10g}% confidence"
        if self.objection:
            return f"No verdict: {self.objection}."
        if self.comparison.is_settled and self.reason:
            return f"The study has ended, with the answer {listed(self._picks)}. {self.reason}"
        if self.comparison.is_settled:
            stop = "You may stop"
            if self.guarantee.kind is Kind.CONDITIONAL:
                stop += ", if the guarantee's condition holds"
            return f"{stop}: {confidence}, {self._claim()} (epsilon {self.epsilon:g})."
        if self.table.empty_arms:
            return f"Do not stop yet: nothing is known about {listed(self.table.empty_arms)}."
        if self.reason:
            return f"Do not stop yet: the study has not decided. {self.reason}"
        return (
            f"Do not stop yet: {confidence}, another arm could still beat it by up to {self._shortfall:.3g}, "
            f"and epsilon allows {self.epsilon:g}."
        )

    def _claim(self) -> str:
        if self.top is not None:
            return f"the top {self.top}, to within epsilon, are {listed(self._picks)}"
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
