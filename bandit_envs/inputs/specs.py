"""Reading typed text: numbers, lists of them, and specs.

A spec names an agent or an instance with its parameters, as in `optmai,beta=0.9` or `power,alpha=0.3`.
"""

import ast
import re
from contextlib import suppress
from typing import Any

_WORDS = {"true": True, "false": False, "none": None}
# A comma starts a parameter only before `key=`, so lists and paths may hold commas. Quotes protect any other.
_QUOTED_OR_COMMA = re.compile(r"""=\s*(?:'[^']*'|"[^"]*")|(?P<comma>\s*,\s*)(?=[\w-]+\s*=)""")


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    name, *pairs = _parts(spec.strip())
    if "," in name and ":" not in name.rpartition(",")[2]:
        raise ValueError(f"cannot read {spec!r}: write parameters as name,key=value")
    parameters = {}
    for pair in pairs:
        key, _, text = pair.partition("=")
        key = key.strip().replace("-", "_")
        if key in parameters:
            raise ValueError(f"{spec!r} gives {key} twice")
        parameters[key] = parse_value(text.strip())
    return name, parameters


def spec_with_path(name: str, path: str) -> str:
    """Return the spec of an agent that takes a file. The path is quoted only if it would be misread without them."""
    is_plain = _parts(f"path={path}") == [f"path={path.strip()}"] and parse_value(path) == path
    return f"{name},path={path if is_plain else repr(path)}"


def _parts(spec: str) -> list[str]:
    commas = [found for found in _QUOTED_OR_COMMA.finditer(spec) if found["comma"]]
    starts = [0, *(comma.end() for comma in commas)]
    ends = [*(comma.start() for comma in commas), len(spec)]
    return [spec[start:end] for start, end in zip(starts, ends, strict=True)]


def parse_value(text: str) -> Any:
    """Return the Python literal that the text is, or else the text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):  # Deep nesting raises the last two.
        return _WORDS.get(text.lower(), text)


def parse_number(text: str) -> float | str:
    """Return the number that the text is. Any other text stays, for the option's check to read or refuse."""
    with suppress(ValueError):
        value = parse_value(text)
        return value if isinstance(value, int | float) else float(text)
    return text


def parse_numbers(text: str) -> list[float] | str:
    """Return the numbers that the text lists, as in 0.9,0.7 or [0, 1]. Any other text stays."""
    try:
        return [float(each) for each in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        return text
