"""All that is known about the results of earlier releases.

A migration rewrites a description's JSON as it is read, so opening a store writes nothing. It passes damaged values on
unchanged, so that the records' checks can name them.
"""

import re
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.replay import Replay
from bandit_envs.evaluation.execution.measures import COLUMNS
from bandit_envs.evaluation.storage.records import EntryRecord, Json, ProblemRecord, Record, RunRecord

_FIXED_BUDGET_IN_VERSION_1 = ("top_k",)
_KINDS_IN_VERSION_1 = ("proved", "published", "approximate", "conditional", "heuristic", "none")
_KINDS_WITH_A_PROOF = ("proved", "published", "conditional")


def _add_facts_of_guarantee(description: Json) -> Json:
    """Work out a guarantee's facts from its sentence, which is all that version 1 kept."""
    text = description.get("guarantee")
    if not isinstance(text, str):
        return description
    kind = next((each for each in _KINDS_IN_VERSION_1 if text.lower().startswith(each)), "heuristic")
    is_built_in = description.get("is_built_in")
    assumptions = ["SUB_GAUSSIAN"] if kind in _KINDS_WITH_A_PROOF else []
    if is_built_in and "within the bounds" in text:
        assumptions = ["BOUNDED"]
    trusted = text if is_built_in else text.partition(":")[0]  # The rest of a user's sentence may mean anything.
    is_told_more = re.search(r"\btold\b", trusted) is not None
    guarantee = {"text": text, "kind": kind, "assumptions": assumptions, "is_told_more": is_told_more}
    return description | {"guarantee": guarantee}


def _add_fixed_budget(description: Json) -> Json:
    """Say whether the budget was fixed. At first that followed from the question, and was not stored."""
    problem = description.get("problem")
    if not isinstance(problem, dict) or problem.get("fixed_budget") is not None:
        return description
    return description | {"problem": problem | {"fixed_budget": problem.get("question") in _FIXED_BUDGET_IN_VERSION_1}}


def _add_results_version(description: Json) -> Json:
    """Mark the earliest runs, which were measured differently and merge with no others."""
    return {"results_version": 1} | description


class _Migration(NamedTuple):
    """The step from one version of the format to the next. A new field with a default needs no rewrite."""

    rewrites: dict[type[Record], Callable[[Json], Json]]
    new_columns: tuple[str, ...] = ()


# The key is the version from which a migration starts.
_MIGRATIONS = {
    1: _Migration(
        {EntryRecord: _add_facts_of_guarantee, ProblemRecord: _add_fixed_budget, RunRecord: _add_results_version}
    ),
    2: _Migration({}, new_columns=("rounds", "curve")),
    3: _Migration({}, new_columns=("spent", "seconds")),
}
VERSION = max(_MIGRATIONS) + 1


def version_of(connection: sqlite3.Connection) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    return int(version)


def migrated(kind: type[Record], description: Json, version: int) -> Json:
    """Return a description that was stored in this version as today's version would store it."""
    for start in range(version, VERSION):
        if rewrite := _MIGRATIONS[start].rewrites.get(kind):
            description = rewrite(description)
    return description


def selected_columns(version: int) -> str:
    """Return the SQL that selects today's columns of the episodes, with NULL for those that this version lacks."""
    missing = _missing_columns(version)
    return ", ".join("NULL" if name in missing else name for name in COLUMNS)


def upgrade_schema(connection: sqlite3.Connection) -> None:
    """Give a store today's columns and version. Its descriptions must be rewritten in the same transaction."""
    for name in _missing_columns(version_of(connection)):
        connection.execute(f"ALTER TABLE episodes ADD COLUMN {name} {COLUMNS[name].sql}")
    connection.execute(f"PRAGMA user_version = {VERSION}")


def _missing_columns(version: int) -> list[str]:
    return [name for start in range(version, VERSION) for name in _MIGRATIONS[start].new_columns]


def with_code(entry: EntryRecord, run: RunRecord) -> EntryRecord:
    """Let the run's release stand for the code that played an entry, where that was not recorded."""
    return entry.model_copy(update={"code": entry.code or f"bandit-envs {run.version}"})


def as_fingerprinted(source: object) -> object:
    """Return a reward source in the form whose digest stored results hold, so that they merge with today's.

    A replayed table without weights used to count its rows one by one, where it now keeps an empty array.
    """
    if isinstance(source, Replay) and not len(source.rows_before):
        return source._replace(rows_before=np.arange(len(source.values) + 1))
    return source
