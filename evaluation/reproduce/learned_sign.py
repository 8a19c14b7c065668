"""Learned against analytic stopping on the sign problem, where every figure is exact."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.agents import boundaries
from bandit_envs.evaluation.analysis.exact import endings, exact_score
from bandit_envs.evaluation.report.charts import Chart, chart
from bandit_envs.evaluation.report.tables import Cell, TextTable
from bandit_envs.evaluation.reproduce.claims import Claim
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section
from bandit_envs.evaluation.reproduce.learned_bets import PRIOR_GAPS, at_an_equal_guarantee
from bandit_envs.evaluation.text import number

OPTIMUM = "Bayes optimum"
LEARNED = "PPO"
CONSTANT = "constant boundary"
SCALED = "scaled AH boundary"
FIXED = "fixed sample"
AH = "AH test"
NAMES = (OPTIMUM, LEARNED, CONSTANT, SCALED, FIXED, AH)
_PROBLEM: dict[str, Any] = {"cost": 0.002, "budget": 500}


def learned_vs_analytic(context: ExperimentContext) -> list[Section]:
    """PPO against exact optima and analytic rules on the sign of a mean, at a price and at an equal guarantee."""
    return [_at_a_price(context), at_an_equal_guarantee(context)]


def _at_a_price(context: ExperimentContext) -> Section:
    costs = context.size((0.008, 0.004, 0.002, 0.001, 0.0005), quick=(0.002,))
    models = {
        cost: context.model(f"sign-{cost}", "MeanSign-v0", "flat", quick_steps=60_000, cost=cost, budget=500)
        for cost in costs
    }
    frontier = _frontier(models, stride=context.size(1, quick=4))
    scaled = frontier[frontier["family"] == SCALED].sort_values("forced_risk")["agent"].iloc[0]
    agents = {
        OPTIMUM: "bayes-optimal",
        LEARNED: models[0.002],
        CONSTANT: "constant-test",
        SCALED: scaled,
        FIXED: "fixed-sample",
        AH: "ah-test",
    }
    scores = pd.DataFrame(
        [{"rule": name, **dataclasses.asdict(exact_score(agent, **_PROBLEM))} for name, agent in agents.items()]
    )
    ratio = scores.set_index("rule")["forced_risk"] / scores["risk"][0]
    borders = pd.concat([_border(name, agents[name]) for name in (OPTIMUM, LEARNED)], ignore_index=True)
    by_gap = pd.concat([_by_gap(name, agents[name]) for name in (OPTIMUM, LEARNED, CONSTANT, AH)], ignore_index=True)
    errors = by_gap[by_gap["rule"] == LEARNED].set_index("gap")["forced_error_rate"]
    claims = [
        Claim(
            "PPO comes within 3% of the least possible risk", f"{ratio[LEARNED]:.3f} times it", [ratio[LEARNED] <= 1.03]
        ),
        Claim(
            "PPO beats the best tuned analytic rule",
            f"the constant boundary has {ratio[CONSTANT]:.3f} times the least risk",
            [ratio[LEARNED] < ratio[[CONSTANT, SCALED, FIXED]].min()],
        ),
        Claim(
            "PPO's average error holds for each instance",
            f"{scores['error_rate'][1]:.3f} on average; {errors[0.05]:.3f} at a gap of 0.05, inside its prior, and "
            f"{errors[0.02]:.3f} at 0.02, outside it",
            [errors[0.05] < 2 * scores["error_rate"][1]],
        ),
    ]
    text = (
        "Bernoulli rewards with a gap to 1/2 that is uniform from 0.05 to 0.25, a cost of 0.002 a pull and a budget of "
        "500. Risk is the chance of an error plus the cost of the pulls. Every figure is exact, by recursion over "
        "pulls and successes. Where the budget cuts a rule off, its risk is given both ways: undecided, with a loss "
        "of 1, and forced to answer with the empirical sign. The AH test alone has a guarantee."
    )
    tables = {"": scores, "-frontier": frontier, "-boundary": borders, "-by-gap": by_gap}
    charts = _charts(context, frontier, borders, by_gap)
    return Section("The sign at a price", text, tables, charts, claims, text_tables=[_text_table(scores, ratio)])


def _frontier(models: dict[float, str], stride: int) -> pd.DataFrame:
    """Return each family's rules, keyed by the cost that they were made for or by their own parameter."""
    rules = [
        *((OPTIMUM, "bayes-optimal", cost) for cost in np.geomspace(0.016, 0.00025, 13)[::stride].tolist()),
        *((LEARNED, model, cost) for cost, model in models.items()),
        *((CONSTANT, f"constant-test,height={halves / 2}", 0.002) for halves in range(3, 16, stride)),
        *((SCALED, f"ah-test,scale={scale / 100}", 0.002) for scale in range(32, 62, 3 * stride)),
        *((FIXED, f"fixed-sample,pulls={pulls}", 0.002) for pulls in (9, 15, 25, 41, 65, 101, 161, 251)[::stride]),
    ]
    return pd.DataFrame(
        {"family": family, "agent": "sb3" if family == LEARNED else agent, "cost": cost}
        | dataclasses.asdict(exact_score(agent, cost=cost, budget=500))
        for family, agent, cost in rules
    )


def _border(name: str, agent: str) -> pd.DataFrame:
    """Return, for each count, the smallest lead at which the rule is seen to stop."""
    stops = pd.DataFrame(endings(agent, _PROBLEM).stops, columns=["pulls", "successes"])
    leads = (stops["successes"] - stops["pulls"] / 2).abs().groupby(stops["pulls"]).min()
    return pd.DataFrame({"rule": name, "pulls": leads.index, "lead": leads.to_numpy()})


def _by_gap(name: str, agent: str) -> pd.DataFrame:
    gaps = np.arange(1, 31) / 100
    ends = endings(agent, _PROBLEM, np.concatenate([0.5 + gaps, 0.5 - gaps]))
    columns = {
        "error_rate": ends.errors(forced=False),
        "forced_error_rate": ends.errors(forced=True),
        "samples": ends.samples,
    }
    return pd.DataFrame(
        {"rule": name, "gap": gaps, **{key: both.reshape(2, -1).mean(axis=0) for key, both in columns.items()}}
    )


def _charts(
    context: ExperimentContext, frontier: pd.DataFrame, borders: pd.DataFrame, by_gap: pd.DataFrame
) -> list[Chart]:
    charts: list[Chart] = []
    caption = "The frontier of each family. Lower left is better, and nothing can pass the optimum."
    with chart(charts, caption, xlabel="mean samples", ylabel="error rate", xscale="log", yscale="log") as axes:
        for name, rules in frontier.groupby("family", sort=False):
            style = context.palette.line(name) if name == OPTIMUM else context.palette.points(name)
            if name in (LEARNED, CONSTANT):  # These lie on the optimum's line.
                style = style | {"linestyle": "none"}
            zorder = 3 if name == LEARNED else 2
            axes.plot(rules["mean_samples"], rules["forced_error_rate"], **style, zorder=zorder)
    caption = "Where each rule stops. PPO looks only when its sample has grown by a tenth."
    with chart(charts, caption, xlabel="pulls, n", ylabel="|successes − n/2|", xscale="log", yscale="log") as axes:
        for name, border in borders[borders["lead"] > 0].groupby("rule", sort=False):
            style = (
                context.palette.points(name) | {"linestyle": "none"} if name == LEARNED else context.palette.line(name)
            )
            axes.plot(border["pulls"], border["lead"], **style)
        axes.plot(np.arange(5, 501), boundaries.ah(np.arange(5, 501)), **context.palette.line(AH))
    views = {
        "forced_error_rate": ("Error by gap, with answers forced at the budget.", "error rate", "linear"),
        "samples": ("Samples by gap.", "mean samples", "log"),
    }
    for column, (caption, label, scale) in views.items():
        with chart(charts, caption, xlabel="gap between the mean and 1/2", ylabel=label, yscale=scale) as axes:
            axes.axvspan(*PRIOR_GAPS, color="#f0f0f0", zorder=0, label="the training prior")
            for name, rows in by_gap.groupby("rule", sort=False):
                axes.plot(rows["gap"], rows[column], **context.palette.line(name))
    return charts


def _text_table(scores: pd.DataFrame, ratio: pd.Series) -> TextTable:
    columns = {
        "mean_samples": "mean samples",
        "error_rate": "error",
        "undecided_rate": "undecided",
        "risk": "risk",
        "forced_risk": "risk if forced",
    }
    rows = [
        [
            Cell(row["rule"]),
            *(Cell(number(round(row[name], 6)), is_number=True) for name in columns),
            Cell(f"{ratio[row['rule']]:.3f}", is_number=True),
        ]
        for _, row in scores.iterrows()
    ]
    return TextTable("Each family at its best for this cost", ["rule", *columns.values(), "/ optimum"], rows)
