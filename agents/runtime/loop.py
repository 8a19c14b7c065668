"""Playing one episode: in Python for any agent, or in one compiled loop for an agent that is a kernel."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent, BatchAgent
from bandit_envs.agents.auto import acting_agent
from bandit_envs.agents.runtime.compiled import ANSWER, Compiled, Decider, MoveBuffer, decide
from bandit_envs.arrays import Floats, read_only
from bandit_envs.episodes.checkpoints import Snapshots, WatchedGame, note_move
from bandit_envs.episodes.game import Arms, Game, pull_entries
from bandit_envs.game.moves import Move
from bandit_envs.game.problem import with_named_items
from bandit_envs.game.stats import StatArrays, Stats
from bandit_envs.game.tally import Tally
from bandit_envs.jit import allocating_kernel

PAUSED, ANSWERED, EXHAUSTED = range(3)
_SLICE_SECONDS = 0.05  # Ctrl-C has to wait for the end of a compiled call.
_LEAST_ALLOWANCE = 256  # One compiled call may play at least this many entries of moves.


def moves(agent: Agent, game: Game) -> Iterator[Move]:
    """Play an episode in Python, with an agent that has been reset.

    Each move is given before it is played, so that a replay sees an illegal one and a study can wait for its rewards.
    """
    act = agent.act
    play = game.play
    while not game.is_over:
        move = act(game.stats)
        yield move
        play(move)


class Player:
    """A player plays episodes with one agent. Both loops give the same episode for the same seeds."""

    def __init__(self, agent: Agent, *, compiled: bool = True) -> None:
        self.agent = agent
        self.is_resetting = False  # After an error, this tells a refusal from a failure.
        self._may_compile = compiled
        self._allowance = _LEAST_ALLOWANCE

    def play(self, game: Game, rng: Generator) -> None:
        self.is_resetting = True
        self.agent.reset(with_named_items(game.problem), rng)
        self.is_resetting = False
        agent = acting_agent(self.agent)
        recommend = getattr(agent, "recommend", None)
        game.recommend = recommend and partial(_leaving_no_trace, recommend, rng)
        # The compiled loop keeps no cells, and asks for no recommendation.
        may_compile = self._may_compile and game.compiles and game.cells is None and not recommend
        # A subclass's own `act` would be skipped by the compiled loop.
        if may_compile and isinstance(agent, Compiled) and type(agent).act is Compiled.act:
            self._play_compiled(agent, game)
            return
        for _ in moves(agent, game):
            pass

    def play_together(self, games: Sequence[Game], rngs: list[Generator]) -> None:
        agent = cast(BatchAgent, self.agent)
        self.is_resetting = True
        agent.reset_many(games[0].problem, rngs)
        self.is_resetting = False
        agent.play_many(games)

    def _play_compiled(self, agent: Compiled, game: Game) -> None:
        sums = np.zeros(len(agent.move.arms))
        seen = StatArrays(
            counts=game.stats.counts,
            means=game.stats.means,
            variances=game.stats.variances,
            last_sums=read_only(sums),
        )
        status = PAUSED
        while status == PAUSED:
            started = time.perf_counter()
            status, total, rounds = _run(
                state=agent.state,
                seen=seen,
                move=agent.move,
                arms=game.arms,
                tally=game.tally,
                snapshots=game.snapshots if isinstance(game, WatchedGame) else None,
                sums=sums,
                total=game.progress.total,
                budget=game.problem.budget,
                allowance=self._allowance,
                rng=game.rng,
            )
            game.progress.total = int(total)  # Without the compiler, these are NumPy's integers.
            game.progress.rounds += int(rounds)
            if status == PAUSED:
                self._resize_slice(time.perf_counter() - started)
        game.finish(agent.move.arms[: game.problem.k] if status == ANSWERED else None)

    def _resize_slice(self, seconds: float) -> None:
        if seconds < _SLICE_SECONDS:
            self._allowance *= 4
        else:
            self._allowance = max(self._allowance // 2, _LEAST_ALLOWANCE)


def _leaving_no_trace(recommend: Callable[[Stats], Any], rng: Generator, stats: Stats) -> Any:
    """Ask for a recommendation, and leave the agent's later draws as if it had not been asked."""
    state = rng.bit_generator.state
    choice = recommend(stats)
    rng.bit_generator.state = state
    return choice


@allocating_kernel
def _run(
    state: Decider,
    seen: StatArrays,
    move: MoveBuffer,
    arms: Arms,
    tally: Tally,
    snapshots: Snapshots | None,
    sums: Floats,
    total: int,
    budget: int,
    allowance: int,
    rng: Generator,
) -> tuple[int, int, int]:
    """Play moves in compiled code. Return why it stopped, the pulls so far, and the rounds of this call."""
    rounds = 0
    while allowance > 0:
        entries = decide(state, seen, total, move)
        if entries == ANSWER:
            return ANSWERED, total, rounds
        if snapshots is not None:  # numba settles this test as it compiles.
            note_move(snapshots, tally, total, move.arms, move.times, entries)
        made, whole = pull_entries(arms, tally, move.arms, move.times, entries, sums, budget - total, rng)
        total += made
        rounds += made > 0
        if not whole:
            return EXHAUSTED, total, rounds
        allowance -= entries
    return PAUSED, total, rounds
