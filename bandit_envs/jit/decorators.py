"""The kinds of compiled function."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

import numba
from numba.extending import overload, register_jitable

from bandit_envs.jit.cache import cache_on_disk

Function = TypeVar("Function", bound=Callable[..., object])
# `_nrt` is private to numba, which has no public way to switch off the counting of references.
_INLINED = {"_nrt": False, "forceinline": True, "error_model": "numpy"}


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
    def method_of(owner: numba.types.BaseNamedTuple, *_: numba.types.Type) -> Callable[..., object]:
        return uncompiled(getattr(owner.instance_class, function.__name__))

    return function


def uncompiled(function: Function) -> Function:
    """The plain Python behind a kernel, for arguments that numba cannot take."""
    return cast(Function, getattr(function, "py_func", function))


def _compile(function: Function, **options: object) -> Function:
    dispatcher = numba.njit(nogil=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        cache_on_disk(dispatcher)
    return cast(Function, dispatcher)
