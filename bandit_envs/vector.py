"""This is the native vector env that `gym.make_vec` gives for every id."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.random import Generator

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.env import BanditEnv, Observation, checked_action, read_options
from bandit_envs.episodes import actions as rules
from bandit_envs.episodes import batch_kernels as kernels
from bandit_envs.episodes import rendering
from bandit_envs.episodes.actions import PULLED, WAIT, EpisodeView
from bandit_envs.episodes.batch import GameBatch, Games
from bandit_envs.episodes.runs import Sampler
from bandit_envs.episodes.scenario import Scenario, make_scenario
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import takes_env_arguments
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review

MOST_CELLS = 10**8  # This limits the copies times the arms, or times what an episode on shared items keeps.
Charges = Ints | Floats  # Each is the sum of the prices of a copy's moves in one step, or their number without prices.
_EVERY_ROW = slice(None)
_NO_ROWS = np.zeros(0, np.int64)


class Listener(Protocol):
    """A listener is a wrapper that must see an episode's end before the copy starts again, perhaps in the same step."""

    def note_step(self, events: Ints, charges: Charges, ended: Bools) -> None: ...

    def note_restart(self, rows: Ints) -> None: ...


class GameVectorEnv(VectorEnv[Observation, Any, Any]):
    """This env says what each action does to a batch of games, and the batch supplies the rewards.

    A wrapper cannot take extra steps in one copy, so it acts through `batch_size`, `sampler`, `referee` and
    `listeners`.
    """

    metadata = {**BanditEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, games: Games, mode: AutoresetMode, max_episode_steps: int | None = None) -> None:
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self.games = games
        self.problem = games.problem
        self.num_envs = len(games.counters)
        self.single_observation_space = rules.observation_space(self.problem)
        self.single_action_space = space = rules.action_space(self.problem)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(space, self.num_envs)
        # A wrapper may set this. It gives the sizes of the pulls from their arms' counts.
        self.batch_size: Callable[[Ints], Ints] | None = None
        # With one, the action after the pulls is a stop. It is given the stops and the events, and may end any copy.
        self.referee: Callable[[Bools, Ints], None] | None = None
        self.sampler: Sampler | None = None  # With one and a referee, every action makes a run of its pulls.
        self.listeners: list[Listener] = []
        self.review: Review | None = None  # This is a shield's latest.
        self._n_actions = int(space.n)
        self._prices = rules.action_prices(self.problem)
        self._most_steps = max_episode_steps or np.iinfo(np.int64).max
        self._rows = np.arange(self.num_envs)
        self._once = np.ones(self.num_envs, np.int64)
        self._clock = 0  # This counts the steps so far.
        self._started = np.zeros(self.num_envs, np.int64)  # This is the clock's time at each episode's start.
        self._waiting: Ints | None = None  # The next step resets these copies.
        self._tie_breaks = np.zeros(games.tally.means.shape)
        self._lacks_tie_breaks = np.ones(self.num_envs, bool)  # They are drawn when a wrapper first needs them.

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        means, mask = read_options(options, "means", "reset_mask")
        rows = masked_rows(mask, self.num_envs)
        if self._waiting is None and len(rows) < self.num_envs:
            raise gym.error.ResetNeeded("the first reset must start every copy: leave reset_mask out")
        groups = [(rows, None)] if means is None else self._scenarios(means, rows)
        self._seed(seed)
        for group, scenario in groups:
            self._restart(group, scenario)
        self._waiting = rows[:0] if self._waiting is None else np.setdiff1d(self._waiting, rows)
        return self.plain_observation, {}

    def step(self, actions: Any) -> tuple[Observation, Floats, Bools, Bools, dict[str, Any]]:
        if self._waiting is None:
            raise gym.error.ResetNeeded("no episode is under way: call reset() first")
        moves = checked_actions(actions, self.num_envs, self._n_actions, self._waiting)
        events, charges = self._play(moves)
        self._clock += 1
        self._restart(self._waiting)
        rewards = np.empty(self.num_envs)
        terminated = np.empty(self.num_envs, bool)
        truncated = np.empty(self.num_envs, bool)
        rows, info = self._score(events, charges, rewards, terminated, truncated)
        for listener in self.listeners:
            listener.note_step(events, charges, terminated | truncated)
        if self.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP:
            self._waiting = rows
        elif len(rows):
            ended = terminated | truncated
            last = self.plain_observation
            finals = np.full(self.num_envs, None)
            finals[rows] = [{key: values[row] for key, values in last.items()} for row in rows]
            info = {"final_obs": finals, "_final_obs": ended, "final_info": info, "_final_info": ended.copy()}
            self._restart(rows)
        return self.plain_observation, rewards, terminated, truncated, info

    def action_masks(self) -> Bools:
        games = self.games
        return rules.useful_actions(self.problem, games.tally.counts, games.counters, games.chosen)

    def view(self, rows: Ints | slice = _EVERY_ROW) -> EpisodeView:
        games = self.games
        numbers = self._rows[rows]
        lacking = numbers[self._lacks_tie_breaks[rows]]
        if len(lacking):
            self._tie_breaks[lacking] = games.draw_tie_breaks(lacking, self.np_random)
            self._lacks_tie_breaks[lacking] = False
        tally = games.tally
        cells = None if games.cells is None else tuple(games.cells[row] for row in numbers)
        seen = StatArrays(tally.counts[rows], tally.means[rows], tally.variances[rows], cells=cells)
        review = self.review and Review(self.review.picks[rows], self.review.needed[rows])
        return EpisodeView(seen, self._tie_breaks[rows], review, games.chosen[rows], rows)

    @property
    def pulls_singly(self) -> bool:
        return self.batch_size is None

    @property
    def plain_observation(self) -> Observation:
        """What the last step showed, before any wrapper had it."""
        return rules.observe(self.problem, self.games.tally, self.games.chosen)

    def _scenarios(self, means: Any, rows: Ints) -> Sequence[tuple[Ints, Scenario | None]]:
        raise means_refused()

    def _seed(self, seed: Any) -> None:
        if np.ndim(seed) == 0:
            super().reset(seed=seed)
        elif generator := shared_generator(seed, self.num_envs):
            self.np_random = generator

    def _play(self, moves: Ints) -> tuple[Ints, Charges]:
        n_arms = self.problem.n_arms
        times = self._once
        if self.batch_size is not None:  # An action that is no pull reads some count, and does not use it.
            times = self.batch_size(self.games.tally.counts.take(self._rows * n_arms + moves, mode="clip"))
        if self.referee is None:
            return self._step(moves, times)
        stops = moves == n_arms
        moves[stops] = WAIT
        if self.sampler is None:
            events, charges = self._step(moves, times)
        else:
            events = np.where(moves == WAIT, WAIT, PULLED)
            charges = self.games.charges_of_a_run(self.sampler, np.flatnonzero(moves != WAIT), self.np_random)
        self.referee(stops, events)
        return events, charges

    def _step(self, moves: Ints, times: Ints) -> tuple[Ints, Charges]:
        step = self.games.step if self.problem.max_spend is None else self.games.step_within_max_spend
        events, units = step(moves, times, self.np_random)
        return events, units if self._prices is None else units * self._prices[np.where(events == PULLED, moves, -1)]

    def _score(
        self, events: Ints, charges: Charges, rewards: Floats, terminated: Bools, truncated: Bools
    ) -> tuple[Ints, dict[str, Any]]:
        """Fill in `rewards`, `terminated` and `truncated`. Return the copies that ended in either way, and the info."""
        rows = np.empty(self.num_envs, np.int64)
        decided = np.empty(self.num_envs, bool)
        too_early = self._clock - self._most_steps
        n_terminated, n_truncated = kernels.sum_up(
            events, charges, self.problem.cost, self._started, too_early, rewards, terminated, truncated, rows, decided
        )
        rows = rows[:n_terminated]
        info = self.games.finish(rows, decided[:n_terminated], rewards, self.np_random) if n_terminated else {}
        for key in _mask_keys(*info):
            info[key] = terminated.copy()
        return np.flatnonzero(terminated | truncated) if n_truncated else rows, info

    def _restart(self, rows: Ints, scenario: Scenario | None = None) -> None:
        if len(rows):
            self.games.restart(rows, self.np_random, scenario)
            self._started[rows] = self._clock
            self._lacks_tie_breaks[rows] = True
            for listener in self.listeners:
                listener.note_restart(rows)


class BanditVectorEnv(GameVectorEnv):
    """All copies share one generator. With one copy, a seed gives the single env's episodes."""

    @takes_env_arguments
    def __init__(
        self,
        question: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        mode = checks.choice(
            "autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), ("NextStep", "SameStep")
        )
        self.render_mode = render_mode and checks.choice("render_mode", render_mode, rendering.MODES)
        self.scenario = make_scenario(QUESTIONS[question], arguments)
        if self.scenario.problem.past is not None and self.scenario.instance.is_shuffled(False):
            raise ValueError("each copy shuffles a named instance, so no one past fits them all; give a list of means")
        self.arm_names = self.scenario.names
        size = max(self.scenario.problem.n_arms, self.scenario.new_memory(np.random.default_rng(0), 1).size)
        count = checks.integer("num_envs", num_envs, 1, MOST_CELLS // size)
        is_unlimited = max_episode_steps in (None, -1)  # `gym.make` also takes -1 for no limit.
        steps = None if is_unlimited else checks.integer("max_episode_steps", max_episode_steps, 1)
        super().__init__(GameBatch(self.scenario, count, shuffle=False), AutoresetMode(mode), steps)
        self._screens = [rendering.Screen(self.scenario, self.render_mode) for _ in range(count) if self.render_mode]

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        tally = self.games.tally
        rows = zip(tally.counts, tally.means, tally.variances, strict=True)
        return tuple(screen.draw(rendering.Frame(*row)) for screen, row in zip(self._screens, rows, strict=True))

    def _scenarios(self, means: Any, rows: Ints) -> Sequence[tuple[Ints, Scenario | None]]:
        return scenarios_by_rows(self.scenario, means, rows, self.num_envs)


def checked_actions(actions: Any, copies: int, n_actions: int, waiting: Ints = _NO_ROWS) -> Ints:
    """Return the checked actions as a new array, in which the `waiting` copies make no move."""
    moves = np.asarray(actions)
    if moves.shape != (copies,):
        raise ValueError(f"step takes one action for each of the {copies} copies, not shape {moves.shape}")
    checked = np.empty(copies, np.int64)
    if moves.dtype.kind in "iu" and kernels.read_actions(np.asarray(moves, np.int64, "C"), n_actions, waiting, checked):
        return checked
    return checked_actions([checked_action(each, n_actions) for each in moves.tolist()], copies, n_actions, waiting)


@cache
def _mask_keys(*keys: str) -> tuple[str, ...]:
    """Return the keys under which an info says which copies have each entry."""
    return tuple(f"_{key}" for key in keys)


def masked_rows(mask: Any, copies: int) -> Ints:
    if mask is None:
        return np.arange(copies)
    flags = np.asarray(mask)
    if flags.dtype != bool or flags.shape != (copies,):
        raise ValueError(f"reset_mask must be True or False for each of the {copies} copies, not {mask!r}")
    return flags.nonzero()[0]


def scenarios_by_rows(scenario: Scenario, means: Any, rows: Ints, copies: int) -> list[tuple[Ints, Scenario]]:
    """Group `rows` by the scenario of their next episode. `means` serves all copies, or has a row for each."""
    if isinstance(means, str) or callable(means) or (table := checks.floats("means", means)).ndim != 2:
        return [(rows, scenario.with_means(means))]
    if len(table) != copies:
        raise ValueError(f"means has {len(table)} rows for {copies} copies")
    return [(np.array([row]), scenario.with_means(table[row])) for row in rows]


def means_refused() -> ValueError:
    return ValueError("a wrapper sets the means at a reset, which changes the problem; give them to evaluate instead")


def shared_generator(seeds: Any, copies: int) -> Generator | None:
    """Return one generator from a seed for each copy, or None if all are None. A single seed gives the single env's."""
    if len(seeds) != copies:
        raise ValueError(f"a list of seeds needs one for each of the {copies} copies, not {len(seeds)}")
    given = [checks.integer("each seed", seed, 0, 2**128) for seed in seeds if seed is not None]
    return np.random.default_rng(given) if given else None
