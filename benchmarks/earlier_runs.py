"""The pulls of `auto` at delta = 0.05, where one earlier run on the same arms is its `past`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs import Answer, Problem, Pull, Stats, evaluate
from bandit_envs.agents import make_agent
from timing import Figure


class Recorded:
    """This is `auto`, and keeps the table of what it saw."""

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        self.agent = make_agent("auto")
        self.agent.reset(problem, rng)

    def act(self, stats: Stats) -> Pull | Answer:
        move = self.agent.act(stats)
        if isinstance(move, Answer):
            wins = (stats.counts * stats.means).round()
            self.table = pd.DataFrame({"arm": range(len(wins)), "wins": wins, "pulls": stats.counts.copy()})
        return move


def pulls() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    top = {"k": 100, "epsilon": 0.05, "fixed_budget": False}
    yield _figure("top 100 of 1,000 uniform, epsilon 0.05", 3900, "TopK-v0", rng.random((100, 1000)), **top)
    workers = np.tile([0.9] * 10 + [0.7] * 990, (30, 1))
    work = "10 at 0.9 and 990 at 0.7, threshold 0.8, epsilon 0.02"
    yield _figure(work, 96_000, "Threshold-v0", workers, threshold=0.8, epsilon=0.02)


def _figure(work: str, target: float, env_id: str, instances: Any, **arguments: Any) -> Figure:
    """Each instance has an earlier run of its own, whose pulls are not counted. Its arms are also told wrongly."""
    true, false = [], []
    for number, means in enumerate(instances):
        options = {"means": means, "episodes": 1, "jobs": 1, **arguments}
        earlier = Recorded()
        evaluate(env_id, earlier, seed=2 * number, shuffle=False, **options)
        misleading = earlier.table.assign(arm=np.random.default_rng(number).permutation(len(means)))
        for table, runs in ((earlier.table, true), (misleading, false)):
            past = {"data": table, "successes_column": "wins", "trials_column": "pulls"}
            runs.append(evaluate(env_id, "auto", seed=2 * number + 1, past=past, **options).episodes)
    helped, misled = pd.concat(true), pd.concat(false)
    failures = sum((runs["outcome"] != "correct").sum() for runs in (helped, misled))
    note = (
        f" ± {1.96 * helped['samples'].sem():,.0f} ({len(helped)} runs; with the past's arms shuffled, "
        f"{misled['samples'].mean():,.0f} ± {1.96 * misled['samples'].sem():,.0f}; {failures} wrong or undecided)"
    )
    return Figure(f"{work}, with a past: pulls", helped["samples"].mean(), target, True, note)
