"""The command, or the Python call, that repeats a run."""

import json
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from bandit_envs.evaluation.text import printable
from bandit_envs.inputs.arguments import NUMBER_LIST_KEYS, is_given

_MOST_NUMBERS = 200  # A command spells out no longer list.


@dataclass(frozen=True)
class _Source:
    """The Python source of a value, which a call prints as it is."""

    text: str


def command(target: str, agents: dict[str, str | None], arguments: dict[str, Any], **options: Any) -> str:
    """Return the command line of a run, or a Python call where no command line can say the same.

    `agents` maps each label to its spec, or to None for an object. Options that are None are left out.
    """
    given = {key: value for key, value in arguments.items() if is_given(key, value)}
    given |= {key: value for key, value in options.items() if value is not None}
    needs_labels = "replay" not in given and any(spec not in (label, None) for label, spec in agents.items())
    if needs_labels or None in agents.values() or any(isinstance(value, dict | _Source) for value in given.values()):
        return _call(target, agents, given, needs_labels)
    words = ["bandit-envs", "run", target]
    for key, value in [*arguments.items(), *(("agent", spec) for spec in agents.values()), *options.items()]:
        if key == "agent" or key in given:
            words += _words("--" + key.replace("_", "-"), value)
    line = shlex.join(words)
    return line if printable(line) == line else _call(target, agents, given, needs_labels)  # Python can escape those.


def typable(value: Any) -> Any:
    """Return an argument as JSON. One that no command line can give becomes {"python": its name}.

    If Python can spell that one out, its "source" is there too.
    """
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return _typable_mapping({str(name): typable(each) for name, each in value.items()})
    if isinstance(value, list | tuple) and value and all(isinstance(each, str | os.PathLike) for each in value):
        return [os.fspath(each) for each in value]
    is_short_range = isinstance(value, range) and not value[_MOST_NUMBERS:]
    if isinstance(value, list | tuple | np.ndarray) or is_short_range or getattr(value, "ndim", None) == 1:
        with suppress(TypeError, ValueError):
            numbers = np.array(value, float)
            if numbers.size <= _MOST_NUMBERS and numbers.ndim <= 2:
                return numbers.tolist() if numbers.ndim < 2 else json.dumps(numbers.tolist(), separators=(",", ":"))
    return {"python": getattr(value, "__name__", type(value).__name__)}


def sweep_source(sweep: dict[str, list[tuple[Any, Any]]]) -> _Source | None:
    """Write a sweep as `evaluate` takes it, from its pairs of a label and a value."""
    entries = []
    for key, pairs in sweep.items():
        if any(name != value for name, value in pairs):
            named = (f"{_as_key(name)!r}: {_in_python(key, value)}" for name, value in pairs)
            entries.append(f"{key!r}: {{{', '.join(named)}}}")
        else:
            entries.append(f"{key!r}: [{', '.join(_in_python(key, value) for _, value in pairs)}]")
    return _Source(f"{{{', '.join(entries)}}}") if entries else None


def _typable_mapping(mapping: dict[str, Any]) -> str | dict[str, str]:
    """Write a mapping as the text of a flag, unless splitting at commas and stripping names would misread that."""
    text = ",".join(f"{name}={value}" for name, value in mapping.items())
    if "data" in mapping:  # It is a past with its keywords, for which there is no flag.
        is_spelled_out = not any(isinstance(value, dict) for value in mapping.values())
        return {"python": text, "source": repr(mapping)} if is_spelled_out else {"python": "dict"}
    is_read_back = all(name and name == name.strip() and "," not in name for name in mapping)
    return text if is_read_back else {"python": text, "source": repr(mapping)}


def _words(flag: str, value: Any) -> list[str]:
    """Return a flag and its value as words. A list of numbers is one word; any other list repeats the flag."""
    if value is True:
        return [flag]
    if value is False:
        return [flag.replace("--", "--no-")]
    if not isinstance(value, list):
        return [flag, str(value)]
    if flag.removeprefix("--") in (*NUMBER_LIST_KEYS, "checkpoints"):
        return [flag, ",".join(map(_number, value))]
    return [word for each in value for word in (flag, _number(each))]


def _call(target: str, agents: dict[str, str | None], given: dict[str, Any], needs_labels: bool) -> str:
    typed = {label: f"<{label}>" if spec is None else repr(spec) for label, spec in agents.items()}
    listed = ", ".join(f"{label!r}: {text}" if needs_labels else text for label, text in typed.items())
    episode = given.pop("replay", None)
    keywords = [f"{key}={_in_python(key, value)}" for key, value in given.items()]
    if episode is not None:
        return f"replay({', '.join([repr(target), listed, f'episode={episode}', *keywords])})"
    enclosed = f"{{{listed}}}" if needs_labels else f"[{listed}]"
    return f"evaluate({', '.join([repr(target), enclosed, *keywords])})"


def _in_python(key: str, value: Any) -> str:
    if isinstance(value, _Source):
        return value.text
    if isinstance(value, dict):
        return str(value.get("source", f"<{value['python']}>"))
    if isinstance(value, list) and key not in NUMBER_LIST_KEYS:  # The column 1 is not the column 1.0.
        return f"[{', '.join(repr(each) if isinstance(each, str) else _number(each) for each in value)}]"
    return repr(value)


def _as_key(name: Any) -> Any:
    return str(name) if isinstance(name, list | dict) else name


def _number(value: float | str) -> str:
    return value if isinstance(value, str) else repr(value).removesuffix(".0")
