"""Write reference.md from the public names' docstrings: `make reference`. A test fails while it is out of date."""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from bandit_envs.inputs.arguments import Arguments

PAGE = Path(__file__).with_name("reference.md")
MODULES = (
    "bandit_envs",
    "bandit_envs.wrappers",
    "bandit_envs.agents",
    "bandit_envs.agents.boundaries",
    "bandit_envs.agents.learned.set_policy",
    "bandit_envs.agents.learned.vec_env",
    "bandit_envs.evaluation",
)
_LISTS = ("Args", "Attributes", "Raises")  # sections with an entry for each name
_HEADING = re.compile(r"^(Args|Attributes|Raises|Returns|Example):\n", re.MULTILINE)


def exports(module_name: str) -> dict[str, Any]:
    module = importlib.import_module(module_name)
    found = {name: getattr(module, name) for name in module.__all__}
    return {name: each for name, each in found.items() if not inspect.ismodule(each)}


def members(exported: Any) -> dict[str, Any]:
    """A class's own public methods and properties. Those that override a library's are documented there."""
    if not inspect.isclass(exported):
        return {}
    ours = [base for base in exported.__mro__ if base.__module__.startswith("bandit_envs")]
    theirs = {name for base in exported.__mro__ if base not in ours for name in vars(base)}
    return {
        name: getattr(exported, name)
        for base in ours
        for name, each in vars(base).items()
        if not name.startswith("_") and name not in theirs
        if inspect.isfunction(each) or isinstance(each, property | cached_property)
    }


def sections(documented: Any) -> dict[str, str]:
    """A docstring's parts by their headings. The text before the first is under ""."""
    opening, *rest = _HEADING.split(inspect.getdoc(documented) or "")
    bodies = [textwrap.dedent(body).strip() for body in rest[1::2]]
    return {"": opening.strip()} | dict(zip(rest[::2], bodies, strict=True))


def entries(section: str) -> dict[str, str]:
    pairs = [entry.partition(": ") for entry in re.split(r"\n(?=\S)", section) if entry]
    return {name: " ".join(meaning.split()) for name, _, meaning in pairs}


def parameters(documented: Any) -> list[inspect.Parameter]:
    """None for what users do not call: a property, a protocol, an exception, or a result that they are handed."""
    is_class = inspect.isclass(documented)
    if is_class and (issubclass(documented, BaseException) or "Args" not in sections(documented)):
        return []
    if not callable(documented):
        return []
    return [each for each in inspect.signature(documented).parameters.values() if each.name != "self"]


def page() -> str:
    parts = ["# API reference", "Generated from the docstrings by `make reference`. Any name not here is internal."]
    seen: set[str] = set()  # `bandit_envs` repeats the commonest names of `bandit_envs.evaluation`.
    for module_name in MODULES:
        parts += [f"## {module_name}", sections(importlib.import_module(module_name))[""]]
        for name, exported in exports(module_name).items():
            if name in seen:
                continue
            seen.add(name)
            parts += [f"### {name}", *_described(name, exported)]
            for member_name, member in members(exported).items():
                parts += [f"#### {name}.{member_name}", *_described(member_name, member)]
    rows = [f"| `{each.name}` | {each.metadata['help']} |" for each in fields(Arguments)]
    parts += ["## The environments' arguments", "\n".join(["| Keyword | Meaning |", "|---|---|", *rows])]
    return "\n\n".join(parts) + "\n"


def _described(name: str, documented: Any) -> Iterator[str]:
    if listed := parameters(documented):
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in listed])
        call = textwrap.fill(f"{name}{bare}", 110, subsequent_indent="    ", break_on_hyphens=False)
        yield f"```text\n{call}\n```"
    for heading, body in sections(documented).items():
        if heading in _LISTS:
            yield f"**{heading}**"
            yield "\n".join(f"- `{key}`: {meaning}" for key, meaning in entries(body).items())
        elif heading == "Example":
            yield f"```pycon\n{body}\n```"
        else:
            yield f"**{heading}** {body}" if heading else body


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
