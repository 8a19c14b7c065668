"""Digests of everything that could change a result, in named parts, so that a change can be named.

This package's own code is left out, so that runs of different releases can be merged. `of_code` identifies it apart.
"""

import os
import sys
from importlib.metadata import packages_distributions, version
from typing import Any, NamedTuple

from bandit_envs.agents.policies.models import ModelAgent
from bandit_envs.evaluation.execution.pickling import is_users, source_digest
from bandit_envs.evaluation.planning.plan import Entrant, Plan, Task
from bandit_envs.evaluation.storage.digests import DIGEST, digest, file_digest, note_alias
from bandit_envs.evaluation.storage.migrations import as_fingerprinted
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import problem_record, without_bulk
from bandit_envs.inputs.specs import parse_spec

Fingerprint = dict[str, Any]
_SOURCE = "its source"
_PARAMETERS = "its parameters"


class Fingerprints(NamedTuple):
    """The fingerprints of a plan's problems and agents, each under its label."""

    problems: dict[str, Fingerprint]
    agents: dict[str, Fingerprint]


def of_plan(plan: Plan) -> Fingerprints:
    entrants = {assignment.entrant.label: assignment.entrant for assignment in plan.assignments}
    return Fingerprints(
        problems={task.label: of_task(task, plan.seed) for task in plan.tasks},
        agents={label: of_entrant(entrant) for label, entrant in entrants.items()},
    )


def of_task(task: Task, seed: int) -> Fingerprint:
    scenario = task.scenario
    arms = "the data" if "data" in task.arguments else "the means or the simulator"
    design = scenario.problem.design
    pairing = {"paired": "True", "target": design.target} if isinstance(design, SharedItems) else {}
    features, past = scenario.problem.features, scenario.problem.past
    source = as_fingerprinted(scenario.rewards.source)
    return {
        "seed": seed,
        **pairing,
        **{key: str(value) for key, value in problem_record(without_bulk(scenario.problem)).items()},
        **({} if features is None else {"the features": digest(features)}),
        **({} if past is None else {"the past": digest(past.arrays)}),
        **({"checkpoints": digest(task.checkpoints)} if task.checkpoints else {}),
        **({"shuffle": "False"} if scenario.instance.keeps_order else {}),
        arms: digest((scenario.instance.source, source, scenario.names)),
    }


def of_entrant(entrant: Entrant) -> Fingerprint:
    agent = entrant.agent
    given = parse_spec(entrant.spec)[1] if entrant.spec else getattr(agent, "__dict__", {})
    paths = [os.fspath(value) for value in given.values() if isinstance(value, str | os.PathLike)]
    parts = {f"the file {path}": file_digest(path) for path in paths if os.path.isfile(path)}
    if entrant.is_built_in:
        return {"its spec": entrant.spec, **parts}
    if isinstance(agent, ModelAgent):
        return {_PARAMETERS: digest(agent.parameters)}
    return {_SOURCE: digest(type(agent)), _PARAMETERS: digest(agent), **_installed_version(agent), **parts}


def _installed_version(agent: object) -> Fingerprint:
    """A digest knows installed code by its name alone, so an agent from another package also counts by its version."""
    module = sys.modules.get(type(agent).__module__)
    package = type(agent).__module__.partition(".")[0]
    if package == "bandit_envs" or is_users(module):
        return {}
    return {f"the version of {name}": version(name) for name in packages_distributions().get(package, ())}


def of_code() -> str:
    """Name this package's source and the libraries that do its arithmetic, so that a user can install them again."""
    libraries = [f"{name} {version(name)}" for name in ("numpy", "numba", "scipy")]
    return ", ".join([f"the bandit-envs source {source_digest()}", *libraries])


def code_changes(old: str | None, new: str) -> str:
    """Say which parts of `of_code` differ."""
    old_parts, new_parts = (old or "").split(", "), new.split(", ")
    if len(old_parts) != len(new_parts):
        return "other code than is installed now"
    pairs = zip(old_parts, new_parts, strict=True)
    return " and ".join(f"{before} (this is {now})" for before, now in pairs if before != now)


def note_played(before: Fingerprints, after: Fingerprints) -> None:
    """Let an object that playing has changed keep its earlier digest, so that the same call still resumes."""
    pairs = [(old, after.problems[label]) for label, old in before.problems.items()]
    pairs += [(old, after.agents[label]) for label, old in before.agents.items()]
    for old, new in pairs:
        for part in old:
            if part in new and new[part] != old[part]:
                note_alias(new[part], old[part])


def changes(old: Fingerprint, new: Fingerprint) -> list[str]:
    parts = [part for part in new | old if old.get(part) != new.get(part)]
    if _SOURCE in parts:  # The digest of the parameters covers the source too, so it would repeat this change.
        parts = [part for part in parts if part != _PARAMETERS]
    return [_change(part, old, new) for part in parts]


def _change(part: str, old: Fingerprint, new: Fingerprint) -> str:
    if part in old and part in new and not str(new[part]).startswith(DIGEST):
        return f"{part} changed from {old[part]} to {new[part]}"
    return f"{part} changed"
