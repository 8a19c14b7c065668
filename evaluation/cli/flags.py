"""A flag for each argument of the environments."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

import typer

from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments
from bandit_envs.inputs.specs import parse_value

_TEXTS = {*TABLE_KEYS, "arms", "distribution"} - {"header_row", "missing_as"}


def with_flags(keys: Iterable[str]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command these flags. Those that the user typed reach it, parsed, in its parameter `arguments`."""
    chosen = [each for each in fields(Arguments) if each.name in keys]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def parsed(**given: Any) -> Any:
            typed = {each.name: given.pop(each.name) for each in chosen}
            return command(
                **given,
                arguments={key: _value(key, text) for key, text in typed.items() if text not in (None, False, [])},
            )

        parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "arguments"]
        for each in chosen:
            texts = list[str] | None if each.metadata["several"] else str | None
            kind, default = (bool, False) if each.default is False else (texts, None)
            option = typer.Option("--" + each.name.replace("_", "-"), help=each.metadata["help"], show_default=False)
            parameters.append(
                inspect.Parameter(
                    each.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
                )
            )
        parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parsed.__annotations__ = {each.name: each.annotation for each in parameters}
        return parsed

    return decorate


def _value(key: str, text: Any) -> Any:
    if isinstance(text, list):
        return text if len(text) > 1 else text[0]
    if key in _TEXTS:
        return text
    with suppress(ValueError):
        if key in ("means", "bounds"):
            return [float(each) for each in text.strip("[]() ").replace(",", " ").split()]
        value = parse_value(text)
        return value if isinstance(value, int | float) else float(text)
    return text
