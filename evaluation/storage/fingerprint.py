"""Digests of everything that could change a result, in named parts, so that a change can be named.

This package's own code is no such part: `RESULTS_VERSION` and `rechecking` stand for it.
"""

import hashlib
import os
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

import bandit_envs
from bandit_envs import agents, evaluation
from bandit_envs.evaluation.execution.pickling import is_users
from bandit_envs.evaluation.planning.plan import Entrant, Plan, Task
from bandit_envs.game.problem import problem_record
from bandit_envs.inputs.specs import parse_spec

# Raise it with any change that can alter a stored row. A test of seeded results guards it.
RESULTS_VERSION = 2
Fingerprint = dict[str, Any]
DIGEST = "sha256:"
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_before_playing: dict[str, str] = {}  # playing changes an agent's state, which is no change by its user


class Fingerprints(NamedTuple):
    """By label."""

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
    return {
        "seed": seed,
        **{key: str(value) for key, value in problem_record(scenario.problem).items()},
        arms: _digest((scenario.instance.source, scenario.rewards.source, scenario.names)),
    }


def of_entrant(entrant: Entrant) -> Fingerprint:
    agent = entrant.agent
    given = parse_spec(entrant.spec)[1] if entrant.spec else getattr(agent, "__dict__", {})
    paths = [os.fspath(value) for value in given.values() if isinstance(value, str | os.PathLike)]
    parts = {f"the file {path}": _file_digest(path) for path in paths if os.path.isfile(path)}
    if entrant.is_built_in:
        return {"its spec": entrant.spec, **parts}
    return {"its source": _digest(type(agent)), "its parameters": _digest(agent), **parts}


@cache
def of_source() -> str:
    """Of every module of this package. Where it is the same, so is the code; where it is not, the code may be."""
    folders = {Path(each.__file__ or "").parent.resolve() for each in (bandit_envs, agents, evaluation)}
    files = {path.resolve() for folder in folders for path in folder.rglob("*.py")}
    return _digest(sorted(hashlib.sha256(path.read_bytes()).digest() for path in files if path.is_file()))


def of_code() -> str:
    """Of this package and of the libraries that do its arithmetic."""
    return _digest((of_source(), *map(version, ("numpy", "numba", "scipy"))))


def note_played(before: Fingerprints, after: Fingerprints) -> None:
    """From now on, what playing has turned an object into gets the digest that the object had before."""
    pairs = [(old, after.problems[label]) for label, old in before.problems.items()]
    pairs += [(old, after.agents[label]) for label, old in before.agents.items()]
    for old, new in pairs:
        for part in old:
            if part in new and new[part] != old[part]:
                _before_playing[new[part]] = old[part]


def changes(old: Fingerprint, new: Fingerprint) -> list[str]:
    keys = [key for key in {**new, **old} if old.get(key) != new.get(key)]
    if "its source" in keys:  # which is part of the other digest too
        keys = [key for key in keys if key != "its parameters"]
    return [
        f"{key} changed"
        if key not in old or key not in new or str(new[key]).startswith(DIGEST)
        else f"{key} changed from {old[key]} to {new[key]}"
        for key in keys
    ]


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return DIGEST + hashlib.file_digest(file, "sha256").hexdigest()[:24]


def _digest(thing: Any) -> str:
    """Unlike a pickle's, it covers the user's code and is the same in every process."""
    hasher, seen, waiting = hashlib.sha256(), {}, [thing]
    while waiting:
        thing = waiting.pop()
        if thing is None or isinstance(thing, int | float | complex | str | bytes | np.generic):
            hasher.update(repr(thing).encode(errors="replace") + b"\0")
        elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            hasher.update(f"{thing.dtype}{thing.shape}".encode())
            hasher.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
        elif type(thing) is tuple or id(thing) not in seen:
            seen[id(thing)] = thing  # kept alive, so that its id is not used again
            parts = _parts(thing)
            hasher.update(f"{type(thing).__qualname__}{len(parts)}".encode())
            waiting.extend(parts)
    digest = DIGEST + hasher.hexdigest()[:24]
    return _before_playing.get(digest, digest)


def _parts(thing: Any) -> list[Any]:
    """What an object is made of. Installed code counts by its name, and the user's by its instructions."""
    if type(thing) in (list, tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted(map(repr, thing))
    if type(thing) is dict:
        return [*thing.keys(), *thing.values()]
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, ModuleType):
        return (
            [_without_bookkeeping(vars(thing), "__")]
            if is_users(thing)
            else [_place(thing.__name__), thing.__name__.split(".")[-1]]
        )
    if isinstance(thing, type | FunctionType):
        if not is_users(sys.modules.get(thing.__module__)):
            return [_place(thing.__module__), thing.__qualname__]
        if isinstance(thing, type):
            return [thing.__name__, thing.__bases__, _without_bookkeeping(vars(thing), "__dataclass")]
        used = {key: thing.__globals__[key] for key in _names(thing.__code__) if key in thing.__globals__}
        cells = [cell.cell_contents for cell in thing.__closure__ or () if "empty" not in repr(cell)[-8:]]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, used, cells]
    if isinstance(thing, MethodType | staticmethod | classmethod):
        return [thing.__func__, getattr(thing, "__self__", None)]
    if isinstance(thing, property):
        return [thing.fget]
    if hasattr(thing, "__wrapped__"):  # cached or compiled
        return [thing.__wrapped__]
    if type(thing).__module__.startswith("torch") and hasattr(thing, "detach"):
        return [thing.detach().cpu().numpy()]
    try:
        recipe = thing.__reduce_ex__(4)
    except Exception:  # a lock, a file or a connection holds nothing that could be compared
        return []
    return (
        [recipe]
        if isinstance(recipe, str)
        else [type(thing), *recipe[1:3], *(list(rest or ()) for rest in recipe[3:5])]
    )


def _place(module: str | None) -> str:
    """Just the package, since moving a definition within it changes no result."""
    return "bandit_envs" if str(module).startswith("bandit_envs.") else str(module)


def _names(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _without_bookkeeping(members: Any, prefix: str) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key not in _BOOKKEEPING and not key.startswith(prefix)}
