"""A full table's own answer is just arithmetic, so advice on one also says whether that would hold on new items."""

from dataclasses import replace
from typing import Any

import numpy as np

from bandit_envs.evaluation.verdict.findings import DECIDED, Findings
from bandit_envs.evaluation.verdict.from_tables import observe_grid
from bandit_envs.evaluation.verdict.goal import AdviceOptions
from bandit_envs.evaluation.verdict.judging import judge
from bandit_envs.evaluation.verdict.phrases import confidence, rounded_up
from bandit_envs.game.guarantee import POPULATION
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.top_k import TopK
from bandit_envs.tables.grid import Grid


def with_a_word_on_new_items(findings: Findings, grid: Grid, asked: AdviceOptions, count_columns: Any) -> Findings:
    """Put the same leaders to the test for the population. Any other findings stay as they are."""
    is_arithmetic = findings.cells is not None and findings.cells.is_exact and not np.isnan(grid.scores).any()
    has_a_lead = asked.asked.name in (BestArm.name, TopK.name) and len(findings.leaders) < len(grid.names)
    if not (is_arithmetic and has_a_lead):
        return findings
    goal = replace(asked, target=POPULATION)
    observations = observe_grid(grid, goal, count_columns, is_asked_for=True, seed=asked.seed)
    if observations.objection:
        return _with(findings, None, "To learn whether the lead would hold on new items, give --bounds.")
    wider = judge(observations, findings.leaders.tolist())
    sureness = confidence(asked.delta, is_approximate=False)
    doubt = "The lead may not hold on new items of this kind"
    if wider.outcome != DECIDED:
        threat = f"another arm could be ahead there by up to {rounded_up(wider.largest_lead)}"
        return _with(findings, False, f"{doubt}: with {sureness}, {threat}.")
    if set(wider.leaders.tolist()) != set(findings.leaders.tolist()):  # Within an epsilon, it may prove other arms.
        return _with(findings, False, f"{doubt}.")
    allowance = f", to within {asked.epsilon:g}" if asked.epsilon else ""
    return _with(findings, True, f"With {sureness}, the lead would also hold on new items of this kind{allowance}.")


def _with(findings: Findings, holds: bool | None, sentence: str) -> Findings:
    return replace(findings, holds_on_new_items=holds, note=f"{sentence} {findings.note}".strip())
