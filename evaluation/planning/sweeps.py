"""Sweeps: arguments that each take several values, of which every combination is a problem."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bandit_envs.evaluation.planning.repeat_command import typable
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import KEYS

MOST_PROBLEMS = 1000
MOST_NUMBERS = 25 * 10**7  # that a run's problems keep between them, which is 2 GB
_SAME_ARMS = ("delta", "epsilon", "budget", "fixed_budget", "cost", "threshold", "k", "sigma", "bounds")
Sweep = dict[str, list[tuple[Any, Any]]]  # for each argument, each value as it is shown and as it is


class Setting(NamedTuple):
    shown: dict[str, Any]
    arguments: dict[str, Any]

    @property
    def words(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.shown.items()]


def read_sweep(given: Any) -> Sweep:
    """Each argument has a list of values, or a mapping from names to them."""
    form = "a sweep gives each argument a list of values, as in { n_arms = [10, 100] }, or a table of named ones"
    if not isinstance(given, Mapping):
        raise ValueError(form)
    sweep = {}
    for key, values in given.items():
        checks.choice("argument to sweep", key, KEYS)
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(form)
        pairs = values.items() if isinstance(values, Mapping) else ((_shown(value), value) for value in values)
        sweep[key] = list(itertools.islice(pairs, MOST_PROBLEMS + 1))
        if not sweep[key]:
            raise ValueError(form)
    return sweep


def check_size(sweeps: Iterable[Sweep]) -> None:
    problems = sum(math.prod(map(len, sweep.values())) for sweep in sweeps)
    checks.integer("the number of problems", problems, 1, MOST_PROBLEMS)


def check_memory(kept: list[int], sweep: Sweep) -> None:
    """`kept` has the numbers of each problem so far, and the last is of this sweep.

    That one comes again with each value that leaves its arms alone, so a refusal need not wait for all those copies.
    """
    copies = math.prod(len(sweep[key]) for key in _SAME_ARMS if key in sweep)
    needed = max(sum(kept), copies * kept[-1])
    if needed > MOST_NUMBERS:
        raise ValueError(
            f"each problem keeps its own arms, and these would take at least {8 * needed / 1e9:.1f} GB, where the "
            f"limit is {8 * MOST_NUMBERS / 1e9:g} GB; split the problems among several runs"
        )


def settings_of(sweep: Sweep) -> list[Setting]:
    settings = []
    for combination in itertools.product(*sweep.values()):
        pairs = dict(zip(sweep, combination, strict=True))
        shown = {key: name for key, (name, _) in pairs.items()}
        settings.append(Setting(shown, {key: value for key, (_, value) in pairs.items()}))
    return settings


def _shown(value: Any) -> Any:
    plain = value if isinstance(value, list) else typable(value)
    return plain["python"] if isinstance(plain, dict) else plain
