"""Advice on shared items, wherever their scores and their order come from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.additions import with_verdicts_delta
from bandit_envs.evaluation.live.advice import Advice
from bandit_envs.evaluation.live.advice_draft import ONE_ARM, AdviceDraft
from bandit_envs.evaluation.live.intervals import Estimates, PairedEstimates
from bandit_envs.evaluation.live.noise import AssumedNoise
from bandit_envs.evaluation.live.paired_comparison import Findings, compare_on_items, growing_table
from bandit_envs.evaluation.live.scored_items import ScoredItems
from bandit_envs.evaluation.live.settings import problem_of
from bandit_envs.evaluation.live.wording import listed
from bandit_envs.game.guarantee import PROVED_ON_ITEMS, Assumption, proved
from bandit_envs.game.problem import POPULATION, Problem, table_cells
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.stopping.growing_certificate import GrowingTable
from bandit_envs.tables.reading import counted

_EXACT = proved("exact, with no chance of error, about the mean over these items", Assumption.SHARED_ITEMS)
_ALL_LISTED = "that the table lists every item"


def draft_on_items(
    scored: ScoredItems,
    arguments: Arguments,
    assumed: AssumedNoise,
    *,
    assumptions: Sequence[str] = (),
    conditions: Sequence[str] = (),
    leaders: Sequence[int] = (),
    added: int = 0,
) -> "PairedDraft":
    """`assumptions` and `conditions` are those of the source."""
    arguments = replace(arguments, paired=True, n_items=len(scored.items))
    problem = problem_of(arguments, len(scored.names), assumed.noise)
    assumptions = [each for each in (assumed.assumption, *assumptions) if each]
    findings = compare_on_items(
        scored, with_verdicts_delta(problem, added), minimize=arguments.minimize, leaders=leaders
    )
    if findings.is_exact:
        assumption = "; and ".join([_ALL_LISTED, *assumptions])
    else:
        assumption = guarantees.assumption(*assumptions, target=problem.target)
    growing = growing_table(scored, problem)
    estimates: Estimates = PairedEstimates(problem, added, scored.prefixes, scored.table.counts, scored.table.means)
    claim = _EXACT if findings.is_exact else PROVED_ON_ITEMS[problem.target]
    draft = PairedDraft(
        scored.table,
        findings.comparison,
        delta=problem.delta,
        epsilon=problem.epsilon,
        assumption=assumption,
        guarantee=guarantees.worded(claim, assumption, conditions, 0 if findings.is_exact else added),
        estimates=estimates if growing is None else _GrowingEstimates(problem, growing),
        bounds=problem.bounds,
        minimize=arguments.minimize,
        top=None if arguments.k is None else problem.k,
        scored=scored,
        problem=problem,
        findings=findings,
    )
    if assumed.objection:
        return draft.refuted(assumed.objection, assumed.remedy)
    return draft.withheld(ONE_ARM) if problem.n_arms == 1 else draft


@dataclass(frozen=True)
class _GrowingEstimates:
    """These intervals for a population hold however the table grows."""

    problem: Problem
    table: GrowingTable

    def of_means(self) -> Floats:
        assert self.problem.bounds is not None
        low, high = self.problem.bounds
        risk = self.problem.delta / (2 * self.problem.n_arms)
        return low + (high - low) * np.sort(np.column_stack([self.table.floors(risk), self.table.ceilings(risk)]))

    def of_differences(self, control: int) -> Floats:
        assert self.problem.bounds is not None
        low, high = self.problem.bounds
        risk = self.problem.delta / (2 * max(self.problem.n_arms - 1, 1))
        ends = [-self.table.most_behind(control, risk), self.table.most_ahead(control, risk)]
        return (high - low) * np.sort(np.column_stack(ends))

    def coverage(self, *, has_control: bool) -> str:
        return guarantees.coverage(self.problem, has_control=has_control)


@dataclass(frozen=True, kw_only=True)
class PairedDraft(AdviceDraft):
    scored: ScoredItems
    problem: Problem
    findings: Findings
    seed: int | None = None  # behind the order of the items

    def advice(self, control: str | None) -> Advice:
        return replace(
            super().advice(control),
            is_tied=bool(self.findings.tied),
            target=self.problem.target,
            scope=guarantees.scope(self.problem),
            is_exact=self._is_exact,
            table_cells=table_cells(self.problem),
            filled_cells=len(self.table.values),
            counted_cells=int(self._counted.sum()),
            seed=self.seed,
            next_cells=self._next_cells,
        )

    @property
    def _is_exact(self) -> bool:
        return self.findings.is_exact and self.comparison.is_settled

    @property
    def _empty_cells(self) -> int:
        return table_cells(self.problem) - len(self.table.values)

    @property
    def _counted(self) -> Ints:
        may_grow = self.scored.hashes is not None and self.problem.target == POPULATION
        return self.table.counts if self.findings.is_exact or may_grow else self.scored.depths

    @property
    def _next_cells(self) -> list[tuple[str, str]]:
        if self.objection or self.comparison.is_settled:
            return []
        return [(self.scored.names[arm], self.scored.items[place]) for arm, place in self.findings.next_cells]

    def _sample_next(self) -> list[str]:
        return [arm for arm, _ in Counter(arm for arm, _ in self._next_cells).most_common()]

    def _verdict(self) -> str:
        sentences = [super()._verdict()]
        if self.objection:
            return sentences[0]
        if self.findings.tied:
            tied = [self.table.names[arm] for arm in self.comparison.order if arm in self.findings.tied]
            place = "the lead" if self.top is None else f"the last place in the top {self.top}"
            sentences.append(f"On these items, {len(tied):,} arms tie for {place}: {listed(tied)}.")
        if not (self.comparison.is_settled or self._next_cells or self.reason):
            sentences.append("The arms in doubt have all their cells, so it takes more items, or a larger epsilon.")
        return " ".join(sentences)

    def _certainty(self) -> str:
        if not self._is_exact:
            return super()._certainty()
        if self._empty_cells:
            return f"whatever is in the {counted(self._empty_cells, 'empty cell')}"
        return "the table is full, so for certain"

    def _claim(self) -> str:
        could_tie = self.top is None and self._shortfall == 0 and (~self.comparison.ruled_out).sum() > 1
        return "no arm is better" if could_tie else super()._claim()

    def _arms(self) -> pd.DataFrame:
        return super()._arms().assign(counted=self._counted[self.comparison.order])
