"""Playing one episode: in Python for any agent, or in one compiled loop for an agent that is a kernel."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent, BatchAgent
from bandit_envs.agents.auto import acting_agent
from bandit_envs.agents.runtime.compiled import ANSWER, Decider, MoveBuffer, Program, as_pull, decide, program_of
from bandit_envs.arrays import Floats, Ints, read_only
from bandit_envs.episodes.checkpoints import Snapshots, WatchedGame, note_move
from bandit_envs.episodes.game import Arms, Game, pull_entries
from bandit_envs.game.cells import Prefixes
from bandit_envs.game.moves import Move
from bandit_envs.game.problem import with_named_items
from bandit_envs.game.stats import ItemArrays, StatArrays, Stats, for_kernels
from bandit_envs.game.tally import Tally
from bandit_envs.jit import allocating_kernel, kernel

PAUSED, ANSWERED, EXHAUSTED, HANDED_BACK = range(4)
_SLICE_SECONDS = 0.05  # Ctrl-C has to wait for the end of a compiled call.
_LEAST_ALLOWANCE = 256  # One compiled call may play at least this many entries of moves.
_MOST_CELLS = 10**7  # The compiled loop reserves memory for every cell of a table.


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
        # The compiled loop asks for no recommendation, and counts no money.
        may_compile = self._may_compile and game.compiles and not recommend and game.problem.max_spend is None
        fits = game.cells is None or game.problem.design.table_cells <= _MOST_CELLS
        if may_compile and fits and (program := program_of(agent)):
            self._play_compiled(program, game)
            return
        for _ in moves(agent, game):
            pass

    def play_together(self, games: Sequence[Game], rngs: list[Generator]) -> None:
        agent = cast(BatchAgent, self.agent)
        self.is_resetting = True
        agent.reset_many(games[0].problem, rngs)
        self.is_resetting = False
        agent.play_many(games)

    def _play_compiled(self, program: Program, game: Game) -> None:
        state, move = program
        problem, progress = game.problem, game.progress
        most_pulls = problem.design.most_pulls
        cells = None
        if game.cells is not None:
            game.cells.lay_out_table(most_pulls)
            cells = game.cells.prefixes()
        sums = np.zeros(len(move.arms))
        seen = for_kernels(game.stats, read_only(sums))
        while not game.is_over:
            started = time.perf_counter()
            status, total, rounds, entries = _run(
                state=state,
                seen=seen,
                move=move,
                arms=game.arms,
                tally=game.tally,
                cells=cells,
                snapshots=game.snapshots if isinstance(game, WatchedGame) else None,
                sums=sums,
                total=progress.total,
                budget=problem.budget,
                most_pulls=most_pulls,
                allowance=self._allowance,
                rng=game.rng,
            )
            progress.total = int(total)  # Without the compiler, these are NumPy's integers.
            progress.rounds += int(rounds)
            if status == PAUSED:
                self._resize_slice(time.perf_counter() - started)
            elif status == HANDED_BACK:  # The game cuts this move short, or says why it is illegal.
                game.play(as_pull(move, entries))
                sums[: len(progress.last_sums)] = progress.last_sums
            else:
                game.finish(move.arms[: problem.k] if status == ANSWERED else None)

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
    seen: StatArrays | ItemArrays,
    move: MoveBuffer,
    arms: Arms,
    tally: Tally,
    cells: Prefixes | None,
    snapshots: Snapshots | None,
    sums: Floats,
    total: int,
    budget: int,
    most_pulls: int,
    allowance: int,
    rng: Generator,
) -> tuple[int, int, int, int]:
    """Play compiled moves. Return why it stopped, the pulls so far, this call's rounds, and the last move's entries."""
    rounds = 0
    while allowance > 0:
        entries = decide(state, seen, total, move)
        if entries == ANSWER:
            return ANSWERED, total, rounds, entries
        if not _is_plain(move, entries, tally.counts, most_pulls):
            return HANDED_BACK, total, rounds, entries
        if snapshots is not None:  # numba settles this test as it compiles.
            note_move(snapshots, tally, total, move.arms, move.times, entries)
        made, whole = pull_entries(arms, tally, cells, move.arms, move.times, entries, sums, budget - total, rng)
        total += made
        rounds += made > 0
        if not whole:
            return EXHAUSTED, total, rounds, entries
        allowance -= entries
    return PAUSED, total, rounds, 0


@kernel
def _is_plain(move: MoveBuffer, entries: int, counts: Ints, most_pulls: int) -> bool:
    """Say whether each arm exists and has that many samples left. On shared items, no agent names an arm twice."""
    for entry in range(entries):
        arm = move.arms[entry]
        if not 0 <= arm < len(counts) or move.times[entry] > most_pulls - counts[arm]:
            return False
    return True
