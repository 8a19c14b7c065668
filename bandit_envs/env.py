"""The Gymnasium front of the game. One class serves every id; the question makes the difference."""

import operator
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from bandit_envs.arrays import Bools, Floats
from bandit_envs.game import actions, rendering
from bandit_envs.game.resets import read_options
from bandit_envs.game.scenario import make_scenario
from bandit_envs.game.simulated import CORRECT, OUTCOMES, SimulatedGame
from bandit_envs.inputs import checks
from bandit_envs.questions.registry import QUESTIONS

Observation = dict[str, Floats]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]


class BanditEnv(gym.Env[Observation, Any]):
    """See docs/environments.md. `problem` holds all that an agent may know."""

    metadata = {"render_modes": list(rendering.MODES), "render_fps": 10}  # noqa: RUF012

    def __init__(self, question: str, render_mode: str | None = None, **arguments: Any) -> None:
        self.render_mode = render_mode and checks.choice("render_mode", render_mode, rendering.MODES)
        self.scenario = make_scenario(QUESTIONS[question], arguments)
        self.problem, self.arm_names = self.scenario.problem, self.scenario.names
        self.observation_space = actions.observation_space(self.scenario)
        self.action_space = space = actions.action_space(self.scenario)
        self._n_actions = int(space.n)
        self._game: SimulatedGame | None = None
        self._batch_size: Callable[[int], int] | None = None  # of a pull, by its arm's count; a wrapper may set it
        self._clear()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        (means,) = read_options(options, "means")
        scenario = self.scenario if means is None else self.scenario.with_means(means)
        super().reset(seed=seed)
        self._game = SimulatedGame(scenario, self.np_random, shuffle=False)
        self._clear()
        return actions.observe(self.scenario, self._game.tally, self._chosen), {}

    def step(self, action: Any) -> Step:
        game, problem = self._game, self.problem
        if game is None or game.verdict is not None:
            raise gym.error.ResetNeeded("no episode is under way: call reset() first")
        index = checked_action(action, self._n_actions)
        times = self._batch_size(game.tally.counts[index]) if self._batch_size and index < problem.n_arms else 1
        event, units = actions.advance(
            index, times, problem.n_arms, problem.budget, self._progress, self._chosen, self._picks
        )
        if event == actions.PULLED:
            game.pull(index, units)
        observation = actions.observe(self.scenario, game.tally, self._chosen)
        if event < actions.ANSWERED:
            return observation, 0.0 - problem.cost * units, False, False, {}
        game.finish(self._picks if event == actions.ANSWERED else None)
        verdict = game.verdict
        assert verdict is not None
        info = {
            "outcome": verdict.outcome,
            "is_success": verdict.outcome == OUTCOMES[CORRECT],
            "regret": verdict.regret,
            "samples": game.stats.total,
            "true_means": game.arms.means.copy(),
        }
        return observation, 0.0 - verdict.loss, True, False, info

    def action_masks(self) -> Bools:
        return actions.useful_actions(self.scenario, self._progress, self._chosen)

    @property
    def pulls_singly(self) -> bool:
        return self._batch_size is None

    @property
    def plain_observation(self) -> Observation | None:
        """What the last step showed, before any wrapper had it."""
        return None if self._game is None else actions.observe(self.scenario, self._game.tally, self._chosen)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        tally = self._playing().tally
        return rendering.MODES[self.render_mode](self.scenario, tally.counts, tally.means)

    def _playing(self) -> SimulatedGame:
        if self._game is None:
            raise gym.error.ResetNeeded("no episode has begun: call reset() first")
        return self._game

    def _clear(self) -> None:
        self._progress = np.zeros(2, np.int64)
        self._chosen = np.zeros(self._n_actions - self.problem.n_arms)
        self._picks = np.zeros(self.problem.k, np.int64)
        self._tie_breaks: Floats | None = None  # the wrappers' tie-breaks


def checked_action(action: Any, n_actions: int) -> int:
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < n_actions:
        raise ValueError(f"action {action!r} is outside the space: the actions are the integers 0 to {n_actions - 1}")
    return index
