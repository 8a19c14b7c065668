"""The tables of a run's summary: all measures of one problem, and one measure of all problems."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.analysis.leaderboard import CAVEATS, FLAG_ALPHA, TOLD, TOO_WRONG
from bandit_envs.evaluation.analysis.summary import MEAN_OF, effort_of, has_values, rows_of
from bandit_envs.evaluation.report.tables import (
    Cell,
    TextTable,
    agent_cell,
    duration,
    estimate,
    guarantee_cell,
    percentage,
    plus_minus,
    with_errors,
)
from bandit_envs.evaluation.storage.records import EntryKey
from bandit_envs.evaluation.text import number
from bandit_envs.game.design import SharedItems
from bandit_envs.game.guarantee import Kind
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks

if TYPE_CHECKING:
    from bandit_envs.evaluation.report.results import Results

# These columns of the summary are shown, under these titles.
_FIXED_BUDGET = {
    "mean_regret": "regret",
    "precision": "precision",
    "misidentification_rate": "misidentified",
    "explore_k_rate": "Explore-K met",
    "mean_max_pulls": "busiest arm",
    "mean_samples": "mean samples",
    "mean_spent": "mean spent",
}
_STOPPING_TIMES = {
    "mean_spent": "mean spent",
    "mean_samples": "mean samples",
    "p90_samples": "90% stop by",
    "samples_per_h1": "samples / H1",
    "ratio_to_bound": "/ lower bound",
}
_CELLS_PAID = {
    "target": "target",
    "mean_spent": "mean spent",
    "mean_samples": "mean cells",
    "share_of_table": "share of table",
    "p90_samples": "90% stop by",
}
_SHARE_ABOVE = {"median_samples": 0.5, "p90_samples": 0.1}  # This share of the episodes lies above each quantile.
_HIGHER_IS_BETTER = ("precision", "explore_k_rate", "top_answer_rate")
_KEY = (
    "{measure}, with 95% intervals. Bold is the best of a row, among the entries that are not marked or set apart. "
    "≥: some episodes were undecided. †: the error is significantly above delta."
)


class _Group(NamedTuple):
    """Agents that are ranked together."""

    title: str
    agents: list[str]
    ranked_by: list[str]


def summary_tables(results: Results, problem: str) -> list[TextTable]:
    rows = rows_of(results.summary, problem)
    if rows.empty:
        return []
    rows = rows.assign(claims_delta=rows["claims_delta"] & results.contest.holds_claims)
    possible = _titles(results, problem, rows) | {"mean_seconds": "CPU time"}
    titles = {name: title for name, title in possible.items() if has_values(rows, name)}
    if results.problems[problem].problem.fixed_budget:  # Errors and undecided episodes are shown, but are no fault.
        rows = rows.assign(claims_delta=False, samples_are_lower_bound=False)
    tables = []
    for group in _groups(results, problem, list(rows["agent"])):
        if group.agents:
            ranked = rows[rows["agent"].isin(group.agents)].sort_values(group.ranked_by)
            cells = [_cells(results, row, rows, list(titles)) for _, row in ranked.iterrows()]
            header = ["agent", "guarantee", "episodes", *titles.values()]
            tables.append(TextTable(group.title, header, cells, prints_title=True))
    return tables


def _groups(results: Results, problem: str, agents: list[str]) -> list[_Group]:
    """Agents with a guarantee are ranked by what they paid and the others by risk or regret, in tables of their own.

    A suite that holds nobody to delta ranks all by its own measure. Agents that are told more always stand apart.
    """
    guarantees = {agent: results.entries[EntryKey(problem, agent)].guarantee for agent in agents}
    told = [agent for agent in agents if guarantees[agent].is_told_more]
    rivals = [agent for agent in agents if agent not in told]
    if not results.contest.holds_claims:
        groups = [_Group(f"Ranked by {results.contest.metric}", rivals, [MEAN_OF[results.contest.metric]])]
    elif results.problems[problem].problem.fixed_budget:
        groups = [_Group("Ranked by regret", rivals, ["mean_regret"])]
    else:
        refuted = [agent for agent in rivals if results.contest.caveats[agent] == TOO_WRONG]
        guaranteed = [agent for agent in rivals if guarantees[agent].bounds_error and agent not in refuted]
        approximate = [agent for agent in rivals if guarantees[agent].kind is Kind.APPROXIMATE]
        others = [agent for agent in rivals if agent not in guaranteed + approximate + refuted]
        known = results.problems[problem].problem
        by_effort = ["samples_are_lower_bound", MEAN_OF[effort_of(known)]]
        unit = effort_label(known)
        groups = [
            _Group(f"With a guarantee, ranked by {unit}", guaranteed, by_effort),
            _Group(f"Approximate, and exact for Gaussian rewards alone, ranked by {unit}", approximate, by_effort),
            _Group("Without a guarantee, ranked by risk", others, ["risk"]),
            _Group("Wrong more often than their guarantee allows", refuted, ["error_rate"]),
        ]
    return [*groups, _Group(f"For reference: {TOLD}", told, ["agent"])]


def effort_label(problem: Problem) -> str:
    return problem.design.samples_label if problem.prices is None else "money spent"


def _titles(results: Results, problem: str, rows: pd.DataFrame) -> dict[str, str]:
    known = results.problems[problem].problem
    errors = {"error_rate": f"error (delta {known.delta:g})", "undecided_rate": "undecided"}
    if not known.fixed_budget:
        samples = _CELLS_PAID if isinstance(known.design, SharedItems) else _STOPPING_TIMES
        return samples | errors | {"mean_regret": "regret", "risk": "risk"}
    titles = dict(_FIXED_BUDGET)
    if rows["claims_delta"].any() or rows["samples_are_lower_bound"].any():
        titles |= errors
    if results.contest.metric == "risk" and not results.contest.holds_claims:
        titles["risk"] = "risk"
    return titles


def errs_above_delta(results: Results, row: pd.Series) -> bool:
    """Return whether a row's error is significantly above delta, with Bonferroni's correction for the run's rows."""
    wrong = round(row["error_rate"] * row["episodes"])
    return intervals.chance_of_as_many(wrong, row["episodes"], row["delta"]) < FLAG_ALPHA / len(results.summary)


def _cells(results: Results, row: pd.Series, rivals: pd.DataFrame, names: list[str]) -> list[Cell]:
    is_too_wrong = row["claims_delta"] and errs_above_delta(results, row)
    flagged = {"error_rate": is_too_wrong, "undecided_rate": row["samples_are_lower_bound"]}
    guarantee = results.entries[EntryKey(row["problem"], row["agent"])].guarantee
    cells = [
        agent_cell(row["agent"], row["name"]),
        guarantee_cell(guarantee),
        Cell(f"{row['episodes']:,}", is_number=True),
    ]
    for name in names:
        prefix = "≥ " if is_lower_bound(row, name) else ""
        if name == "target":
            cells.append(Cell(row[name]))
        elif name == "mean_seconds":
            cells.append(duration(row[name]))
        elif name == "share_of_table":
            cells.append(percentage(row, name, prefix=prefix))
        else:
            cells.append(estimate(row, name, prefix=prefix, is_flagged=flagged.get(name, False), column=rivals[name]))
    return cells


def is_lower_bound(row: pd.Series, name: str) -> bool:
    """Return whether episodes that the budget cut short count in this column, so that its true value is higher."""
    if name in _SHARE_ABOVE:
        return bool(row["undecided_rate"] > _SHARE_ABOVE[name])
    return name in (*_STOPPING_TIMES, *_CELLS_PAID, "mean_rounds", "mean_seconds") and bool(
        row["samples_are_lower_bound"]
    )


def main_measure(results: Results) -> str:
    """Return what the run's track ranks by. Without one it is what was paid or, at a fixed budget, the regret."""
    if results.record.track is not None:
        return MEAN_OF[results.contest.metric]
    if results.contest.track == "budget":
        return MEAN_OF["regret"]
    return MEAN_OF["spent" if "mean_spent" in results.summary else "samples"]


def measure_frame(results: Results, measure: str) -> pd.DataFrame:
    summary = results.summary
    checks.choice("measure", measure, summary.select_dtypes("number").columns)
    table = summary.pivot(index="problem", columns="agent", values=measure)
    return table.reindex(index=summary["problem"].unique(), columns=summary["agent"].unique())


def measure_table(results: Results, measure: str) -> TextTable:
    frame = measure_frame(results, measure)
    contest = results.contest
    agents = sorted(frame.columns, key=lambda agent: CAVEATS.index(contest.caveats[agent]))
    rows = []
    for problem in frame.index:
        cells = _measure_cells(results, problem, measure)
        rows.append([Cell(problem), *(cells.get(agent, Cell("–", is_number=True)) for agent in agents)])
    title = measure.replace("_", " ").capitalize()
    return TextTable(
        title,
        ["problem", *(results.names[agent] for agent in agents)],
        rows,
        footer=[Cell("guarantee"), *(guarantee_cell(contest.guarantee(agent)) for agent in agents)],
        key=_KEY.format(measure=title),
        caveats=["", *(contest.caveats[agent] for agent in agents)],
    )


def _measure_cells(results: Results, problem: str, measure: str) -> dict[str, Cell]:
    at_confidence = not results.problems[problem].problem.fixed_budget
    estimated = measure.removesuffix("_low").removesuffix("_high")
    cells = {}
    competing = {}
    for _, row in rows_of(results.summary, problem).iterrows():
        agent = row["agent"]
        cell = plus_minus(row, measure) if f"{measure}_low" in row else Cell(number(row[measure]), is_number=True)
        if at_confidence and estimated != "error_rate":
            cell = with_errors(cell, row)
        is_too_wrong = at_confidence and results.contest.holds_claims and errs_above_delta(results, row)
        prefix = "≥ " if at_confidence and is_lower_bound(row, estimated) else ""
        cells[agent] = cell._replace(text=prefix + cell.text + "†" * bool(is_too_wrong))
        is_marked = is_too_wrong or (at_confidence and row["samples_are_lower_bound"])
        if not (is_marked or row["caveat"]):
            competing[agent] = row[measure]
    values = pd.Series(competing, dtype=float)
    best = values.max() if estimated in _HIGHER_IS_BETTER else values.min()
    return {agent: cell._replace(is_best=competing.get(agent) == best) for agent, cell in cells.items()}
