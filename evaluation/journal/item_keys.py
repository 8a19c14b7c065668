"""What an item is, by its content alone. Logs keep these keys, so the spelling must never change."""

import copyreg
import dataclasses
import hashlib
import math
import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import cached_property, lru_cache
from json.encoder import encode_basestring
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd
from pydantic import BaseModel

from bandit_envs.evaluation.text import one_line

_LONGEST_LABEL = 80
_DEEPEST = 50  # levels of nesting that count, which also ends a cycle
_LONGEST_PART = 10_000  # characters; a longer part counts by its digest
_MOST_REMEMBERED = 1000  # long parts
_LARGEST_LISTED_ARRAY = 16  # entries
_ID_FIELD = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|qid|idx|index))$|[a-z]I[dD]$")


class Identity(NamedTuple):
    key: str  # the same for equal items, in any process; empty if the item shows no content
    text: str  # its content, cut short for people
    name: str  # the values of its id fields, if it has any


class Identifier:
    """It spells an item out much as JSON would. A large part that many items share is read once."""

    def __init__(self) -> None:
        self._long_parts: dict[tuple[int, int], tuple[str, Any]] = {}  # a part is kept, or its id could be used again

    def identity(self, item: Any) -> Identity:
        text = self._spelled(item, 0)
        key = "" if text == _opaque(item) else _digest(text)
        fields = _fields_of(item)
        if fields is None:
            fields = getattr(item, "__dict__", {})
        ids = [self._plain(value) for name, value in fields.items() if isinstance(name, str) and _is_id(name)]
        return Identity(key, label_of(item if isinstance(item, str) else text), label_of(", ".join(ids)))

    def _plain(self, value: Any) -> str:
        return value if isinstance(value, str) else self._spelled(value, 1)

    def _spelled(self, thing: Any, depth: int) -> str:
        if (text := _scalar(thing)) is not None:
            return text
        if depth > _DEEPEST:
            return "..."
        place = (id(thing), depth)
        if place in self._long_parts:
            return self._long_parts[place][0]
        text = self._compound(thing, depth + 1)
        if depth and len(text) > _LONGEST_PART:
            if len(self._long_parts) == _MOST_REMEMBERED:
                self._long_parts.clear()
            text = f"<{_digest(text)}>"
            self._long_parts[place] = (text, thing)
        return text

    def _compound(self, thing: Any, depth: int) -> str:
        if (fields := _fields_of(thing)) is not None:
            pairs = [f"{self._spelled(name, depth)}: {self._spelled(value, depth)}" for name, value in fields.items()]
            kind = "" if isinstance(thing, dict | Mapping | pd.Series) else type(thing).__name__
            return f"{kind}{{{', '.join(sorted(pairs))}}}"
        if isinstance(thing, list | tuple):
            return f"[{', '.join(self._each(thing, depth))}]"
        if isinstance(thing, Set):
            return f"{{{', '.join(sorted(self._each(thing, depth)))}}}"
        if isinstance(thing, pd.DataFrame):
            return self._spelled([thing.columns, thing.to_numpy()], depth)
        if hasattr(thing, "__array__") or hasattr(thing, "__array_interface__"):  # also tensors and images
            return self._array(np.asarray(thing.detach().cpu() if hasattr(thing, "detach") else thing), depth)
        parts = _parts_of(thing)
        return f"{type(thing).__name__}({', '.join(self._each(parts, depth))})" if parts else _opaque(thing)

    def _array(self, array: np.ndarray, depth: int) -> str:
        if array.size <= _LARGEST_LISTED_ARRAY or array.dtype.kind not in "biufc":
            return self._spelled(array.tolist(), depth)
        return f"<{array.dtype.name} array of shape {array.shape}, {_digest(array.tobytes())}>"

    def _each(self, things: Iterable[Any], depth: int) -> list[str]:
        return [self._spelled(each, depth) for each in things]


def _scalar(thing: Any) -> str | None:
    """What a reader of files may swap is spelled alike: 3 and 3.0, NumPy's numbers and Python's, all missing values."""
    if isinstance(thing, str):
        return encode_basestring(thing)
    if type(thing) is int:
        return str(thing)
    if type(thing) in (dict, list, tuple):
        return None
    if thing is None or thing is pd.NA or thing is pd.NaT:
        return "None"
    if isinstance(thing, float | np.floating):
        number = float(thing)
        return "None" if math.isnan(number) else str(int(number) if number.is_integer() else number)
    if isinstance(thing, Enum):
        return f"{type(thing).__name__}.{thing.name}"
    if isinstance(thing, int | np.integer | np.bool_ | complex | Decimal | UUID | date | time | np.datetime64):
        return str(thing)
    if isinstance(thing, PurePath):
        return encode_basestring(thing.as_posix())
    if isinstance(thing, bytes | bytearray):
        return repr(bytes(thing)) if len(thing) <= _LONGEST_LABEL else f"<bytes {_digest(bytes(thing))}>"
    return thing.__name__ if isinstance(thing, type | ModuleType) else None


def _fields_of(thing: Any) -> Any:
    """A record as something with `items()`, or None for anything else."""
    if type(thing) in (str, int, list, tuple):
        return None
    if isinstance(thing, dict | Mapping | pd.Series):
        return thing
    if isinstance(thing, BaseModel):
        return dict(thing)
    if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
        return {each.name: getattr(thing, each.name, None) for each in dataclasses.fields(thing) if each.compare}
    return thing._asdict() if isinstance(thing, tuple) and hasattr(thing, "_asdict") else None


def _parts_of(thing: Any) -> list[Any]:
    """What a copy of any other object would be made from. A lock or a connection has nothing."""
    if isinstance(thing, CodeType):
        return [thing.co_name, thing.co_names, thing.co_consts]
    if isinstance(thing, FunctionType):
        return [thing.__code__, thing.__defaults__, [cell.cell_contents for cell in thing.__closure__ or ()]]
    with suppress(Exception):
        registered = copyreg.dispatch_table.get(type(thing))
        recipe: Any = registered(thing) if registered else thing.__reduce_ex__(4)
        if isinstance(recipe, str):  # the name of a global
            return [recipe]
        _, arguments, state, elements, entries = recipe[:5] + (None,) * (5 - len(recipe))
        if isinstance(state, dict):  # what a cached property has stored depends on what ran before
            state = {name: value for name, value in state.items() if not _is_cached(type(thing), name)}
        made_from = [each for each in arguments if each is not type(thing)]
        return [*made_from, *([] if state is None else [state]), *(elements or ()), *(entries or ())]
    return [vars(thing)] if getattr(thing, "__dict__", None) else []


def _is_cached(kind: type, name: object) -> bool:
    return isinstance(getattr(kind, str(name), None), cached_property)


@lru_cache(maxsize=1024)
def _is_id(name: str) -> bool:
    return _ID_FIELD.search(name) is not None


def _opaque(thing: Any) -> str:
    return f"<{type(thing).__name__}>"


def _digest(content: str | bytes) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:20]


def label_of(text: str) -> str:
    """The end stays too, since prompts often begin alike."""
    if len(text) > _LONGEST_LABEL:
        half = _LONGEST_LABEL // 2
        text = f"{text[:half]}…{text[1 - half :]}"
    line = " ".join(text.split())
    return line if line.isprintable() else one_line(line)
