"""The leaderboard and the paired differences, for the page and the terminal alike."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from bandit_envs.evaluation.analysis.leaderboard import CAVEATS, NO_GUARANTEE
from bandit_envs.evaluation.analysis.summary import has_values
from bandit_envs.evaluation.report.tables import (
    Cell,
    TextTable,
    agent_cell,
    estimate,
    guarantee_cell,
    percentage,
    with_errors,
)
from bandit_envs.evaluation.text import percent
from bandit_envs.game.design import SharedItems
from bandit_envs.game.guarantee import POPULATION, aims_at_delta
from bandit_envs.game.problem import TABLE

if TYPE_CHECKING:
    from bandit_envs.evaluation.report.results import Results


def leaderboard_tables(results: Results) -> list[TextTable]:
    """Return the table of the agents that have a place, and that of the others. An empty one is left out."""
    board = results.leaderboard
    places = {"place": "place"}
    if has_values(board, "place_with_guarantee") and not board["place_with_guarantee"].equals(board["place"]):
        places["place_with_guarantee"] = "among guaranteed"
    figures = _figures_of_board(results)
    placed = []
    apart = []
    for index, row in board.iterrows():
        cells = [agent_cell(row["agent"], row["name"]), *(column[index] for column in figures.values())]
        if row["flags"]:
            apart.append([*cells, Cell(row["flags"], is_flagged=True)])
        else:
            ranks = [Cell("–" if pd.isna(row[name]) else str(row[name]), is_number=True) for name in places]
            placed.append(ranks + cells)
    tables = [
        TextTable("Leaderboard", [*places.values(), "agent", *figures], placed),
        TextTable("Shown apart, with no place", ["agent", *figures, "why"], apart, prints_title=True),
    ]
    return [table for table in tables if table.rows]


def _figures_of_board(results: Results) -> dict[str, list[Cell]]:
    """Return the columns that both of the leaderboard's tables have, under their titles."""
    board = results.leaderboard
    rows = [row for _, row in board.iterrows()]
    columns = {"score": [estimate(row, "score", column=board["score"]) for row in rows]}
    if shares := _mean_shares(results):
        columns["share of table"] = [Cell(shares.get(agent, "–"), is_number=True) for agent in board["agent"]]
    if has_values(board, "worst_error_rate"):
        columns["highest error"] = [percentage(row, "worst_error_rate") for row in rows]
    return columns | {"guarantee": [guarantee_cell(results.contest.guarantee(agent)) for agent in board["agent"]]}


def _mean_shares(results: Results) -> dict[str, str]:
    """Return each agent's mean share of the table, over the problems with shared items that it played."""
    return {
        str(agent): ("≥ " if own["samples_are_lower_bound"].any() else "") + percent(own["share_of_table"].mean())
        for agent, own in _rows_on_shared_items(results).groupby("agent")
    }


def share_table(results: Results) -> TextTable:
    """Tabulate the share of the table that each agent paid for on each problem. Agents with a caveat come last."""
    summary = _rows_on_shared_items(results)
    agents = sorted(summary["agent"].unique(), key=lambda agent: CAVEATS.index(results.contest.caveats[agent]))
    rows = []
    for problem, own in summary.groupby("problem", sort=False):
        cells = {row["agent"]: _share_cell(row) for _, row in own.iterrows()}
        shares = [cells.get(agent, Cell("–", is_number=True)) for agent in agents]
        rows.append([Cell(str(problem)), Cell(own["target"].iloc[0]), *shares])
    header = ["problem", "target", *(_qualified(results, agent, agents) for agent in agents)]
    return TextTable("Cells paid, as a share of the table", header, rows)


def _share_cell(row: pd.Series) -> Cell:
    return with_errors(percentage(row, "share_of_table", prefix="≥ " if row["samples_are_lower_bound"] else ""), row)


def _rows_on_shared_items(results: Results) -> pd.DataFrame:
    return results.summary[results.summary["problem"].isin(list(_shared_items(results)))]


def _shared_items(results: Results) -> dict[str, SharedItems]:
    """Return the design of each problem whose arms share items, by its label."""
    designs = {label: record.problem.design for label, record in results.problems.items()}
    return {label: design for label, design in designs.items() if isinstance(design, SharedItems)}


def _qualified(results: Results, agent: str, beside: Iterable[str]) -> str:
    """Return the agent's name, with any reason why it is not on equal terms with the agents beside it."""
    contest = results.contest
    caveat = contest.caveats[agent]
    is_beside_a_promise = any(aims_at_delta(contest.guarantee(other)) for other in beside)
    if not caveat and is_beside_a_promise and not aims_at_delta(contest.guarantee(agent)):
        caveat = NO_GUARANTEE  # A track that holds nobody to delta ranks it, but a reader should still know.
    return f"{results.names[agent]} ({caveat})" if caveat else results.names[agent]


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
        f"{_metric_in_words(results)} to {against}. Lower is better."
    ]
    if has_values(results.leaderboard, "worst_error_rate"):
        sentences.append(
            "An agent's highest error is its share of wrong answers on the problem where that was largest."
        )
    if targets := [design.target for design in _shared_items(results).values()]:
        sentences.append(
            "The share of the table is a mean over the paired problems that an agent played. The target is the table "
            f"itself in {targets.count(TABLE)} of them, and the population behind its items in "
            f"{targets.count(POPULATION)}."
        )
    sentences.append(
        "Only an agent that keeps delta, by a proof, has a place."
        if contest.holds_claims
        else "This track holds nobody to delta."
    )
    if helped := dict.fromkeys(key.agent for key, entry in results.entries.items() if entry.uses_past):
        sentences.append(f"A past, whose pulls are not counted, can steer {', '.join(helped)}.")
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
            names = [Cell(_qualified(results, agent, pair)) for agent in pair]
            rows.append([*names, estimate(row, "ratio", column=[1]), Cell(_winner(results, row))])
    return TextTable(
        "Paired differences", ["agent", "against", f"ratio of {_metric_in_words(results)}", "winner"], rows
    )


def _winner(results: Results, row: pd.Series) -> str:
    if row["winner"]:
        return results.names[row["winner"]]
    ahead, behind = (row["agent"], row["rival"]) if row["ratio"] < 1 else (row["rival"], row["agent"])
    return "no clear difference" if results.contest.may_beat(ahead, behind) else "not ranked"


def _metric_in_words(results: Results) -> str:
    return "spending" if results.contest.metric == "spent" else results.contest.metric
