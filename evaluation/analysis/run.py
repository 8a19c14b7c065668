"""A store's content, as tables."""

import os
import sqlite3
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis.episodes import episode_table, read_episodes
from bandit_envs.evaluation.analysis.leaderboard import Contest, compare, rank
from bandit_envs.evaluation.analysis.summary import NO_CURVES, summarise
from bandit_envs.evaluation.planning.repeat_command import command, sweep_source
from bandit_envs.evaluation.storage.records import EntryKey, FailureRecord, ProblemRecord
from bandit_envs.evaluation.storage.store import Store, opened
from bandit_envs.evaluation.text import printable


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
        self.played: dict[EntryKey, pd.DataFrame] = {}  # of the entries that have episodes and no failure
        self.pulls_by_rank: dict[EntryKey, Floats] = {}
        self.paid_cells: dict[EntryKey, Floats] = {}
        self._curves: dict[EntryKey, pd.DataFrame] = {}
        with store.transaction():
            record = store.run()
            assert record is not None  # a run is enrolled before it is read
            self.record = record
            self.problems = store.problems()
            self.entries = store.entries()
            order = list(self.problems)
            for key in sorted(self.entries, key=lambda key: order.index(key.problem)):
                if self.entries[key].failure is None:
                    self._read(store, key)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        return self._with_swept(episode_table(self.played))

    @cached_property
    def summary(self) -> pd.DataFrame:
        if not self.played:
            return pd.DataFrame([], columns=["agent", "episodes", "problem"])
        return self._with_swept(pd.DataFrame([self._summary_row(key) for key in self.played]))

    @cached_property
    def curves(self) -> pd.DataFrame:
        curves = [
            curve.assign(agent=key.agent, problem=key.problem)[["agent", *curve, "problem"]]
            for key, curve in self._curves.items()
            if len(curve)
        ]
        return self._with_swept(pd.concat(curves, ignore_index=True)) if curves else NO_CURVES.copy()

    @property
    def has_leaderboard(self) -> bool:
        """Whether it is a suite or a sweep, and not one problem."""
        return self.record.track is not None

    def summary_of(self, problem: str) -> pd.DataFrame:
        return self.summary[self.summary["problem"] == problem]

    @cached_property
    def contest(self) -> Contest:
        return Contest(self.record.track, self.problems, self.entries, self.played)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return rank(self.contest)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return compare(self.contest, list(self.leaderboard["agent"]))

    @cached_property
    def failures(self) -> list[Failure]:
        failed = {key: entry.failure for key, entry in self.entries.items() if entry.failure}
        return [self._failure(key, record) for key, record in (failed | self._never_answered()).items()]

    @property
    def command(self) -> str:
        record = self.record
        named = {key: entry for key, entry in self.entries.items() if not (entry.is_reference and record.references)}
        agents = {key.agent: entry.spec for key, entry in named.items()}
        options = self._episode_options | {"checkpoints": record.checkpoints or None}
        if record.suite is not None:
            references = None if record.references else False
            return command(record.suite, agents, {}, episodes=record.episodes, references=references, **options)
        problem = next(iter(self.problems.values()))
        arguments = {key: value for key, value in problem.arguments.items() if key not in record.sweep}
        episodes = max(entry.episodes for entry in self.entries.values())
        return command(problem.env, agents, arguments, sweep=sweep_source(record.sweep), episodes=episodes, **options)

    @property
    def _episode_options(self) -> dict[str, Any]:
        """Those that an episode depends on."""
        return {"seed": self.record.seed, "shuffle": None if self.record.shuffle else False}

    def _with_swept(self, table: pd.DataFrame) -> pd.DataFrame:
        """With a column for each argument that some problem sweeps. One that is there already stays."""
        for name in dict.fromkeys(name for record in self.problems.values() for name in record.swept):
            if name not in table:
                values = {label: _swept_value(record, name) for label, record in self.problems.items()}
                table[name] = table["problem"].map(values)
        return table

    def _read(self, store: Store, key: EntryKey) -> None:
        try:
            read = read_episodes(store.batches(key), self.problems[key.problem])
        except (TypeError, ValueError, OverflowError) as error:
            raise sqlite3.DatabaseError(f"the episodes of {key.agent!r} cannot be read ({error})") from None
        if read is not None:
            self.played[key], self.pulls_by_rank[key], self.paid_cells[key], self._curves[key] = read

    def _summary_row(self, key: EntryKey) -> dict[str, Any]:
        record = self.problems[key.problem]
        entry = self.entries[key]
        return {
            "agent": key.agent,
            **summarise(self.played[key], record),
            "guarantee": str(entry.guarantee),
            "claims_delta": entry.claims_delta,
            "delta": record.problem.delta,
            "problem": key.problem,
        }

    def _never_answered(self) -> dict[EntryKey, FailureRecord]:
        """A user's agent has failed if it is undecided throughout, even where an answer can be proved and is due."""
        message = "it never answered: every episode ran to the budget and counts as undecided"
        due = {label for label, each in self.problems.items() if not (each.is_tied or each.problem.fixed_budget)}
        failed = {}
        for agent in dict.fromkeys(key.agent for key in self.played):
            keys = [key for key in self.played if key.agent == agent and key.problem in due]
            is_silent = all((self.played[key]["outcome"] == "undecided").all() for key in keys)
            if keys and is_silent and not self.entries[keys[0]].is_built_in:
                failed[keys[0]] = FailureRecord(episode=0, message=message, traceback="")
        return failed

    def _failure(self, key: EntryKey, record: FailureRecord) -> Failure:
        problem = self.problems[key.problem]
        agents = {key.agent: self.entries[key].spec}
        return Failure(
            agent=key.agent,
            problem=key.problem,
            episode=record.episode,
            seed=self.record.seed,
            message=record.message,
            traceback=record.traceback,
            replay=command(problem.env, agents, problem.arguments, **self._episode_options, replay=record.episode),
        )


def _swept_value(record: ProblemRecord, name: str) -> Any:
    """A problem that does not sweep it may still have it."""
    value = record.swept.get(name, record.arguments.get(name, getattr(record.problem, name, None)))
    return str(value) if isinstance(value, list | tuple | dict) else value


def load_run(folder: str | os.PathLike[str]) -> Run:
    with opened(folder, create=False, lock=False) as store:
        if store.run() is None:
            raise ValueError(f"{folder} holds no results yet")
        return Run(store)
