"""This is the game as a Gymnasium env. One class serves every id, and the question makes the difference."""

import operator
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.episodes import actions, rendering
from bandit_envs.episodes.actions import PULLED, EpisodeView
from bandit_envs.episodes.scenario import make_scenario
from bandit_envs.episodes.simulated import CORRECT, OUTCOMES, SimulatedGame
from bandit_envs.game.cells import Cells
from bandit_envs.game.comparisons import draw_tie_breaks
from bandit_envs.game.money import affordable_pulls
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import Tally
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.inputs.options import spelled_out
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review
from bandit_envs.warning_types import BanditWarning

Observation = dict[str, Floats]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]
_PATIENCE = 20_000  # A network takes some seconds for this many steps.
_NEVER_ANSWERS = (
    "this policy has taken {steps:,} steps without an answer, and {sign}. It may go on to the budget of {budget:,} "
    "pulls. Stock RL does not learn this env's actions. Train it on BestArmStopping-v0, MeanSignStopping-v0 or "
    "MeanSignBetting-v0, or under the wrapper StopOrContinue"
)


class PlayableGame(Protocol):
    """An env needs this much of its game."""

    tally: Tally
    cells: Cells | None
    is_over: bool

    def pull(self, arm: int, times: int) -> None: ...


class Episode:
    """This is the env's current episode, which its wrappers may read. Before the first reset it has no game."""

    def __init__(self, problem: Problem, game: PlayableGame | None = None) -> None:
        self.game = game
        self.steps = 0
        self.counters = np.zeros(2, np.int64)
        self.chosen = np.zeros(actions.n_choices(problem))
        self.picks = np.zeros(problem.k, np.int64)
        self.tie_breaks: Floats | None = None  # The first wrapper that needs them draws them.
        self.review: Review | None = None  # This is a shield's latest.

    @cached_property
    def as_a_row(self) -> tuple[StatArrays, Floats]:
        """These are views of the statistics and of `chosen`, which follow the episode."""
        tally = self.tally
        cells = None if self.game is None or self.game.cells is None else (self.game.cells,)
        return StatArrays(tally.counts[None], tally.means[None], tally.variances[None], cells=cells), self.chosen[None]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "as_a_row"}  # A view would become a copy.

    @property
    def tally(self) -> Tally:
        if self.game is None:
            raise gym.error.ResetNeeded("no episode has begun: call reset() first")
        return self.game.tally


class GameEnv(gym.Env[Observation, Any]):
    """This env says what each action does, and a subclass supplies the rewards.

    `problem` holds all that an agent may know.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.observation_space = actions.observation_space(problem)
        self.action_space = space = actions.action_space(problem)
        self._n_actions = int(space.n)
        self._rules = actions.rules_of(problem)
        self._prices = actions.action_prices(problem)
        self._limits_pulls = problem.design.limits_pulls
        # A wrapper may set this. It gives the size of a pull from its arm's count.
        self.batch_size: Callable[[int], int] | None = None
        self.patience = 0  # After this many steps of an episode, it warns of a policy that is plainly stuck.
        self.episode = Episode(problem)

    def step(self, action: Any) -> Step:
        problem = self.problem
        episode = self.episode
        game = episode.game
        if game is None or game.is_over:
            raise gym.error.ResetNeeded("no episode is under way: call reset() first")
        index = checked_action(action, self._n_actions)
        times = self.batch_size(game.tally.counts[index]) if self.batch_size and index < problem.n_arms else 1
        if problem.max_spend is not None and index < problem.n_arms:
            if not (affordable := affordable_pulls(problem, game.tally.counts).item(index)):
                loss, info = self._finish(None)
                return actions.observe(problem, game.tally, episode.chosen), 0.0 - loss, True, False, info
            times = min(times, affordable)
        if not self._limits_pulls:  # This is the same rule, with less to hand to the kernel.
            budget, is_submitted, _, _ = self._rules
            event, units = actions.advance(
                index, times, problem.n_arms, budget, is_submitted, episode.counters, episode.chosen, episode.picks
            )
        else:
            event, units = actions.advance_on_items(
                index, times, game.tally.counts, self._rules, episode.counters, episode.chosen, episode.picks
            )
        if event == PULLED:
            game.pull(index, units)
        observation = actions.observe(problem, game.tally, episode.chosen)
        if event < actions.ANSWERED:
            episode.steps += 1
            if episode.steps == self.patience:
                self._warn_if_stuck(game.tally)
            charge = units if self._prices is None else units * self._prices.item(index if event == PULLED else -1)
            return observation, 0.0 - problem.cost * charge, False, False, {}
        loss, info = self._finish(episode.picks if event == actions.ANSWERED else None)
        return observation, 0.0 - loss, True, False, info

    def action_masks(self) -> Bools:
        episode = self.episode
        counts = np.zeros(self.problem.n_arms, np.int64) if episode.game is None else episode.tally.counts
        return actions.useful_actions(self.problem, counts, episode.counters, episode.chosen)

    def view(self) -> EpisodeView:
        episode = self.episode
        seen, chosen = episode.as_a_row
        if episode.tie_breaks is None:
            episode.tie_breaks = draw_tie_breaks(self.np_random, 1, self.problem.n_arms)
        return EpisodeView(seen, episode.tie_breaks, episode.review, chosen)

    @property
    def pulls_singly(self) -> bool:
        return self.batch_size is None

    @property
    def plain_observation(self) -> Observation | None:
        """What the last step showed, before any wrapper had it."""
        if self.episode.game is None:
            return None
        return actions.observe(self.problem, self.episode.tally, self.episode.chosen)

    def _warn_if_stuck(self, tally: Tally) -> None:
        if sign := _sign_of_being_stuck(self.problem, tally):
            message = _NEVER_ANSWERS.format(steps=self.patience, sign=sign, budget=self.problem.budget)
            warnings.warn(message, BanditWarning, stacklevel=3)
            self.patience = 0

    def _finish(self, picks: Ints | None) -> tuple[float, dict[str, Any]]:
        """End the game with an answer, or undecided. Return the loss and the last info."""
        raise NotImplementedError


class BanditEnv(GameEnv):
    """This env plays any question on simulated arms. docs/environments.md describes its spaces."""

    metadata = {"render_modes": list(rendering.MODES), "render_fps": 4}  # noqa: RUF012

    @spelled_out(Arguments)
    def __init__(self, question: str, render_mode: str | None = None, **arguments: Any) -> None:
        """`gym.make` and `gym.make_vec` pass their keywords on to it, and `evaluate` takes the same ones.

        Args:
            question: The id sets it.
            render_mode: "ansi" or "rgb_array".
        """
        self.render_mode = render_mode and checks.choice("render_mode", render_mode, rendering.MODES)
        self.scenario = make_scenario(QUESTIONS[question], arguments)
        self.arm_names = self.scenario.names
        super().__init__(self.scenario.problem)
        self.patience = _PATIENCE

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        (means,) = read_options(options, "means")
        scenario = self.scenario if means is None else self.scenario.with_means(means)
        super().reset(seed=seed)
        self.game = SimulatedGame(scenario, self.np_random, shuffle=False)
        self.problem = self.game.problem  # What is told of each arm follows it through a shuffle.
        self._screen = self.render_mode and rendering.Screen(scenario, self.render_mode)
        self.episode = Episode(self.problem, self.game)
        return actions.observe(self.problem, self.game.tally, self.episode.chosen), {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        tally = self.episode.tally
        assert self._screen
        game = self.game
        ending = game.verdict and rendering.Ending(game.verdict.outcome, game.picks, game.arms.means)
        return self._screen.draw(rendering.Frame(tally.counts, tally.means, tally.variances, ending))

    def _finish(self, picks: Ints | None) -> tuple[float, dict[str, Any]]:
        game = self.game
        game.finish(picks)
        verdict = game.verdict
        assert verdict is not None
        info = {
            "outcome": verdict.outcome,
            "is_success": verdict.outcome == OUTCOMES[CORRECT],
            "regret": verdict.regret,
            "samples": game.stats.total,
            "true_means": game.arms.means.copy(),
        }
        return verdict.loss, info if self.problem.prices is None else info | {"spent": verdict.spent}


def _sign_of_being_stuck(problem: Problem, tally: Tally) -> str:
    """A hard instance takes many pulls too, so this looks for pulls that no sound method would make."""
    if problem.fixed_budget or problem.features is not None:
        return ""
    arm = int(tally.counts.argmax())
    most = int(tally.counts[arm])
    if QUESTIONS[problem.question].takes("threshold"):
        deviation = problem.sigma or np.sqrt(tally.variances[arm])
        is_clear = abs(tally.means[arm] - problem.threshold) * np.sqrt(most) > 20 * deviation
        return "it still pulls an arm whose side is long clear" if is_clear and most > 2000 else ""
    return f"it pulls one arm {most:,} times and another never" if most > 2000 and not tally.counts.min() else ""


def checked_action(action: Any, n_actions: int) -> int:
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < n_actions:
        raise ValueError(f"action {action!r} is outside the space: the actions are the integers 0 to {n_actions - 1}")
    return index


def read_options(options: Mapping[str, Any] | None, *known: str) -> list[Any]:
    """Return the value of each known option, or None.

    Other keys only get a warning, since a wrapper may have read them.
    """
    given = options or {}
    for key in given:
        if key not in known:
            warnings.warn(f"reset ignores the option {key!r}; it takes {' and '.join(known)}", stacklevel=3)
    return [given.get(key) for key in known]
