"""Playing numbered episodes. An episode depends on the seed and its number alone."""

import os
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba.core.event import install_timer
from numpy.random import PCG64, Generator, SeedSequence

import bandit_envs
from bandit_envs.agents.agent import Agent
from bandit_envs.agents.runtime.loop import Player
from bandit_envs.episodes.checkpoints import WatchedGame
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.episodes.simulated import SimulatedGame, score_together
from bandit_envs.evaluation.execution.measures import Finished, Measurer, Row
from bandit_envs.game.problem import Problem, tells_arms_apart
from bandit_envs.jit.clock import CLOCK, COMPILING

GAME, AGENT = range(2)
MOST_GAMES = 1024  # No more games than this are kept, and measured, at once.
_MOST_SINGLE_GAMES = 64  # More would live long enough to set off Python's full garbage collections.
_MOST_ARMS = 10**6  # Those games hold at most this many arms in all, counted once for each item and checkpoint.
_PACKAGES = [Path(bandit_envs.__file__).parent / name for name in ("", "agents", "evaluation")]
_OWN_FOLDERS = tuple(f"{folder}{os.sep}" for link in _PACKAGES for folder in (link, link.resolve()))


class Fault(NamedTuple):
    episode: int
    message: str
    traceback: str
    is_refusal: bool = False  # A refusal is a ValueError from the agent's reset.


class Chunk(NamedTuple):
    rows: list[Row]
    seconds: float  # Time spent compiling is left out.
    fault: Fault | None = None


def stream(seed: int, episode: int, role: int) -> Generator:
    return Generator(PCG64(SeedSequence(seed, spawn_key=(episode, role))))


class Rollout:
    def __init__(
        self, scenario: Scenario, agent: Agent, seed: int, checkpoints: Sequence[int] = (), *, with_bounds: bool = True
    ) -> None:
        self.scenario = scenario
        self.player = Player(agent)
        self.seed = seed
        self._is_watched = bool(checkpoints)
        self._checkpoints = np.array([pulls for pulls in checkpoints if pulls < scenario.problem.budget], np.int64)
        self._plays_batches = hasattr(agent, "play_many")
        # With features or prices, each episode has its own problem.
        self.plays_together = self._plays_batches and not tells_arms_apart(scenario.problem)
        self._measurer = Measurer(scenario, len(checkpoints), with_bounds)

    def play(self, episodes: range, announce: Callable[[int], None] = lambda episode: None) -> Chunk:
        """Play the episodes up to the first that fails. `announce` is told each episode's number as it begins."""
        rows: list[Row] = []
        compiling: list[float] = []
        fault = None
        started = time.perf_counter()
        problem = self.scenario.problem
        kept = problem.n_arms * ((problem.n_items or 1) + len(self._checkpoints))
        size = max(1, min(MOST_GAMES if self.plays_together else _MOST_SINGLE_GAMES, _MOST_ARMS // kept))
        with install_timer(COMPILING, compiling.append):
            for first in range(0, len(episodes), size):
                finished, fault = self._play_block(episodes[first : first + size], announce)
                score_together([game for game, _ in finished])
                rows += self._measurer.rows(episodes[first:], finished)
                if fault:
                    break
        seconds = time.perf_counter() - started - sum(compiling)
        return Chunk(rows, max(seconds, 1e-6), fault)

    def game(self, episode: int) -> SimulatedGame:
        rng = stream(self.seed, episode, GAME)
        if self._is_watched:
            return WatchedGame(self.scenario, rng, self._checkpoints)
        return SimulatedGame(self.scenario, rng, shuffle=True)

    def _play_block(self, episodes: range, announce: Callable[[int], None]) -> tuple[list[Finished], Fault | None]:
        if not self.plays_together:
            return self._play_singly(episodes, announce)
        try:
            announce(episodes[0])
            games = [self.game(each) for each in episodes]
            rngs = [stream(self.seed, each, AGENT) for each in episodes]
            started = CLOCK.seconds()
            self.player.play_together(games, rngs)
            seconds_each = (CLOCK.seconds() - started) / len(games)
        except (Exception, SystemExit) as error:
            of_all = _fault(episodes[0], error, self.scenario.problem, self.player.is_resetting)
        else:
            return [(game, seconds_each) for game in games], None
        finished, of_one = self._play_singly(episodes, announce)  # This finds the episode that a replay should show.
        return (finished, of_one) if of_one else ([], of_all)

    def _play_singly(self, episodes: range, announce: Callable[[int], None]) -> tuple[list[Finished], Fault | None]:
        finished: list[Finished] = []
        episode = episodes[0]
        try:
            for episode in episodes:
                announce(episode)
                game = self.game(episode)
                rng = stream(self.seed, episode, AGENT)
                started = CLOCK.seconds()
                if self._plays_batches:
                    self.player.play_together([game], [rng])
                else:
                    self.player.play(game, rng)
                finished.append((game, CLOCK.seconds() - started))
        except (Exception, SystemExit) as error:
            return finished, _fault(episode, error, self.scenario.problem, self.player.is_resetting)
        return finished, None


def _fault(episode: int, error: BaseException, problem: Problem, in_reset: bool) -> Fault:
    account = traceback.TracebackException.from_exception(error)
    users = [place for place, frame in enumerate(account.stack) if not frame.filename.startswith(_OWN_FOLDERS)]
    if users:  # The user needs their own frames, and not ours that led there.
        del account.stack[: users[0]]
    message = f"{type(error).__name__}: {error}"
    # NumPy and Python give these errors no type of their own. Only the hint depends on their words.
    if "read-only" in message or ("Stats' object" in message and "setter" in message):
        message += " (an agent may not write to stats; copy what you want to change)"
    if problem.sigma is None and isinstance(error, TypeError) and "NoneType" in message:
        message += " (the size of this noise is unknown, so problem.sigma is None)"
    return Fault(episode, message, "".join(account.format()), is_refusal=in_reset and isinstance(error, ValueError))
