"""Arguments that are unpacked for kernels once. Unpacking a Generator alone takes as long as a thousand draws."""

from types import SimpleNamespace
from typing import Generic, TypeVar, cast

import numba
from numba.experimental import structref

from bandit_envs.jit.decorators import allocating_kernel

Contents = TypeVar("Contents")


@structref.register
class _HolderType(numba.types.StructRef):
    pass


class Holder(structref.StructRefProxy, Generic[Contents]):
    contents: Contents  # Only an allocating kernel can read it.


structref.define_proxy(Holder, _HolderType, ["contents"])


def hold(contents: Contents) -> Holder[Contents]:
    """Return a holder that shares the memory of any arrays in `contents`. It cannot be pickled."""
    if numba.config.DISABLE_JIT:  # Only compiled code can make a real holder.
        return cast(Holder[Contents], SimpleNamespace(contents=contents))
    return _hold(contents)


@allocating_kernel
def _hold(contents: Contents) -> Holder[Contents]:
    return Holder(contents)
