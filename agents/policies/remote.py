"""Envs with the rules of the real ones, whose pulls are made elsewhere. They hold only what an agent may know."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.random import Generator
from numpy.typing import NDArray

from bandit_envs.agents.policies.relay import EpisodeOver, Relay
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.env import Episode, Observation, SingleFront
from bandit_envs.game.actions import PULLED, REPEATED, SPENT, WAIT, observe
from bandit_envs.game.batch import Games
from bandit_envs.game.batch_kernels import advance
from bandit_envs.game.moves import Pull
from bandit_envs.game.resets import means_refused, read_options
from bandit_envs.game.scenario import Scenario
from bandit_envs.game.sight import draw_tie_breaks
from bandit_envs.game.tally import Tally
from bandit_envs.vector import VectorFront


class RemoteGame:
    is_over = False

    def __init__(self, relay: Relay, row: int) -> None:
        self._relay = relay
        self._row = row
        self.tally = Tally(*(each[row] for each in relay.tally))
        self.cells = None if relay.cells is None else relay.cells[row]

    def pull(self, arm: int, times: int) -> None:
        self._relay.pulls[self._row] = Pull(arm, times)
        self._relay.pause()
        if self._relay.is_over[self._row]:
            raise EpisodeOver


class RemoteEnv(SingleFront):
    """One episode. Its last step never returns, so no wrapper is told a made-up verdict."""

    def __init__(self, relay: Relay, row: int, rng: Generator) -> None:
        super().__init__(relay.problem)
        self._relay = relay
        self._row = row
        self.np_random = rng

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if read_options(options, "means")[0] is not None:
            raise means_refused()
        if self.episode.counters.any():
            raise _restart_refused()
        game = RemoteGame(self._relay, self._row)
        self.episode = Episode(self.problem, game)
        self.episode.counters[SPENT] = game.tally.counts.sum()
        return observe(self.problem, game.tally, self.episode.chosen), {}

    def _finish(self, picks: Ints | None) -> tuple[float, dict[str, Any]]:
        if picks is None:
            self._relay.give_up(self._row)
        else:
            self._relay.answer(self._row, picks, self.episode.review, 0)
        raise EpisodeOver


class RemoteGames(Games):
    """A row that has ended stays as it is. Its loss is given as 0, after its last move is settled."""

    def __init__(self, relay: Relay, rngs: list[Generator]) -> None:
        super().__init__(relay.problem, len(rngs))
        self.cells = relay.cells
        self.front = VectorFront(self, AutoresetMode.NEXT_STEP)
        self.gives_up_on_repeats = False  # for a policy that would make the same wasted move until the end
        self._relay = relay
        self._rngs = rngs
        self._begun: tuple[Ints, Ints] | None = None  # the events and units of a step that waits for its pulls

    def keep_cells(self) -> None:
        """The relay has them."""

    def draw_tie_breaks(self, rows: Ints, rng: Generator) -> Floats:
        """From each episode's own generator."""
        return np.vstack([draw_tie_breaks(self._rngs[row], 1, self.problem.n_arms) for row in rows])

    def restart(self, rows: Ints, rng: Generator, scenario: Scenario | None = None) -> None:
        if self.counters[rows[~self._relay.is_over[rows]]].any():
            raise _restart_refused()
        self._catch_up()
        self.counters[rows, SPENT] = self.tally.counts[rows].sum(axis=1)

    def step(self, actions: Ints, times: Ints, rng: Generator) -> tuple[Ints, Ints]:
        """If the pause ends the call, the same call again finishes the step."""
        if self._begun is None:
            self._begun = self._begin(np.where(self._relay.is_over, WAIT, actions), times)
            self._relay.pause()
        begun, self._begun = self._begun, None
        self._catch_up()
        return begun

    def finish(self, rows: Ints, decided: Bools, rewards: Floats, rng: Generator) -> dict[str, NDArray[Any]]:
        relay = self._relay
        for row, is_decided in zip(rows.tolist(), decided.tolist(), strict=True):
            if relay.is_over[row]:
                continue
            if is_decided:
                relay.answer(row, self.picks[row], self.front.review, row)
            else:
                relay.give_up(row)
        return {}

    def _catch_up(self) -> None:
        """Only now, so that a call that is repeated sees what it saw before."""
        for ours, theirs in zip(self.tally, self._relay.tally, strict=True):
            ours[:] = theirs

    def _begin(self, actions: Ints, times: Ints) -> tuple[Ints, Ints]:
        events, units = np.empty((2, len(actions)), np.int64)
        advance(self.board, actions, times, events, units)
        rows = np.flatnonzero(events == PULLED)
        self._relay.pulls = dict(
            zip(rows.tolist(), map(Pull, actions[rows].tolist(), units[rows].tolist()), strict=True)
        )
        if self.gives_up_on_repeats:
            for row in np.flatnonzero(events == REPEATED).tolist():
                self._relay.give_up(row)
        return events, units


def _restart_refused() -> ValueError:
    return ValueError("a wrapper starts the episode again before its end, which changes the problem")
