"""A store's content, as tables."""

import os
import sqlite3
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis.episodes import episode_table, read_episodes
from bandit_envs.evaluation.analysis.leaderboard import Contest, compare, rank
from bandit_envs.evaluation.analysis.summary import summarise
from bandit_envs.evaluation.planning.repeat_command import command
from bandit_envs.evaluation.report.escaping import printable
from bandit_envs.evaluation.storage.store import Store, opened


@dataclass(frozen=True)
class Failure:
    agent: str
    problem: str
    episode: int
    seed: int
    message: str
    traceback: str
    replay: str  # the command or call that plays this episode again

    def __str__(self) -> str:
        where = f"{self.agent} failed on {self.problem}, episode {self.episode}, seed {self.seed}: {self.message}"
        return printable(f"{where}\n{self.traceback}To replay that episode: {self.replay}")


class Results:
    """`summary` has a row for each problem and agent, `episodes` one for each episode, and `failures` the rest."""

    def __init__(self, store: Store) -> None:
        store.connection.execute("BEGIN")  # one snapshot, even if a run is adding to it
        self._run, self._problems, self._entries = store.run(), store.problems(), store.entries()
        self._played: dict[tuple[str, str], pd.DataFrame] = {}
        self._pulls_by_rank: dict[tuple[str, str], Floats] = {}
        order = list(self._problems)
        for key in sorted(self._entries, key=lambda key: order.index(key[0])):
            if self._entries[key]["failure"] is None:
                try:
                    self._read(store, key)
                except (TypeError, ValueError) as error:
                    raise sqlite3.DatabaseError(f"the episodes of {key[1]!r} cannot be read ({error})") from None
        store.connection.rollback()

    @cached_property
    def episodes(self) -> pd.DataFrame:
        return episode_table(self._played)

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = [
            {"agent": agent}
            | summarise(frame, self._problems[problem]["problem"])
            | {key: self._entries[problem, agent][key] for key in ("guarantee", "claims_delta")}
            | {"delta": self._problems[problem]["problem"]["delta"], "problem": problem}
            for (problem, agent), frame in self._played.items()
        ]
        return pd.DataFrame(rows, columns=None if rows else ["agent", "episodes", "problem"])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """One score an agent over all the problems, best first."""
        return rank(self._contest)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each pair of agents on the same episodes: the ratio of their scores, and whether one really wins."""
        return compare(self._contest, list(self.leaderboard["agent"]))

    @cached_property
    def failures(self) -> list[Failure]:
        failed = {key: entry["failure"] for key, entry in self._entries.items() if entry["failure"]}
        for agent in dict.fromkeys(agent for _, agent in self._played):
            keys = [key for key in self._played if key[1] == agent and not self._problems[key[0]]["is_tied"]]
            silent = all((self._played[key]["outcome"] == "undecided").all() for key in keys)
            if keys and silent and not self._entries[keys[0]]["is_built_in"]:
                message = "it never answered: every episode ran to the budget and counts as undecided"
                failed[keys[0]] = {"episode": 0, "message": message, "traceback": ""}
        return [
            Failure(
                agent, problem, seed=self._run["seed"], replay=self._replay(problem, agent, each["episode"]), **each
            )
            for (problem, agent), each in failed.items()
        ]

    @property
    def command(self) -> str:
        """What repeats the run."""
        entries, suite = self._entries.items(), self._run["suite"]
        agents = {agent: entry["spec"] for (_, agent), entry in entries if not entry["is_reference"]}
        if suite is not None:
            return command(suite, agents, {}, episodes=self._run.get("episodes"), seed=self._run["seed"])
        (problem,), episodes = self._problems.values(), max(entry["episodes"] for _, entry in entries)
        return command(problem["env"], agents, problem["arguments"], episodes=episodes, seed=self._run["seed"])

    def __repr__(self) -> str:
        shown = ["problem"] * (len(self._problems) > 1) + ["agent", "episodes", "mean_samples", "p90_samples"]
        shown += ["error_rate", "undecided_rate", "mean_regret", "risk"]
        return printable(repr(self.summary.reindex(columns=shown)))

    @cached_property
    def _contest(self) -> Contest:
        return Contest(self._run["track"], self._problems, self._entries, self._played)

    def _replay(self, problem: str, agent: str, episode: int) -> str:
        env, arguments = self._problems[problem]["env"], self._problems[problem]["arguments"]
        return command(
            env, {agent: self._entries[problem, agent]["spec"]}, arguments, seed=self._run["seed"], replay=episode
        )

    def _read(self, store: Store, key: tuple[str, str]) -> None:
        problem = self._problems[key[0]]["problem"]
        if read := read_episodes(store.batches(self._entries[key]["id"]), problem["n_arms"], problem["cost"]):
            self._played[key], self._pulls_by_rank[key] = read


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a run has stored in a folder, even if it was interrupted or is still going."""
    with opened(folder, create=False, lock=False) as store:
        if not store.run():
            raise ValueError(f"{folder} holds no results yet")
        return Results(store)
