"""The environments' arguments as keywords of public functions, in a form that editors and `help` can show."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, get_args

from numpy.random import Generator
from numpy.typing import ArrayLike

from bandit_envs.arms.simulator import Simulator
from bandit_envs.inputs.arguments import Arguments

if TYPE_CHECKING:
    from pandas import DataFrame

Function = TypeVar("Function", bound=Callable[..., Any])


class ReadingKeywords(TypedDict, total=False):
    """How to read a table. `TableArguments` says what each means."""

    arm_column: "str | None"
    reward_column: "str | None"
    wide: "bool"
    successes_column: "str | None"
    trials_column: "str | None"
    count_columns: "str | Mapping[str, float] | None"
    gold: "str | os.PathLike[str] | DataFrame | None"
    minimize: "bool"
    separator: "str | None"
    decimal: "str | None"
    header_row: "int | None"
    sheet: "str | int | None"
    encoding: "str | None"
    item_column: "str | Sequence[str] | None"
    arms_in_columns: "bool"
    columns: "str | Sequence[str] | None"
    missing_as: "float | None"
    leave_out: "str | Sequence[str] | None"


class EnvKeywords(ReadingKeywords, total=False):
    """All arguments of an environment. `Arguments` says what each means."""

    data: "str | os.PathLike[str] | DataFrame | Sequence[str | os.PathLike[str] | DataFrame] | None"
    means: "ArrayLike | str | Callable[[Generator, int], ArrayLike] | None"
    n_arms: "int | None"
    k: "int | None"
    distribution: "str | None"
    sigma: "float | Literal['unknown'] | None"
    deviations: "ArrayLike | None"
    features: "ArrayLike | None"
    theta: "ArrayLike | None"
    bounds: "tuple[float, float] | None"
    arms: "Simulator | str | None"
    delta: "float"
    epsilon: "float"
    threshold: "float | None"
    budget: "int | None"
    fixed_budget: "bool | None"
    cost: "float | None"
    paired: "bool"
    target: "str | None"
    n_items: "int | None"


def spelled_out_with(defaults: Mapping[str, Any]) -> Callable[[Function], Function]:
    """Make `help` show the keywords behind `**arguments: Unpack[...]`, as an editor does."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, rest = signature.parameters.values()
        (keywords,) = get_args(rest.annotation)
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults[name])
            for name in keywords.__annotations__
        ]
        function.__signature__ = signature.replace(parameters=[*named, *added])  # type: ignore[attr-defined]
        return function

    return decorate


spelled_out = spelled_out_with({each.name: each.default for each in fields(Arguments)})
