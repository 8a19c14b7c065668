"""Playing one episode of a run again, in this process, for a debugger."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandit_envs.agents.runtime.loop import moves
from bandit_envs.episodes.simulated import SimulatedGame
from bandit_envs.evaluation.execution.rollout import AGENT, Rollout, stream
from bandit_envs.evaluation.planning.plan import Plan, plan_one
from bandit_envs.game.moves import Answer, Move, whole_numbers
from bandit_envs.game.problem import with_named_items
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import SEED, Arguments
from bandit_envs.inputs.options import Options, spelled_out, switch


@dataclass(frozen=True, kw_only=True)
class ReplayOptions(Options):
    """Which run an episode is replayed from, and how its moves are shown."""

    seed: int = SEED.field(help="The run's seed.", check=None)  # The plan checks it.
    named: bool = switch(
        "Whether arms are as in `results.episodes`: by your names or, if you gave none, your indices. Otherwise they "
        "are numbered as the agent saw them, shuffled."
    )
    shuffle: bool = switch("Whether the run shuffled the arms.", True)


@spelled_out(ReplayOptions, passed_on=Arguments)
def replay(env_id: str, agent: Any, *, episode: int, **arguments: Any) -> list[Move]:
    """Return the agent's moves in one episode of `evaluate`. Whatever the agent raises is raised here.

    Args:
        env_id: The environment, such as "BestArm-v0".
        agent: A spec, an agent or its class. It plays in this process, where a debugger can follow it.
        episode: The episode's number, from 0.
        **arguments: The environment's, as they were in the run.

    Returns:
        Each `Pull`, and then the `Answer` if there was one. A race that chooses its items shows them in a `Score`.

    Example:
        >>> from bandit_envs.evaluation import replay
        >>> replay("BestArm-v0", "uniform,pulls=5", episode=3, means=[0, 9, 0], named=True)[-1]
        Answer(choice=1)
    """
    options, arguments = ReplayOptions.split(arguments)
    plan = plan_one(env_id, [agent], 1, options.seed, arguments)
    if not options.shuffle:
        plan.keep_order()
    game = game_of(plan, episode)
    played = list(moves_of(plan, game, episode))
    if not options.named:
        return played
    arms = users_arms(game)
    return [_named(move, game, arms) for move in played]


def users_arms(game: SimulatedGame) -> NDArray[Any]:
    """Return the user's name or index for each arm, in the shuffled order that the agent sees."""
    names = game.scenario.names
    identities = game.question.encoding.users_arms(game.arms.identities)
    return identities if names is None else np.array(names, object)[identities]


def game_of(plan: Plan, episode: int) -> SimulatedGame:
    assignment = plan.assignments[0]
    rollout = Rollout(assignment.task.scenario, assignment.entrant.agent, plan.seed)
    return rollout.game(checks.integer("episode", episode, 0))


def moves_of(plan: Plan, game: SimulatedGame, episode: int) -> Iterator[Move]:
    """Yield each move before it is played, so that an illegal one is seen too."""
    agent = plan.assignments[0].entrant.agent
    agent.reset(with_named_items(game.problem), stream(plan.seed, episode, AGENT))
    yield from map(copy.deepcopy, moves(agent, game))


def _named(move: Move, game: SimulatedGame, arms: NDArray[Any]) -> Move:
    if isinstance(move, Answer):
        question = game.scenario.question
        picks = question.encoding.picks(game.problem, move.choice)
        return Answer(question.encoding.describe(picks, game.arms.identities, game.scenario.names))
    pulled = game.question.encoding.labels(whole_numbers("Pull's arm", move.arm), game.problem.n_arms, arms.item)
    return move._replace(arm=pulled if np.ndim(move.arm) else pulled[0])
