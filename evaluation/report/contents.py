"""What a report says, for the page and the terminal alike."""

from typing import NamedTuple

import pandas as pd

from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.analysis.leaderboard import FLAG_ALPHA, TOLD
from bandit_envs.evaluation.analysis.run import Run
from bandit_envs.evaluation.analysis.summary import MEAN_OF, has_values
from bandit_envs.evaluation.report.grids import Cell, Grid, estimate, guarantee_cell, number, one_line
from bandit_envs.evaluation.storage.records import EntryKey, ProblemRecord
from bandit_envs.questions.encodings import Encoding
from bandit_envs.questions.registry import QUESTIONS

# The summary's columns that are shown, with their titles.
_FIXED_BUDGET = {
    "mean_regret": "regret",
    "precision": "precision",
    "misidentification_rate": "misidentified",
    "explore_k_rate": "Explore-K met",
    "mean_max_pulls": "busiest arm",
    "mean_samples": "mean samples",
}
_STOPPING_TIMES = {
    "mean_samples": "mean samples",
    "p90_samples": "90% stop by",
    "samples_per_h1": "samples / H1",
    "ratio_to_bound": "/ lower bound",
}


class _Group(NamedTuple):
    """Agents that are ranked together."""

    title: str
    agents: list[str]
    ranked_by: list[str]


def summary_grids(run: Run, problem: str) -> list[Grid]:
    rows = run.summary_of(problem)
    if rows.empty:
        return []
    rows = rows.assign(claims_delta=rows["claims_delta"] & run.contest.holds_claims)
    titles = {name: title for name, title in _titles(run, problem, rows).items() if has_values(rows, name)}
    flag_level = FLAG_ALPHA / len(run.summary)
    grids = []
    for group in _groups(run, problem, list(rows["agent"])):
        if group.agents:
            ranked = rows[rows["agent"].isin(group.agents)].sort_values(group.ranked_by)
            cells = [_cells(row, rows, list(titles), flag_level) for _, row in ranked.iterrows()]
            grids.append(Grid(group.title, ["agent", "guarantee", "episodes", *titles.values()], cells))
    return grids


def _groups(run: Run, problem: str, agents: list[str]) -> list[_Group]:
    """Agents with a guarantee are ranked by samples and the others by risk or regret, in tables of their own.

    A suite that holds nobody to delta ranks all by its own measure. Agents that are told more always stand apart.
    """
    guarantees = {agent: run.entries[EntryKey(problem, agent)].guarantee for agent in agents}
    told = [agent for agent in agents if guarantees[agent].is_told_more]
    rivals = [agent for agent in agents if agent not in told]
    if not run.contest.holds_claims:
        groups = [_Group(f"Ranked by {run.contest.metric}", rivals, [MEAN_OF[run.contest.metric]])]
    elif run.problems[problem].problem.fixed_budget:
        groups = [_Group("Ranked by regret", rivals, ["mean_regret"])]
    else:
        guaranteed = [agent for agent in rivals if guarantees[agent].bounds_error]
        others = [agent for agent in rivals if agent not in guaranteed]
        groups = [
            _Group("With a guarantee, ranked by samples", guaranteed, ["samples_are_lower_bound", "mean_samples"]),
            _Group("Without a guarantee, ranked by risk", others, ["risk"]),
        ]
    return [*groups, _Group(f"For reference: {TOLD}", told, ["agent"])]


def _titles(run: Run, problem: str, rows: pd.DataFrame) -> dict[str, str]:
    known = run.problems[problem].problem
    errors = {"error_rate": f"error (delta {known.delta:g})", "undecided_rate": "undecided"}
    if not known.fixed_budget:
        return _STOPPING_TIMES | errors | {"mean_regret": "regret", "risk": "risk"}
    titles = dict(_FIXED_BUDGET)
    if rows["claims_delta"].any() or rows["samples_are_lower_bound"].any():
        titles |= errors
    if run.contest.metric == "risk" and not run.contest.holds_claims:
        titles["risk"] = "risk"
    return titles


def _cells(row: pd.Series, rivals: pd.DataFrame, names: list[str], flag_level: float) -> list[Cell]:
    wrong = round(row["error_rate"] * row["episodes"])
    is_too_wrong = intervals.chance_of_as_many(wrong, row["episodes"], row["delta"]) < flag_level
    flagged = {"error_rate": is_too_wrong and row["claims_delta"], "undecided_rate": row["samples_are_lower_bound"]}
    cells = [Cell(row["agent"]), guarantee_cell(row["guarantee"]), Cell(f"{row['episodes']:,}", is_number=True)]
    for name in names:
        prefix = "≥ " if _is_lower_bound(row, name) else ""
        cells.append(estimate(row, name, prefix=prefix, is_flagged=flagged.get(name, False), column=rivals[name]))
    return cells


def _is_lower_bound(row: pd.Series, name: str) -> bool:
    """Whether episodes that the budget cut short count in this column."""
    if name == "p90_samples":
        return bool(row["undecided_rate"] > 0.1)
    return name in _STOPPING_TIMES and bool(row["samples_are_lower_bound"])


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


_LEAST_SHARE = 0.2  # of an agent's episodes, for its commonest answer to be named


def setup_of(record: ProblemRecord) -> list[tuple[str, str]]:
    problem = record.problem
    question = QUESTIONS.get(problem.question)  # a user's own may be unknown to this process
    own_arguments = question.own_arguments if question else ()
    setup = {"environment": record.env, "arms": f"{problem.n_arms:,}"}
    if "k" in own_arguments:
        setup["k"] = f"{problem.k:,}"
    setup["data" if "data" in record.arguments else "means"] = _source_of_arms(record)
    setup["rewards"] = f"{problem.family}, sigma {problem.sigma:g}"
    if problem.bounds:
        low, high = problem.bounds
        setup["rewards"] += f", from {low:.15g} to {high:.15g}"
    if "threshold" in own_arguments:
        setup["threshold"] = f"{problem.threshold:.15g}"
    setup["delta"] = f"{problem.delta:.15g}"
    setup["epsilon"] = f"{problem.epsilon:.15g}"
    setup["cost"] = f"{problem.cost:.15g}"
    setup["budget"] = f"{problem.budget:,}"
    return list(setup.items())


def _source_of_arms(record: ProblemRecord) -> str:
    given = [record.arguments[key] for key in ("data", "arms", "means") if key in record.arguments]
    source = given[0] if given else record.means
    return one_line(source["python"] if isinstance(source, dict) else source, 150)


def notes_on(run: Run, problem: str) -> list[str]:
    rows = run.summary_of(problem)
    record = run.problems[problem]
    notes = []
    if has_values(rows, "lower_bound"):
        family = record.problem.family.capitalize()
        bound = number(rows.sort_values("episodes")["lower_bound"].iloc[-1])
        notes.append(
            f"Lower bound: any method that keeps delta on all {family} instances needs {bound} samples on average."
        )
    for _, row in rows.iterrows():
        agent = row["agent"]
        planned = run.entries[EntryKey(problem, agent)].episodes
        if row["episodes"] < planned:
            notes.append(f"{agent} has {row['episodes']:,} of its {planned:,} episodes; the same command resumes.")
        if record.has_fixed_arms and row.get("top_answer_rate", 0) >= _LEAST_SHARE:
            question = QUESTIONS.get(record.problem.question)
            encoding = question.encoding if question else Encoding()
            answer = one_line(encoding.in_words(row["top_answer"]), 200)
            notes.append(f"{agent} answered {answer} in {row['top_answer_rate']:.1%} of its episodes.")
    if len(rows) and rows["samples_are_lower_bound"].any():
        advice = "this problem has a tie, so give an epsilon" if record.is_tied else "a larger budget would help"
        notes.append(f"≥ marks a lower bound: undecided episodes count with the whole budget; {advice}.")
    return notes
