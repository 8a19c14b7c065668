"""What users get from a run."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Literal, overload

import pandas as pd

from bandit_envs.evaluation.analysis.run import Failure, Run, load_run
from bandit_envs.evaluation.report import cross_table
from bandit_envs.evaluation.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Failure", "Results", "load_results"]
_PRINTED = ["agent", "episodes", "mean_samples", "p90_samples", "error_rate", "undecided_rate", "mean_regret", "risk"]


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
        >>> from bandit_envs.evaluation import evaluate
        >>> results = evaluate("BestArm-v0", "uniform,pulls=5", means=[9, 0], episodes=3, jobs=1)
        >>> results.episodes[["episode", "samples", "outcome"]]
           episode  samples  outcome
        0        0       10  correct
        1        1       10  correct
        2        2       10  correct
        >>> results.command
        'bandit-envs run BestArm-v0 --means 9,0 --agent uniform,pulls=5 --episodes 3 --seed 0'
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode. A measure that no episode has, such as `precision` for a best arm, is left out."""
        return self._run.episodes

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each problem and agent. Undecided episodes count in every average."""
        return self._run.summary

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The regret and the error after each checkpoint's `pulls`. An agent that has answered keeps its answer."""
        return self._run.curves

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """One score an agent over all the problems, best first. A flagged agent has no place."""
        return self._run.leaderboard

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each pair of agents on the same episodes: the ratio of their scores, and whether one really wins."""
        return self._run.comparisons

    @cached_property
    def failures(self) -> list[Failure]:
        """The first failure of each agent on each problem. A user's agent that never answered is listed too."""
        return self._run.failures

    @property
    def command(self) -> str:
        """The command that repeats the run, or the Python call if no command can."""
        return self._run.command

    @overload
    def table(self, measure: str | None = None, format: None = None) -> pd.DataFrame: ...

    @overload
    def table(self, measure: str | None = None, format: Literal["markdown", "latex"] = ...) -> str: ...

    def table(self, measure: str | None = None, format: str | None = None) -> pd.DataFrame | str:
        """One measure, with a row for each problem and a column for each agent.

        Args:
            measure: A column of `summary`, such as "mean_samples" or "mean_samples_high". The default is what the run
                ranks by or, for one problem, the samples at fixed confidence and the regret at a fixed budget.
            format: None for a DataFrame of numbers. "markdown" or "latex" (booktabs) give text for print, with the
                intervals, each row's best entry in bold, and each agent's guarantee.

        Raises:
            ValueError: If there is no such measure or format.
        """
        measure = measure or cross_table.main_measure(self._run)
        if format is None:
            return cross_table.as_frame(self._run, measure)
        return cross_table.as_text(self._run, measure, format)

    def figure(self, name: str, problem: str | None = None) -> "Figure":
        """A figure of the report, at a journal's column width, to restyle and save.

        Args:
            name: "stopping-times", "error", "regret", "regret-distribution", "allocation" or "paid-cells"; with
                checkpoints "error-curve" or "regret-curve"; for a suite or a sweep "leaderboard", or "sweep-" and an
                argument, as in "sweep-delta".
            problem: Its label, if there are several. For a sweep's figure, the part of it that is held fixed.

        Returns:
            A new matplotlib figure. Its `savefig` embeds the fonts.

        Raises:
            ValueError: If there is no such figure. It names those that there are.
        """
        from bandit_envs.evaluation.report.gallery import Gallery  # loads matplotlib

        return Gallery(self._run).figure(name, problem)

    def __repr__(self) -> str:
        shown = ["problem", *_PRINTED] if len(self._run.problems) > 1 else _PRINTED
        if "target" in self.summary:
            shown = [*shown, "share_of_table", "target"]
        lines = [self.summary.reindex(columns=shown).to_string(max_rows=60)]
        if failed := dict.fromkeys(failure.agent for failure in self.failures):
            lines.append(f"Failed: {', '.join(failed)}. See .failures.")
        return printable("\n".join(lines))


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a run has stored in a folder, even if it was interrupted or is still going.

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
    return Results(load_run(folder))
