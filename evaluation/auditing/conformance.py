"""A quick test that an agent keeps the protocol."""

import copy
import pickle
import time
from itertools import islice
from typing import Any

import numpy as np

from bandit_envs.arms.linear import stands_for_any
from bandit_envs.evaluation.execution.pickling import pack
from bandit_envs.evaluation.execution.replaying import game_of, moves_of
from bandit_envs.evaluation.harness import AgentError
from bandit_envs.evaluation.planning.plan import Assignment, Plan, Task, entrants_of
from bandit_envs.game.moves import Move
from bandit_envs.inputs.arguments import takes_env_arguments
from bandit_envs.questions.registry import QUESTIONS, question_of

_PATIENCE_SECONDS = 1.0
_MOVES_COMPARED = 500
_DESCRIBE_ARMS = {"means", "data", "arms", "n_arms", "k", "features", "deviations", "preferences"}
_EASY_LINEAR = {"means": "soare,omega=1", "features": None}
_N_ITEMS = 300  # These are enough to decide an easy instance, even about the population.


@takes_env_arguments
def check_agent(agent: Any, env_id: str | None = None, **arguments: Any) -> None:
    """Raise `AgentError` unless the agent moves legally, answers, repeats itself for a seed and can be sent to workers.

    For its promise about delta, use `audit`.

    Args:
        agent: A spec, an agent or its class.
        env_id: The environment to play. The default is each question that the agent declares, or else BestArm-v0.
        **arguments: The environment's. They join those that the agent `requires`. Unless they give the arms, it plays
            an easy instance; with `paired`, that is a table of shared items.

    Raises:
        AgentError: With the first fault that was found.

    Example:
        >>> from bandit_envs import Answer, Pull
        >>> from bandit_envs.evaluation import check_agent
        >>> class TenEach:
        ...     def reset(self, problem, rng): pass
        ...     def act(self, stats):
        ...         return Answer(int(stats.means.argmax())) if stats.total else Pull(range(len(stats.means)), 10)
        >>> check_agent(TenEach)
    """
    (entrant,) = entrants_of([agent])
    declared = getattr(entrant.agent, "questions", ("best_arm",))
    if isinstance(declared, str) or not set(declared) <= set(QUESTIONS):
        raise AgentError(f"{entrant.label}: questions must be a tuple of some of {tuple(QUESTIONS)}, not {declared!r}")
    try:
        pickle.loads(pack(entrant.agent))
    except Exception as error:
        raise AgentError(f"{entrant.label} cannot be sent to a worker process: {error}") from error
    env_ids = [env_id] if env_id else [QUESTIONS[name].env_id for name in declared]
    for each in env_ids:
        task = Task(each, each, _completed(each, entrant.with_required(arguments)))
        _check(Plan(each, [Assignment(task, copy.deepcopy(entrant), episodes=1)], seed=0))


def _completed(env_id: str, given: dict[str, Any]) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    if stands_for_any(given.get("features")):
        given = given | _EASY_LINEAR
    if not given.keys() & _DESCRIBE_ARMS:
        defaults = dict(question_of(env_id).easy_instance)
        if "preferences" not in defaults:
            defaults["distribution"] = "gaussian" if "sigma" in given else "bernoulli"
    if given.get("fixed_budget") is False:
        defaults.pop("budget", None)
    if given.get("paired") and "data" not in given:
        defaults |= {"n_items": _N_ITEMS, "budget": None}  # The default budget is the whole table.
    return defaults | given


def _check(plan: Plan) -> None:
    label = f"{plan.assignments[0].entrant.label} on {plan.title}"
    try:
        first = _play(plan, episode=0)
        _play(plan, episode=1)  # This leaves its mark on an agent that does not forget.
        again = _play(plan, episode=0)
    except Exception as error:
        raise AgentError(f"{label}: {type(error).__name__}: {error}") from error
    if not all(map(_is_same_move, first, again)):
        raise AgentError(
            f"{label}: the same seed gave other moves. Its reset must clear all memory of earlier episodes, and all "
            "its chance must come from the rng that reset is given"
        )


def _is_same_move(one: Move, other: Move) -> bool:
    return all(map(np.array_equal, one, other))


def _play(plan: Plan, episode: int) -> list[Move]:
    game = game_of(plan, episode)
    moves = moves_of(plan, game, episode)
    first = list(islice(moves, _MOVES_COMPARED))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while game.verdict is None and time.monotonic() < deadline:
        next(moves, None)
    if game.verdict is None or game.verdict.outcome == "undecided":
        raise ValueError(
            f"it had not answered after {game.stats.total:,} pulls, with a budget of {game.problem.budget:,}"
        )
    return first
