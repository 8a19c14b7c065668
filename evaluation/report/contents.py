"""What a report says, for the page and the terminal alike."""

from typing import Any

import pandas as pd

from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.analysis.leaderboard import FLAG_ALPHA, TOLD, is_guaranteed, is_told_more
from bandit_envs.evaluation.analysis.run import Run
from bandit_envs.evaluation.report.grids import Cell, Grid, estimate, number, one_line
from bandit_envs.game.problem import problem_from
from bandit_envs.questions.encodings import Encoding
from bandit_envs.questions.registry import QUESTIONS

_TOP_K = {
    "mean_regret": "regret",
    "precision": "precision",
    "misidentification_rate": "misidentified",
    "explore_k_rate": "Explore-K met",
    "mean_max_pulls": "busiest arm",
    "mean_samples": "mean samples",
}
MEASURES = {"samples": "mean_samples", "regret": "mean_regret", "risk": "risk"}  # the summary's column for each
_STOPPING = {
    "mean_samples": "mean samples",
    "p90_samples": "90% stop by",
    "samples_per_h1": "samples / H1",
    "ratio_to_bound": "/ lower bound",
}


def rows_of(run: Run, problem: str) -> pd.DataFrame:
    return run.summary[run.summary["problem"] == problem]


def summary_grids(run: Run, problem: str) -> list[Grid]:
    """Agents with a guarantee are ranked by samples and the others by risk or regret, in tables of their own.

    A suite that holds nobody to delta ranks all by its own measure. Agents that are told more always stand apart.
    """
    rows, known = rows_of(run, problem), run.problems[problem]["problem"]
    if rows.empty:
        return []
    contest = run.contest
    rows = rows.assign(claims_delta=rows["claims_delta"] & contest.holds_claims)
    guaranteed = rows["guarantee"].map(is_guaranteed).astype(bool)
    error = {"error_rate": f"error (delta {known['delta']:g})", "undecided_rate": "undecided"}
    if problem_from(known).fixed_budget:
        columns = _TOP_K | (error if rows["claims_delta"].any() or rows["samples_are_lower_bound"].any() else {})
        columns |= {"risk": "risk"} if contest.metric == "risk" and not contest.holds_claims else {}
        groups = [("Ranked by regret", rows, ["mean_regret"])]
    else:
        columns = _STOPPING | error | {"mean_regret": "regret", "risk": "risk"}
        groups = [
            ("With a guarantee, ranked by samples", rows[guaranteed], ["samples_are_lower_bound", "mean_samples"]),
            ("Without a guarantee, ranked by risk", rows[~guaranteed], ["risk"]),
        ]
    if not contest.holds_claims:
        groups = [(f"Ranked by {contest.metric}", rows, [MEASURES[contest.metric]])]
    told = [agent for agent in rows["agent"] if is_told_more(run.entries[problem, agent])]
    groups = [(title, group[~group["agent"].isin(told)], order) for title, group, order in groups]
    groups.append((f"For reference: {TOLD}", rows[rows["agent"].isin(told)], ["agent"]))
    columns = {name: title for name, title in columns.items() if name in rows and rows[name].notna().any()}
    return [
        Grid(
            title,
            ["agent", "guarantee", "episodes", *columns.values()],
            [_summary_row(row, rows, columns, len(run.summary)) for _, row in group.sort_values(order).iterrows()],
        )
        for title, group, order in groups
        if len(group)
    ]


def _summary_row(row: Any, rivals: pd.DataFrame, columns: dict[str, str], tests: int) -> list[Cell]:
    cut_off, wrong = row["samples_are_lower_bound"], round(row["error_rate"] * row["episodes"])
    too_wrong = intervals.chance_of_as_many(wrong, row["episodes"], row["delta"]) < FLAG_ALPHA / tests
    flagged = {"error_rate": too_wrong and row["claims_delta"], "undecided_rate": cut_off}
    at_least = {name for name in _STOPPING if cut_off and (name != "p90_samples" or row["undecided_rate"] > 0.1)}
    return [
        Cell(row["agent"]),
        Cell(kind_of(row["guarantee"])),
        Cell(f"{row['episodes']:,}", is_number=True),
        *(
            estimate(
                row, name, prefix="≥ " * (name in at_least), is_flagged=flagged.get(name, False), column=rivals[name]
            )
            for name in columns
        ),
    ]


def kind_of(guarantee: str) -> str:
    return one_line(guarantee.partition(":")[0], 30)


def leaderboard_grid(run: Run) -> Grid:
    def place(value: Any) -> Cell:
        return Cell("–" if pd.isna(value) else str(value), is_number=True)

    board = run.leaderboard
    places = {"place": "place"}
    if board["place_with_guarantee"].notna().any():
        places["place_with_guarantee"] = "among guaranteed"
    rows = [
        [
            *(place(row[name]) for name in places),
            Cell(row["agent"]),
            estimate(row, "score", column=board["score"]),
            Cell(kind_of(row["guarantee"])),
            Cell(row["flags"], is_flagged=bool(row["flags"])),
        ]
        for _, row in board.iterrows()
    ]
    return Grid("Leaderboard", [*places.values(), "agent", "score", "guarantee", "flags"], rows)


def score_meaning(run: Run) -> str:
    contest = run.contest
    bounded = sum(each.name == "the lower bound" for each in contest.yardsticks.values())
    against = "that of the best reference agent"
    if bounded == len(contest.yardsticks):
        against = "the lower bound"
    elif bounded:
        against = f"the lower bound or, where there is none, to {against}"
    unscored = [problem for problem in contest.problems if problem not in contest.yardsticks]
    return (
        f"The score is the geometric mean, over {len(contest.yardsticks)} problems, of the ratio of an agent's mean "
        f"{contest.metric} to {against}. Lower is better. A flagged agent has no place."
        + ("" if contest.holds_claims else " This track holds nobody to delta.")
        + (f" Not scored, for want of a yardstick above 0: {'; '.join(unscored)}." if unscored else "")
    )


def comparison_grid(run: Run) -> Grid:
    """Each agent against the next in the ranking, and each of the user's own against all."""

    def name(agent: str) -> Cell:
        return Cell(f"{agent} ({TOLD})" if run.contest.is_told_more(agent) else agent)

    order = list(run.leaderboard["agent"])
    newcomers = {agent for (_, agent), entry in run.entries.items() if not entry["is_built_in"]}
    rows = [
        [
            name(row["agent"]),
            name(row["rival"]),
            estimate(row, "ratio", column=[1]),
            Cell(row["winner"] or "no clear difference"),
        ]
        for _, row in run.comparisons.iterrows()
        if order.index(row["rival"]) - order.index(row["agent"]) == 1 or {row["agent"], row["rival"]} & newcomers
    ]
    return Grid("Paired differences", ["agent", "against", f"ratio of {run.contest.metric}", "winner"], rows)


def setup_of(problem: dict[str, Any]) -> list[tuple[str, str]]:
    known, arguments = problem["problem"], problem["arguments"]
    own = QUESTIONS[known["question"]].own_arguments if known["question"] in QUESTIONS else ()
    noise = f"{known['family']}, sigma {known['sigma']:g}"
    source = next((arguments[key] for key in ("data", "arms", "means") if key in arguments), problem["means"])
    items = {
        "environment": problem["env"],
        "arms": f"{known['n_arms']:,}",
        "k": f"{known['k']:,}" if "k" in own else None,
        "data" if "data" in arguments else "means": one_line(
            source["python"] if isinstance(source, dict) else source, 150
        ),
        "rewards": noise
        + (f", from {known['bounds'][0]:.15g} to {known['bounds'][1]:.15g}" if known["bounds"] else ""),
        "threshold": f"{known['threshold']:.15g}" if "threshold" in own else None,
        **{key: f"{known[key]:.15g}" for key in ("delta", "epsilon", "cost")},
        "budget": f"{known['budget']:,}",
    }
    return [(key, value) for key, value in items.items() if value is not None]


def notes_on(run: Run, problem: str) -> list[str]:
    rows, described, notes = rows_of(run, problem), run.problems[problem], []
    if "lower_bound" in rows and rows["lower_bound"].notna().any():
        model = described["problem"]["family"].capitalize()
        bound = number(rows.sort_values("episodes")["lower_bound"].iloc[-1])
        notes.append(
            f"Lower bound: any method that keeps delta on all {model} instances needs {bound} samples on average."
        )
    for _, row in rows.iterrows():
        planned = run.entries[problem, row["agent"]]["episodes"]
        if row["episodes"] < planned:
            notes.append(
                f"{row['agent']} has {row['episodes']:,} of its {planned:,} episodes; the same command resumes."
            )
        if described["has_fixed_arms"] and row.get("top_answer_rate", 0) >= 0.2:
            answer = _answer_text(row["top_answer"], described["problem"]["question"])
            notes.append(f"{row['agent']} answered {answer} in {row['top_answer_rate']:.1%} of its episodes.")
    if len(rows) and rows["samples_are_lower_bound"].any():
        advice = (
            "; this problem has a tie, so give an epsilon" if described["is_tied"] else "; a larger budget would help"
        )
        notes.append(f"≥ marks a lower bound: undecided episodes count with the whole budget{advice}.")
    return notes


def _answer_text(answer: Any, question: str) -> str:
    encoding = QUESTIONS[question].encoding if question in QUESTIONS else Encoding()  # it may be a user's own
    return one_line(encoding.in_words(answer), 200)
