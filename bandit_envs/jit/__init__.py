"""Compiling with numba: the decorators of kernels, lazy compilation, and a disk cache that cannot go stale."""

from bandit_envs.jit.decorators import (
    allocating_kernel,
    array_kernel,
    hot_kernel,
    jit_method,
    kernel,
    lazy_kernel,
    pruned_kernel,
    square,
    sum_of,
    summing_kernel,
    uncompiled,
)

__all__ = [
    "allocating_kernel",
    "array_kernel",
    "hot_kernel",
    "jit_method",
    "kernel",
    "lazy_kernel",
    "pruned_kernel",
    "square",
    "sum_of",
    "summing_kernel",
    "uncompiled",
]
