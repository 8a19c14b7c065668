"""Sweeps: arguments that each take several values, of which every combination is a problem."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bandit_envs.evaluation.planning.plan import (
    Assignment,
    Plan,
    Sweep,
    Task,
    default_track,
    required_entrants,
    track_of,
)
from bandit_envs.evaluation.planning.repeat_command import typable
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import KEYS, is_given
from bandit_envs.questions.registry import checked_id

MOST_PROBLEMS = 1000
MOST_NUMBERS = 25 * 10**7  # A run's problems may keep this many between them, which is 2 GB.
_SAME_ARMS = (
    "delta",
    "epsilon",
    "slack",
    "budget",
    "fixed_budget",
    "cost",
    "prices",
    "max_spend",
    "threshold",
    "k",
    "sigma",
    "bounds",
)


class Combination(NamedTuple):
    """One combination of a sweep's values: their labels, and the values themselves."""

    shown: dict[str, Any]
    arguments: dict[str, Any]

    @property
    def words(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.shown.items()]


def plan_sweep(env_id: str, agents: Any, episodes: int, seed: int, arguments: Mapping[str, Any], given: Any) -> Plan:
    """Plan a sweep of one environment. Unlike in a suite, every agent has to play every problem."""
    entrants = required_entrants(agents, env_id)
    sweep = read_sweep(given)
    check_size([sweep])
    if twice := [key for key in sweep if is_given(key, arguments.get(key))]:
        raise ValueError(f"{twice[0]} is both given and swept; leave one out")
    assignments: list[Assignment] = []
    labels = set()
    kept = []
    for combination in combinations_of(sweep):
        label = ", ".join(combination.words)
        if label in labels:
            raise ValueError(f"two problems are called {label!r}; name the values, as in {{'easy': ..., 'hard': ...}}")
        labels.add(label)
        with checks.blaming(label):
            task = Task(label, env_id, {**arguments, **combination.arguments}, swept=combination.shown)
            assignments += [Assignment(task, entrant, episodes) for entrant in entrants]
        kept.append(task.numbers_kept)
        check_memory(kept, sweep)
    typed = {key: [(typable(name), typable(value)) for name, value in values] for key, values in sweep.items()}
    track = track_of(env_id) or default_track(assignments)
    return Plan(checked_id(env_id), assignments, seed, track=track, sweep=typed)


def read_sweep(given: Any) -> Sweep:
    """Check a sweep, in which each argument has a list of values, or a mapping from names to them."""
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
    """Refuse problems that would not fit in memory. `kept` has the size of each so far, and the last is of this sweep.

    That last one comes again with each value that leaves its arms alone, so the refusal need not wait for the copies.
    """
    copies = math.prod(len(sweep[key]) for key in _SAME_ARMS if key in sweep)
    needed = max(sum(kept), copies * kept[-1])
    if needed > MOST_NUMBERS:
        raise ValueError(
            f"each problem keeps its own arms, and these would take at least {8 * needed / 1e9:.1f} GB, where the "
            f"limit is {8 * MOST_NUMBERS / 1e9:g} GB; split the problems among several runs"
        )


def combinations_of(sweep: Sweep) -> list[Combination]:
    combinations = []
    for chosen in itertools.product(*sweep.values()):
        pairs = dict(zip(sweep, chosen, strict=True))
        shown = {key: name for key, (name, _) in pairs.items()}
        combinations.append(Combination(shown, {key: value for key, (_, value) in pairs.items()}))
    return combinations


def _shown(value: Any) -> Any:
    plain = value if isinstance(value, list) else typable(value)
    return plain["python"] if isinstance(plain, dict) else plain
