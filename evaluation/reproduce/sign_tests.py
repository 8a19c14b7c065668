"""The AH paper's experiments on the sign of a mean."""

import pandas as pd

from bandit_envs.evaluation.report.charts import REFERENCE, Chart, chart, curves
from bandit_envs.evaluation.reproduce.claims import Claim, span
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section

_HALVED = "ah-test,scale=0.5"
_BATCH_TESTS = ["exp-gap-test", "karp-kleinberg"]
AGENTS = ["ah-test", _HALVED, "esah-test", *_BATCH_TESTS]
_GAP = "gap between the mean and 1/2"


def threshold(context: ExperimentContext) -> Section:
    """The sign test's accuracy and runtime at the full and the half threshold."""
    rows = _play(context, "sign-threshold", ["ah-test", _HALVED])
    charts: list[Chart] = []
    caption = "Wrong answers, which are 1 − accuracy."
    with chart(charts, caption, xlabel=_GAP, ylabel="error rate", xscale="log") as axes:
        curves(axes, rows, "error_rate", context.palette.judging(rows, with_errors=False))
        axes.axhline(0.05, **REFERENCE, label="delta")
    for name, caption in (("mean_samples", "Mean runtime."), ("p90_samples", "Runtime that 90% of runs stay within.")):
        with chart(charts, caption, xlabel=_GAP, ylabel="samples", xscale="log", yscale="log") as axes:
            curves(axes, rows, name, context.palette.judging(rows))
    _add_ratio(charts, rows, context)
    samples = rows.pivot(index="x", columns="agent", values="mean_samples")
    gain = samples["ah-test"] / samples[_HALVED]
    halved = rows[rows["agent"] == _HALVED]
    worst = halved.loc[halved["error_rate"].idxmax()]
    claim = Claim(
        "Halving the threshold is about 4 times faster, and breaks 95% accuracy",
        f"{span(gain)} times faster; an error of {worst['error_rate']:.3f} at a gap of {worst['x']:g}",
        [bool(gain.min() >= 3.5), bool(worst["error_rate_low"] > 0.05)],
    )
    text = "Bernoulli rewards, at delta = 0.05. The halved boundary has no guarantee."
    return Section("The sign test", text, {"": rows.rename(columns={"x": "gap"})}, charts, [claim])


def baselines(context: ExperimentContext) -> Section:
    """The random-walk sign tests against the batch methods."""
    rows = _play(context, "sign-baselines", ["ah-test", "esah-test", *_BATCH_TESTS])
    charts: list[Chart] = []
    with chart(charts, "Mean runtime.", xlabel=_GAP, ylabel="samples", xscale="log", yscale="log") as axes:
        curves(axes, rows, "mean_samples", context.palette.judging(rows))
    _add_ratio(charts, rows, context)
    samples = rows.pivot(index="x", columns="agent", values="mean_samples")
    gain = samples[_BATCH_TESTS].min(axis=1) / samples["ah-test"]
    sparse = samples["esah-test"] / samples["ah-test"]
    claims = [
        Claim(
            "The AH test is at least 10 times faster than the batch tests",
            f"{span(gain)} times faster than the better one, depending on the gap",
            (gain >= 10).tolist(),
        ),
        Claim(
            "The ESAH test performs like the AH test",
            f"{span(sparse)} times its samples",
            (abs(sparse - 1) < 0.1).tolist(),
        ),
    ]
    text = "The batch tests discard their samples after each round, and their rounds grow about eightfold."
    return Section("Sign tests against batch methods", text, {"": rows.rename(columns={"x": "gap"})}, charts, claims)


def _add_ratio(charts: list[Chart], rows: pd.DataFrame, context: ExperimentContext) -> None:
    caption = "Mean runtime, as a multiple of the lower bound."
    with chart(charts, caption, xlabel=_GAP, ylabel="samples / lower bound", xscale="log", yscale="log") as axes:
        curves(axes, rows, "ratio_to_bound", context.palette.judging(rows))


def _play(context: ExperimentContext, name: str, agents: list[str]) -> pd.DataFrame:
    gaps = context.size((0.5, 0.25, 0.1, 0.05, 0.025, 0.01), quick=(0.25, 0.05, 0.01))
    episodes = context.size(4000, quick=300)
    settings = [{"means": 0.5 + gap, "budget": 10**9, "episodes": episodes} for gap in gaps]
    rows = context.sweep(name, "MeanSign-v0", agents, settings)
    return rows.assign(x=(rows["means"] - 0.5).round(6))
