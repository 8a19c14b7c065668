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
    """Make a question known to the harness, and give it its Gymnasium id. It also works as a class decorator.

    Args:
        kind: A subclass of `Question`. It replaces any question of the same name.

    Raises:
        TypeError: If it derives from another registered question, whose proofs it would inherit.

    Example:
        >>> import gymnasium as gym
        >>> import numpy as np
        >>> from bandit_envs import Question, register_question
        >>> @register_question
        ... class NearestToZero(Question):
        ...     name = "nearest_to_zero"
        ...     env_id = "NearestToZero-v0"
        ...     def regret(self, problem, means, picks):
        ...         return np.take_along_axis(abs(means), picks, axis=1)[:, 0] - abs(means).min(axis=1)
        ...     def margin(self, problem, means):
        ...         return float(np.ptp(np.sort(abs(means))[:2]))
        ...     def leaders(self, problem, counts, means, tie_breaks):
        ...         return np.lexsort((tie_breaks, abs(means), counts == 0))[..., :1]
        >>> gym.make("NearestToZero-v0", means=[-1, 0.1, 2]).action_space
        Discrete(6)
    """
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
