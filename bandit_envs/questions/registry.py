"""The registry finds a question, and its stopping rule, by name. Registering one also gives it its Gymnasium id."""

from typing import TYPE_CHECKING, TypeVar

import gymnasium

from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks

if TYPE_CHECKING:
    from bandit_envs.questions.question import Question
    from bandit_envs.stopping.rule import StoppingRule

QUESTIONS: dict[str, "Question"] = {}
QuestionClass = TypeVar("QuestionClass", bound="type[Question]")


def register_question(kind: QuestionClass) -> QuestionClass:
    for other in QUESTIONS.values():
        if other.name != kind.name and issubclass(kind, type(other)):
            raise TypeError(f"{kind.env_id} would inherit the proofs of {other.env_id}; derive it from Question")
    QUESTIONS[kind.name] = kind()
    if kind.env_id not in gymnasium.registry:
        gymnasium.register(
            kind.env_id,
            entry_point="bandit_envs.env:BanditEnv",
            vector_entry_point="bandit_envs.vector:BanditVectorEnv",
            kwargs={"question": kind.name},
        )
    return kind


def question_of(env_id: str) -> "Question":
    by_id = {question.env_id: question for question in QUESTIONS.values()}
    return by_id[checks.choice("environment", str(env_id).removeprefix("bandit_envs:"), by_id)]


def ids_that_take(argument: str) -> str:
    """Name the envs that take an argument, for the message that refuses it elsewhere."""
    return " or ".join(question.env_id for question in QUESTIONS.values() if question.takes(argument))


def proved_rule(problem: Problem, episodes: int = 1, *, late: bool = False) -> "StoppingRule":
    """Return the design's own rule, or else the question's.

    Refuse the problem if there is none, or if its proof fails.
    """
    from bandit_envs.stopping.paired import DESIGN_RULES

    kind = DESIGN_RULES.get(type(problem.design)) or QUESTIONS[problem.question].stopping_rule(problem)
    return kind(problem, episodes, late=late)
