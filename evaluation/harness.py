"""`evaluate`, in its two steps: making a plan, and playing it."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.runner import count_jobs, run_works
from bandit_envs.evaluation.execution.schedule import Work
from bandit_envs.evaluation.planning.options import DEFAULT_EPISODES, PlanOptions, RunOptions
from bandit_envs.evaluation.planning.plan import Plan, plan_one
from bandit_envs.evaluation.planning.suites import is_suite, plan_suite
from bandit_envs.evaluation.planning.sweeps import plan_sweep
from bandit_envs.evaluation.report.outputs import refuse_foreign_files, report_files
from bandit_envs.evaluation.report.results import Results
from bandit_envs.evaluation.storage import fingerprint
from bandit_envs.evaluation.storage.fingerprint import Fingerprints
from bandit_envs.evaluation.storage.resume import assignments_by_key, enrol
from bandit_envs.evaluation.storage.store import FILE, Store, opened
from bandit_envs.evaluation.text import number
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments, FilePath
from bandit_envs.inputs.options import or_default, spelled_out
from bandit_envs.warning_types import BanditWarning


class AgentError(ValueError):
    """An agent raised an exception, broke a rule or killed its worker.

    `evaluate` raises it only if no agent has results. `audit` and `check_agent` raise it at the first failure.
    """


class AgentWarning(BanditWarning):
    """An agent failed, and the others' results are kept. `Results.failures` has the details."""


@spelled_out(PlanOptions, RunOptions, passed_on=Arguments)
def evaluate(env_id: FilePath, agents: Any = (), **arguments: Any) -> Results:
    """Play agents on the same instances of an environment or a suite.

    An episode depends on the seed and its number alone, so neither `jobs` nor the other agents change a result,
    apart from its `seconds`. All agents meet the same true means, but each draws its own noise. An agent that fails
    is listed in the results' `failures`, with an `AgentWarning`.

    Args:
        env_id: An environment's id, a standard suite's name, or a suite's TOML file.
        agents: Specs such as "optmai,beta=0.9", agents or their classes: one, a list, or a dict from labels to those.
            They join a suite's own. A Stable-Baselines3 model, or anything with its `predict`, plays the id greedily,
            and the other agents play the game behind it.
        **arguments: The environment's. A suite sets its own.

    Returns:
        The results, with all that `out` held before.

    Raises:
        AgentError: If no agent has results.
        ValueError: If an agent cannot play the problem, or `out` holds results that were made differently.

    Example:
        >>> from bandit_envs import evaluate
        >>> results = evaluate("BestArm-v0", ["uniform,pulls=5", "uniform,pulls=50"], episodes=20, jobs=1)
        >>> results.summary[["agent", "episodes", "mean_samples"]]
                      agent  episodes  mean_samples
        0   uniform,pulls=5        20          50.0
        1  uniform,pulls=50        20         500.0
    """
    planning, others = PlanOptions.split(arguments)
    running, env_arguments = RunOptions.split(others)
    plan = make_plan(env_id, agents, arguments=env_arguments, **vars(planning))
    results = run_plan(plan, **vars(running))
    if results.summary.empty:
        raise AgentError("\n\n".join(map(str, results.failures)))
    for failure in results.failures:
        warnings.warn(str(failure), AgentWarning, stacklevel=2)
    return results


def make_plan(
    target: Any, agents: Any, episodes: int | None, seed: int, arguments: Mapping[str, Any], **others: Any
) -> Plan:
    """Plan a suite, a sweep or a single problem. `others` are the remaining `PlanOptions`."""
    options = PlanOptions(**others)
    count = or_default(episodes, DEFAULT_EPISODES)
    if is_suite(target):
        given = {**arguments, "sweep": options.sweep or None}
        plan = plan_suite(target, agents, episodes, seed, given, checks.flag("references", options.references))
    elif options.sweep:
        plan = plan_sweep(target, agents, count, seed, arguments, options.sweep)
    else:
        plan = plan_one(target, agents, count, seed, arguments)
    plan.set_checkpoints(options.checkpoints)
    if not options.shuffle:
        plan.keep_order()
    plan.warn_of_ties()
    return plan


def run_plan(plan: Plan, *, report: bool = True, **given: Any) -> Results:
    """Play the episodes that are not stored yet, under the `RunOptions` given, and return all results."""
    options = RunOptions(**given)
    out, overwrite = options.out, options.overwrite
    count_jobs(options.jobs)  # This refuses a wrong number before the folder is made.
    if out is not None and not overwrite:
        refuse_foreign_files(Path(out), "choose another folder, or give --overwrite")
    replaces_a_run = out is not None and overwrite and Path(out, FILE).exists()
    prints = Fingerprints({}, {}) if out is None else fingerprint.of_plan(plan)  # Only a folder can be resumed.
    with opened(out, create=True) as store:
        try:
            enrol(store, plan, prints, overwrite)
            _play_missing(store, plan, options)
        finally:
            if out is not None:
                fingerprint.note_played(prints, fingerprint.of_plan(plan))
        run = Results(store)
        if out is not None and report:
            from bandit_envs.evaluation.report.page import write_report  # It loads Matplotlib.

            for outdated in report_files(Path(out)) if replaces_a_run else ():
                outdated.unlink()
            write_report(run, Path(out))
    return run


def _play_missing(store: Store, plan: Plan, options: RunOptions) -> None:
    keys = {
        Work(assignment, plan.seed, store.missing(key, assignment.episodes), options.timeout): key
        for key, assignment in assignments_by_key(plan).items()
    }
    works = [work for work in keys if work.missing]
    total = sum(assignment.episodes for assignment in plan.assignments)
    left = sum(len(episodes) for work in works for episodes in work.missing)
    with progress_bar(total, total - left) as advance:

        def receive(work: Work, chunk: Chunk) -> None:
            store.add(keys[work], chunk)
            advance(len(chunk.rows), _progress_text(work, chunk))

        run_works(works, receive, jobs=options.jobs, scheduler=options.scheduler)


def _progress_text(work: Work, chunk: Chunk) -> str:
    label = work.assignment.entrant.label
    spent = [row.spent for row in chunk.rows if row.spent is not None]
    return f"{label} spends {number(sum(spent) / len(spent))} an episode" if spent else label
