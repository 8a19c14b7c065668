"""Learned against analytic rules with several arms, where no optimum is known."""

from typing import Any, NamedTuple

import pandas as pd

from bandit_envs.evaluation.analysis.leaderboard import Contest, compare
from bandit_envs.evaluation.report.names import name_of
from bandit_envs.evaluation.report.tables import Cell, TextTable, estimate
from bandit_envs.evaluation.reproduce.any_size import ANY_SIZE, add_any_size
from bandit_envs.evaluation.reproduce.claims import Claim
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section, tuned_top_two

_FIVE_ARMS = {"means": "normal", "n_arms": 5, "sigma": 1}
_COLUMNS = {
    "mean_samples": "mean samples",
    "error_rate": "error",
    "undecided_rate": "undecided",
    "mean_regret": "regret",
    "risk": "risk",
}


class Duel(NamedTuple):
    name: str
    title: str
    env_id: str
    arguments: dict[str, Any]
    track: str
    episodes: int
    rivals: list[str]


def learned_many_arms(context: ExperimentContext) -> Section:
    """Networks against tuned analytic rules: for one size, under a shield, at any size, and on another prior."""
    priced = _FIVE_ARMS | {"budget": 1000}
    tuning = priced | {"episodes": context.size(20_000, quick=10)}
    duels = [
        Duel(
            name="priced",
            title="Five arms, at 0.001 a pull",
            env_id="BestArm-v0",
            arguments=priced,
            track="bayes",
            episodes=100_000,
            rivals=[tuned_top_two(context, "tuning", tuning, heights=(1.6, 1.75, 1.9), falls=(0.5, 0.65, 0.8))],
        ),
        Duel(
            name="shielded",
            title="Five arms, under the shield",
            env_id="BestArm-v0",
            arguments=_FIVE_ARMS | {"epsilon": 0.2, "budget": 50_000},
            track="guaranteed",
            episodes=10_000,
            rivals=["top-two"],
        ),
        Duel(
            name="top-5",
            title="The top 5 of 20 arms",
            env_id="TopK-v0",
            arguments={"n_arms": 20, "k": 5},
            track="budget",
            episodes=10_000,
            rivals=["knowledge-gradient", "optmai", "uniform"],
        ),
    ]
    text = (
        "PPO is a flat network, which is trained for one size. The five arms are Gaussian with sigma 1, and their "
        "means are drawn from N(0, 0.5²). With a price, all rules are tuned for the risk. Under the shield, both use "
        "the same proved stopping rule at epsilon = 0.2 and delta = 0.05, and are ranked by samples. The 20 arms are "
        "Bernoulli with uniform means, and share 400 pulls. "
    )
    section = Section("Several arms", text + ANY_SIZE)
    summaries = []
    for duel in duels:
        shield = duel.track == "guaranteed"
        model = context.model(duel.name, duel.env_id, "flat", quick_steps=10_000, shield=shield, **duel.arguments)
        agents = {"PPO": model, **{rival: rival for rival in duel.rivals}}
        setting = duel.arguments | {"episodes": context.size(duel.episodes, quick=20)}
        results = context.play(duel.name, duel.env_id, agents, [setting])
        contest = Contest(duel.track, results.problems, results.entries, results.played)
        for _, row in compare(contest, list(agents)).query("agent == 'PPO'").iterrows():
            measured = f"{estimate(row, 'ratio')} times its {contest.metric}"
            check = row["winner"] == "PPO" if row["winner"] else None
            section.claims.append(Claim(f"{duel.title}: PPO beats {name_of(row['rival'])}", measured, [check]))
        rows = [
            [Cell(row["name"]), *(estimate(row, name) for name in _COLUMNS)] for _, row in results.summary.iterrows()
        ]
        section.text_tables.append(TextTable(duel.title, ["agent", *_COLUMNS.values()], rows))
        summaries.append(results.summary.assign(problem=duel.title))
    section.tables[""] = pd.concat(summaries, ignore_index=True)
    add_any_size(context, section)
    return section
