"""Two later papers' experiments on the best arm: at fixed confidence, and at a fixed budget."""

import math

import pandas as pd

from bandit_envs.evaluation.analysis.intervals import student
from bandit_envs.evaluation.planning.suites import plan_suite
from bandit_envs.evaluation.report.charts import Chart, chart, curves, dots
from bandit_envs.evaluation.report.names import name_of
from bandit_envs.evaluation.report.tables import Cell, TextTable, percentage, plus_minus
from bandit_envs.evaluation.reproduce.claims import Claim, beats_all, span, tally
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section
from bandit_envs.evaluation.text import number

_INSTANCES = {"four arms": [0.5, 0.45, 0.43, 0.4], "five arms": [0.3, 0.21, 0.2, 0.19, 0.18]}
_PUBLISHED_RUNS = 3000
_PUBLISHED = {  # Each method has its spec, and its mean pulls on each instance.
    "Track-and-Stop": ("track-and-stop,threshold=heuristic", 4052, 1406),
    "Best-Challenger": ("best-challenger,threshold=heuristic", 3968, 1370),
    "Chernoff-Racing": ("chernoff-racing", 4516, 3078),
    "KL-LUCB": ("kl-lucb,threshold=heuristic", 8437, 2716),
    "KL-Racing": ("kl-racing", 9590, 3334),
}
_MOST_ERRORS = 3  # A figure may differ from the published one by this many standard errors.
_TOLD = "UCB-E, told H"
METHODS = list(_PUBLISHED)
BUDGET_AGENTS = ["uniform", "successive-rejects", "adaptive-ucb-e", "eb-tc", _TOLD]


def garivier_kaufmann(context: ExperimentContext) -> Section:
    """Table 1 of Garivier and Kaufmann: Track-and-Stop against races and KL-LUCB."""
    shared = {"distribution": "bernoulli", "delta": 0.1, "budget": 10**8, "episodes": context.size(_PUBLISHED_RUNS, 40)}
    specs = {name: spec for name, (spec, *_) in _PUBLISHED.items()}
    settings = [shared | {"means": means} for means in _INSTANCES.values()]
    rows = context.sweep("garivier-kaufmann", "BestArm-v0", specs, settings)
    rows["means"] = [name for name in _INSTANCES for _ in specs]
    rows["published"] = [pulls[place] for place in range(len(_INSTANCES)) for _, *pulls in _PUBLISHED.values()]
    charts: list[Chart] = []
    for name, own in rows.groupby("means", sort=False):
        with chart(charts, f"Mean pulls on {name}, with 95% intervals.", xlabel="pulls") as axes:
            dots(axes, own, "mean_samples", context.palette.judging(own))
            axes.plot(own["published"], range(len(own)), "k|", markersize=9, label="published")
    cells = [
        [Cell(row["means"]), Cell(row["agent"]), plus_minus(row, "mean_samples"), _published(row), _errors(row)]
        for _, row in rows.iterrows()
    ]
    pulls = rows.pivot(index="means", columns="agent", values="mean_samples")
    claims = [
        Claim(
            f"Table 1 of Garivier and Kaufmann is reproduced, within {_MOST_ERRORS} standard errors",
            f"{span(rows['mean_samples'] / rows['published'])} times the published pulls",
            [_agrees(row) for _, row in rows.iterrows()],
        ),
        Claim(
            "Track-and-Stop takes fewer pulls than KL-LUCB and KL-Racing",
            f"{span(pulls['Track-and-Stop'] / pulls['KL-LUCB'])} times KL-LUCB's",
            beats_all(rows, ["means"], "Track-and-Stop", ["KL-LUCB", "KL-Racing"], "mean_samples"),
        ),
    ]
    text = (
        f"Bernoulli arms with the means {' and '.join(map(str, _INSTANCES.values()))}, at delta = 0.1. All use the "
        "threshold ln((1 + ln t) / delta), which has no guarantee. The published figures are quoted at second hand."
    )
    text_table = TextTable("Mean pulls", ["instance", "method", "pulls", "published", "wrong"], cells)
    return Section("Garivier and Kaufmann, Table 1", text, {"": rows}, charts, claims, [text_table])


def _published(row: pd.Series) -> Cell:
    return Cell(number(row["published"]), is_number=True)


def _errors(row: pd.Series) -> Cell:
    return percentage(row, "error_rate")


def _agrees(row: pd.Series) -> bool:
    """The published mean is taken to have the same spread in its own runs."""
    error = (row["mean_samples_high"] - row["mean_samples"]) / student(row["episodes"])
    of_both = error * math.sqrt(1 + row["episodes"] / _PUBLISHED_RUNS)
    return bool(abs(row["mean_samples"] - row["published"]) <= _MOST_ERRORS * of_both)


def fixed_budget(context: ExperimentContext) -> Section:
    """The seven experiments of Audibert, Bubeck and Munos, at a fixed budget."""
    tasks = plan_suite("fixed-budget-v1", "uniform", 1, 0, {}, references=False).tasks
    parts = []
    for place, task in enumerate(tasks, 1):
        scenario = task.scenario
        means = scenario.instance.example()
        least_gap = scenario.question.margin(scenario.problem, means)  # The best arm counts with this gap.
        complexity = scenario.question.complexity(means) + least_gap**-2
        specs = {name: f"ucb-e,h={complexity:.0f}" if name == _TOLD else name for name in BUDGET_AGENTS}
        setting = {**task.arguments, "episodes": context.size(2000, quick=20)}
        rows = context.sweep(f"fixed-budget-{place}", task.env_id, specs, [setting])
        parts.append(rows.drop(columns="means").assign(experiment=task.label, x=place))
    rows = pd.concat(parts, ignore_index=True)
    charts: list[Chart] = []
    with chart(charts, "The error, with 95% intervals.", xlabel="experiment", ylabel="share misidentified") as axes:
        curves(axes, rows, "misidentification_rate", context.palette.judging(rows, with_errors=False))
        axes.set_xticks(range(1, len(tasks) + 1), [*"123456", "7a", "7b"])
    cells = [
        [Cell(str(label)), *(percentage(row, "misidentification_rate") for _, row in own.iterrows())]
        for label, own in rows.groupby("experiment", sort=False)
    ]
    claims = [
        _errs_less(rows, "successive-rejects", "uniform"),
        _errs_less(rows, "adaptive-ucb-e", "successive-rejects"),
        _errs_less(rows, "eb-tc", "successive-rejects"),
    ]
    text = (
        "Bernoulli arms whose best mean is 0.5, as in the suite fixed-budget-v1. Experiment 7 has two budgets. UCB-E "
        "is told each instance's complexity H, so it is only a reference. EB-TC is not in the paper."
    )
    text_table = TextTable("How often the best arm is missed", ["experiment", *map(name_of, BUDGET_AGENTS)], cells)
    return Section("The best arm at a fixed budget", text, {"": rows}, charts, claims, [text_table])


def _errs_less(rows: pd.DataFrame, agent: str, rival: str) -> Claim:
    checks = beats_all(rows, ["experiment"], agent, [rival], "misidentification_rate")
    errors = rows.groupby("agent")["misidentification_rate"].mean()
    measured = f"{errors[agent]:.1%} against {errors[rival]:.1%} on average: {tally(checks)}"
    return Claim(f"At a fixed budget, {name_of(agent)} errs less often than {name_of(rival)}", measured, checks)
