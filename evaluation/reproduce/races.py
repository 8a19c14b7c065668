"""The AH paper's experiment on the best arm, and the same with today's agents."""

import pandas as pd

from bandit_envs.evaluation.report.charts import Chart, chart, curves
from bandit_envs.evaluation.reproduce.claims import Claim, beats_all, span, tally
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section

# Both races are as the paper prints them.
_RACE = "ah-race,bonus=shrinking"
_SPARSE = "esah-race,bonus=shrinking"
_LIL = ["lil-lucb", "lil-ucb-ls", "lil-ucb"]
_CONTROLS = ["ah-race", "ah-lucb", "lil-ucb,setting=heuristic"]
_BATCH_METHODS = ["exp-gap", "distribution-elimination"]
MODERN = ["ah-race", "top-two", "champion-race", "top-two,threshold=heuristic"]
AGENTS = [_RACE, _SPARSE, *_LIL, *_CONTROLS, *_BATCH_METHODS]


def races(context: ExperimentContext) -> Section:
    """The races against their baselines, in units of H1."""
    settings = _settings(context)
    few = [each | {"episodes": context.size(20, quick=3)} for each in settings]
    rows = pd.concat(
        [
            context.sweep("races", "BestArm-v0", [_RACE, _SPARSE, *_LIL, *_CONTROLS], settings),
            context.sweep("batch-methods", "BestArm-v0", _BATCH_METHODS, few),
        ],
        ignore_index=True,
    )
    charts: list[Chart] = []
    views = {
        "The paper's comparison.": [_RACE, _SPARSE, *_LIL],
        "With the batch methods.": [_RACE, "lil-ucb", *_BATCH_METHODS],
        "Not in the paper: the proved race, LUCB on the same boundary, and lil'UCB's fast setting.": [
            _RACE,
            *_CONTROLS,
        ],
    }
    for caption, agents in views.items():
        with chart(charts, caption, xlabel="arms", ylabel="mean samples / H1", xscale="log", yscale="log") as axes:
            shown = rows[rows["agent"].isin(agents)].assign(x=rows["n_arms"])
            curves(axes, shown, "samples_per_h1", context.palette.judging(shown))
    samples = rows.pivot(index="n_arms", columns="agent", values="mean_samples")
    against = samples.div(samples[_RACE], axis=0)
    fastest = beats_all(rows, ["n_arms"], _SPARSE, [_RACE, *_LIL], "mean_samples")
    claims = [
        Claim(
            "The AH race beats lil'LUCB, lil'UCB+LS and lil'UCB",
            f"they take {', '.join(span(against[agent]) for agent in _LIL)} times its samples; LUCB on the AH boundary "
            f"takes {span(against['ah-lucb'])} times",
            beats_all(rows, ["n_arms"], _RACE, _LIL, "mean_samples"),
        ),
        Claim(
            "The ESAH race is the fastest",
            f"{span(against[_SPARSE])} times the AH race's samples: {tally(fastest)}",
            fastest,
        ),
        Claim(
            "Distribution-based elimination is orders of magnitude slower",
            f"{span(against['distribution-elimination'])} times the AH race's samples",
            (against["distribution-elimination"] > 100).tolist(),
        ),
    ]
    wrong = round((rows["error_rate"] * rows["episodes"]).sum())
    text = (
        "Gaussian arms with the means 1 − (i/n)^0.6 and sigma 1/2, at delta = 0.05. H1 is the sum of 1 / gap² over the "
        f"other arms. {wrong} of {rows['episodes'].sum():,} answers were wrong."
    )
    return Section("Races for the best arm", text, {"": rows}, charts, claims)


def modern_races(context: ExperimentContext) -> Section:
    """The AH race against today's agents and the lower bound."""
    rows = context.sweep("modern-races", "BestArm-v0", MODERN, _settings(context))
    charts: list[Chart] = []
    for name, label in (("ratio_to_bound", "samples / lower bound"), ("samples_per_h1", "samples / H1")):
        with chart(
            charts, f"Mean {label}, at delta = 0.05.", xlabel="arms", ylabel=label, xscale="log", yscale="log"
        ) as axes:
            curves(axes, rows.assign(x=rows["n_arms"]), name, context.palette.judging(rows))
    samples = rows.pivot(index="n_arms", columns="agent", values="mean_samples")
    gain = samples["ah-race"] / samples["champion-race"]
    claim = Claim(
        "The champion race is four times faster than the AH race", f"{span(gain)} times", (gain >= 4).tolist()
    )
    return Section("Today's agents", "The AH paper's instance, with later methods.", {"": rows}, charts, [claim])


def _settings(context: ExperimentContext) -> list[dict[str, int]]:
    sizes = context.size({10: 2000, 30: 1000, 100: 400, 300: 150, 1000: 60}, quick={5: 30, 10: 30})
    return [{"n_arms": n_arms, "budget": 10**17, "episodes": episodes} for n_arms, episodes in sizes.items()]
