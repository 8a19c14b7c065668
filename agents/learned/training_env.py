"""The wrapped game as `train` plays it: many copies at once, with a reward that is easy to learn from."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bandit_envs.agents.learned.expected_loss import ExpectedLoss, has_posterior
from bandit_envs.agents.learned.interface import Interface, View, Wrapping
from bandit_envs.agents.learned.vec_env import SharedCopies
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.actions import SPENT
from bandit_envs.game.batch import WAIT, GameBatch
from bandit_envs.game.scenario import Scenario
from bandit_envs.game.stats import StatArrays
from bandit_envs.wrappers.base import draw_tie_breaks
from bandit_envs.wrappers.features import feature_space


class TrainingEnv(SharedCopies):
    """An episode's rewards add up to `scale` times minus its risk, but for a constant. Under a shield, to its samples.

    Where the prior gives a posterior, each step earns the fall in the expected loss.
    """

    render_mode = None

    def __init__(self, scenario: Scenario, wrapping: Wrapping, count: int, rng: np.random.Generator) -> None:
        self.problem = scenario.problem
        self._owner = self
        self._rng = rng
        self._shield = wrapping.shield
        self._games = GameBatch(scenario, count, shuffle=True)
        self._interface = Interface(self.problem, wrapping, count)
        self._expected = ExpectedLoss(scenario, count) if has_posterior(scenario) and not wrapping.shield else None
        self._expected_losses = np.zeros(count)  # of answering now
        self._all = np.arange(count)
        self.scale = 1.0
        self.ended: list[Floats] = []  # the true loss and the samples of finished episodes
        observation_space = feature_space(self.problem, picks_itself=False)
        super().__init__(count, observation_space, spaces.Discrete(self._interface.n_actions))

    def reset(self) -> Any:
        self._view = self._restart(self._all)
        return self._view.observations

    def step_wait(self) -> Any:
        actions, sizes = self._interface.moves(self._view, np.asarray(self._actions))
        stops = actions == self.problem.n_arms
        _, units = self._games.step(np.where(stops, WAIT, actions), sizes, self._rng)
        view = self._interface.look(self._all, self._seen(slice(None)))
        self._view = view
        rewards = -units * (1.0 if self._shield else self.problem.cost)
        if self._expected:
            self._expected.observe(self._all[~stops], actions[~stops], view.seen)
            losses = self._expected.of(self._all, view.review.picks)
            rewards += self._expected_losses - losses
            self._expected_losses = losses
        done = stops | (self._games.counters[:, SPENT] == self.problem.budget)
        if done.any():
            rows = done.nonzero()[0]
            true_losses = self._answer(rows)
            if not (self._expected or self._shield):
                rewards[rows] -= true_losses
            _put(view, rows, self._restart(rows))
        return view.observations, (self.scale * rewards).astype(np.float32), done, [{} for _ in self._all]

    def action_masks(self) -> Bools:
        return self._view.masks

    def _answer(self, rows: Ints) -> Floats:
        """End these episodes with their leaders. Returns their true losses."""
        review = self._view.review
        self._games.picks[rows] = review.picks[rows]
        is_decided = ~np.any(review.needed[rows], axis=1)
        losses = self._games.verdicts(rows, is_decided, self._rng)[2]
        self.ended.append(np.column_stack([losses, self._games.counters[rows, SPENT]]))
        return losses

    def _seen(self, rows: Ints | slice) -> StatArrays:
        tally = self._games.tally
        return StatArrays(tally.counts[rows], tally.means[rows], tally.variances[rows])

    def _restart(self, rows: Ints) -> View:
        self._games.restart(rows, self._rng)
        self._interface.restart(rows, draw_tie_breaks(self._rng, len(rows), self.problem.n_arms))
        view = self._interface.look(rows, self._seen(rows if len(rows) < self.num_envs else slice(None)))
        if self._expected:
            self._expected.restart(rows)
            self._expected_losses[rows] = self._expected.of(rows, view.review.picks)
        return view


def _put(whole: View, rows: Ints, part: View) -> None:
    for ours, theirs in zip(_arrays(whole), _arrays(part), strict=True):
        ours[rows] = theirs


def _arrays(view: View) -> list[Any]:
    seen = view.seen
    return [seen.counts, seen.means, seen.variances, view.observations, view.masks, view.actions, *view.review]
