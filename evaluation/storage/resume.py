"""Entering a plan in a store, which never mixes results that were made differently."""

import dataclasses
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from bandit_envs.agents.registry import AGENTS
from bandit_envs.evaluation.analysis.lower_bounds import has_lower_bound
from bandit_envs.evaluation.planning.plan import Assignment, Plan, Task, entrants_of
from bandit_envs.evaluation.planning.repeat_command import typable
from bandit_envs.evaluation.storage import fingerprint
from bandit_envs.evaluation.storage.fingerprint import Fingerprint
from bandit_envs.evaluation.storage.store import Store
from bandit_envs.inputs.specs import parse_spec

Recheck = Callable[
    [dict[int, Assignment]], dict[int, str]
]  # what differs, by entry, when some episodes are played again


def fingerprints(plan: Plan) -> dict[Any, Fingerprint]:
    """By a problem's label, and by a one-entry tuple with an agent's."""
    entrants = {(assignment.entrant.label,): assignment.entrant for assignment in plan.assignments}
    return {
        **{task.label: fingerprint.of_task(task, plan.seed) for task in plan.tasks},
        **{key: fingerprint.of_entrant(entrant) for key, entrant in entrants.items()},
    }


def enrol(store: Store, plan: Plan, prints: dict[Any, Fingerprint], overwrite: bool, recheck: Recheck) -> list[int]:
    """Returns each job's entry. What the plan contradicts is refused or, with `overwrite`, forgotten."""
    with store.connection:  # a refusal rolls everything back
        code = fingerprint.of_code() if prints else ""
        conflicts = _forget_other_version(store) + _forget_conflicts(store, plan, prints)
        if overwrite or not conflicts:
            conflicts += _forget_other_behaviour(store, plan, code, recheck)
        if conflicts and not overwrite:
            named = "; ".join(list(dict.fromkeys(conflicts))[:6])
            raise ValueError(
                f"that folder holds results that were made differently: {named}. "
                "`bandit-envs report` still reads them. Choose another folder, or give --overwrite to replace them"
            )
        run = {"title": plan.title, "seed": plan.seed, "suite": plan.suite, "track": plan.track}
        versions = {"version": version("bandit-envs"), "results_version": fingerprint.RESULTS_VERSION}
        store.set_run({**run, "episodes": plan.episodes, **versions})
        for task in plan.tasks:
            store.set_problem(task.label, _describe_task(task), prints.get(task.label, {}))
        before = store.entries()
        for assignment in plan.assignments:
            problem, agent = assignment.task.label, assignment.entrant.label
            planned = max(assignment.episodes, before.get((problem, agent), {}).get("episodes", 0))
            store.set_entry(
                problem, agent, _describe_job(assignment, planned) | {"code": code}, prints.get((agent,), {})
            )
    entries = store.entries()
    return [entries[assignment.task.label, assignment.entrant.label]["id"] for assignment in plan.assignments]


def _forget_other_version(store: Store) -> list[str]:
    run = store.run()
    if not run or (stored := run.get("results_version", 1)) == fingerprint.RESULTS_VERSION:
        return []
    for label in store.problems():
        store.forget_problem(label)
    age = "an earlier" if stored < fingerprint.RESULTS_VERSION else "a later"
    return [f"they are from {age} release of bandit-envs, which plays or measures some episodes differently"]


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


def _forget_other_behaviour(store: Store, plan: Plan, code: str, recheck: Recheck) -> list[str]:
    """Entries that other code has played stay if this code repeats them. That goes for agents that sit out too."""
    planned = {(assignment.task.label, assignment.entrant.label): assignment for assignment in plan.assignments}
    tasks = {task.label: task for task in plan.tasks}
    doubted = {
        key: old
        for key, old in store.entries().items()
        if old.get("code") != code and (key in planned or not old["failure"])
    }
    assignments = {old["id"]: planned.get(key) or _rebuilt(tasks[key[0]], key[1], old) for key, old in doubted.items()}
    found = recheck({entry: assignment for entry, assignment in assignments.items() if assignment})
    conflicts = []
    for (problem, agent), old in doubted.items():
        if assignments[old["id"]] and old["id"] not in found:
            store.vouch_for(old["id"], code)
            continue
        store.forget_entry(old["id"])
        if old["id"] not in found:
            conflicts.append(
                f"bandit-envs or a library has changed, so name {agent} again, to have its episodes checked"
            )
        elif not old["failure"]:
            conflicts.append(f"bandit-envs or a library has changed, and for {agent} on {problem}, {found[old['id']]}")
    return conflicts


def _rebuilt(task: Task, agent: str, entry: dict[str, Any]) -> Assignment | None:
    """Only an agent that its spec alone describes: a store must not make a run load anybody's code or files."""
    name, parameters = parse_spec(entry["spec"] or "")
    if name not in AGENTS or "path" in parameters:
        return None
    try:
        return Assignment(task, entrants_of({agent: entry["spec"]})[0], 1)
    except ValueError:
        return None


def _describe_task(task: Task) -> dict[str, Any]:
    return {
        "env": task.env_id,
        "arguments": {key: typable(value) for key, value in task.arguments.items()},
        "problem": dataclasses.asdict(task.scenario.problem),
        "means": typable(task.scenario.instance.source) if isinstance(task.scenario.instance.source, str) else None,
        "reading": task.scenario.reading,
        "family": task.family,
        "swept": {key: typable(value) for key, value in task.swept.items()},
        "is_tied": task.is_tied,
        "has_lower_bound": has_lower_bound(task.scenario),
        "has_fixed_arms": task.scenario.instance.fixed is not None
        and not isinstance(task.scenario.instance.source, str),
    }


def _describe_job(assignment: Assignment, episodes: int) -> dict[str, Any]:
    return {
        "spec": assignment.entrant.spec,
        "guarantee": assignment.guarantee,
        "claims_delta": assignment.claims_delta,
        "is_built_in": assignment.entrant.is_built_in,
        "is_reference": assignment.is_reference,
        "episodes": episodes,
    }
