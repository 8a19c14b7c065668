"""Digests of files and of any object, its code included.

Stores keep them, and a merge compares those of different releases. So no digest holds the name of one of this package's
classes or modules, which are free to change.
"""

import hashlib
import inspect
import sys
from contextlib import suppress
from enum import Enum
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from bandit_envs.arms.deviations import UnequalGaussian
from bandit_envs.arms.distributions import Bernoulli, Gaussian
from bandit_envs.arms.replay import Replay
from bandit_envs.arms.shared_items import DrawnItems, ReplayedItems
from bandit_envs.arms.simulator import Simulated
from bandit_envs.evaluation.execution.pickling import is_users
from bandit_envs.game.moves import Answer, Pull

DIGEST = "sha256:"
_PACKAGE = "bandit_envs"
# The stored format has a word for each kind of arms and of moves. It stays, whatever the class comes to be called,
# and is spelled here so that replacing a class's name throughout the source passes it by.
_STORED_WORDS: dict[type, str] = {
    kind: word.title().replace(" ", "")
    for kind, word in {
        Bernoulli: "bernoulli",
        Gaussian: "gaussian",
        UnequalGaussian: "unequal gaussian",
        Replay: "replay",
        ReplayedItems: "replayed items",
        DrawnItems: "drawn items",
        Simulated: "simulated",
        Pull: "pull",
        Answer: "answer",
    }.items()
}
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_before_playing: dict[str, str] = {}  # Playing changes an agent's state, which must not count as a change by its user.


def note_alias(played: str, before: str) -> None:
    """Give the digest `before` from now on to whatever would get the digest `played`."""
    _before_playing[played] = before


def file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return DIGEST + hashlib.file_digest(file, "sha256").hexdigest()[:24]


def digest(thing: Any) -> str:
    """Digest any object. Unlike a hash of its pickle, this covers the user's code and is equal in every process."""
    hasher = hashlib.sha256()
    seen = {}
    waiting = [thing]
    while waiting:
        thing = waiting.pop()
        if _is_scalar(thing):
            hasher.update(repr(thing).encode(errors="replace") + b"\0")
        elif isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            hasher.update(f"{thing.dtype}{thing.shape}".encode())
            hasher.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
        elif type(thing) is tuple or id(thing) not in seen:
            seen[id(thing)] = thing  # Keep it alive, so that its id is not used again.
            parts = _parts(thing)
            hasher.update(f"{_word_for(type(thing))}{len(parts)}".encode())
            waiting.extend(parts)
    text = DIGEST + hasher.hexdigest()[:24]
    return _before_playing.get(text, text)


def _is_scalar(thing: Any) -> bool:
    """Return whether its `repr` can stand for it. That of an enum's member cannot, since it names the class."""
    is_plain = isinstance(thing, int | float | complex | str | bytes | np.generic) and not isinstance(thing, Enum)
    return thing is None or is_plain


def _is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] == _PACKAGE


def _word_for(kind: type) -> str:
    return _STORED_WORDS.get(kind, "") if _is_ours(kind.__module__) else kind.__qualname__


def _parts(thing: Any) -> list[Any]:
    """Return what an object is made of. Installed code counts by its name, and the user's by its instructions."""
    if type(thing) in (list, tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted(repr(each) if _is_scalar(each) else digest(each) for each in thing)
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
    if hasattr(thing, "__wrapped__"):  # It is a cached or compiled function.
        return [thing.__wrapped__]
    if type(thing).__module__.startswith("torch") and hasattr(thing, "detach"):
        return [thing.detach().cpu().numpy()]
    return _pickled_parts(thing)


def _module_parts(module: ModuleType) -> list[Any]:
    if is_users(module):
        return [_without_bookkeeping(vars(module), "__")]
    name = _PACKAGE if _is_ours(module.__name__) else module.__name__
    return [name, name.split(".")[-1]]


def _definition_parts(definition: type | FunctionType) -> list[Any]:
    if _is_ours(definition.__module__):
        return _own_class_parts(definition) if isinstance(definition, type) else [_PACKAGE, definition.__name__]
    if not is_users(sys.modules.get(definition.__module__)):
        return [str(definition.__module__), definition.__qualname__]
    if isinstance(definition, type):
        return [definition.__name__, definition.__bases__, _without_bookkeeping(vars(definition), "__dataclass")]
    namespace = definition.__globals__
    used = {name: namespace[name] for name in _names(definition.__code__) if name in namespace}
    captured = []
    for cell in definition.__closure__ or ():
        with suppress(ValueError):  # The cell's variable has no value yet.
            captured.append(cell.cell_contents)
    return [definition.__code__, definition.__defaults__, definition.__kwdefaults__, used, captured]


def _own_class_parts(kind: type) -> list[Any]:
    """A class without a stored word is told from the others by its fields, constants and instructions."""
    if kind in _STORED_WORDS:
        return [_PACKAGE, _STORED_WORDS[kind]]
    members = {
        name: member.__code__.co_code if isinstance(member, FunctionType) else member if _is_scalar(member) else None
        for name, member in vars(kind).items()
        if not name.startswith("__")
    }
    return [_PACKAGE, kind.__bases__, list(inspect.get_annotations(kind)), members]


def _pickled_parts(thing: Any) -> list[Any]:
    try:
        recipe = thing.__reduce_ex__(4)
    except Exception:  # A lock, a file or a connection holds nothing that could be compared.
        return []
    if isinstance(recipe, str):  # It is the name of a global.
        return [recipe]
    arguments_and_state = recipe[1:3]
    elements_and_items = [list(iterator or ()) for iterator in recipe[3:5]]
    return [type(thing), *arguments_and_state, *elements_and_items]


def _names(code: CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _without_bookkeeping(members: Any, prefix: str) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key not in _BOOKKEEPING and not key.startswith(prefix)}
