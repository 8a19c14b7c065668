"""Compiling with numba: the decorators of kernels, and a disk cache that cannot go stale."""

from bandit_envs.jit.decorators import allocating_kernel, jit_method, jitable, kernel, summing_kernel, uncompiled

__all__ = ["allocating_kernel", "jit_method", "jitable", "kernel", "summing_kernel", "uncompiled"]
