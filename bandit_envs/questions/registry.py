"""The registry finds a question, and its stopping rule, by name. Registering one also gives it its Gymnasium id.

A further id is that of a question under a wrapper.
"""

import importlib
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import gymnasium

from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks

if TYPE_CHECKING:
    from bandit_envs.questions.question import Question
    from bandit_envs.stopping.rule import StoppingRule

QUESTIONS: dict[str, "Question"] = {}
QuestionClass = TypeVar("QuestionClass", bound="type[Question]")


class WrappedId(NamedTuple):
    """This id is a base id under a wrapper. It takes the base id's arguments."""

    env_id: str
    base_id: str
    wrapper: str  # This is its name in `bandit_envs.wrappers`, which is too slow to import with the package.
    growth: float
    track: str  # The harness ranks agents on this id as on this track.
    summary: str

    def wrap(self, env: Any) -> Any:
        """Put the wrapper around an env of the base id, or around its vector env."""
        return getattr(importlib.import_module("bandit_envs.wrappers"), self.wrapper)(env, growth=self.growth)


WRAPPED_IDS: dict[str, WrappedId] = {}


def _register_id(env_id: str, single: str, vector: str, kwargs: dict[str, str]) -> None:
    """Give Gymnasium an id's two entry points, unless it has that id already and would warn."""
    if env_id not in gymnasium.registry:
        gymnasium.register(env_id, entry_point=single, vector_entry_point=vector, kwargs=kwargs)


def register_wrapped(wrapped: WrappedId) -> None:
    WRAPPED_IDS[wrapped.env_id] = wrapped
    module = "bandit_envs.wrappers.ids"
    _register_id(wrapped.env_id, f"{module}:make_env", f"{module}:make_vector_env", {"env_id": wrapped.env_id})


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
    _register_id(
        kind.env_id, "bandit_envs.env:BanditEnv", "bandit_envs.vector:BanditVectorEnv", {"question": kind.name}
    )
    return kind


def env_ids() -> list[str]:
    return [*(question.env_id for question in QUESTIONS.values()), *WRAPPED_IDS]


def checked_id(env_id: str) -> str:
    """Return an id as it is registered, without the package's name before it."""
    return checks.choice("environment", str(env_id).removeprefix("bandit_envs:"), env_ids())


def wrapped_id(env_id: str) -> WrappedId | None:
    """Return an id's wrapper and base id, or None if it is a question's own id."""
    return WRAPPED_IDS.get(checked_id(env_id))


def question_of(env_id: str) -> "Question":
    """Return the question that an id asks, under a wrapper or not."""
    wrapped = wrapped_id(env_id)
    by_id = {question.env_id: question for question in QUESTIONS.values()}
    return by_id[wrapped.base_id if wrapped else checked_id(env_id)]


def ids_that_take(argument: str) -> str:
    """Name the envs that take an argument, for the message that refuses it elsewhere."""
    return " or ".join(question.env_id for question in QUESTIONS.values() if question.takes(argument))


def proved_rule(problem: Problem, episodes: int = 1, *, late: bool = False) -> "StoppingRule":
    """Return the design's own rule, unless only the question's can serve.

    Refuse the problem if there is none, or if its proof fails.
    """
    from bandit_envs.stopping.paired import DESIGN_RULES

    question = QUESTIONS[problem.question]
    of_the_design = None if question.has_rule_on_items else DESIGN_RULES.get(type(problem.design))
    kind = of_the_design or question.stopping_rule(problem)
    return kind(problem, episodes, late=late)
