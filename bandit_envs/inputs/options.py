'''How an option is declared once, so that its check, its keyword, its help and its flag cannot drift apart.

A group of options is a dataclass that inherits from `Options`. A field's annotation is the option's type, and `option`
gives its help, default and check. An option that several groups share is an `Option` in `arguments.py`, whose `field`
takes whatever differs:

    >>> from dataclasses import dataclass
    >>> from typing import Any
    >>> from bandit_envs.inputs.arguments import DELTA, SEED
    >>> from bandit_envs.inputs.checks import whole
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Search(Options):
    ...     delta: float = DELTA.field()
    ...     seed: int | None = SEED.field(default=None)
    ...     retries: int = option("How often a failed call is made again.", 0, whole(0))

Making the group checks it, and so does `dataclasses.replace`. A subclass adds the checks that concern several options
in its own `__post_init__`, after that of `super()`.

    >>> Search(retries=1e3)
    Search(delta=0.05, seed=None, retries=1000)
    >>> Search(delta=2)
    Traceback (most recent call last):
    ValueError: delta must lie strictly between 0 and 1, not 2

`spelled_out` shows the options in a function's signature, and under Args in its docstring. The function itself refuses
unknown keywords with `check_keywords`, and makes each group with `pick`:

    >>> @spelled_out(Search, without=["seed"])
    ... def search(arms, **options: Any):
    ...     """Search among the arms.
    ...
    ...     Args:
    ...         arms: Their names.
    ...     """
    ...     check_keywords(options, options_of(search))
    ...     return Search.pick(options)
    >>> print(inspect.signature(search))
    (arms, *, delta: float = 0.05, retries: int = 0)
    >>> inspect.getdoc(search).splitlines()[-1].strip()
    'retries: How often a failed call is made again.'
    >>> search("ab", seed=1)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    bandit_envs.inputs.options.UnknownKeyword: unexpected keyword argument 'seed'; choose from: delta, retries

`with_flags(Search, without=["seed"])`, in `evaluation/cli/flags.py`, gives a command a flag for each of them.
'''

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import MISSING, Field, dataclass
from functools import cache
from typing import Any, ClassVar, Self, TypeVar

from bandit_envs.inputs import checks
from bandit_envs.inputs.checks import Check

Function = TypeVar("Function", bound=Callable[..., Any])

REQUIRED: Any = MISSING  # This is the default of an option that must be given.
_ARGS = re.compile(r"^Args:\n(?P<entries>(?: +.*\n)+)", re.MULTILINE)
_ENTRY_WIDTH = 116


@dataclass(frozen=True)
class Option:
    """The declaration of an option, but for its name and type, which are those of the field that holds it.

    Attributes:
        help: What it means, for the docstring and for the flag.
        default: Its value if it is left out. If that is None, then None may also be given, and is not checked.
        check: It is called with the name and the value, and returns the value to keep. It must accept what it returned.
        parse: It reads the text of the flag. Without it, the command line converts the text to the option's type.
        several: Whether it also takes a list, so that its flag may be repeated.
    """

    help: str
    default: Any = None
    check: Check | None = None
    parse: Callable[[str], Any] | None = None
    several: bool = False

    def field(self, **changes: Any) -> Any:
        """Return a dataclass field for this option, with any of its attributes changed."""
        changed = dataclasses.replace(self, **changes)
        return dataclasses.field(default=changed.default, metadata=vars(changed))


def option(
    help: str,
    default: Any = None,
    check: Check | None = None,
    *,
    parse: Callable[[str], Any] | None = None,
    several: bool = False,
) -> Any:
    """Return a dataclass field for an option that only one group has. `Option` explains the parameters."""
    return Option(help, default, check, parse, several).field()


def switch(help: str, default: bool | None = False) -> Any:
    """Return a dataclass field for an option that is true or false."""
    return option(help, default, checks.flag)


class Options:
    """The base of a dataclass whose options are checked when it is made. It may have plain fields too."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __post_init__(self) -> None:
        for name, default, check in _checks_of(type(self)):  # type: ignore[arg-type]
            value = getattr(self, name)
            if value is not None or default is not None:
                object.__setattr__(self, name, check(name, value))  # The dataclass may be frozen.

    @classmethod
    def check_each(cls, given: Mapping[str, Any]) -> None:
        """Check the given values one by one, where it is too early to check them together."""
        for name, _, check in _checks_of(cls):  # type: ignore[arg-type]
            if name in given:
                check(name, given[name])

    @classmethod
    def pick(cls, given: Mapping[str, Any]) -> Self:
        """Make the group from those of the keywords that are its own."""
        return cls.split(given)[0]

    @classmethod
    def split(cls, given: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """Return the group, made from its own keywords, and the other keywords."""
        names = declared(cls)
        own = {key: value for key, value in given.items() if key in names}
        return cls(**own), {key: value for key, value in given.items() if key not in names}


def declared(*groups: type[Options], without: Collection[str] = ()) -> dict[str, Field[Any]]:
    """Return the groups' options by name. Where two have the same name, the first counts.

    Each field's `metadata` holds the attributes of its `Option`.
    """
    found: dict[str, Field[Any]] = {}
    for group in groups:
        for each in getattr(group, "__dataclass_fields__", {}).values():
            if "check" in each.metadata and each.name not in without:
                found.setdefault(each.name, each)
    return found


@cache
def _checks_of(group: type[Options]) -> list[tuple[str, Any, Check]]:
    options = declared(group).values()
    return [(each.name, each.default, each.metadata["check"]) for each in options if each.metadata["check"]]


class UnknownKeyword(ValueError, TypeError):
    """This is a user's mistake like any other, and also the TypeError with which libraries probe for a keyword."""


def check_keywords(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse an unknown keyword in Python's own words, which those libraries look for."""
    for key in given:
        if key not in known:
            raise UnknownKeyword(f"unexpected {checks.not_among('keyword argument', key, known)}")


def spelled_out(
    *groups: type[Options], without: Collection[str] = (), passed_on: type[Options] | None = None
) -> Callable[[Function], Function]:
    """Make `help` show the options behind a function's `**keywords`. The function itself is not wrapped.

    Args:
        *groups: Their options join the signature, and the Args of the docstring unless that explains them already.
        without: The options that the function does not take.
        passed_on: A group whose options join only the signature, since the docstring's `**` entry stands for them.
    """
    described = declared(*groups, without=without)
    options = declared(*groups, *filter(None, [passed_on]), without=without)

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        added = [_keyword(each) for name, each in options.items() if name not in signature.parameters]
        vars(function).update(__signature__=signature.replace(parameters=[*own, *added]), _options=options)
        if described and function.__doc__:  # Under `python -OO` there are no docstrings.
            function.__doc__ = with_args(function.__doc__, described)
        return function

    return decorate


def options_of(function: Callable[..., Any]) -> dict[str, Field[Any]]:
    """Return the options that `spelled_out` gave a function, by name."""
    return vars(function)["_options"]


def with_args(docstring: str, options: Mapping[str, Field[Any]]) -> str:
    """Return the docstring with an entry under Args for each option that has none, before any `**` entry."""
    text = inspect.cleandoc(docstring) + "\n"
    section = _ARGS.search(text)
    if section is None:
        return f"{text}\nArgs:\n" + "".join(_entry(name, each) for name, each in options.items())
    named, stars, rest = section["entries"].partition("    **")
    explained = re.findall(r"^    (\w+):", named, re.MULTILINE)
    added = "".join(_entry(name, each) for name, each in options.items() if name not in explained)
    return text[: section.start("entries")] + named + added + stars + rest + text[section.end() :]


def _keyword(field: Field[Any]) -> inspect.Parameter:
    default = inspect.Parameter.empty if field.default is REQUIRED else field.default
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=field.type)


def _entry(name: str, field: Field[Any]) -> str:
    entry = f"    {name}: {field.metadata['help']}"
    return textwrap.fill(entry, _ENTRY_WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False) + "\n"


def or_default(value: Any, default: Any) -> Any:
    """Return the value of an option whose default depends on the others, and is therefore declared as None."""
    return default if value is None else value
