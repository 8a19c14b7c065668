"""Entering a plan in a store, which never mixes results that were made differently."""

import dataclasses
from importlib.metadata import version
from typing import Any

from bandit_envs.evaluation import fingerprint
from bandit_envs.evaluation.commands import typable
from bandit_envs.evaluation.fingerprint import Fingerprint
from bandit_envs.evaluation.lower_bounds import has_lower_bound
from bandit_envs.evaluation.plan import Job, Plan, Task
from bandit_envs.evaluation.store import Store


def fingerprints(plan: Plan) -> dict[Any, Fingerprint]:
    """By a problem's label, and by a one-entry tuple with an agent's."""
    entrants = {(job.entrant.label,): job.entrant for job in plan.jobs}
    return {
        **{task.label: fingerprint.of_task(task, plan.seed) for task in plan.tasks},
        **{key: fingerprint.of_entrant(entrant) for key, entrant in entrants.items()},
    }


def enrol(store: Store, plan: Plan, prints: dict[Any, Fingerprint], overwrite: bool) -> list[int]:
    """Returns each job's entry. What the plan contradicts is refused or, with `overwrite`, forgotten."""
    with store.connection:  # a refusal rolls everything back
        conflicts = _forget_conflicts(store, plan, prints)
        if conflicts and not overwrite:
            named = "; ".join(list(dict.fromkeys(conflicts))[:6])
            raise ValueError(
                f"that folder holds results that were made differently: {named}. "
                "Choose another folder, or give --overwrite to replace them"
            )
        run = {"title": plan.title, "seed": plan.seed, "suite": plan.suite, "track": plan.track}
        store.set_run({**run, "episodes": plan.episodes, "version": version("bandit-envs")})
        for task in plan.tasks:
            store.set_problem(task.label, _describe_task(task), prints.get(task.label, {}))
        before = store.entries()
        for job in plan.jobs:
            problem, agent = job.task.label, job.entrant.label
            planned = max(job.episodes, before.get((problem, agent), {}).get("episodes", 0))
            store.set_entry(problem, agent, _describe_job(job, planned), prints.get((agent,), {}))
    entries = store.entries()
    return [entries[job.task.label, job.entrant.label]["id"] for job in plan.jobs]


def _forget_conflicts(store: Store, plan: Plan, prints: dict[Any, Fingerprint]) -> list[str]:
    conflicts = []
    for label, old in store.problems().items():
        changes = fingerprint.changes(old["fingerprint"], prints[label]) if label in prints else None
        if changes != []:
            store.forget_problem(label)
            conflicts += changes or [f"they are of {label}"]
    for (_, agent), old in store.entries().items():
        if changes := fingerprint.changes(old["fingerprint"], prints.get((agent,), old["fingerprint"])):
            store.forget_entry(old["id"])
            if old["failure"] is None:  # an agent that failed is expected to come back mended
                conflicts += [f"{agent}: {change}" for change in changes]
    return conflicts


def _describe_task(task: Task) -> dict[str, Any]:
    return {
        "env": task.env_id,
        "arguments": {key: typable(value) for key, value in task.arguments.items()},
        "problem": dataclasses.asdict(task.setting.problem),
        "means": typable(task.setting.instance.source) if isinstance(task.setting.instance.source, str) else None,
        "reading": task.setting.reading,
        "family": task.family,
        "swept": {key: typable(value) for key, value in task.swept.items()},
        "is_tied": task.is_tied,
        "has_lower_bound": has_lower_bound(task.setting),
        "has_fixed_arms": task.setting.instance.fixed is not None and not isinstance(task.setting.instance.source, str),
    }


def _describe_job(job: Job, episodes: int) -> dict[str, Any]:
    return {
        "spec": job.entrant.spec,
        "guarantee": job.guarantee,
        "claims_delta": job.claims_delta,
        "is_built_in": job.entrant.is_built_in,
        "is_reference": job.is_reference,
        "episodes": episodes,
    }
