"""From several runs of the same problems to one ranking."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from bandit_envs.evaluation.harness import AgentWarning
from bandit_envs.evaluation.planning.plan import SetupWarning
from bandit_envs.evaluation.report.outputs import refuse_foreign_files
from bandit_envs.evaluation.report.results import Results
from bandit_envs.evaluation.storage.joining import join
from bandit_envs.evaluation.storage.store import Store, opened
from bandit_envs.evaluation.text import printable
from bandit_envs.inputs import checks

Folder = str | os.PathLike[str]


def merge_results(*folders: Folder, out: Folder | None = None) -> Results:
    """Rank the agents of several stored runs together, as if they had played in one.

    An agent that failed in one run counts with another run that has played that episode, or in which it was mended.
    Otherwise it is listed in the results' `failures`, with an `AgentWarning`.

    The runs may come from different releases, but one agent's episodes on a problem all come from the same code. Where
    the code differs, the first run with results for that agent is kept whole, with a `SetupWarning`. `out` comes first.

    Args:
        *folders: What each run was given as `out`. They must be of the same problems, seed, shuffle and checkpoints.
            They are only read.
        out: A folder in which the merged results are stored, and a report is written. Any results there join them.

    Returns:
        The results of all.

    Raises:
        ValueError: If the runs were made differently, or two different agents have one label.

    Example:
        >>> from bandit_envs.evaluation import evaluate, merge_results
        >>> for folder, agent in (("theirs", "uniform,pulls=5"), ("mine", "random")):
        ...     _ = evaluate("BestArm-v0", agent, episodes=3, jobs=1, out=folder)
        >>> merge_results("theirs", "mine").summary["agent"].tolist()
        ['uniform,pulls=5', 'random']
    """
    results = merged_run(folders, out)
    for failure in results.failures:
        warnings.warn(str(failure), AgentWarning, stacklevel=2)
    return results


def merged_run(folders: Sequence[Folder], out: Folder | None) -> Results:
    if not folders:
        raise ValueError("give the folders of the runs to merge")
    if out is not None:
        refuse_foreign_files(Path(out))
    others = [folder for folder in folders if out is None or Path(folder).resolve() != Path(out).resolve()]
    with opened(out, create=bool(others)) as target:
        with target.transaction():
            target.upgrade()
            notes = [f"{folder}: {note}" for folder in others for note in _add(target, folder)]
        for note in notes:
            warnings.warn(printable(note), SetupWarning, stacklevel=3)
        results = Results(target)
        if out is not None:
            from bandit_envs.evaluation.report.page import write_report  # This loads matplotlib, which is slow.

            write_report(results, Path(out))
    return results


def _add(target: Store, folder: Folder) -> list[str]:
    """Join a folder's run to the target. It is first read whole, so that an error names the folder at fault."""
    refusal = f"{folder} cannot be merged"
    with opened(None, create=True) as copy:
        with opened(folder, create=False, lock=False) as source:
            with source.transaction(), copy.transaction(), checks.blaming(refusal):
                join(copy, source)
            Results(copy)  # Reading the episodes shows any damage in them.
        with checks.blaming(refusal):
            return join(target, copy)
