"""Plans for one environment: a single problem, or a sweep."""

from collections.abc import Mapping
from typing import Any

from bandit_envs.evaluation.planning.plan import Assignment, Entrant, Plan, Task, entrants_of
from bandit_envs.evaluation.planning.repeat_command import typable
from bandit_envs.evaluation.planning.sweeps import check_memory, check_size, read_sweep, settings_of
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import is_given
from bandit_envs.questions.registry import question_of


def default_track(assignments: list[Assignment]) -> str:
    return "budget" if all(each.task.scenario.problem.fixed_budget for each in assignments) else "guaranteed"


def plan_sweep(env_id: str, agents: Any, episodes: int, seed: int, arguments: Mapping[str, Any], given: Any) -> Plan:
    """Unlike in a suite, every agent has to play every problem."""
    entrants = _some_entrants(agents)
    sweep = read_sweep(given)
    check_size([sweep])
    if twice := [key for key in sweep if is_given(key, arguments.get(key))]:
        raise ValueError(f"{twice[0]} is both given and swept; leave one out")
    assignments: list[Assignment] = []
    labels = set()
    kept = []
    for setting in settings_of(sweep):
        label = ", ".join(setting.words)
        if label in labels:
            raise ValueError(f"two problems are called {label!r}; name the values, as in {{'easy': ..., 'hard': ...}}")
        labels.add(label)
        with checks.blaming(label):
            task = Task(label, env_id, {**arguments, **setting.arguments}, swept=setting.shown)
            assignments += [Assignment(task, entrant, episodes) for entrant in entrants]
        kept.append(task.numbers_kept)
        check_memory(kept, sweep)
    typed = {key: [(typable(name), typable(value)) for name, value in values] for key, values in sweep.items()}
    return Plan(question_of(env_id).env_id, assignments, seed, track=default_track(assignments), sweep=typed)


def _some_entrants(agents: Any) -> list[Entrant]:
    entrants = entrants_of(agents)
    if not entrants:
        raise ValueError("give at least one agent, such as auto; `bandit-envs list` names them")
    return entrants


def plan_one(env_id: str, agents: Any, episodes: int, seed: int, arguments: Mapping[str, Any]) -> Plan:
    question = question_of(env_id)
    entrants = _some_entrants(agents)
    task = Task(question.env_id, env_id, arguments)
    return Plan(task.label, [Assignment(task, entrant, episodes) for entrant in entrants], seed)
