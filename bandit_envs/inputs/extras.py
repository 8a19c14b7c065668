"""The optional extras of the package, and the error for one that is not installed."""

import importlib.util

_MODULES = {
    "learn": ("torch", "stable_baselines3", "sb3_contrib"),
    "cluster": ("distributed",),
    "sklearn": ("sklearn",),
    "inspect": ("inspect_ai",),
}


class MissingExtra(ImportError, ValueError):
    """It is also a ValueError, since the package refuses all that it cannot do with one."""


def has_extra(extra: str) -> bool:
    return all(map(importlib.util.find_spec, _MODULES[extra]))


def require_extra(extra: str, needed_by: str) -> None:
    """`needed_by` is the subject of the message, in the singular."""
    if not has_extra(extra):
        raise MissingExtra(f"{needed_by} needs the {extra} extra: in the project's folder, pip install '.[{extra}]'")
