"""Playing one episode of a run again, in this process, for a debugger."""

import copy
from collections.abc import Iterator
from typing import Any

from bandit_envs import checks
from bandit_envs.evaluation.plan import Plan, plan_one
from bandit_envs.evaluation.rollout import AGENT, Rollout, stream
from bandit_envs.game import Game
from bandit_envs.moves import Move


def replay(env_id: str, agent: Any, *, episode: int, seed: int = 0, **arguments: Any) -> list[Move]:
    """The agent's moves in one episode of `evaluate`. Whatever it raises is raised here."""
    plan = plan_one(env_id, [agent], 1, seed, arguments)
    return list(moves_of(plan, game_of(plan, episode), episode))


def game_of(plan: Plan, episode: int) -> Game:
    job = plan.jobs[0]
    return Rollout(job.task.setting, job.entrant.agent, plan.seed).game(checks.integer("episode", episode, 0))


def moves_of(plan: Plan, game: Game, episode: int) -> Iterator[Move]:
    """Each move is given before it is played, so an illegal one is seen."""
    agent = plan.jobs[0].entrant.agent
    agent.reset(game.problem, stream(plan.seed, episode, AGENT))
    while game.verdict is None:
        move = agent.act(game.stats)
        yield copy.deepcopy(move)
        game.play(move)
