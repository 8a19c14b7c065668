"""Advice on a table with periods, in words."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.advice import Advice
from bandit_envs.evaluation.live.advice_draft import AdviceDraft
from bandit_envs.evaluation.live.period_comparison import (
    PeriodIntervals,
    compare_within_periods,
    order_within_periods,
    periods_shared_with,
    weighted_means,
)
from bandit_envs.evaluation.live.wording import listed
from bandit_envs.game.problem import Problem
from bandit_envs.stopping.periods import PeriodStats
from bandit_envs.tables.reading import counted


def draft_within_periods(pooled: AdviceDraft, problem: Problem, *, is_withheld: bool) -> "PeriodDraft":
    """Compare the arms within the table's periods. Even without a verdict, the order and the means allow for those."""
    table = pooled.table
    assert table.periods is not None
    blocks = table.periods
    stats = PeriodStats(blocks.arms, blocks.groups, blocks.counts, blocks.means, blocks.variances)
    if is_withheld:
        comparison = pooled.comparison._replace(
            order=order_within_periods(stats, table.counts, minimize=pooled.minimize)
        )
    else:
        comparison = compare_within_periods(stats, table.counts, problem, minimize=pooled.minimize)
    draft = PeriodDraft(**{each.name: getattr(pooled, each.name) for each in fields(pooled)}, stats=stats)
    return replace(draft, comparison=comparison, estimates=_PeriodEstimates(problem, stats))


class _PeriodEstimates(PeriodIntervals):
    def coverage(self, *, has_control: bool) -> str:
        scope = "An interval is for an arm's weighted mean over its periods so far"
        scope += ", and a difference is taken within the periods that both arms have." if has_control else "."
        return f"{scope} {guarantees.coverage(self.problem, has_control=has_control)}"


@dataclass(frozen=True, kw_only=True)
class PeriodDraft(AdviceDraft):
    stats: PeriodStats

    def advice(self, control: str | None) -> Advice:
        n_periods = len(np.unique(self.stats.periods))
        note = f"The arms are compared within {counted(n_periods, 'period')}"
        note += ", and each mean weighs its periods by all arms' traffic." if n_periods > 1 else "."
        if len(self.stats.arms) < n_periods * np.count_nonzero(self.table.counts):
            note += " Not every arm has every period, so the order of the means may not be that of the arms."
        return replace(super().advice(control), periods=n_periods, note=note)

    def _verdict(self) -> str:
        if self.objection or self.comparison.is_settled or self.table.empty_arms:
            return super()._verdict()
        names = self.table.names
        leaders, rivals = np.split(self.comparison.order, [self.top or 1])
        is_unmet = (periods_shared_with(self.stats, leaders[-1], len(names)) == 0) & ~self.comparison.ruled_out
        if unmet := [names[arm] for arm in rivals[is_unmet[rivals]]]:
            return (
                f"Do not stop yet: {listed([names[leaders[-1]]])} shares no period with {listed(unmet)}, so the time "
                "could explain any difference. Run them side by side or, if the time has no effect, give "
                "--period-column ''."
            )
        return super()._verdict()

    def _arms(self) -> pd.DataFrame:
        return super()._arms().assign(mean=weighted_means(self.stats, len(self.table.names))[self.comparison.order])
