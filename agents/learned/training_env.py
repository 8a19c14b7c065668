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
        self._owner, self._rng, self.problem, self._shield = self, rng, scenario.problem, wrapping.shield
        self._games, self._interface = (
            GameBatch(scenario, count, shuffle=True),
            Interface(self.problem, wrapping, count),
        )
        self._expected = ExpectedLoss(scenario, count) if has_posterior(scenario) and not wrapping.shield else None
        self._all, self._losses = np.arange(count), np.zeros(count)
        self.scale = 1.0
        self.ended: list[Floats] = []  # the true loss and the samples of finished episodes
        super().__init__(count, feature_space(self.problem, False), spaces.Discrete(self._interface.n_actions))

    def reset(self) -> Any:
        self._view = self._restart(self._all)
        return self._view.observations

    def step_wait(self) -> Any:
        problem, games = self.problem, self._games
        actions, sizes = self._interface.moves(self._view, np.asarray(self._actions))
        stops = actions == problem.n_arms
        _, units = games.step(np.where(stops, WAIT, actions), sizes, self._rng)
        self._view = view = self._interface.look(self._all, self._seen(slice(None)))
        rewards = -units * (1.0 if self._shield else problem.cost)
        if self._expected:
            self._expected.observe(self._all[~stops], actions[~stops], view.seen)
            before, self._losses = self._losses, self._expected.of(self._all, view.review.picks)
            rewards += before - self._losses
        done = stops | (games.counters[:, SPENT] == problem.budget)
        if len(rows := done.nonzero()[0]):
            games.picks[rows] = view.review.picks[rows]
            losses = games.verdicts(rows, ~view.review.needed[rows].any(axis=1), self._rng)[2]
            self.ended.append(np.column_stack([losses, games.counters[rows, SPENT]]))
            if not (self._expected or self._shield):
                rewards[rows] -= losses
            _put(view, rows, self._restart(rows))
        return view.observations, (self.scale * rewards).astype(np.float32), done, [{} for _ in self._all]

    def action_masks(self) -> Bools:
        return self._view.masks

    def _seen(self, rows: Any) -> StatArrays:
        tally = self._games.tally
        return StatArrays(tally.counts[rows], tally.means[rows], tally.variances[rows])

    def _restart(self, rows: Ints) -> View:
        self._games.restart(rows, self._rng)
        self._interface.restart(rows, draw_tie_breaks(self._rng, len(rows), self.problem.n_arms))
        view = self._interface.look(rows, self._seen(rows if len(rows) < self.num_envs else slice(None)))
        if self._expected:
            self._expected.restart(rows)
            self._losses[rows] = self._expected.of(rows, view.review.picks)
        return view


def _put(whole: View, rows: Ints, part: View) -> None:
    for ours, theirs in zip(_arrays(whole), _arrays(part), strict=True):
        ours[rows] = theirs


def _arrays(view: View) -> list[Any]:
    seen = view.seen
    return [seen.counts, seen.means, seen.variances, view.observations, view.masks, view.actions, *view.review]
