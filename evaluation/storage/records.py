"""The JSON in a store, checked as it is read, so that damage is named there and not met later as a strange error."""

import json
from sqlite3 import DatabaseError
from typing import Any

from bandit_envs.evaluation.planning.plan import TRACKS

# A shape is a type, a list of the values allowed, or a dict of the shapes of the keys that version 1 always had.
_NUMBER = int | float
RUN = {"title": str, "seed": int, "suite": str | None, "track": [None, *TRACKS], "version": str}
PROBLEM = {
    "env": str,
    "arguments": dict,
    "problem": {
        "question": str,
        "family": str,
        "bounds": list | None,
        **dict.fromkeys(("n_arms", "k", "budget"), int),
        **dict.fromkeys(("delta", "epsilon", "cost", "threshold", "sigma"), _NUMBER),
    },
    "means": str | None,
    "reading": str,
    "family": str,
    "swept": dict,
    **dict.fromkeys(("is_tied", "has_lower_bound", "has_fixed_arms"), bool),
}
ENTRY = {
    "spec": str | None,
    "guarantee": str,
    "episodes": int,
    **dict.fromkeys(("claims_delta", "is_built_in", "is_reference"), bool),
}
FAILURE = {"episode": int, "message": str, "traceback": str}


def decoded(text: Any, shape: Any, what: str) -> Any:
    try:
        record = json.loads(text)
    except (TypeError, ValueError):
        raise DatabaseError(f"{what} is no JSON") from None
    _check(record, shape, what)
    return record


def _check(value: Any, shape: Any, what: str) -> None:
    if isinstance(shape, dict):
        _check(value, dict, what)
        for key, inner in shape.items():
            if key not in value:
                raise DatabaseError(f"{what} has no {key}")
            _check(value[key], inner, f"the {key} in {what}")
    elif not (value in shape if isinstance(shape, list) else isinstance(value, shape)):
        raise DatabaseError(f"{what} cannot be {value!r:.50}")
