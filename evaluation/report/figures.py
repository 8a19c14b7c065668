"""The figures of a run's report."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandit_envs.evaluation.analysis.measures import rank_edges
from bandit_envs.evaluation.analysis.run import Run
from bandit_envs.evaluation.report.charts import REFERENCE, Chart, Palette, chart
from bandit_envs.evaluation.report.contents import MEASURES, rows_of
from bandit_envs.evaluation.report.grids import one_line
from bandit_envs.game.problem import problem_from

_MOST_STEPS = 200  # of a distribution's curve, so that a million episodes draw as fast as a hundred
_AXES = {"n_arms": "arms", "means": "gap to resolve"}


def problem_charts(run: Run, problem: str, palette: Palette) -> list[Chart]:
    rows, known = rows_of(run, problem), run.problems[problem]["problem"]
    charts: list[Chart] = []
    if rows.empty:
        return charts
    fixed_budget = problem_from(known).fixed_budget
    if fixed_budget:
        with chart(
            charts, "The distribution of regret.", xlabel="aggregate regret", ylabel="share of episodes"
        ) as axes:
            _distributions(axes, run, problem, "regret", palette)
    caption = "Stopping times. A curve that ends below 1 has undecided episodes."
    with chart(
        charts, caption, xlabel="samples", ylabel="share answered", xscale="linear" if fixed_budget else "log"
    ) as axes:
        _distributions(axes, run, problem, "samples", palette)
        if fixed_budget:
            axes.set_xlim(0, 1.03 * known["budget"])
        if "lower_bound" in rows and rows["lower_bound"].notna().any():
            axes.axvline(rows["lower_bound"].max(), **REFERENCE, label="lower bound on the mean")
    if not fixed_budget or rows["claims_delta"].any():
        caption = "Observed error beside delta, with exact 95% intervals."
        with chart(charts, caption, height=_height(rows), xlabel="share of wrong answers") as axes:
            dots(axes, rows, "error_rate", palette)
            axes.axvline(known["delta"], **REFERENCE, label=f"delta = {known['delta']:g}")
    if rows["mean_regret"].any():
        with chart(charts, "Mean regret, with 95% intervals.", height=_height(rows), xlabel="regret") as axes:
            dots(axes, rows, "mean_regret", palette)
    if known["n_arms"] > 1 and rows["mean_samples"].any():
        edges = rank_edges(known["n_arms"])
        labels: dict[str, Any] = {
            "xlabel": "true rank of the arm (1 is the best)",
            "ylabel": "mean pulls of an arm",
            "yscale": "log",
        }
        with chart(
            charts, "Where the pulls went.", xscale="log" if known["n_arms"] > 20 else "linear", **labels
        ) as axes:
            for agent in rows["agent"][rows["mean_samples"] > 0]:
                axes.plot((edges[:-1] + 1 + edges[1:]) / 2, run.pulls_by_rank[problem, agent], **palette.points(agent))
            if known["n_arms"] <= 20:
                axes.set_xticks(edges[1:])
    return charts


def leaderboard_charts(run: Run, palette: Palette) -> list[Chart]:
    board = run.leaderboard[(run.leaderboard["flags"] == "") & (run.leaderboard["score"] > 0)]
    charts: list[Chart] = []
    if len(board):
        caption = "Scores of the agents that have a place, with 95% intervals."
        with chart(charts, caption, height=_height(board), xlabel="score (lower is better)", xscale="log") as axes:
            dots(axes, board, "score", palette)
            axes.axvline(1, **REFERENCE)
    return charts


def scaling_charts(run: Run, palette: Palette) -> list[Chart]:
    """A chart for each swept argument, with the sweep's other arguments held."""
    series: dict[tuple[str, str], dict[str, float]] = {}
    for label, problem in run.problems.items():
        for key, value in problem["swept"].items():
            held = ", ".join([problem["family"], *(f"{k}={v}" for k, v in problem["swept"].items() if k != key)])
            gaps = [frame["gap"].mean() for (played, _), frame in run.played.items() if played == label]
            x = gaps[0] if key == "means" and gaps else value
            if isinstance(x, int | float) and x > 0:
                series.setdefault((held, key), {})[label] = x
    charts: list[Chart] = []
    measure = MEASURES[run.contest.metric]
    for (held, key), places in series.items():
        rows = run.summary[run.summary["problem"].isin(places)]
        if len(set(places.values())) > 1 and len(rows) and rows[measure].any():
            xlabel, ylabel = _AXES.get(key, key), measure.replace("_", " ")
            with chart(
                charts, f"{held}: {ylabel} against {xlabel}.", xlabel=xlabel, ylabel=ylabel, xscale="log", yscale="log"
            ) as axes:
                curves(axes, rows.assign(x=rows["problem"].map(places)), measure, palette)
    return charts


def curves(axes: Axes, rows: pd.DataFrame, name: str, palette: Palette) -> None:
    """Each agent's estimate against the column `x`, and the lower bound where it applies."""
    for agent, own in rows.sort_values("x", kind="stable").groupby("agent", sort=False):
        axes.errorbar(own["x"], own[name], yerr=_reach(own, name), **palette.points(agent), capsize=2, elinewidth=0.8)
    if name in ("mean_samples", "samples_per_h1") and "lower_bound" in rows and rows["lower_bound"].notna().all():
        bounds = (rows["lower_bound"] * rows[name] / rows["mean_samples"]).groupby(rows["x"]).mean()
        axes.plot(bounds.index, bounds.to_numpy(), **REFERENCE, label="lower bound")


def dots(axes: Axes, rows: pd.DataFrame, name: str, palette: Palette) -> None:
    for place, (agent, reach) in enumerate(zip(rows["agent"], _reach(rows, name).T, strict=True)):
        style: dict[str, Any] = palette.points(agent) | {"label": None}
        axes.errorbar(rows[name].iloc[place], place, xerr=reach[:, None], **style, capsize=2, clip_on=False)
    axes.set_yticks(range(len(rows)), [one_line(agent, 38) for agent in rows["agent"]])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    if axes.get_xscale() == "linear":
        axes.update_datalim([(0, 0)])
        axes.autoscale(axis="x")


def _distributions(axes: Axes, run: Run, problem: str, column: str, palette: Palette) -> None:
    for agent in rows_of(run, problem)["agent"]:
        frame = run.played[problem, agent]
        counted = frame[column] if column == "regret" else frame[column][frame["outcome"] != "undecided"].clip(lower=1)
        ordered = np.sort(counted.to_numpy())
        steps = np.unique(np.linspace(0, len(ordered) - 1, min(_MOST_STEPS, len(ordered))).astype(int))
        x, y = np.append(ordered[:1], ordered[steps]), np.append([0.0][: len(ordered)], (steps + 1) / len(frame))
        x, y = np.append(x, max(frame[column].max(), column == "samples")), np.append(y, len(ordered) / len(frame))
        axes.step(x, y, where="post", **palette.line(agent))
    axes.set_ylim(-0.02, 1.02)


def _reach(rows: pd.DataFrame, name: str) -> Any:
    return np.nan_to_num([rows[name] - rows[f"{name}_low"], rows[f"{name}_high"] - rows[name]]).clip(0)


def _height(rows: pd.DataFrame) -> float:
    return 1.2 + 0.22 * len(rows)
