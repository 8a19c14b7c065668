"""Everything that can be named on the command line."""

import dataclasses
import inspect
from collections.abc import Callable

from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.arms.instances import NAMED, NAMED_TABLES
from bandit_envs.arms.linear import NAMED_LINEAR
from bandit_envs.arms.preferences import NAMED_PREFERENCES
from bandit_envs.evaluation.planning.suites import SUITES, read_suite
from bandit_envs.evaluation.report.tables import Cell, TextTable
from bandit_envs.evaluation.reproduce import EXPERIMENTS
from bandit_envs.game.design import Design, IndependentArms, SharedItems
from bandit_envs.questions.question import Question
from bandit_envs.questions.registry import QUESTIONS, WRAPPED_IDS


def catalogue() -> list[TextTable]:
    lists = {
        "Environments": [
            *([each.env_id, _asked(each)] for each in QUESTIONS.values()),
            *([each.env_id, f"{each.base_id} under {each.wrapper}. {each.summary}"] for each in WRAPPED_IDS.values()),
        ],
        "Agents": [_agent(name) for name in AGENTS],
        "Instances, for --means": [
            [name, _parameters(recipe, skip=1) or "no parameters"] for name, recipe in NAMED.items()
        ],
        "Linear arms, for --means": [
            [name, _summary(recipe), _parameters(recipe, skip=1)] for name, recipe in NAMED_LINEAR.items()
        ],
        "Tables, for --means with --paired and --n-items": [
            [name, _summary(recipe), _parameters(recipe, skip=2)] for name, recipe in NAMED_TABLES.items()
        ],
        "Duels, for --preferences": [
            [name, _summary(recipe), _parameters(recipe, skip=1)] for name, recipe in NAMED_PREFERENCES.items()
        ],
        "Suites": [[name, read_suite(path)["title"]] for name, path in SUITES.items()],
        "Experiments, for reproduce": [[name, _summary(experiment)] for name, experiment in EXPERIMENTS.items()],
    }
    return [TextTable(title, [], [list(map(Cell, row)) for row in rows]) for title, rows in lists.items()]


def _asked(question: Question) -> str:
    """Return the first line of the question's own docstring or, if its class has none, of its module's."""
    return _summary(type(question) if type(question).__doc__ else inspect.getmodule(question))


def _agent(name: str) -> list[str]:
    kind = built_in(name)
    needs_parameters = any(each.default is dataclasses.MISSING for each in dataclasses.fields(kind))
    guarantee = (kind if needs_parameters else kind()).guarantee
    plays = ", ".join(_played(QUESTIONS[question], kind.designs) for question in kind.questions)
    parameters = _parameters(kind)
    return [name, _summary(kind), f"{plays}; {guarantee}", f"parameters: {parameters}" if parameters else ""]


def _played(question: Question, designs: tuple[type[Design], ...]) -> str:
    if SharedItems not in designs or not question.takes("paired"):
        return question.env_id
    return f"{question.env_id} ({'also' if IndependentArms in designs else 'only'} with --paired)"


def _parameters(function: Callable[..., object], skip: int = 0) -> str:
    listed = list(inspect.signature(function).parameters.values())[skip:]
    return ", ".join(f"{each.name}={'...' if each.default is each.empty else each.default}" for each in listed)


def _summary(thing: object) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]
