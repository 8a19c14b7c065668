"""Digests of files and of any object, its code included. Stores keep them, so they must never change."""

import hashlib
import sys
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from bandit_envs.evaluation.execution.pickling import is_users

DIGEST = "sha256:"
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_before_playing: dict[str, str] = {}  # playing changes an agent's state, which is no change by its user


def note_alias(played: str, before: str) -> None:
    """What would get the digest `played` gets `before` from now on."""
    _before_playing[played] = before


def file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return DIGEST + hashlib.file_digest(file, "sha256").hexdigest()[:24]


def digest(thing: Any) -> str:
    """Unlike a pickle's, it covers the user's code and is the same in every process."""
    hasher = hashlib.sha256()
    seen = {}
    waiting = [thing]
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
    text = DIGEST + hasher.hexdigest()[:24]
    return _before_playing.get(text, text)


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
        return _module_parts(thing)
    if isinstance(thing, type | FunctionType):
        return _definition_parts(thing)
    if isinstance(thing, MethodType | staticmethod | classmethod):
        return [thing.__func__, getattr(thing, "__self__", None)]
    if isinstance(thing, property):
        return [thing.fget]
    if hasattr(thing, "__wrapped__"):  # cached or compiled
        return [thing.__wrapped__]
    if type(thing).__module__.startswith("torch") and hasattr(thing, "detach"):
        return [thing.detach().cpu().numpy()]
    return _pickled_parts(thing)


def _module_parts(module: ModuleType) -> list[Any]:
    if is_users(module):
        return [_without_bookkeeping(vars(module), "__")]
    return [_place(module.__name__), module.__name__.split(".")[-1]]


def _definition_parts(definition: type | FunctionType) -> list[Any]:
    if not is_users(sys.modules.get(definition.__module__)):
        return [_place(definition.__module__), definition.__qualname__]
    if isinstance(definition, type):
        return [definition.__name__, definition.__bases__, _without_bookkeeping(vars(definition), "__dataclass")]
    namespace = definition.__globals__
    used = {name: namespace[name] for name in _names(definition.__code__) if name in namespace}
    captured = []
    for cell in definition.__closure__ or ():
        with suppress(ValueError):  # its variable has no value yet
            captured.append(cell.cell_contents)
    return [definition.__code__, definition.__defaults__, definition.__kwdefaults__, used, captured]


def _pickled_parts(thing: Any) -> list[Any]:
    try:
        recipe = thing.__reduce_ex__(4)
    except Exception:  # a lock, a file or a connection holds nothing that could be compared
        return []
    if isinstance(recipe, str):  # the name of a global
        return [recipe]
    arguments_and_state = recipe[1:3]
    elements_and_items = [list(iterator or ()) for iterator in recipe[3:5]]
    return [type(thing), *arguments_and_state, *elements_and_items]


def _place(module: str | None) -> str:
    """Just the package, since moving a definition within it changes no result."""
    return "bandit_envs" if str(module).startswith("bandit_envs.") else str(module)


def _names(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _without_bookkeeping(members: Any, prefix: str) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key not in _BOOKKEEPING and not key.startswith(prefix)}
