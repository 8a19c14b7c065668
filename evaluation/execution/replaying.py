"""Playing one episode of a run again, in this process, for a debugger."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandit_envs.evaluation.execution.rollout import AGENT, Rollout, stream
from bandit_envs.evaluation.planning.plan import Plan, plan_one
from bandit_envs.game.game import SimulatedGame
from bandit_envs.game.moves import Answer, Move, Pull, whole_numbers
from bandit_envs.inputs import checks


def replay(
    env_id: str, agent: Any, *, episode: int, seed: int = 0, named: bool = False, **arguments: Any
) -> list[Move]:
    """The agent's moves in one episode of `evaluate`. Whatever it raises is raised here.

    The arms are numbered as the agent saw them, shuffled. With `named`, they are as in `results.episodes`: by your
    names or, if you gave none, your indices.
    """
    checks.flag("named", named)
    plan = plan_one(env_id, [agent], 1, seed, arguments)
    game = game_of(plan, episode)
    moves = list(moves_of(plan, game, episode))
    if not named:
        return moves
    arms = users_arms(game)
    return [_named(move, game, arms) for move in moves]


def users_arms(game: SimulatedGame) -> NDArray[Any]:
    """For each of the agent's arms, the user's name or index."""
    names, sources = game.scenario.names, game.arms.sources
    return sources if names is None else np.array(names, object)[sources]


def game_of(plan: Plan, episode: int) -> SimulatedGame:
    assignment = plan.assignments[0]
    return Rollout(assignment.task.scenario, assignment.entrant.agent, plan.seed).game(
        checks.integer("episode", episode, 0)
    )


def moves_of(plan: Plan, game: SimulatedGame, episode: int) -> Iterator[Move]:
    """Each move is given before it is played, so an illegal one is seen."""
    agent = plan.assignments[0].entrant.agent
    agent.reset(game.problem, stream(plan.seed, episode, AGENT))
    while game.verdict is None:
        move = agent.act(game.stats)
        yield copy.deepcopy(move)
        game.play(move)


def _named(move: Move, game: SimulatedGame, arms: NDArray[Any]) -> Move:
    if isinstance(move, Answer):
        question = game.scenario.question
        picks = question.picks(game.problem, move.choice)
        return Answer(question.describe(picks, game.arms.sources, game.scenario.names))
    pulled = arms[whole_numbers("Pull's arm", move.arm)].tolist()
    return Pull(pulled if np.ndim(move.arm) else pulled[0], move.times)
