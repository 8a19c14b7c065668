"""Estimates from one agent's episodes on one problem: at their end, and at each checkpoint."""

from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.analysis.intervals import Estimate, share
from bandit_envs.evaluation.storage.records import ProblemRecord
from bandit_envs.game.comparisons import allowed_rounding
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import Problem
from bandit_envs.questions.registry import QUESTIONS

# This gives the summary's column for each measure.
MEAN_OF = {"samples": "mean_samples", "spent": "mean_spent", "regret": "mean_regret", "risk": "risk"}
NO_CURVES = pd.DataFrame(columns=["agent", "pulls", "episodes", "mean_regret", "misidentification_rate", "problem"])


def rows_of(table: pd.DataFrame, problem: str) -> pd.DataFrame:
    return table[table["problem"] == problem]


def has_values(rows: pd.DataFrame, name: str) -> bool:
    return name in rows and bool(rows[name].notna().any())


def effort_of(problem: Problem) -> str:
    """Name the episodes' column of what an agent paid: the money if the arms have prices, or else the samples."""
    return "samples" if problem.prices is None else "spent"


def summarise(episodes: pd.DataFrame, record: ProblemRecord) -> dict[str, Any]:
    """Return a row of the summary.

    Undecided episodes count in every average, so a mean of samples that has any is a lower bound. The time has no
    interval, since it varies more with the machine's load than from episode to episode.
    """
    problem = record.problem
    count = len(episodes)
    samples = episodes["samples"].to_numpy(float)
    ordered = np.sort(samples)
    estimates = {
        "mean_samples": intervals.mean(samples),
        "median_samples": intervals.quantile(ordered, 0.5),
        "p90_samples": intervals.quantile(ordered, 0.9),
        "error_rate": share(episodes["outcome"] == "wrong"),
        "undecided_rate": share(episodes["outcome"] == "undecided"),
        "mean_regret": intervals.mean(episodes["regret"].to_numpy()),
        "risk": intervals.mean(episodes["risk"].to_numpy()),
        "mean_max_pulls": intervals.mean(episodes["max_pulls"].to_numpy(float)),
    }
    extras: dict[str, Any] = {"samples_are_lower_bound": estimates["undecided_rate"].value > 0}
    if has_values(episodes, "spent"):
        estimates["mean_spent"] = intervals.mean(episodes["spent"].to_numpy())
    if has_values(episodes, "seconds"):
        extras["mean_seconds"] = episodes["seconds"].mean()
    if isinstance(design := problem.design, SharedItems):
        extras["target"] = design.target
        estimates["share_of_table"] = intervals.mean(samples / design.table_cells, most=1.0)
    if episodes["h1"].notna().all():
        estimates["samples_per_h1"] = intervals.mean(samples / episodes["h1"].to_numpy())
    if episodes["lower_bound"].notna().all() and episodes["lower_bound"].any():
        bound = float(episodes["lower_bound"].mean())
        extras["lower_bound"] = bound
        estimates["ratio_to_bound"] = Estimate(*(each / bound for each in estimates[MEAN_OF[effort_of(problem)]]))
    if episodes["precision"].notna().all():
        estimates["precision"] = intervals.mean(episodes["precision"].to_numpy(), most=1.0)
        estimates["misidentification_rate"] = share(episodes["precision"] < 1)
        tolerance = problem.epsilon + allowed_rounding(0.0, problem.sigma)
        estimates["explore_k_rate"] = share((episodes["shortfall"] <= tolerance) | (episodes["precision"] == 1))
    else:
        estimates["misidentification_rate"] = share(episodes["regret"] > record.rounding)
    if episodes["rounds"].notna().all():
        estimates["mean_rounds"] = intervals.mean(episodes["rounds"].to_numpy(float))
    answers = episodes["answer"].value_counts(sort=False)
    if len(answers):
        extras |= {"top_answer": answers.idxmax(), "top_answer_rate": answers.max() / count}
    values = {name: each.value for name, each in estimates.items()}
    return {"episodes": count, **values, **extras, **intervals.ends_of(estimates)}


def curve_of(regrets: Floats, record: ProblemRecord) -> pd.DataFrame:
    """Summarise one agent's `regrets`, which have a row for each episode and a column for each checkpoint."""
    columns = zip(record.checkpoints, regrets.T, strict=True)
    return pd.DataFrame([_at_checkpoint(pulls, column, record) for pulls, column in columns])


def _at_checkpoint(pulls: int, regrets: Floats, record: ProblemRecord) -> dict[str, Any]:
    question = QUESTIONS.get(record.problem.question)  # Stored results may ask a question that is not registered.
    allowed = question.allowed_regret(record.problem) if question else record.problem.epsilon
    estimates = {
        "mean_regret": intervals.mean(regrets),
        "misidentification_rate": intervals.share(regrets > record.rounding),
        "beyond_epsilon_rate": intervals.share(regrets > allowed + record.rounding),
    }
    values = {name: each.value for name, each in estimates.items()}
    return {"pulls": pulls, "episodes": len(regrets), **values, **intervals.ends_of(estimates)}
