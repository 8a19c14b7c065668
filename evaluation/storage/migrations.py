"""From each earlier version of the format to the next.

A migration rewrites a description's JSON as it is read, so opening a store writes nothing. What is damaged, it passes
on as it is, for the records' checks to name.
"""

import re
from collections.abc import Callable

from bandit_envs.evaluation.storage.records import EntryRecord, Json, Record, RunRecord, guarantee_json
from bandit_envs.game.guarantee import Assumption, read_guarantee


def _add_guarantees_facts(description: Json) -> Json:
    """Version 1 kept only the sentence. Of a built-in agent's, the words after the colon can be trusted too."""
    text = description.get("guarantee")
    if not isinstance(text, str):
        return description
    guarantee = guarantee_json(read_guarantee(text))
    if description.get("is_built_in"):
        guarantee["is_told_more"] = re.search(r"\btold\b", text) is not None
        if "within the bounds" in text:
            guarantee["assumptions"] = [Assumption.BOUNDED.name]
    return description | {"guarantee": guarantee}


def _add_results_version(description: Json) -> Json:
    return {"results_version": 1} | description


# By the version that each starts from.
_MIGRATIONS: dict[int, dict[type[Record], Callable[[Json], Json]]] = {
    1: {EntryRecord: _add_guarantees_facts, RunRecord: _add_results_version},
    2: {},  # it only adds columns, and fields with defaults
}
VERSION = max(_MIGRATIONS) + 1


def migrated(kind: type[Record], description: Json, version: int) -> Json:
    """A description that was stored in this version, as today's would store it."""
    for start in range(version, VERSION):
        if migrate := _MIGRATIONS[start].get(kind):
            description = migrate(description)
    return description
