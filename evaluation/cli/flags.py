"""Flags that are made from declared options, and patterns of file names among their values."""

import glob
import inspect
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import Field
from functools import wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, get_args

import typer

from bandit_envs.inputs.options import Options, declared

Command = Callable[..., int | None]  # It may return an exit status.


def with_flags(*groups: type[Options], without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each option of the groups.

    The command's `**keywords` get those that the user typed, parsed but not yet checked, as a caller in Python would
    give them.
    """
    options = declared(*groups, without=without)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def parse_and_call(**given: Any) -> int | None:
            for name, field in options.items():
                typed = given.pop(name)
                if typed not in (None, []) and typed is not field.default:
                    given[name] = _parsed(field, typed)
            return command(**given)

        # typer learns a command's flags from its signature alone.
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *map(_flag, options.values())]
        parse_and_call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parse_and_call.__annotations__ = {each.name: each.annotation for each in parameters}
        return parse_and_call

    return decorate


def _flag(field: Field[Any]) -> inspect.Parameter:
    """Return the parameter from which typer makes an option's flag."""
    name = field.name.replace("_", "-")
    kind = _flag_type(field)
    spelling = f"--{name}/--no-{name}" if kind is bool and field.default is not False else f"--{name}"
    default = None if field.metadata["parse"] else field.default  # typer would turn that default into text.
    option = typer.Option(spelling, help=field.metadata["help"], show_default=default is not None)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _flag_type(field: Field[Any]) -> Any:
    """Return the type to which typer converts the flag's text. Text stays text if the option parses it itself."""
    if field.metadata["several"]:
        return list[str]
    if field.metadata["parse"]:
        return str
    kinds = set(get_args(field.type) if isinstance(field.type, UnionType) else [field.type]) - {NoneType}
    if kinds & {Path, os.PathLike[str]}:
        return Path
    return kinds.pop() if kinds in ({bool}, {int}, {float}) else str


def _parsed(field: Field[Any], typed: Any) -> Any:
    if isinstance(typed, list):
        return typed[0] if len(typed) == 1 else typed
    return field.metadata["parse"](typed) if field.metadata["parse"] else typed


def expanding_patterns(command: Command) -> Command:
    """Expand patterns such as *.jsonl, which the shells of Windows pass on as they are.

    This covers `--data`, `--past` and each parameter that takes several paths. typer could expand every word of a
    command line, but that would spoil `--sheet *` and `--columns split*`.
    """

    @wraps(command)
    def expand_and_call(**given: object) -> int | None:
        for name, value in given.items():
            if isinstance(value, list) and name in ("data", "past"):
                given[name] = _expanded(value)
            elif isinstance(value, list) and all(isinstance(each, Path) for each in value):
                given[name] = list(map(Path, _expanded(map(str, value))))
        return command(**given)

    return expand_and_call


def _expanded(words: Iterable[str]) -> list[str]:
    """Expand each pattern. A word stays if it names a file, or matches none and will be refused by its name."""
    paths = []
    for word in words:
        pattern = os.path.expanduser(word)
        matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
        paths += matches or [word]
    return paths
