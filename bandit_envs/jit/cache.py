"""Keeping compiled kernels on disk.

numba's own `cache=True` misses an edit to a callee's file and takes no lock. It has no public hook for either, so this
module replaces a dispatcher's private cache. `tests/jit/test_jit.py` and an upper bound on numba's version guard that.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numba
from filelock import FileLock, Timeout
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher

from bandit_envs.locks import can_lock

Signature = tuple[numba.types.Type, ...]
_PACKAGE = Path(__file__).parent.parent
_LINKED_FOLDERS = ("agents", "evaluation")  # In a clone, these are symbolic links.


def cache_on_disk(dispatcher: Dispatcher) -> None:
    """Keep a kernel's compiled code on disk. Where no folder will do, each process compiles it anew."""
    folder = _cache_folder()
    if folder is None:
        return
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)  # A cache reads this once, as it is made.
    try:
        dispatcher._cache = _LockedCache(dispatcher.py_func)  # type: ignore[attr-defined]
    finally:
        numba.config.CACHE_DIR = users_folder


def signatures_on_disk(dispatcher: Dispatcher) -> set[Signature]:
    """Return the saved signatures without loading any code, which would start the compiler up."""
    saved = dispatcher._cache  # type: ignore[attr-defined]
    return saved.signatures() if isinstance(saved, _LockedCache) else set()


@cache
def _cache_folder() -> Path | None:
    """Return a writable folder that supports locks. It is named by the source, so that any edit starts a new one."""
    name = f"kernels-{_source_digest()[:16]}"
    parents = (numba.config.CACHE_DIR, _PACKAGE / "__pycache__", os.path.expanduser("~/.cache/bandit-envs"))
    for parent in filter(None, parents):
        folder = Path(parent, name)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if can_lock(folder):
                return folder
    return None


def _source_digest() -> str:
    """Return a digest of the source of the game and of the built-in agents."""
    agents = _PACKAGE / "agents"
    if not agents.is_dir():  # This is a clone without symbolic links.
        agents = _PACKAGE.parent / "agents"
    game = [path for path in _PACKAGE.rglob("*.py") if path.relative_to(_PACKAGE).parts[0] not in _LINKED_FOLDERS]
    digest = hashlib.sha256()
    for path in sorted(game) + sorted(agents.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _has_foreign_class(part: object) -> bool:
    """Return whether a signature, or a part of one, holds a NamedTuple that is defined outside this package.

    The digest would miss an edit to its methods. And a kernel's index would name its module, so that a process which
    cannot import that module could not read the index at all.
    """
    if isinstance(part, numba.types.BaseNamedTuple) and part.instance_class.__module__.split(".")[0] != "bandit_envs":
        return True
    if isinstance(part, numba.types.Type):
        return _has_foreign_class(part.key)  # A container's key holds the types of its contents.
    return isinstance(part, tuple) and any(map(_has_foreign_class, part))


class _LockedCache(FunctionCache):
    """This cache takes a lock, since two processes that save one kernel at once could swap their code."""

    _patience_seconds = 10

    def signatures(self) -> set[Signature]:
        with suppress(Exception):  # An index is replaced whole, so reading it needs no lock. Loading mends damage.
            return {signature for signature, *_ in self._cache_file._load_index()}
        return set()

    def load_overload(self, signature: Signature, context: BaseContext) -> CompileResult | None:
        if _has_foreign_class(signature):
            return None
        with suppress(OSError), self._lock(), self._clearing_damage():
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Signature, compiled: CompileResult) -> None:
        if _has_foreign_class(signature):
            return
        with suppress(OSError), self._lock(), self._clearing_damage():  # A full disk must not end the run.
            super().save_overload(signature, compiled)

    @contextmanager
    def _clearing_damage(self) -> Iterator[None]:
        """Delete files that a power cut has left empty or cut. Unpickling those may raise anything.

        The code goes with the indexes, since a new index uses its file names again, perhaps for other signatures.
        """
        try:
            yield
        except OSError:
            raise
        except Exception:
            for path in sorted(Path(self.cache_path).glob("*.nb[ci]"), key=lambda path: path.suffix):
                path.unlink()

    @contextmanager
    def _lock(self) -> Iterator[None]:
        try:
            with FileLock(Path(self.cache_path, "lock"), timeout=self._patience_seconds):
                yield
        except Timeout:  # The lock's holder is suspended, so no other kernel should wait for it.
            _LockedCache._patience_seconds = 0
            raise
