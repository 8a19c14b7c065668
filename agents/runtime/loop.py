"""Playing one episode: in Python for any agent, or in one compiled loop for an agent that is a kernel."""

import time
from typing import Any

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent
from bandit_envs.agents.auto import Auto
from bandit_envs.agents.runtime.compiled import ANSWER, Compiled, MoveBuffer, decide
from bandit_envs.arrays import Floats
from bandit_envs.game.game import Arms, SimulatedGame, Verdict, pull_entries
from bandit_envs.game.stats import StatArrays, read_only
from bandit_envs.game.tally import Tally
from bandit_envs.jit import allocating_kernel

PAUSED, ANSWERED, EXHAUSTED = range(3)
_SLICE_SECONDS = 0.05  # Ctrl-C has to wait for the end of a compiled call


class Player:
    """Plays episodes with one agent. Both loops give the same episode for the same seeds."""

    def __init__(self, agent: Agent, *, compiled: bool = True) -> None:
        self.agent, self._may_compile = agent, compiled
        self.is_resetting = False  # after an error, it tells a refusal from a failure
        self._allowance = 256  # entries in one compiled call

    def play(self, game: SimulatedGame, rng: Generator) -> Verdict:
        self.is_resetting = True
        self.agent.reset(game.problem, rng)
        self.is_resetting = False
        agent: Any = self.agent.delegate if type(self.agent) is Auto else self.agent
        if self._may_compile and game.compiles and type(agent).act is Compiled.act:
            return self._play_compiled(agent, game)
        act, play, stats = agent.act, game.play, game.stats
        while game.verdict is None:
            play(act(stats))
        return game.verdict

    def play_together(self, games: list[SimulatedGame], rngs: list[Generator]) -> None:
        """For an agent with `reset_many` and `act_many`, such as a network, which is far faster on a batch."""
        agent: Any = self.agent
        self.is_resetting = True
        agent.reset_many(games[0].problem, rngs)
        self.is_resetting = False
        while playing := [place for place, game in enumerate(games) if game.verdict is None]:
            for place, move in zip(
                playing, agent.act_many(playing, [games[each].stats for each in playing]), strict=True
            ):
                games[place].play(move)

    def _play_compiled(self, agent: Compiled, game: SimulatedGame) -> Verdict:
        stats, sums = game.stats, np.zeros(game.problem.n_arms)
        seen = StatArrays(stats.counts, stats.means, stats.variances, read_only(sums))
        status = PAUSED
        while status == PAUSED:
            started = time.perf_counter()
            status, stats._total = _run(
                agent.state, seen, agent.move, game.arms, game.tally, sums,
                stats._total, game.problem.budget, self._allowance, game.rng,
            )  # fmt: skip
            if status == PAUSED:
                quick = time.perf_counter() - started < _SLICE_SECONDS
                self._allowance = 4 * self._allowance if quick else max(self._allowance // 2, 256)
        return game.finish(agent.move.arms[: game.problem.k] if status == ANSWERED else None)


@allocating_kernel
def _run(
    state: Any,
    seen: StatArrays,
    move: MoveBuffer,
    arms: Arms,
    tally: Tally,
    sums: Floats,
    total: int,
    budget: int,
    allowance: int,
    rng: Generator,
) -> tuple[int, int]:
    while allowance > 0:
        entries = decide(state, seen, total, move)
        if entries == ANSWER:
            return ANSWERED, total
        made, whole = pull_entries(arms, tally, move.arms, move.times, entries, sums, budget - total, rng)
        total += made
        if not whole:
            return EXHAUSTED, total
        allowance -= entries
    return PAUSED, total
