"""The figures of a run's report, each with its name and its numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.ticker import PercentFormatter

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis.episodes import MOST_EVEN_ITEMS, item_edges
from bandit_envs.evaluation.analysis.summary import MEAN_OF, effort_of, has_values, rows_of
from bandit_envs.evaluation.execution.measures import rank_edges
from bandit_envs.evaluation.report.charts import (
    REFERENCE,
    Chart,
    Palette,
    bands,
    chart,
    curves,
    distribution,
    dots,
    panels,
    steps,
)
from bandit_envs.evaluation.report.summaries import effort_label
from bandit_envs.evaluation.report.tables import with_interval
from bandit_envs.evaluation.storage.records import EntryKey, ProblemRecord
from bandit_envs.evaluation.text import one_line, percent
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import Problem, prices_of

if TYPE_CHECKING:
    from bandit_envs.evaluation.report.results import Results

_MOST_TICKS = 10  # Up to this many arms get a tick each.
_MOST_EVEN_ARMS = 20  # More arms than this lie on a log scale.
_LEAST_WEIGHT = 1e-5  # A weight below this share of the largest is a solver's rounding of 0.
_AXES = {"n_arms": "arms", "n_items": "items", "means": "gap to resolve", "delta": "log(1/δ)"}
_WIDEST_LINEAR = 10  # Samples that differ by more than this factor need a log scale.
_CURVES = {  # Each figure's name gives its column and the label of its axis.
    "error-curve": ("misidentification_rate", "share misidentified"),
    "regret-curve": ("mean_regret", "mean regret"),
}
_MOST_PANELS = 12


def problem_charts(results: Results, label: str, palette: Palette) -> list[Chart]:
    rows = rows_of(results.summary, label)
    if rows.empty:
        return []
    problem = results.problems[label].problem
    played = {agent: results.played[EntryKey(label, agent)] for agent in rows["agent"]}
    charts: list[Chart] = []
    without_errors = palette.judging(rows, with_errors=False)
    palette = palette.judging(rows, with_errors=not problem.fixed_budget)
    _add_curves(charts, rows_of(results.curves, label), palette)
    has_items = isinstance(problem.design, SharedItems)
    if has_items:
        _add_paid_cells(charts, results, label, palette)
    if problem.fixed_budget:
        _add_regrets(charts, played, palette)
    _add_stopping_times(charts, problem, rows, played, palette)
    if not problem.fixed_budget or rows["claims_delta"].any():
        caption = "Observed error beside delta, with exact 95% intervals."
        numbers = rows[["agent", *with_interval("error_rate"), "delta"]]
        with chart(charts, caption, "error", numbers, xlabel="share of wrong answers") as axes:
            dots(axes, numbers, "error_rate", without_errors)
            axes.axvline(problem.delta, **REFERENCE, label=f"delta = {problem.delta:g}")
    if rows["mean_regret"].any():
        caption = "Mean regret, with 95% intervals."
        numbers = rows[["agent", *with_interval("mean_regret")]]
        with chart(charts, caption, "regret", numbers, xlabel="regret") as axes:
            dots(axes, numbers, "mean_regret", palette)
    has_ranks = problem.n_arms > 1 and problem.n_contestants is None  # The pairs of duels have no ranks.
    if has_ranks and not has_items and rows["mean_samples"].any():
        _add_allocations(charts, results, label, list(rows["agent"][rows["mean_samples"] > 0]), palette)
    return charts


def _add_curves(charts: list[Chart], rows: pd.DataFrame, palette: Palette) -> None:
    for name, (column, ylabel) in _CURVES.items() if len(rows) else ():
        numbers = rows[["agent", "pulls", *with_interval(column)]]
        caption = f"The {ylabel} after a number of pulls, with 95% intervals."
        xscale = "log" if _is_geometric(rows["pulls"].unique()) else "linear"
        yscale = "log" if rows[column].max() > 10 * rows[f"{column}_low"].min() > 0 else "linear"
        with chart(charts, caption, name, numbers, xlabel="pulls", ylabel=ylabel, xscale=xscale, yscale=yscale) as axes:
            bands(axes, numbers, column, palette)


def _is_geometric(checkpoints: np.ndarray) -> bool:
    """Return whether a linear scale would crowd half of the checkpoints into its first fifth."""
    return bool(checkpoints.min() > 0 and 5 * np.median(checkpoints) < checkpoints.max())


def _add_regrets(charts: list[Chart], played: dict[str, pd.DataFrame], palette: Palette) -> None:
    numbers = _by_agent(
        {agent: distribution(each["regret"], len(each), end=each["regret"].max()) for agent, each in played.items()}
    )
    caption = "The distribution of regret."
    with chart(charts, caption, "regret-distribution", numbers, xlabel="regret", ylabel="share of episodes") as axes:
        steps(axes, numbers, "regret", palette)


def _add_stopping_times(
    charts: list[Chart], problem: Problem, rows: pd.DataFrame, played: dict[str, pd.DataFrame], palette: Palette
) -> None:
    effort = "samples" if problem.fixed_budget else effort_of(problem)
    least = prices_of(problem).min() if effort == "spent" else 1
    distributions = {}
    for agent, episodes in played.items():
        paid = episodes[effort].clip(lower=least)  # A log scale has no 0.
        distributions[agent] = distribution(paid[episodes["outcome"] != "undecided"], len(episodes), paid.max())
    numbers = _by_agent(distributions)
    caption = "Stopping times. A curve that ends below 1 has undecided episodes."
    scale = "linear" if problem.fixed_budget else "log"
    xlabel = problem.design.samples_label if problem.fixed_budget else effort_label(problem)
    with chart(
        charts, caption, "stopping-times", numbers, xlabel=xlabel, ylabel="share answered", xscale=scale
    ) as axes:
        steps(axes, numbers, effort, palette)
        if problem.fixed_budget:
            axes.set_xlim(0, 1.03 * problem.budget)
        if has_values(rows, "lower_bound"):
            axes.axvline(rows["lower_bound"].max(), **REFERENCE, label="lower bound on mean")
        if cells := problem.design.table_cells:
            mean_price = prices_of(problem).mean() if effort == "spent" else 1
            axes.axvline(cells * mean_price, **REFERENCE, label="the whole table")


def _add_allocations(charts: list[Chart], results: Results, label: str, agents: list[str], palette: Palette) -> None:
    record = results.problems[label]
    n_arms = record.problem.n_arms
    edges = rank_edges(record.problem)
    ranks = (edges[:-1] + 1 + edges[1:]) / 2
    pulls = {agent: results.pulls_by_rank[EntryKey(label, agent)] for agent in agents}
    numbers = _by_agent({agent: pd.DataFrame({"rank": ranks, "mean_pulls": each}) for agent, each in pulls.items()})
    optimal = np.array(record.bound_by_rank)
    has_weights = len(optimal) == len(ranks)
    caption = "Where the pulls went."
    if has_weights:
        caption += " The dotted line shares out the lower bound by the optimal weights."
        numbers["optimal_pulls"] = np.tile(optimal, len(agents))
    with chart(
        charts,
        caption,
        "allocation",
        numbers,
        xlabel="true rank of the arm (1 is the best)",
        ylabel="mean pulls of an arm",
        xscale="log" if n_arms > _MOST_EVEN_ARMS else "linear",
        yscale="log",
    ) as axes:
        for agent, by_rank in pulls.items():
            axes.plot(ranks, by_rank, **palette.points(agent))
        if has_weights:
            shown = np.where(optimal > _LEAST_WEIGHT * optimal.max(), optimal, np.nan)
            axes.plot(ranks, shown, **REFERENCE, marker="_", label="optimal weights")
        if n_arms <= _MOST_EVEN_ARMS:
            axes.set_xticks(edges[1 :: 1 if n_arms <= _MOST_TICKS else 2])


def leaderboard_charts(results: Results, palette: Palette) -> list[Chart]:
    board = results.leaderboard
    caveats = board["agent"].map(results.contest.caveats)
    caveats = caveats.mask((caveats == "") & (board["flags"] != ""), "no place")
    # A score over only some of the problems cannot stand beside the others.
    is_comparable = board["agent"].map(results.contest.has_played_all) & board["score"].between(0, np.inf, "neither")
    board = board.assign(caveat=caveats)[is_comparable.astype(bool)]
    charts: list[Chart] = []
    if len(board) and results.has_leaderboard:
        caption = "Scores of the agents that played every problem, with 95% intervals."
        numbers = board[["agent", *with_interval("score"), "worst_error_rate", "guarantee", "caveat"]]
        at_confidence = [label for label, record in results.problems.items() if not record.problem.fixed_budget]
        errors = results.summary.loc[results.summary["problem"].isin(at_confidence), ["agent", "error_rate"]]
        rows = numbers.merge(errors, how="left")
        with chart(charts, caption, "leaderboard", numbers, xlabel="score (lower is better)", xscale="log") as axes:
            dots(axes, numbers, "score", palette.judging(rows))
            axes.axvline(1, **REFERENCE)
    return charts


def sweep_charts(results: Results, held: str, varied: dict[str, dict[str, float]], palette: Palette) -> list[Chart]:
    """Draw the charts of each swept argument, where the sweep's others are `held`. `varied` is from `sweeps`."""
    charts: list[Chart] = []
    measure = MEAN_OF[results.contest.metric]
    for argument, places in varied.items():
        rows = results.summary[results.summary["problem"].isin(places)]
        if rows.empty or not rows[measure].any():
            continue
        rows = rows.assign(x=rows["problem"].map(places))
        with_errors = not any(results.problems[label].problem.fixed_budget for label in places)
        judging = palette.judging(rows, with_errors=with_errors)
        _add_sweep(charts, held, argument, rows, measure, judging)
        if results.contest.track == "guaranteed" and "lower_bound" in rows and rows["lower_bound"].notna().all():
            _add_sweep(charts, held, argument, rows, "ratio_to_bound", judging)
    return charts


def _add_sweep(
    charts: list[Chart], held: str, argument: str, rows: pd.DataFrame, measure: str, palette: Palette
) -> None:
    is_ratio = measure == "ratio_to_bound"
    xlabel = _AXES.get(argument, argument)
    ylabel = "ratio to the lower bound" if is_ratio else measure.replace("_", " ")
    numbers = rows.filter(["agent", "problem", "x", *with_interval(measure), "lower_bound", "error_rate", "caveat"])
    scales: dict[str, Any] = {"xscale": "log", "yscale": "log"}
    if argument == "delta":  # Samples grow in a straight line with log(1/delta), and papers compare the slopes.
        rows = rows.assign(x=-np.log(rows["x"]))
        numbers = numbers.assign(log_inverse_delta=rows["x"])
        means = rows.groupby("agent")[measure].max()
        scales = {"yscale": "log" if is_ratio or means.max() > _WIDEST_LINEAR * means.min() else "linear"}
    name = f"sweep-{argument}-ratio" if is_ratio else f"sweep-{argument}"
    caption = f"{held}: {ylabel} against {xlabel}."
    with chart(charts, caption, name, numbers, xlabel=xlabel, ylabel=ylabel, **scales) as axes:
        curves(axes, rows, measure, palette)


def sweeps(results: Results) -> dict[str, dict[str, dict[str, float]]]:
    """Return each problem's place on a sweep's x axis, keyed by what is held fixed and then by what varies."""
    found: dict[tuple[str, str], dict[str, float]] = {}
    for label, record in results.problems.items():
        played = [episodes for key, episodes in results.played.items() if key.problem == label]
        for argument, value in record.swept.items():
            place = played[0]["gap"].mean() if argument == "means" and played else value
            if isinstance(place, int | float) and place > 0:
                found.setdefault((_held(record, argument), argument), {})[label] = place
    by_held: dict[str, dict[str, dict[str, float]]] = {}
    for (held, argument), places in found.items():
        if len(set(places.values())) > 1:
            by_held.setdefault(held, {})[argument] = places
    return by_held


def _held(record: ProblemRecord, varied: str) -> str:
    others = [f"{name}={value}" for name, value in record.swept.items() if name != varied]
    return ", ".join(filter(None, [record.family, *others])) or record.env


def _by_agent(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["agent"]).reset_index("agent").reset_index(drop=True)


def _add_paid_cells(charts: list[Chart], results: Results, label: str, palette: Palette) -> None:
    problem = results.problems[label].problem
    rows = rows_of(results.summary, label)
    caption = "Which cells were paid. Each episode has its own order of the items, the same for all agents."
    if _merges_arms(problem):
        caption += " Lower rows merge arms, and show their mean."
    if _merges_arms(problem) or _has_many_items(problem):
        caption += " On a log scale, areas are not shares."
    if len(rows) > _MOST_PANELS:
        caption += f" These are the first {_MOST_PANELS} of {len(rows)} agents."
    shown = list(
        rows.sort_values("caveat", key=lambda caveats: caveats != "", kind="stable").head(_MOST_PANELS).itertuples()
    )
    paid = {row.agent: results.paid_cells[EntryKey(label, row.agent)] for row in shown}
    with panels(charts, caption, "paid-cells", _paid_numbers(problem, paid), len(shown)) as (figure, all_axes):
        for axes, row in zip(all_axes, shown, strict=True):
            mesh = _draw_paid(axes, problem, paid[row.agent])
            share = ("≥ " if row.samples_are_lower_bound else "") + percent(row.share_of_table)
            lines = [palette.name(row.agent), f"{share} of the table", *palette.remarks(row.agent)]
            axes.set_title("\n".join(one_line(line, 22) for line in lines), fontsize=7)
        figure.supxlabel("place of the item in the order", fontsize=8)
        figure.supylabel("true rank of the arm (1 is the best)", fontsize=8)
        figure.colorbar(mesh, ax=all_axes, label="paid, share of episodes", format=PercentFormatter(1), aspect=30)


def _paid_numbers(problem: Problem, paid: dict[str, Floats]) -> pd.DataFrame:
    """Return a row for each agent and bin of ranks, and a column for each bin of items. A bin's end names it."""
    assert problem.n_items is not None
    items = [f"to_item_{edge}" for edge in item_edges(problem.n_items)[1:]]
    ranks = pd.Index(rank_edges(problem)[1:], name="to_rank")
    tables = {agent: pd.DataFrame(shares, ranks, items) for agent, shares in paid.items()}
    return pd.concat(tables, names=["agent"]).reset_index()


def _draw_paid(axes: Axes, problem: Problem, paid: Floats) -> QuadMesh:
    assert problem.n_items is not None
    # The half centres a cell on its number, counted from 1. As vectors, the cells would take megabytes.
    mesh = axes.pcolormesh(
        item_edges(problem.n_items) + 0.5,
        rank_edges(problem) + 0.5,
        np.ma.masked_equal(paid, 0),
        cmap="Blues",
        vmin=0,
        vmax=1,
        rasterized=True,
    )
    axes.set_xscale("log" if _has_many_items(problem) else "linear")
    axes.set_yscale("log" if _merges_arms(problem) else "linear")
    axes.set_xticks(_ticks(problem.n_items, axes.get_xscale()))
    axes.set_yticks(_ticks(problem.n_arms, axes.get_yscale()))
    axes.minorticks_off()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    axes.set_ylim(problem.n_arms + 0.5, 0.5)
    return mesh


def _ticks(count: int, scale: str) -> list[int]:
    """Return the first tick, the last and one between them, since a panel is small."""
    middle = 10 ** round(np.log10(count) / 2) if scale == "log" else (count + 1) // 2
    return sorted({1, middle, count})


def _has_many_items(problem: Problem) -> bool:
    return (problem.n_items or 0) > MOST_EVEN_ITEMS


def _merges_arms(problem: Problem) -> bool:
    return len(rank_edges(problem)) <= problem.n_arms
