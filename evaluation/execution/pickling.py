"""Sending an agent and its problem to another process or machine, together with the user's own code."""

import hashlib
import io
import linecache
import marshal
import site
import sys
import sysconfig
import threading
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import ClassVar

import cloudpickle

import bandit_envs
from bandit_envs import agents, evaluation

_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_LOCK = threading.Lock()  # cloudpickle's list of modules to send whole is global.


def is_users(module: ModuleType | None) -> bool:
    """Return whether a module is the user's own, rather than installed. A notebook's module has no file."""
    if module is None:
        return False
    attributes = vars(module)  # `getattr` would make a lazy module load itself.
    name = attributes.get("__name__", "")
    file = attributes.get("__file__")
    if name == "__main__":
        return True
    if name.partition(".")[0] == "bandit_envs" or not isinstance(file, str):
        return False
    is_installed = file.startswith(_INSTALLED) or "site-packages" in file
    return file.endswith(".py") and not is_installed


@cache
def source_digest() -> str:
    """Digest every module of this package. It is never sent, so another process has to have the same source."""
    folders = {Path(each.__file__ or "").parent.resolve() for each in (bandit_envs, agents, evaluation)}
    files = {path.resolve() for folder in folders for path in folder.rglob("*.py")}
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in files if path.is_file())
    return "sha256:" + hashlib.sha256(b"".join(digests)).hexdigest()[:24]


def pack(thing: object) -> bytes:
    """Pickle something, with the code that it needs from the user's modules if that can be pickled too."""
    with _LOCK:
        # A module may hold a lock or an open file. A worker on this machine can import it instead.
        with _users_modules_by_value(), suppress(Exception):
            return _dumps(thing)
        return _dumps(thing)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and is_users(module) and module.__name__ == name and name not in registered
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _dumps(thing: object) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(thing)
        return file.getvalue()


def _reduce_code(code: CodeType) -> tuple[Callable[[bytes, list[str]], CodeType], tuple[bytes, list[str]]]:
    linecache.checkcache(code.co_filename)
    return _restore_code, (marshal.dumps(code), linecache.getlines(code.co_filename))


def _restore_code(marshalled: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if lines:
        # An entry with no date is never read from disk again.
        linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


class _Pickler(cloudpickle.Pickler):
    """A pickler that keeps the name and the lines of the code's file, which a worker needs for tracebacks."""

    dispatch_table: ClassVar = ChainMap({CodeType: _reduce_code}, cloudpickle.Pickler.dispatch_table)
