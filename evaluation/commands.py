"""The command, or the Python call, that repeats a run."""

import os
import shlex
from typing import Any

import numpy as np


def command(target: str, agents: dict[str, str | None], arguments: dict[str, Any], **options: Any) -> str:
    """`agents` maps each label to its spec, or to None for an object. Options that are None are left out."""
    given = {key: value for key, value in {**arguments, **options}.items() if value is not None and value is not False}
    if None in agents.values() or any(isinstance(value, dict) for value in given.values()):
        return _call(target, agents, given)
    words = ["bandit-envs", "run", target]
    for key, value in [*arguments.items(), *(("agent", spec) for spec in agents.values()), *options.items()]:
        if key == "agent" or key in given:
            words.append("--" + key.replace("_", "-"))
            if value is not True:
                words.append(",".join(map(_number, value)) if isinstance(value, list) else str(value))
    return shlex.join(words)


def typable(value: Any) -> Any:
    """An argument as JSON. One that no command line can give becomes {"python": its name}."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | os.PathLike):
        return os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, dict):
        return ",".join(f"{name}={reward}" for name, reward in value.items())
    if isinstance(value, list | tuple | np.ndarray) and len(value) <= 200:
        return [float(each) for each in value]
    return {"python": getattr(value, "__name__", type(value).__name__)}


def _call(target: str, agents: dict[str, str | None], given: dict[str, Any]) -> str:
    listed = ", ".join(f"<{label}>" if spec is None else repr(spec) for label, spec in agents.items())
    episode = given.pop("replay", None)
    keywords = [
        f"{key}=<{value['python']}>" if isinstance(value, dict) else f"{key}={value!r}" for key, value in given.items()
    ]
    if episode is not None:
        return f"replay({', '.join([repr(target), listed, f'episode={episode}', *keywords])})"
    return f"evaluate({', '.join([repr(target), f'[{listed}]', *keywords])})"


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")
