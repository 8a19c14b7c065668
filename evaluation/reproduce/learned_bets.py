"""Learned against analytic stopping at an equal guarantee, where rules are ranked by their pulls alone."""

from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.agents.sign.priors import prior_points
from bandit_envs.evaluation.analysis.exact import endings
from bandit_envs.evaluation.analysis.fewest_pulls import fewest_pulls
from bandit_envs.evaluation.analysis.leaderboard import Contest, compare
from bandit_envs.evaluation.report.charts import REFERENCE, Chart, chart, curves
from bandit_envs.evaluation.report.names import name_of
from bandit_envs.evaluation.report.results import Results
from bandit_envs.evaluation.report.tables import Cell, TextTable, estimate, percentage, with_interval
from bandit_envs.evaluation.reproduce.claims import Claim, span, tally
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section

OPTIMUM = "optimum"
LEARNED = "PPO's bets"
FITTED = "betting-test,prior=gap"
AUTO = "auto"
NAMES = (FITTED, LEARNED, AUTO)
_ENV_ID = "MeanSignBetting-v0"
_DELTA = 0.05
_NEAR_TIE = 0.0001
PRIOR_GAPS = (0.05, 0.25)  # The instance `gap` draws its gaps from this range.
_FIGURES = ("mean_samples", "error_rate", "undecided_rate", "tie_error_rate", "tie_undecided_rate")


def at_an_equal_guarantee(context: ExperimentContext) -> Section:
    budget = context.size(5000, quick=60)
    problem: dict[str, Any] = {"delta": _DELTA, "budget": budget}
    model = context.model("bets", _ENV_ID, "flat", quick_steps=60_000, **problem)
    agents = {LEARNED: model, FITTED: FITTED, AUTO: AUTO}
    played = context.play("bets", _ENV_ID, agents, [problem | {"episodes": context.size(20_000, quick=20)}])
    near_tie = _at_gap(_NEAR_TIE, problem, episodes=context.size(2000, quick=20))
    at_tie = context.sweep("bets-near-tie", _ENV_ID, {LEARNED: model}, [near_tie]).add_prefix("tie_")
    simulated = pd.concat([played.summary.set_index("agent").loc[LEARNED], at_tie.iloc[0]])
    optimum = fewest_pulls(prior_points("gap", 0.5), _DELTA, budget)
    rules = {
        OPTIMUM: _without_intervals({"mean_samples": optimum}),
        LEARNED: {column: simulated[column] for figure in _FIGURES for column in with_interval(figure)},
        **{agent: _without_intervals(_exact_figures(agent, problem)) for agent in (FITTED, AUTO)},
    }
    scores = pd.DataFrame({"agent": name, **figures} for name, figures in rules.items())
    by_gap = _by_gap(context, agents, problem)
    text = (
        f"The prior is the same, but every rule errs with a chance of at most {_DELTA} at every mean, so pulls alone "
        f"rank them. PPO is trained on {_ENV_ID}, where its action is a bet and cannot break the guarantee. {FITTED} "
        f"is told the prior, and auto is not. An episode that reaches the budget of {budget:,} pulls is undecided, and "
        "counts with that many. No rule that keeps delta has a lower such mean than the optimum. Figures without an "
        f"interval are exact. The near tie has a gap of {_NEAR_TIE}, where the guarantee is hardest to keep."
    )
    return Section(
        "The sign at an equal guarantee",
        text,
        tables={"-bets": scores, "-bets-by-gap": by_gap},
        charts=_charts(context, by_gap),
        claims=_claims(scores, _duels(played, list(agents)), by_gap),
        text_tables=[_text_table(scores, optimum)],
    )


def _at_gap(gap: float, problem: dict[str, Any], episodes: int) -> dict[str, Any]:
    """Return the setting whose mean lies this far from 1/2, on either side."""
    return problem | {"means": f"gap,low={gap},high={gap}", "episodes": episodes}


def _duels(results: Results, agents: list[str]) -> pd.DataFrame:
    return compare(Contest("guaranteed", results.problems, results.entries, results.played), agents)


def _by_gap(context: ExperimentContext, agents: dict[str, str], problem: dict[str, Any]) -> pd.DataFrame:
    """Return each rule's summary at each gap, with the ratio of its pulls to auto's on the same instances."""
    summaries = []
    for gap in context.size((0.02, 0.03, 0.05, 0.1, 0.15, 0.25, 0.4), quick=(0.4,)):
        setting = _at_gap(gap, problem, episodes=context.size(500, quick=5))
        results = context.play(f"bets-gap-{gap}", _ENV_ID, agents, [setting])
        ratios = _duels(results, list(agents)).query("rival == @AUTO").drop(columns=["rival", "winner"])
        summary = results.summary[
            ["agent", "episodes", *(each for name in _FIGURES[:3] for each in with_interval(name))]
        ]
        summaries.append(summary.merge(ratios, how="left").assign(gap=gap))
    return pd.concat(summaries, ignore_index=True)


def _exact_figures(agent: str, problem: dict[str, Any]) -> dict[str, float]:
    """Score the prior and the near tie in one pass, since the time goes into the states and not the means."""
    ends = endings(agent, problem, np.append(prior_points("gap", 0.5), [0.5 - _NEAR_TIE, 0.5 + _NEAR_TIE]))
    figures = {"mean_samples": ends.samples[:-2].mean()}
    for name, chances in (("error_rate", ends.errors(forced=False)), ("undecided_rate", ends.cut_off.sum(axis=0))):
        figures |= {name: chances[:-2].mean(), f"tie_{name}": chances[-2:].mean()}
    return figures


def _without_intervals(figures: dict[str, float]) -> dict[str, float]:
    return {column: value for name, value in figures.items() for column in with_interval(name)}


def _claims(scores: pd.DataFrame, duels: pd.DataFrame, by_gap: pd.DataFrame) -> list[Claim]:
    of = scores.set_index("agent").loc
    learned = of[LEARNED]
    excess = learned[with_interval("mean_samples")] / of[OPTIMUM, "mean_samples"]
    claims = [
        Claim(
            "PPO's bets come within 10% of the fewest possible pulls",
            f"{estimate(excess, 'mean_samples')} times them; {FITTED} takes "
            f"{of[FITTED, 'mean_samples'] / of[OPTIMUM, 'mean_samples']:.3f} times them",
            [_is_at_most(excess, "mean_samples", 1.1)],
        )
    ]
    for _, duel in duels[duels["agent"] == LEARNED].iterrows():
        measured = f"{estimate(duel, 'ratio')} times its pulls, on the same instances"
        claims.append(
            Claim(f"PPO's bets take fewer pulls than {duel['rival']}", measured, [_is_at_most(duel, "ratio", 1)])
        )
    claims.append(
        Claim(
            "PPO's bets keep delta at a near tie",
            f"{percentage(learned, 'tie_error_rate')} wrong, and {percentage(learned, 'tie_undecided_rate')} undecided",
            [_is_at_most(learned, "tie_error_rate", _DELTA)],
        )
    )
    outside = by_gap[~by_gap["gap"].between(*PRIOR_GAPS)]
    ours = outside[outside["agent"] == LEARNED]
    undecided = outside.groupby("agent")["undecided_rate"].max()
    checks = [_is_quicker(row) for _, row in ours.iterrows()]
    claims.append(
        Claim(
            "PPO's bets take fewer pulls than auto outside their prior too",
            f"{span(ours['ratio'])} times its pulls: {tally(checks)}; up to {undecided[LEARNED]:.0%} "
            f"undecided, against {undecided[AUTO]:.0%}",
            checks,
        )
    )
    return claims


def _is_quicker(row: pd.Series) -> bool | None:
    """Count no win where episodes end undecided, since the budget then hides how long they would have taken."""
    is_lower = _is_at_most(row, "ratio", 1)
    return None if is_lower and row["undecided_rate"] > 0 else is_lower


def _is_at_most(row: Any, name: str, limit: float) -> bool | None:
    """Return None if the estimate's interval holds the limit."""
    if row[f"{name}_high"] <= limit:
        return True
    return False if row[f"{name}_low"] > limit else None


def _charts(context: ExperimentContext, by_gap: pd.DataFrame) -> list[Chart]:
    charts: list[Chart] = []
    rows = by_gap.rename(columns={"gap": "x"})
    views = {
        "ratio": ("Pulls by gap, beside auto's. At the smallest gaps the budget caps them all.", "samples / auto's"),
        "undecided_rate": ("What a wrong prior costs at small gaps: episodes that reach the budget.", "undecided"),
    }
    for column, (caption, label) in views.items():
        with chart(charts, caption, xlabel="gap between the mean and 1/2", ylabel=label, xscale="log") as axes:
            axes.axvspan(*PRIOR_GAPS, color="#f0f0f0", zorder=0, label="the training prior")
            curves(axes, rows.dropna(subset=column), column, context.palette)
            if column == "ratio":
                axes.axhline(1, **REFERENCE, label=name_of(AUTO))
    return charts


def _text_table(scores: pd.DataFrame, optimum: float) -> TextTable:
    rows = [
        [
            Cell(name_of(row["agent"])),
            _with_decimals(row, "mean_samples", 1),
            Cell(f"{row['mean_samples'] / optimum:.3f}", is_number=True),
            *(
                Cell("–") if row["agent"] == OPTIMUM else _with_decimals(row, name, 2, is_share=True)
                for name in _FIGURES[1:]
            ),
        ]
        for _, row in scores.iterrows()
    ]
    header = ["rule", "mean samples", "/ optimum", "error", "undecided", "near tie: error", "near tie: undecided"]
    return TextTable("Rules that keep delta", header, rows)


def _with_decimals(row: pd.Series, name: str, decimals: int, *, is_share: bool = False) -> Cell:
    """Give exact and simulated figures the same decimals, so that a column can be read down."""
    value, low, high = (f"{row[each] * (100 if is_share else 1):.{decimals}f}" for each in with_interval(name))
    return Cell(value + ("%" if is_share else ""), f"[{low}, {high}]" if low != high else "", is_number=True)
