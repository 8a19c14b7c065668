"""Comparing agents, auditing their promises, and making real decisions with them."""

from typing import Any

import lazy_loader

from bandit_envs.inputs.extras import has_extra, require_extra

_EXTRAS = {"RaceSearchCV": "sklearn", "race_models": "inspect"}

# `__init__.pyi` lists the names. Each is imported when it is first used, so that a worker starts without pandas.
_load, _, _names = lazy_loader.attach_stub(__name__, __file__)
# `import *` and `help` fetch every name that is listed, so one whose extra is missing is left out.
__all__ = [name for name in _names if name not in _EXTRAS or has_extra(_EXTRAS[name])]


def __getattr__(name: str) -> Any:
    if name in _EXTRAS:
        require_extra(_EXTRAS[name], name)
    return _load(name)


def __dir__() -> list[str]:
    return list(__all__)
