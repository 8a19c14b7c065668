"""The kinds of compiled function. Any of them may call any other."""

from collections.abc import Callable
from functools import partial, wraps
from typing import TypeVar, cast

import numba
from numba.extending import overload, register_jitable

from bandit_envs.arrays import Floats
from bandit_envs.jit.entries import Entry, LazyEntry

Function = TypeVar("Function", bound=Callable[..., object])
# `_nrt` is private to numba, which has no public way to switch off the counting of references.
# Its rewrites serve only array expressions, which an inlined kernel cannot have.
_INLINED = {"_nrt": False, "forceinline": True, "error_model": "numpy", "no_rewrites": True}
_ALLOCATING = {"_nrt": True, "forceinline": False, "error_model": "numpy"}
_SUMMING = {"_nrt": False, "forceinline": False, "error_model": "numpy", "fastmath": {"reassoc", "nsz"}}
_CALLEE = {**_INLINED, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # Only compiled code calls it.


def kernel(function: Function) -> Function:
    """Inline a function that allocates no arrays into the kernels that call it. For Python, it stays plain."""
    return register_jitable(**_CALLEE)(function)


def pruned_kernel(function: Function) -> Function:
    """Make a `kernel` that is compiled without the branches for which an argument that is None has no use."""
    return register_jitable(**_CALLEE | {"no_rewrites": False})(function)


def array_kernel(function: Function) -> Function:
    """Let allocating kernels call a function that works on whole arrays. For Python, it stays plain NumPy."""
    return register_jitable(**_ALLOCATING)(function)


def hot_kernel(function: Function) -> Function:
    """Compile a `kernel` for calls from Python as well."""
    return _for_python(Entry, function, _INLINED)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that may allocate, or that is too long or too rarely called to be worth inlining.

    Python may hand a Generator only to this kind: a kernel that counts no references would never let go of it.
    """
    return _for_python(Entry, function, _ALLOCATING)


def lazy_kernel(most_numbers: int = 2000) -> Callable[[Function], Function]:
    """Make an `allocating_kernel` that Python interprets at first, on up to `most_numbers`, to spare a small job.

    Both ways must give the same bits. So kernels use `square` and `sum_of`: Python rounds `**` and `.sum()` otherwise.
    """
    return lambda function: _for_python(partial(LazyEntry, most_numbers=most_numbers), function, _ALLOCATING)


def summing_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered, so that its loops use vector instructions."""
    return _for_python(Entry, function, _SUMMING)


def jit_method(function: Function) -> Function:
    """Let kernels call `function(owner, ...)`, which calls the NamedTuple `owner`'s method of the same name.

    The method is found when the caller compiles, so the call is direct and the caller can be cached.
    """

    @overload(function, strict=False, jit_options=_CALLEE)
    @wraps(function)
    def method_of(owner: numba.types.BaseNamedTuple, *_: numba.types.Type) -> Callable[..., object]:
        return uncompiled(getattr(owner.instance_class, function.__name__))

    return function


def uncompiled(function: Function) -> Function:
    """Return the plain Python behind a kernel, for arguments that numba cannot take."""
    return cast(Function, getattr(function, "py_func", function))


def _for_python(entry: Callable[..., Entry], function: Function, options: dict[str, object]) -> Function:
    return function if numba.config.DISABLE_JIT else cast(Function, entry(function, options))


@kernel
def square(number: float) -> float:
    """Square a number, with the same bits in Python as in compiled code."""
    return number * number


@kernel
def sum_of(numbers: Floats) -> float:
    """Add numbers in order, with the same bits in Python as in compiled code."""
    total = 0.0
    for place in range(len(numbers)):
        total += numbers[place]
    return total
