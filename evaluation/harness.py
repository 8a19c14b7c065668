"""From a plan to results."""

import os
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from bandit_envs.evaluation.analysis.results import Results
from bandit_envs.evaluation.analysis.run import Run
from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.runner import count_jobs, run_works
from bandit_envs.evaluation.execution.schedule import Work
from bandit_envs.evaluation.planning.plan import Plan, plan_one
from bandit_envs.evaluation.planning.suites import is_suite, plan_suite
from bandit_envs.evaluation.storage import fingerprint
from bandit_envs.evaluation.storage.fingerprint import Fingerprints
from bandit_envs.evaluation.storage.opening import FILE, opened
from bandit_envs.evaluation.storage.rechecking import Play, differences
from bandit_envs.evaluation.storage.resume import assignments_by_key, enrol
from bandit_envs.evaluation.storage.store import Store
from bandit_envs.inputs import checks
from bandit_envs.inputs.keywords import EnvKeywords, spelled_out

DEFAULT_EPISODES = 100
_OUTPUTS = ("episodes.csv", "summary.csv", "report.html")


class AgentError(ValueError):
    """An agent raised an exception, broke a rule or killed its worker."""


class AgentWarning(UserWarning):
    """An agent failed, and the others' results are kept."""


@spelled_out
def evaluate(
    env_id: str | os.PathLike[str],
    agents: Any = (),
    *,
    episodes: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    **arguments: Unpack[EnvKeywords],
) -> Results:
    """Play agents on the same episodes of an environment, or of a suite that is given by its name or TOML file.

    `agents` are specs, objects or classes, or a dict from labels to those. The other keywords are the environment's.
    With `out`, results are stored in that folder as they arrive, the same call resumes, and a report is written there.
    An agent that fails is listed in `failures`, with a warning; if no agent has results, `AgentError` is raised.
    """
    plan = make_plan(env_id, agents, episodes, seed, arguments)
    results = Results(run_plan(plan, jobs=jobs, out=out, timeout=timeout, scheduler=scheduler, overwrite=overwrite))
    if results.summary.empty:
        raise AgentError("\n\n".join(map(str, results.failures)))
    for failure in results.failures:
        warnings.warn(str(failure), AgentWarning, stacklevel=2)
    return results


def make_plan(target: Any, agents: Any, episodes: int | None, seed: int, arguments: Mapping[str, Any]) -> Plan:
    if is_suite(target):
        plan = plan_suite(target, agents, episodes, seed, arguments)
    else:
        plan = plan_one(target, agents, DEFAULT_EPISODES if episodes is None else episodes, seed, arguments)
    plan.warn_of_ties()
    return plan


def run_plan(
    plan: Plan,
    *,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    report: bool = True,
) -> Run:
    count_jobs(jobs)
    timeout = None if timeout is None else checks.number("timeout", timeout, 0, 1e9, strict=True)
    if out is not None and not overwrite:
        _refuse_foreign_files(Path(out))
    prints = Fingerprints({}, {}) if out is None else fingerprint.of_plan(plan)  # only a folder can be resumed
    with opened(out, create=True) as store:
        play = partial(run_works, jobs=jobs, scheduler=scheduler)
        recheck = partial(differences, store, seed=plan.seed, timeout=timeout, play=play)
        try:
            enrol(store, plan, prints, overwrite, recheck)
            _play_missing(store, plan, timeout, play)
        finally:
            if out is not None:
                fingerprint.note_played(prints, fingerprint.of_plan(plan))
        run = Run(store)
        if out is not None and report:
            from bandit_envs.evaluation.report.page import write_report  # loads matplotlib

            write_report(run, Path(out))
    return run


def _refuse_foreign_files(folder: Path) -> None:
    """Files with the names of a run's, and no store beside them, are somebody else's."""
    if (folder / FILE).exists():
        return
    for name in _OUTPUTS:
        if (folder / name).exists():
            raise ValueError(f"{folder / name} exists already; choose another folder, or give --overwrite")


def _play_missing(store: Store, plan: Plan, timeout: float | None, play: Play) -> None:
    keys = {
        Work(assignment, plan.seed, store.missing(key, assignment.episodes), timeout): key
        for key, assignment in assignments_by_key(plan).items()
    }
    works = [work for work in keys if work.missing]
    total = sum(assignment.episodes for assignment in plan.assignments)
    left = sum(len(episodes) for work in works for episodes in work.missing)
    with progress_bar(total, total - left) as advance:

        def receive(work: Work, chunk: Chunk) -> None:
            store.add(keys[work], chunk)
            advance(len(chunk.rows), work.assignment.entrant.label)

        play(works, receive)
