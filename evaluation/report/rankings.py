"""The leaderboard and the paired differences, for the page and the terminal alike."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from bandit_envs.evaluation.analysis.leaderboard import TOLD
from bandit_envs.evaluation.analysis.summary import has_values
from bandit_envs.evaluation.report.tables import Cell, TextTable, estimate, guarantee_cell, percentage
from bandit_envs.evaluation.text import one_line, percent
from bandit_envs.game.design import SharedItems
from bandit_envs.game.guarantee import POPULATION, Kind, aims_at_delta
from bandit_envs.game.problem import TABLE

if TYPE_CHECKING:
    from bandit_envs.evaluation.report.results import Results


def leaderboard_table(results: Results) -> TextTable:
    board = results.leaderboard
    places = {"place": "place"}
    if has_values(board, "place_with_guarantee"):
        places["place_with_guarantee"] = "among guaranteed"
    shares = _mean_shares(results)
    rows = [
        [
            *(Cell("–" if pd.isna(row[name]) else str(row[name]), is_number=True) for name in places),
            Cell(row["agent"]),
            estimate(row, "score", column=board["score"]),
            *([Cell(shares.get(row["agent"], "–"), is_number=True)] if shares else []),
            guarantee_cell(results.contest.guarantee(row["agent"])),
            Cell(row["flags"], is_flagged=bool(row["flags"])),
        ]
        for _, row in board.iterrows()
    ]
    header = [*places.values(), "agent", "score", *(["share of table"] if shares else []), "guarantee", "flags"]
    return TextTable("Leaderboard", header, rows)


def _mean_shares(results: Results) -> dict[str, str]:
    """Return each agent's mean share of the table, over the problems with shared items that it played."""
    return {
        str(agent): ("≥ " if own["samples_are_lower_bound"].any() else "") + percent(own["share_of_table"].mean())
        for agent, own in _rows_on_shared_items(results).groupby("agent")
    }


def share_table(results: Results) -> TextTable:
    """Tabulate the share of the table that each agent paid for on each problem. Agents with a guarantee come first."""
    summary = _rows_on_shared_items(results)
    agents = sorted(summary["agent"].unique(), key=lambda agent: not results.contest.guarantee(agent).bounds_error)
    rows = []
    for problem, own in summary.groupby("problem", sort=False):
        cells = {row["agent"]: _share_cell(row) for _, row in own.iterrows()}
        shares = [cells.get(agent, Cell("–", is_number=True)) for agent in agents]
        rows.append([Cell(str(problem)), Cell(own["target"].iloc[0]), *shares])
    header = ["problem", "target", *(qualified(results, agent, agents) for agent in agents)]
    return TextTable("Cells paid, as a share of the table", header, rows)


def _share_cell(row: pd.Series) -> Cell:
    return percentage(row, "share_of_table", prefix="≥ " if row["samples_are_lower_bound"] else "")


def _rows_on_shared_items(results: Results) -> pd.DataFrame:
    return results.summary[results.summary["problem"].isin(list(_shared_items(results)))]


def _shared_items(results: Results) -> dict[str, SharedItems]:
    """Return the design of each problem whose arms share items, by its label."""
    designs = {label: record.problem.design for label, record in results.problems.items()}
    return {label: design for label, design in designs.items() if isinstance(design, SharedItems)}


def qualified(results: Results, agent: str, beside: Iterable[str], longest: int = 10**6) -> str:
    """Return the agent's name, with any reason why it is not on equal terms with the agents beside it."""
    contest = results.contest
    name = one_line(agent, longest)
    if contest.is_told_more(agent):
        return f"{name} ({TOLD})"
    guarantee = contest.guarantee(agent)
    if guarantee.kind is Kind.APPROXIMATE:
        return f"{name} (approximate)"
    is_beside_a_promise = any(aims_at_delta(contest.guarantee(other)) for other in beside)
    return f"{name} (no guarantee)" if is_beside_a_promise and not guarantee.bounds_error else name


def score_meaning(results: Results) -> str:
    contest = results.contest
    are_bounds = [baseline.is_lower_bound for baseline in contest.baselines.values()]
    against = "that of the best reference agent (or, where none played, of the best agent)"
    if all(are_bounds):
        against = "the lower bound"
    elif any(are_bounds):
        against = f"the lower bound or, where there is none or there is an epsilon, to {against}"
    sentences = [
        f"The score is the geometric mean, over {len(contest.baselines)} problems, of the ratio of an agent's mean "
        f"{contest.metric} to {against}. Lower is better. A flagged agent has no place."
    ]
    if targets := [design.target for design in _shared_items(results).values()]:
        sentences.append(
            "The share of the table is a mean over the paired problems that an agent played. The target is the table "
            f"itself in {targets.count(TABLE)} of them, and the population behind its items in "
            f"{targets.count(POPULATION)}."
        )
    if not contest.holds_claims:
        sentences.append("This track holds nobody to delta.")
    if unscored := [problem for problem in contest.problems if problem not in contest.baselines]:
        sentences.append(f"Not scored, for want of a yardstick above 0: {'; '.join(unscored)}.")
    return " ".join(sentences)


def comparison_table(results: Results) -> TextTable:
    """Tabulate each agent against the next in the ranking, and each of the user's own agents against all."""
    order = list(results.leaderboard["agent"])
    users_own = {key.agent for key, entry in results.entries.items() if not entry.is_built_in}
    rows = []
    for _, row in results.comparisons.iterrows():
        pair = [row["agent"], row["rival"]]
        are_neighbours = order.index(row["rival"]) == order.index(row["agent"]) + 1
        if are_neighbours or users_own.intersection(pair):
            names = [Cell(qualified(results, agent, pair)) for agent in pair]
            rows.append([*names, estimate(row, "ratio", column=[1]), Cell(row["winner"] or "no clear difference")])
    return TextTable("Paired differences", ["agent", "against", f"ratio of {results.contest.metric}", "winner"], rows)
