"""A model from a user's own script does not name its wrappers, so they are guessed from its spaces."""

from typing import Any

from gymnasium import spaces

from bandit_envs.agents.learned.wrapping import DICT, FEATURES, FLAT, Answers, Wrapping
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import STATISTICS
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.estimates import feature_space
from bandit_envs.wrappers.features import FlatEncoder

_UNBOUNDED = -1e20  # only raw means have a lower bound below this


def guess_wrapping(
    problem: Problem, observed: spaces.Space[Any], actions: spaces.Space[Any], *, growth: float, shield: bool
) -> Wrapping | None:
    """None if no wrappers of ours give these spaces. `growth` and `shield` do not show in them."""
    answers = _guess_answers(problem, actions)
    encoder = answers and _guess_encoder(problem, observed, actions)
    if answers is None or encoder is None or (shield and answers != "stop"):
        return None
    return Wrapping(encoder, answers, growth=growth, shield=shield, horizon=problem.budget)


def _guess_answers(problem: Problem, actions: spaces.Space[Any]) -> Answers | None:
    endings = getattr(actions, "n", 0) - problem.n_arms
    if endings == QUESTIONS[problem.question].encoding.n_choices(problem):
        return "picks"
    return "stop" if endings == 1 else None


def _guess_encoder(problem: Problem, observed: spaces.Space[Any], actions: spaces.Space[Any]) -> str | None:
    n_parts = len(STATISTICS)
    if QUESTIONS[problem.question].encoding.several_picks:
        n_parts += 1  # `chosen`
    if isinstance(observed, spaces.Dict):
        shapes = [part.shape for part in observed.values()]
        return DICT if shapes == [(problem.n_arms,)] * n_parts else None
    if observed == feature_space(problem, FlatEncoder(problem, actions).features):
        return FEATURES
    if isinstance(observed, spaces.Box) and observed.shape == (n_parts * problem.n_arms,):
        return FLAT if observed.low.min() < _UNBOUNDED else None
    return None
