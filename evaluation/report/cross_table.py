"""One measure of a run, as a table of problems by agents that is ready to print."""

import pandas as pd

from bandit_envs.evaluation.analysis.run import Run
from bandit_envs.evaluation.analysis.summary import MEAN_OF
from bandit_envs.evaluation.report.summaries import errs_above_delta, is_lower_bound
from bandit_envs.evaluation.report.tables import Cell, TextTable, as_booktabs, as_markdown, guarantee_cell, plus_minus
from bandit_envs.evaluation.storage.records import EntryKey
from bandit_envs.evaluation.text import number
from bandit_envs.inputs import checks

_HIGHER_IS_BETTER = ("precision", "explore_k_rate", "top_answer_rate")
_KEY = (
    "{measure}, with 95% intervals. Bold is the best of a row, among agents that are not marked or told more. "
    "≥: some episodes were undecided. †: the error is significantly above delta."
)


def main_measure(run: Run) -> str:
    """What a suite or a sweep ranks by. For one problem, the regret at a fixed budget, and else the samples."""
    if run.has_leaderboard:
        return MEAN_OF[run.contest.metric]
    return MEAN_OF["regret" if run.contest.track == "budget" else "samples"]


def as_frame(run: Run, measure: str) -> pd.DataFrame:
    summary = run.summary
    checks.choice("measure", measure, summary.select_dtypes("number").columns)
    table = summary.pivot(index="problem", columns="agent", values=measure)
    return table.reindex(index=summary["problem"].unique(), columns=summary["agent"].unique())


def as_text(run: Run, measure: str, format: str) -> str:
    table = _text_table(run, measure)
    if checks.choice("format", format, ("markdown", "latex")) == "markdown":
        return f"{as_markdown(table)}\n{table.title}\n"
    return f"% {table.title}\n% It needs the package booktabs.\n{as_booktabs(table)}"


def _text_table(run: Run, measure: str) -> TextTable:
    frame = as_frame(run, measure)
    rows = []
    for problem in frame.index:
        cells = _cells(run, problem, measure)
        rows.append([Cell(problem), *(cells.get(agent, Cell("–", is_number=True)) for agent in frame.columns)])
    rows.append([Cell("guarantee"), *(_guarantee(run, agent) for agent in frame.columns)])
    return TextTable(_KEY.format(measure=measure.replace("_", " ").capitalize()), ["problem", *frame.columns], rows)


def _cells(run: Run, problem: str, measure: str) -> dict[str, Cell]:
    at_confidence = not run.problems[problem].problem.fixed_budget
    estimated = measure.removesuffix("_low").removesuffix("_high")
    cells = {}
    competing = {}
    for _, row in run.summary_of(problem).iterrows():
        agent = row["agent"]
        cell = plus_minus(row, measure) if f"{measure}_low" in row else Cell(number(row[measure]), is_number=True)
        is_too_wrong = at_confidence and run.contest.holds_claims and errs_above_delta(run, row)
        prefix = "≥ " if at_confidence and is_lower_bound(row, estimated) else ""
        cells[agent] = cell._replace(text=prefix + cell.text + "†" * bool(is_too_wrong))
        is_marked = is_too_wrong or (at_confidence and row["samples_are_lower_bound"])
        if not (is_marked or run.entries[EntryKey(problem, agent)].guarantee.is_told_more):
            competing[agent] = row[measure]
    values = pd.Series(competing, dtype=float)
    best = values.max() if estimated in _HIGHER_IS_BETTER else values.min()
    return {agent: cell._replace(is_best=competing.get(agent) == best) for agent, cell in cells.items()}


def _guarantee(run: Run, agent: str) -> Cell:
    cell = guarantee_cell(run.contest.guarantee(agent))
    return Cell(f"{cell.text}, told more") if run.contest.is_told_more(agent) else cell
