"""The OptMAI paper's experiments."""

from itertools import product
from pathlib import Path

import pandas as pd

from bandit_envs.evaluation.report.charts import REFERENCE, Chart, chart, curves
from bandit_envs.evaluation.report.names import name_of
from bandit_envs.evaluation.reproduce.claims import Claim, beats_all, span, tally
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section

_RIVALS = ["sar", "lucb", "uniform"]
AGENTS = ["optmai", "optmai,beta=0.9", *_RIVALS]
PROVED_AGENTS = ["optmai,proved=true", "swap-race", "uniform,budget=derived"]
_GROWTH = 1.25
_RTE_SOURCE = (
    "The RTE labels are from Snow, O'Connor, Jurafsky and Ng (2008), with thanks to the crowd workers who gave them. "
    "rte_crowd.txt and rte_truth.txt are in the folder src of github.com/zhangyuc/SpectralMethodsMeetEM."
)


def regret_by_k(context: ExperimentContext) -> Section:
    """OptMAI's regret against k, beside SAR, LUCB and uniform sampling."""
    n_arms = context.size(1000, quick=100)
    sizes = context.size((10, 25, 50, 100, 250, 500), quick=(10, 50))
    pulls_per_arm = context.size((20, 50, 100), quick=(20,))
    episodes = context.size(100, quick=10)
    settings = [
        {"means": means, "n_arms": n_arms, "budget": pulls * n_arms, "k": k, "episodes": episodes}
        for pulls, means, k in product(pulls_per_arm, ("uniform", "two-level"), sizes)
    ]
    rows = context.sweep("top-k", "TopK-v0", AGENTS, settings)
    charts: list[Chart] = []
    for (budget, means), part in rows.groupby(["budget", "means"], sort=False):
        caption = f"{means} means, a budget of {budget // n_arms}n."
        scale = "log" if means == "uniform" else "linear"
        with chart(charts, caption, xlabel="k", ylabel="aggregate regret", xscale="log", yscale=scale) as axes:
            curves(axes, part.assign(x=part["k"]), "mean_regret", context.palette)
    by = ["budget", "means", "k"]
    wins = {rival: beats_all(rows, by, "optmai", [rival], "mean_regret") for rival in _RIVALS}
    claims = [
        Claim(f"OptMAI has lower regret than {name_of(rival)}", tally(checks), checks) for rival, checks in wins.items()
    ]
    text = (
        f"{n_arms:,} Bernoulli arms and {episodes} runs a point. Uniform means are drawn from 0 to 1; two-level means "
        "are 0.6 for k arms and 0.5 for the rest. The verdicts are for beta = 0.8, the default. This OptMAI reuses its "
        "samples and spends its whole budget, which the printed rounds do not."
    )
    return Section("Top K: regret against k", text, {"": rows}, charts, claims)


def million_coins(context: ExperimentContext) -> Section:
    """One good coin among up to a million, with 20 tosses a coin."""
    sizes = context.size((10**2, 10**3, 10**4, 10**5, 10**6), quick=(10**2, 10**4))
    episodes = context.size(100, quick=30)
    settings = [{"means": "needle", "n_arms": n_arms, "k": 1, "episodes": episodes} for n_arms in sizes]
    rows = context.sweep("million-coins", "TopK-v0", ["optmai", "uniform"], settings)
    charts: list[Chart] = []
    with chart(charts, "How often the coin is missed.", xlabel="coins", ylabel="share of runs", xscale="log") as axes:
        curves(axes, rows.assign(x=rows["n_arms"]), "misidentification_rate", context.palette)
    missed = rows.pivot(index="n_arms", columns="agent", values="misidentification_rate")
    found = 1 - missed.iloc[-1]
    claim = Claim(
        "OptMAI needs a fixed number of tosses a coin, however many coins there are, and uniform sampling does not",
        f"among {sizes[-1]:,} coins, OptMAI finds the good one in {found['optmai']:.0%} of runs, and uniform sampling "
        f"in {found['uniform']:.0%}",
        [bool(missed["optmai"].max() <= 0.1), bool(found["uniform"] < 0.5)],
    )
    text = "One coin shows heads with probability 0.9, and all the others are fair."
    return Section("A million coins", text, {"": rows}, charts, [claim])


def proved_coins(context: ExperimentContext) -> Section:
    """The tosses of a coin that a proved answer takes, against the number of coins."""
    runs = context.size({10**2: 100, 10**3: 40, 10**4: 20, 10**5: 5, 10**6: 2}, quick={10**2: 10, 10**4: 3})
    goal = {"means": "needle", "k": 1, "epsilon": 0.05, "fixed_budget": False}
    settings = [goal | {"n_arms": n_arms, "episodes": episodes} for n_arms, episodes in runs.items()]
    rows = context.sweep("proved-coins", "TopK-v0", PROVED_AGENTS, settings)
    for column in ("", "_low", "_high"):
        rows[f"tosses{column}"] = rows[f"mean_samples{column}"] / rows["n_arms"]
    charts: list[Chart] = []
    caption = "Tosses until the answer is proved."
    with chart(charts, caption, xlabel="coins", ylabel="tosses a coin", xscale="log", yscale="log") as axes:
        curves(axes, rows.assign(x=rows["n_arms"]), "tosses", context.palette.judging(rows))
        bounds = (rows["lower_bound"] / rows["n_arms"]).groupby(rows["n_arms"]).first()
        axes.plot(bounds.index, bounds.to_numpy(), **REFERENCE, label="lower bound")
    tosses = rows.pivot(index="n_arms", columns="agent", values="tosses")
    optmai, swaps, uniform = (tosses[agent] for agent in PROVED_AGENTS)
    claim = Claim(
        "With a proved epsilon and delta, the tosses a coin do not grow with the coins, and uniform sampling's do",
        f"from {min(runs):,} to {max(runs):,} coins, proved OptMAI takes {span(optmai)}, the swap race {span(swaps)} "
        f"and uniform sampling {span(uniform)}",
        [not _grows(optmai), not _grows(swaps), _grows(uniform)],
    )
    text = (
        "One coin shows heads with probability 0.9, and all the others are fair. Each agent is proved to come within "
        "0.05 of the best coin with probability 0.95. The paper's count of tosses is not proved. Here they are "
        f"measured, and count as growing if the most coins take over {_GROWTH - 1:.0%} more than the fewest."
    )
    return Section("A million coins, with a guarantee", text, {"": rows}, charts, [claim])


def _grows(tosses: pd.Series) -> bool:
    return bool(tosses.iloc[-1] > _GROWTH * tosses.iloc[0])


def rte(context: ExperimentContext) -> Section:
    """The best crowd workers on the RTE labels, given --data-dir."""
    title = "Crowd workers"
    files = rte_files(context)
    if not files:
        return Section(title, f"Not run: give --data-dir, a folder with the data. {_RTE_SOURCE}")
    sizes = context.size((5, 10, 20, 30, 50, 80), quick=(10, 30))
    episodes = context.size(300, quick=20)
    rows = context.sweep("rte", "TopK-v0", AGENTS, [files | {"k": k, "episodes": episodes} for k in sizes])
    charts: list[Chart] = []
    views = {
        "mean_regret": ("Regret.", "aggregate regret"),
        "precision": ("The share of the chosen workers who belong in the top k.", "precision"),
        "mean_max_pulls": ("The workers' load.", "tasks of the busiest worker"),
    }
    for name, (caption, label) in views.items():
        with chart(charts, caption, xlabel="k", ylabel=label) as axes:
            curves(axes, rows.assign(x=rows["k"]), name, context.palette)
    lowest = beats_all(rows, ["k"], "optmai", _RIVALS, "mean_regret")
    load = rows.pivot(index="k", columns="agent", values="mean_max_pulls")
    claims = [
        Claim("On RTE, OptMAI has the lowest regret", tally(lowest), lowest),
        Claim(
            "On RTE, OptMAI loads its busiest worker less than SAR does",
            f"{span(load['optmai'])} tasks, against {span(load['sar'])}",
            beats_all(rows, ["k"], "optmai", ["sar"], "mean_max_pulls"),
        ),
    ]
    text = f"Each worker's labels are replayed with replacement, with a budget of 20 a worker. {_RTE_SOURCE}"
    return Section(title, text, {"": rows}, charts, claims)


def rte_files(context: ExperimentContext) -> dict[str, Path | int]:
    if context.data_dir is None:
        return {}
    for folder in (context.data_dir, context.data_dir / "crowd"):
        data = folder / "rte_crowd.txt"
        gold = folder / "rte_truth.txt"
        if data.is_file() and gold.is_file():
            return {"data": data, "gold": gold}
    raise ValueError(f"{context.data_dir} does not hold both files. {_RTE_SOURCE}")
