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
    """An agent's first failure on a problem. `str` tells all of it.

    Attributes:
        agent: The agent's label.
        problem: The problem's label.
        episode: The number of the episode that failed.
        seed: The run's seed.
        message: What went wrong, in a line.
        traceback: The frames of the agent's own code, if there are any.
        replay: The command or call that plays this episode again.

    Example:
        >>> import warnings
        >>> from bandit_envs.evaluation import evaluate
        >>> class Broken:
        ...     def reset(self, problem, rng): pass
        ...     def act(self, stats): raise RuntimeError("no idea")
        >>> with warnings.catch_warnings(action="ignore"):
        ...     (failure,) = evaluate("BestArm-v0", [Broken, "random"], episodes=2, jobs=1).failures
        >>> failure.agent, failure.episode, failure.message
        ('Broken', 0, 'RuntimeError: no idea')
    """

    agent: str
    problem: str
    episode: int
    seed: int
    message: str
    traceback: str
    replay: str

    def __str__(self) -> str:
        where = f"{self.agent} failed on {self.problem}, episode {self.episode}, seed {self.seed}: {self.message}"
        return printable(f"{where}\n{self.traceback}To replay that episode: {self.replay}")


class Run:
    """All that the report and the command line may read. Users get `Results`, which shows a part of it."""

    def __init__(self, store: Store) -> None:
        store.connection.execute("BEGIN")  # one snapshot, even if a run is adding to it
        self.record, self.problems, self.entries = store.run(), store.problems(), store.entries()
        self.played: dict[tuple[str, str], pd.DataFrame] = {}
        self.pulls_by_rank: dict[tuple[str, str], Floats] = {}
        order = list(self.problems)
        for key in sorted(self.entries, key=lambda key: order.index(key[0])):
            if self.entries[key]["failure"] is None:
                try:
                    self._read(store, key)
                except (TypeError, ValueError) as error:
                    raise sqlite3.DatabaseError(f"the episodes of {key[1]!r} cannot be read ({error})") from None
        store.connection.rollback()

    @cached_property
    def episodes(self) -> pd.DataFrame:
        return episode_table(self.played)

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = [
            {"agent": agent}
            | summarise(frame, self.problems[problem]["problem"])
            | {key: self.entries[problem, agent][key] for key in ("guarantee", "claims_delta")}
            | {"delta": self.problems[problem]["problem"]["delta"], "problem": problem}
            for (problem, agent), frame in self.played.items()
        ]
        return pd.DataFrame(rows, columns=None if rows else ["agent", "episodes", "problem"])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """One score an agent over all the problems, best first."""
        return rank(self.contest)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each pair of agents on the same episodes: the ratio of their scores, and whether one really wins."""
        return compare(self.contest, list(self.leaderboard["agent"]))

    @cached_property
    def failures(self) -> list[Failure]:
        failed = {key: entry["failure"] for key, entry in self.entries.items() if entry["failure"]}
        for agent in dict.fromkeys(agent for _, agent in self.played):
            keys = [key for key in self.played if key[1] == agent and not self.problems[key[0]]["is_tied"]]
            silent = all((self.played[key]["outcome"] == "undecided").all() for key in keys)
            if keys and silent and not self.entries[keys[0]]["is_built_in"]:
                message = "it never answered: every episode ran to the budget and counts as undecided"
                failed[keys[0]] = {"episode": 0, "message": message, "traceback": ""}
        return [
            Failure(
                agent, problem, seed=self.record["seed"], replay=self._replay(problem, agent, each["episode"]), **each
            )
            for (problem, agent), each in failed.items()
        ]

    @property
    def command(self) -> str:
        """What repeats the run."""
        entries, suite = self.entries.items(), self.record["suite"]
        agents = {agent: entry["spec"] for (_, agent), entry in entries if not entry["is_reference"]}
        if suite is not None:
            return command(suite, agents, {}, episodes=self.record.get("episodes"), seed=self.record["seed"])
        (problem,), episodes = self.problems.values(), max(entry["episodes"] for _, entry in entries)
        return command(problem["env"], agents, problem["arguments"], episodes=episodes, seed=self.record["seed"])

    @cached_property
    def contest(self) -> Contest:
        return Contest(self.record["track"], self.problems, self.entries, self.played)

    def _replay(self, problem: str, agent: str, episode: int) -> str:
        env, arguments = self.problems[problem]["env"], self.problems[problem]["arguments"]
        return command(
            env, {agent: self.entries[problem, agent]["spec"]}, arguments, seed=self.record["seed"], replay=episode
        )

    def _read(self, store: Store, key: tuple[str, str]) -> None:
        problem = self.problems[key[0]]["problem"]
        if read := read_episodes(store.batches(self.entries[key]["id"]), problem["n_arms"], problem["cost"]):
            self.played[key], self.pulls_by_rank[key] = read


def load_run(folder: str | os.PathLike[str]) -> Run:
    """The results that a run has stored in a folder, even if it was interrupted or is still going."""
    with opened(folder, create=False, lock=False) as store:
        if not store.run():
            raise ValueError(f"{folder} holds no results yet")
        return Run(store)
