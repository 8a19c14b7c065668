"""One set network at every size, against rules that know its prior and rules that do not."""

from typing import Any, NamedTuple

import pandas as pd

from bandit_envs.evaluation.analysis.leaderboard import Contest, compare
from bandit_envs.evaluation.report.names import name_of
from bandit_envs.evaluation.report.tables import Cell, TextTable, estimate, with_interval
from bandit_envs.evaluation.reproduce.claims import Claim, tally
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section, tuned_top_two

_PRICED = {"means": "normal", "budget": 1000}
_NETWORK = "learned"
_TUNED = "Top-two, tuned for each size"
_TOP_K_RIVALS = ("knowledge-gradient,prior=flat", "auto", "optmai")
_HEIGHTS = (1.3, 1.6, 1.9, 2.2, 2.5)
_FALLS = (0.35, 0.5, 0.65, 0.8)
ANY_SIZE = (
    "Each row named Learned is one set network. For top-K it is trained on the top 5 of 20 arms alone. Those "
    "arms are Bernoulli with uniform means and 20 pulls each: prior=flat knows that prior too, and auto fits its own. "
    "For the best arm it is trained on all three sizes, with sigma 0.5 and means from N(0, 0.5²). In the last column "
    "of each of those tables the means come from another prior, for which nothing was trained or tuned."
)


class Column(NamedTuple):
    title: str
    arguments: dict[str, Any]
    episodes: int
    rivals: dict[str, str]  # This maps each rival's label to its spec.


class Table(NamedTuple):
    title: str
    figure: str
    env_id: str
    track: str
    measure: str  # This names the measure's column in a summary.
    scale: int


_TOP_K = Table("Top K at any size", "regret × 1000", "TopK-v0", "budget", "mean_regret", 1000)
_BEST_ARM = Table("The best arm at any size, at 0.001 a pull", "risk", "BestArm-v0", "bayes", "risk", 1)


def add_any_size(context: ExperimentContext, section: Section) -> None:
    top_k = context.model("set-top-k", _TOP_K.env_id, "set", quick_steps=1, n_arms=20, k=5)
    best_arm = context.model(
        "set-best-arm", _BEST_ARM.env_id, "set", quick_steps=1, steps=1_500_000, sizes="5,20,100", **_PRICED
    )
    summaries = [
        _add_table(context, section, _TOP_K, top_k, _top_k_columns()),
        _add_table(context, section, _BEST_ARM, best_arm, _best_arm_columns(context)),
    ]
    section.tables["-any-size"] = pd.concat(summaries, ignore_index=True)


def _top_k_columns() -> list[Column]:
    rivals = {spec: spec for spec in _TOP_K_RIVALS}
    return [
        Column("top 5 of 20", {"n_arms": 20, "k": 5}, 10_000, rivals),
        Column("25 of 100", {"n_arms": 100, "k": 25}, 1500, rivals),
        Column("100 of 1,000", {"n_arms": 1000, "k": 100}, 60, rivals),
        Column("25 of 100, means from 0 to 0.2", {"n_arms": 100, "k": 25, "means": "uniform,high=0.2"}, 400, rivals),
    ]


def _best_arm_columns(context: ExperimentContext) -> list[Column]:
    columns = []
    for n_arms in (5, 20, 100):
        arguments = _PRICED | {"n_arms": n_arms}
        tuning = arguments | {"episodes": context.size(3000, quick=2)}
        rivals = {_TUNED: tuned_top_two(context, f"tuning-{n_arms}", tuning, _HEIGHTS, _FALLS)}
        columns.append(Column(f"best of {n_arms}", arguments, 10_000 if n_arms < 100 else 5000, rivals))
    twenty = columns[1]
    narrower = twenty.arguments | {"means": "normal,deviation=0.2"}
    return [*columns, twenty._replace(title="best of 20, means from N(0, 0.2²)", arguments=narrower)]


def _add_table(
    context: ExperimentContext, section: Section, table: Table, model: str, columns: list[Column]
) -> pd.DataFrame:
    """Add a table to the section, with a claim for each rival, and return the summaries."""
    summaries = []
    duels = []
    for place, column in enumerate(columns):
        agents = {_NETWORK: model, **column.rivals}
        setting = column.arguments | {"episodes": context.size(column.episodes, quick=2)}
        results = context.play(f"any-size-{table.track}-{place}", table.env_id, agents, [setting])
        summaries.append(results.summary.assign(problem=column.title, spec=list(agents.values())))
        contest = Contest(table.track, results.problems, results.entries, results.played)
        duels.append(compare(contest, list(agents)).query("agent == @_NETWORK").set_index("rival"))
    names = with_interval(table.measure)
    values = [table.scale * summary.set_index("agent")[names] for summary in summaries]
    rows = [
        [Cell(name_of(agent)), *(estimate(each.loc[agent], table.measure) for each in values)]
        for agent in values[0].index
    ]
    for rival in columns[0].rivals:
        ratios = [estimate(each.loc[rival], "ratio") if rival in each.index else Cell("–") for each in duels]
        rows.append([Cell(f"{name_of(_NETWORK)} / {name_of(rival)}"), *ratios])
        winners = [each["winner"].get(rival) for each in duels]
        checks = [winner == _NETWORK if winner else None for winner in winners]
        section.claims.append(Claim(f"{table.title}: the set network beats {name_of(rival)}", tally(checks), checks))
    section.text_tables.append(
        TextTable(f"{table.title}: {table.figure}", ["agent", *(column.title for column in columns)], rows)
    )
    return pd.concat(summaries)
