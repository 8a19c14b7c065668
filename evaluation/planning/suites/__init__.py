"""Suites: problems, sweeps and agents in a TOML file. The standard ones are the files beside this."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bandit_envs.agents.registry import make_agent
from bandit_envs.evaluation.planning.options import DEFAULT_EPISODES
from bandit_envs.evaluation.planning.plan import (
    TRACKS,
    Assignment,
    Entrant,
    Plan,
    Sweep,
    Task,
    default_track,
    entrants_of,
)
from bandit_envs.evaluation.planning.sweeps import check_memory, check_size, combinations_of, read_sweep
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import KEYS, is_given
from bandit_envs.questions.registry import env_ids

VERSION = 1
_DEEPEST = 20  # Lists and tables may nest this deep. A sweep of named features has seven levels.
SUITES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
_SUITE_KEYS = ("version", "title", "track", "problems")
_PROBLEM_KEYS = ("env", "agents", "episodes", *KEYS)  # At the top of the file, these are defaults.


def is_suite(target: Any) -> bool:
    if isinstance(target, os.PathLike) or str(target).lower().endswith(".toml"):
        return True
    name = checks.choice("environment or suite", str(target).removeprefix("bandit_envs:"), [*env_ids(), *SUITES])
    return name in SUITES


def read_suite(path: Path) -> dict[str, Any]:
    if path.exists() and not path.is_file():  # A named pipe would wait for a writer.
        raise ValueError("it is no ordinary file")
    try:
        suite = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"cannot read it as TOML in UTF-8: {error}") from None
    if _is_deeper_than(_DEEPEST, suite):
        raise ValueError(f"its lists and tables are nested more than {_DEEPEST} deep")
    for key in suite:
        checks.choice("key", key, _SUITE_KEYS + _PROBLEM_KEYS)
    if checks.integer("version", suite.get("version", 1), 1) > VERSION:
        raise ValueError(f"it has format version {suite['version']}, and this release reads up to {VERSION}")
    problems = suite.get("problems")
    if not problems or not isinstance(problems, list) or not all(isinstance(each, dict) for each in problems):
        raise ValueError("it needs at least one [[problems]] table")
    return suite


def _is_deeper_than(levels: int, value: Any) -> bool:
    if not isinstance(value, list | dict):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper_than(levels - 1, part) for part in parts)


def plan_suite(
    target: Any, agents: Any, episodes: int | None, seed: int, arguments: Mapping[str, Any], references: bool
) -> Plan:
    """Plan a suite for `agents` and, with `references`, its own. An agent that cannot play a problem sits it out."""
    name = os.fspath(target)
    newcomers = entrants_of(agents)
    if not (references or newcomers):
        raise ValueError("without the suite's reference agents, give at least one of your own")
    if given := [key for key, value in arguments.items() if is_given(key, value)]:
        raise ValueError(
            f"a suite sets its own arguments, so leave out {', '.join(given)}, or write a suite of your own"
        )
    with checks.blaming(name):
        path = SUITES.get(name, Path(name))
        suite = read_suite(path)
        tasks, assignments = _assignments(suite, path.parent, newcomers, episodes, references)
        track = checks.choice("track", suite.get("track", default_track(assignments)), TRACKS)
    title = str(suite.get("title", path.stem))
    return Plan(
        title, assignments, seed, suite=name, track=track, episodes=episodes, references=references, tasks=tasks
    )


def _assignments(
    suite: dict[str, Any], folder: Path, newcomers: list[Entrant], episodes: int | None, references: bool
) -> tuple[list[Task], list[Assignment]]:
    """Return the problems, and who plays which.

    A problem that only the suite's own agents play stays when they are left out, so that their stored results fit.
    """
    own_entrants: dict[str, Entrant] = {}
    tasks: dict[str, Task] = {}
    assignments: list[Assignment] = []
    refusals: dict[str, ValueError] = {}
    kept = []
    for table in _problem_tables(suite):
        specs = _specs(table)
        playing = specs if references else []
        for spec in playing:
            if spec not in own_entrants:
                located = _located(spec, folder) if ".py:" in spec else spec
                own_entrants[spec] = Entrant(spec, make_agent(located), located)
        entrants = {spec: own_entrants[spec] for spec in playing} | {each.label: each for each in newcomers}
        wanted = table.get("episodes", DEFAULT_EPISODES) if episodes is None else episodes
        sweep = read_sweep(table.get("sweep", {}))
        for task in _tasks(table, sweep, folder):
            kept.append(task.numbers_kept)
            check_memory(kept, sweep)
            if task.label in tasks:
                raise ValueError(f"two problems are called {task.label!r}; give each its own name")
            count = checks.integer("episodes", wanted, 1)
            for label, entrant in entrants.items():
                try:
                    assignments.append(Assignment(task, entrant, count, is_reference=label in specs))
                except ValueError as error:
                    refusals.setdefault(label, error)
            if specs or (assignments and assignments[-1].task is task):
                tasks[task.label] = task
    for label, refusal in refusals.items():
        if all(each.entrant.label != label for each in assignments):
            raise refusal
    if not assignments:
        raise ValueError("it names no agents; list some in it, or give --agent")
    return list(tasks.values()), assignments


def _problem_tables(suite: dict[str, Any]) -> list[dict[str, Any]]:
    """Return each problem's table, with a name and the defaults from the top of the file."""
    defaults = {key: value for key, value in suite.items() if key not in _SUITE_KEYS}
    tables = [{"name": f"problem {number}", **defaults, **table} for number, table in enumerate(suite["problems"], 1)]
    check_size(read_sweep(table.get("sweep", {})) for table in tables)
    return tables


def _specs(table: dict[str, Any]) -> list[str]:
    specs = table.get("agents", [])
    if not isinstance(specs, list) or not all(isinstance(spec, str) for spec in specs):
        raise ValueError('agents must be a list of specs, as in agents = ["ah-race", "top-two"]')
    return specs


def _tasks(table: dict[str, Any], sweep: Sweep, folder: Path) -> Iterator[Task]:
    for key in table:
        checks.choice("key", key, ("name", "sweep", *_PROBLEM_KEYS))
    name = str(table["name"])
    if "env" not in table:
        raise ValueError(f'{name} needs an env, as in env = "BestArm-v0"')
    for combination in combinations_of(sweep):
        arguments = {key: value for key, value in table.items() if key in KEYS} | combination.arguments
        arguments |= {key: _beside(arguments[key], folder) for key in ("data", "gold", "past") if key in arguments}
        if "arms" in arguments:
            arguments["arms"] = _located(str(arguments["arms"]), folder)
        label = ", ".join([name, *combination.words])
        with checks.blaming(label):
            task = Task(label, table["env"], arguments, family=name, swept=combination.shown)
        yield task


def _located(reference: str, folder: Path) -> str:
    """Resolve a reference to code: one that names a file is relative to the suite, and one to a module stays."""
    is_in_module = ":" in reference and ".py:" not in reference
    return reference if is_in_module else str(_beside(reference, folder))


def _beside(files: Any, folder: Path) -> Any:
    """Resolve paths, which a suite gives relative to its own folder."""
    if isinstance(files, list):
        return [_beside(each, folder) for each in files]
    if isinstance(files, dict):  # A past may come with the keywords that read it.
        return files | {key: _beside(files[key], folder) for key in ("data", "gold") if key in files}
    if files == "-":  # This is standard input.
        return "-"
    return os.path.join(folder, os.path.expanduser(str(files))).removeprefix("./")
