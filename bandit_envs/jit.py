"""The project's only use of numba's compiler: kernels with a disk cache that cannot go stale."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock, Timeout
from numba.core.caching import FunctionCache
from numba.extending import overload, register_jitable

from bandit_envs.locks import can_lock

Function = TypeVar("Function", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parent
_INLINED = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
_LINKED = ("agents", "evaluation")


def kernel(function: Function) -> Function:
    """Compile a function that allocates no arrays. It counts no references and is inlined into its callers."""
    return _compile(function, **_INLINED)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that may allocate, or that is too long or too rarely called to be worth inlining.

    Python may hand a Generator only to this kind: a kernel that counts no references would never let go of it.
    """
    return _compile(function, _nrt=True, forceinline=False, error_model="numpy")


def summing_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered, so that its loops use vector instructions."""
    return _compile(function, _nrt=False, forceinline=False, error_model="numpy", fastmath={"reassoc", "nsz"})


def jitable(function: Function) -> Function:
    """Leave a function plain for Python callers, and compile it into the kernels that call it."""
    return cast(Function, register_jitable(**_INLINED)(function))


def jit_method(function: Function) -> Function:
    """Let kernels call `function(owner, ...)`, which calls the NamedTuple `owner`'s method of the same name.

    The method is found when the caller compiles, so the call is direct and the caller can be cached.
    """

    @overload(function, strict=False, jit_options=_INLINED)
    @wraps(function)
    def method_of(owner: Any, *_: Any) -> Any:
        return uncompiled(getattr(owner.instance_class, function.__name__))

    return function


def uncompiled(function: Function) -> Function:
    """The plain Python behind a kernel, for arguments that numba cannot take."""
    return cast(Function, getattr(function, "py_func", function))


@cache
def source_digest() -> str:
    """Of the source of the game and of the built-in agents."""
    agents = _PACKAGE / "agents" if (_PACKAGE / "agents").is_dir() else _PACKAGE.parent / "agents"
    game = [path for path in _PACKAGE.rglob("*.py") if path.relative_to(_PACKAGE).parts[0] not in _LINKED]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(game) + sorted(agents.rglob("*.py"))))).hexdigest()


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, **options)(function)
    folder = _cache_folder()
    if folder is not None and not numba.config.DISABLE_JIT:
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = _LockedCache(function)
        finally:
            numba.config.CACHE_DIR = before
    return cast(Function, compiled)


@cache
def _cache_folder() -> Path | None:
    """A writable folder with locks that is named by the source: numba would miss an edit to a callee's file."""
    name = f"kernels-{source_digest()[:16]}"
    for parent in (numba.config.CACHE_DIR, _PACKAGE / "__pycache__", os.path.expanduser("~/.cache/bandit-envs")):
        with suppress(OSError):
            if parent:
                folder = Path(parent, name)
                folder.mkdir(parents=True, exist_ok=True)
                if can_lock(folder):
                    return folder
    return None


class _LockedCache(FunctionCache):
    """Two processes that save different signatures of one kernel at once could otherwise swap their code."""

    _patience_seconds = 10

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError), self._lock():
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError), self._lock():  # a full disk costs a recompilation, not the run
            super().save_overload(*arguments)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        try:
            with FileLock(Path(self.cache_path, "lock"), timeout=self._patience_seconds):
                yield
        except Timeout:  # its holder is suspended, so no other kernel waits for it
            _LockedCache._patience_seconds = 0
            raise
