"""Specs name an agent or an instance with its parameters: `optmai,beta=0.9`, `power,alpha=0.3`."""

import ast
import re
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
    """The path is put in quotes only if it would be misread without them."""
    is_plain = _parts(f"path={path}") == [f"path={path.strip()}"] and parse_value(path) == path
    return f"{name},path={path if is_plain else repr(path)}"


def _parts(spec: str) -> list[str]:
    commas = [found for found in _QUOTED_OR_COMMA.finditer(spec) if found["comma"]]
    starts = [0, *(comma.end() for comma in commas)]
    ends = [*(comma.start() for comma in commas), len(spec)]
    return [spec[start:end] for start, end in zip(starts, ends, strict=True)]


def parse_value(text: str) -> Any:
    """A Python literal where the text is one, and otherwise the text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):  # the last two are for deep nesting
        return _WORDS.get(text.lower(), text)
