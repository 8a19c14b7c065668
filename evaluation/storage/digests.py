"""Digests of files and of any object, its code included. Stores keep them, so they must never change."""

import hashlib
import sys
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from bandit_envs.evaluation.execution.pickling import is_users

DIGEST = "sha256:"
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_before_playing: dict[str, str] = {}  # playing changes an agent's state, which is no change by its user


def note_alias(played: str, before: str) -> None:
    _before_playing[played] = before


def file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return DIGEST + hashlib.file_digest(file, "sha256").hexdigest()[:24]


def digest(thing: Any) -> str:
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
