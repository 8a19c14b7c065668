"""The leaderboard and the paired differences, for the page and the terminal alike."""

import pandas as pd

from bandit_envs.evaluation.analysis.leaderboard import TOLD
from bandit_envs.evaluation.analysis.run import Run
from bandit_envs.evaluation.analysis.summary import has_values
from bandit_envs.evaluation.report.grids import Cell, Grid, estimate, guarantee_cell


def leaderboard_grid(run: Run) -> Grid:
    board = run.leaderboard
    places = {"place": "place"}
    if has_values(board, "place_with_guarantee"):
        places["place_with_guarantee"] = "among guaranteed"
    rows = [
        [
            *(Cell("–" if pd.isna(row[name]) else str(row[name]), is_number=True) for name in places),
            Cell(row["agent"]),
            estimate(row, "score", column=board["score"]),
            guarantee_cell(row["guarantee"]),
            Cell(row["flags"], is_flagged=bool(row["flags"])),
        ]
        for _, row in board.iterrows()
    ]
    return Grid("Leaderboard", [*places.values(), "agent", "score", "guarantee", "flags"], rows)


def score_meaning(run: Run) -> str:
    contest = run.contest
    are_bounds = [yardstick.is_lower_bound for yardstick in contest.yardsticks.values()]
    against = "that of the best reference agent"
    if all(are_bounds):
        against = "the lower bound"
    elif any(are_bounds):
        against = f"the lower bound or, where there is none, to {against}"
    sentences = [
        f"The score is the geometric mean, over {len(contest.yardsticks)} problems, of the ratio of an agent's mean "
        f"{contest.metric} to {against}. Lower is better. A flagged agent has no place."
    ]
    if not contest.holds_claims:
        sentences.append("This track holds nobody to delta.")
    if unscored := [problem for problem in contest.problems if problem not in contest.yardsticks]:
        sentences.append(f"Not scored, for want of a yardstick above 0: {'; '.join(unscored)}.")
    return " ".join(sentences)


def comparison_grid(run: Run) -> Grid:
    """Each agent against the next in the ranking, and each of the user's own against all."""
    order = list(run.leaderboard["agent"])
    users_own = {key.agent for key, entry in run.entries.items() if not entry.is_built_in}
    rows = []
    for _, row in run.comparisons.iterrows():
        pair = [row["agent"], row["rival"]]
        are_neighbours = order.index(row["rival"]) == order.index(row["agent"]) + 1
        if are_neighbours or users_own.intersection(pair):
            names = [Cell(f"{agent} ({TOLD})" if run.contest.is_told_more(agent) else agent) for agent in pair]
            rows.append([*names, estimate(row, "ratio", column=[1]), Cell(row["winner"] or "no clear difference")])
    return Grid("Paired differences", ["agent", "against", f"ratio of {run.contest.metric}", "winner"], rows)
