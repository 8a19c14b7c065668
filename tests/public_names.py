"""The public names, and the parts of their docstrings."""

import importlib
import inspect
import re
import textwrap
from functools import cached_property
from typing import Any

MODULES = (
    "bandit_envs",
    "bandit_envs.wrappers",
    "bandit_envs.agents",
    "bandit_envs.agents.boundaries",
    "bandit_envs.agents.learned.set_policy",
    "bandit_envs.agents.learned.vec_env",
    "bandit_envs.evaluation",
)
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


NAMES = {name: each for module in MODULES for name, each in exports(module).items()}
MEMBERS = {f"{name}.{key}": member for name, each in NAMES.items() for key, member in members(each).items()}
EVERYTHING = NAMES | MEMBERS
EXAMPLES = {name: sections(each)["Example"] for name, each in EVERYTHING.items() if "Example" in sections(each)}
