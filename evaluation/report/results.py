"""The results of a run as users get them, and as its report reads them."""

import os
import sqlite3
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

import pandas as pd

from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis.episodes import episode_table, read_episodes
from bandit_envs.evaluation.analysis.leaderboard import Contest, compare, rank
from bandit_envs.evaluation.analysis.summary import NO_CURVES, summarise
from bandit_envs.evaluation.planning.repeat_command import command, sweep_source
from bandit_envs.evaluation.report import summaries
from bandit_envs.evaluation.report.greedy import notes_on_greedy_play
from bandit_envs.evaluation.report.names import names_of
from bandit_envs.evaluation.report.tables import WRITERS
from bandit_envs.evaluation.storage.records import EntryKey, EntryRecord, FailureRecord, ProblemRecord, RunRecord
from bandit_envs.evaluation.storage.store import Store, opened
from bandit_envs.evaluation.text import printable
from bandit_envs.inputs import checks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINTED = ["agent", "episodes", "mean_samples", "p90_samples", "error_rate", "undecided_rate", "mean_regret", "risk"]
_PRINTED_IF_THERE = ["mean_spent", "share_of_table", "target"]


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
        >>> from bandit_envs import evaluate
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


class Results:
    """The tables of a run, from `evaluate` or `load_results`.

    Beside an estimate `x` stand `x_low` and `x_high`, the ends of its 95% interval.

    Attributes:
        summary: A row for each problem and agent.
        episodes: A row for each episode.
        curves: A row for each problem, agent and checkpoint.
        leaderboard: A row for each agent, best first.
        comparisons: A row for each pair of agents.
        failures: The agents that failed, and where.
        command: What repeats the run.

    Example:
        >>> from bandit_envs import evaluate
        >>> results = evaluate("BestArm-v0", "uniform,pulls=5", means=[9, 0], episodes=3, jobs=1)
        >>> results.episodes[["episode", "samples", "outcome"]]
           episode  samples  outcome
        0        0       10  correct
        1        1       10  correct
        2        2       10  correct
        >>> results.command
        'bandit-envs run BestArm-v0 --means 9,0 --agent uniform,pulls=5 --episodes 3 --seed 0'
    """

    def __init__(self, store: Store) -> None:
        # These attributes are the report's to read. They are no part of the public interface.
        self.played: dict[EntryKey, pd.DataFrame] = {}  # An entry is here if it has episodes and no failure.
        self.pulls_by_rank: dict[EntryKey, Floats] = {}
        self.paid_cells: dict[EntryKey, Floats] = {}
        self._curves: dict[EntryKey, pd.DataFrame] = {}
        with store.transaction():
            record = store.run()
            assert record is not None  # A run is enrolled before it is read.
            self.record: RunRecord = record
            self.problems: dict[str, ProblemRecord] = store.problems()
            self.entries: dict[EntryKey, EntryRecord] = store.entries()
            order = list(self.problems)
            for key in sorted(self.entries, key=lambda key: order.index(key.problem)):
                if self.entries[key].failure is None:
                    self._read(store, key)
        if any(each.problem.prices is not None for each in self.problems.values()):
            for episodes in self.played.values():  # Beside problems with prices, every pull of the others costs 1.
                episodes["spent"] = episodes["spent"].fillna(episodes["samples"])
        self.names: dict[str, str] = names_of(key.agent for key in self.entries)
        for agent in {key.agent for key, entry in self.entries.items() if entry.uses_past}:
            self.names[agent] += " with the past"  # Every table and figure thereby shows who had that help.
        # An id may bring a track, but a single problem's own figures say more than a score.
        is_single = len(self.problems) == 1 and record.suite is None and not record.sweep
        self.has_leaderboard: bool = record.track is not None and not is_single
        self.contest: Contest = Contest(record.track, self.problems, self.entries, self.played)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode. A measure that no episode has, such as `precision` for a best arm, is left out."""
        return self._with_swept(episode_table(self.played))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each problem and agent. Undecided episodes count in every average.

        Each estimate has a 95% interval in the columns `_low` and `_high`: exact for rates, by order statistics for
        quantiles, and Student's for means. docs/benchmarking.md has the common columns, and these are the others:

        - `name`: what pages and figures call the `agent`.
        - `misidentification_rate`: how often the answer, or the guess, is not a perfect one, whatever epsilon allows.
        - `precision`: the share of the picks that belong in some true top k.
        - `explore_k_rate`: how often every pick is within epsilon of the k-th best mean.
        - `mean_rounds`: the number of moves that sample, which is how often an agent waits for rewards.
        - `mean_max_pulls`: the most pulls of one arm.
        - `share_of_table` and `target`: on shared items, the cells paid over all cells, and what the answer is about.
        """
        if not self.played:
            return pd.DataFrame([], columns=["agent", "episodes", "problem"])
        return self._with_swept(pd.DataFrame([self._summary_row(key) for key in self.played]))

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The regret and the error after each checkpoint's `pulls`. An agent that has answered keeps its answer.

        The columns are `mean_regret`, `misidentification_rate` and `beyond_epsilon_rate`. A checkpoint within a move
        sees the same fraction of each arm's pulls in it. Those are drawn afresh, which calls a simulator again.
        """
        curves = [
            curve.assign(agent=key.agent, problem=key.problem)[["agent", *curve, "problem"]]
            for key, curve in self._curves.items()
            if len(curve)
        ]
        return self._with_swept(pd.concat(curves, ignore_index=True)) if curves else NO_CURVES.copy()

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """One score an agent over all the problems, best first. Where delta is asked for, a place needs a guarantee."""
        board = rank(self.contest)
        return board.assign(name=board["agent"].map(self.names))

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each pair of agents, with the ratio of their scores and whether one really wins."""
        return compare(self.contest, list(self.leaderboard["agent"]))

    @cached_property
    def failures(self) -> list[Failure]:
        """The first failure of each agent on each problem. A user's agent that never answered is listed too."""
        failed = {key: entry.failure for key, entry in self.entries.items() if entry.failure}
        return [self._failure(key, record) for key, record in (failed | self._never_answered()).items()]

    @property
    def command(self) -> str:
        """The command that repeats the run, or the Python call if no command can."""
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

    @overload
    def table(self, measure: str | None = None, format: None = None) -> pd.DataFrame: ...

    @overload
    def table(self, measure: str | None = None, format: Literal["markdown", "latex"] = ...) -> str: ...

    def table(self, measure: str | None = None, format: str | None = None) -> pd.DataFrame | str:
        """Return one measure, with a row for each problem and a column for each agent.

        Args:
            measure: A column of `summary`, such as "mean_samples" or "mean_samples_high". The default is what the run
                ranks by or, for one problem, the samples (with prices, the money) at fixed confidence and the
                regret at a fixed budget.
            format: None for a DataFrame of numbers. "markdown" or "latex" (booktabs) give text for print, with the
                intervals and error rates, each row's best entry in bold, and each agent's guarantee. Agents that do
                not keep delta come last, and are never bold.

        Raises:
            ValueError: If there is no such measure or format.
        """
        measure = measure or summaries.main_measure(self)
        if format is None:
            return summaries.measure_frame(self, measure)
        table = summaries.measure_table(self, measure)
        return WRITERS[checks.choice("format", format, WRITERS)](table)

    def figure(self, name: str, problem: str | None = None) -> "Figure":
        """Draw a figure of the report, at a journal's column width, to restyle and save.

        Args:
            name: "stopping-times", "error", "regret", "regret-distribution", "allocation" or "paid-cells"; with
                checkpoints "error-curve" or "regret-curve"; for a suite or a sweep "leaderboard", or "sweep-" and an
                argument, as in "sweep-delta", and "sweep-delta-ratio" for its ratio to the lower bound.
            problem: Its label, if there are several. For a sweep's figure, the part of it that is held fixed.

        Returns:
            A new matplotlib figure. Its `savefig` embeds the fonts.

        Raises:
            ValueError: If there is no such figure. It names those that there are.
        """
        from bandit_envs.evaluation.report.gallery import Gallery  # This loads matplotlib, which is slow.

        return Gallery(self).figure(name, problem)

    def __repr__(self) -> str:
        shown = ["problem", *_PRINTED] if len(self.problems) > 1 else _PRINTED
        shown = shown + [name for name in _PRINTED_IF_THERE if name in self.summary]
        lines = [self.summary.reindex(columns=shown).to_string(max_rows=60)]
        caveats = zip(self.summary.get("agent", []), self.summary.get("caveat", []), strict=True)
        if apart := dict.fromkeys(f"{agent} ({caveat})" for agent, caveat in caveats if caveat):
            lines.append(f"Caveats: {'; '.join(apart)}.")
        if failed := dict.fromkeys(failure.agent for failure in self.failures):
            lines.append(f"Failed: {', '.join(failed)}. See .failures.")
        return printable("\n".join(lines + notes_on_greedy_play(self.summary, self.entries)))

    @property
    def _episode_options(self) -> dict[str, Any]:
        """Return the options on which an episode depends."""
        return {"seed": self.record.seed, "shuffle": None if self.record.shuffle else False}

    def _with_swept(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add a column for each argument that some problem sweeps, unless the table has one of that name."""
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
            "caveat": self.contest.caveats[key.agent],
            "claims_delta": entry.claims_delta,
            "delta": record.problem.delta,
            "name": self.names[key.agent],
            "problem": key.problem,
        }

    def _never_answered(self) -> dict[EntryKey, FailureRecord]:
        """Count a user's agent as failed if it never answered on any problem where an answer can be proved."""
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
    """Return a problem's value of a swept argument, which it may have even if only other problems sweep it."""
    value = record.swept.get(name, record.arguments.get(name, getattr(record.problem, name, None)))
    return str(value) if isinstance(value, list | tuple | dict) else value


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read the results that a run has stored in a folder, even if it was interrupted or is still going.

    The folder may be read-only, and may come from any earlier release.

    Args:
        folder: What the run was given as `out`.

    Returns:
        For each agent and problem, the episodes up to the first that is missing.

    Raises:
        ValueError: If the folder holds no results, damaged ones, or those of a later release.

    Example:
        >>> from bandit_envs.evaluation import evaluate, load_results
        >>> _ = evaluate("BestArm-v0", "uniform,pulls=5", episodes=3, jobs=1, out="first-run")
        >>> load_results("first-run").episodes["samples"].tolist()
        [50, 50, 50]
    """
    with opened(folder, create=False, lock=False) as store:
        if store.run() is None:
            raise ValueError(f"{folder} holds no results yet")
        return Results(store)
