"""A reward for each step in place of the loss at the end, with the same best policy and far less noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.game.stats import StatArrays
from bandit_envs.vector import Charges
from bandit_envs.wrappers.base import BanditWrapper, Endings
from bandit_envs.wrappers.estimates import leaders_of
from bandit_envs.wrappers.expected_loss import ExpectedLoss, has_posterior
from bandit_envs.wrappers.stack import EitherEnv


class ExpectedGain(BanditWrapper):
    """A step earns what it is expected to save by changing the leading answer, less the price of its pulls.

    An episode's rewards have the mean of the env's own, but for a constant, so the best policy is the same. The
    expectation is under the prior of a named instance, such as `uniform` or `normal`, for the sign, the threshold and
    the best arm, and for the top k at a fixed budget. Elsewhere the true loss takes its place, which is noisier. Under
    a prior, `reset` takes no `means`. It replaces the reward, so put any wrapper that scales it outside.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import ExpectedGain
        >>> env = ExpectedGain(gym.make("TopK-v0", n_arms=2, k=1))
        >>> rewards = set()
        >>> for seed in range(10):
        ...     _ = env.reset(seed=seed)
        ...     rewards.add(round(env.step(0)[1], 2))
        >>> sorted(rewards)  # a first reward moves an arm's mean from 1/2 by 1/6, which may change the answer
        [0.0, 0.17]
    """

    # A pull leaves the expected loss of a fixed answer as it was, on average. So the savings, less what the final
    # answer loses against the last leading one, have the mean of the first answer's loss minus the true loss.

    def __init__(self, env: EitherEnv) -> None:
        super().__init__(env)
        scenario = self._scenario
        self._expected = ExpectedLoss(scenario, self._n_rows) if scenario and has_posterior(scenario) else None
        self._leading = np.zeros((self._n_rows, self.problem.k), np.int64)

    def _check_reset(self, options: dict[str, Any] | None) -> None:
        if self._expected and isinstance(options, Mapping) and options.get("means") is not None:
            raise ValueError("ExpectedGain pays by the env's prior, which means given at a reset do not follow")

    def _restart(self, rows: Ints) -> None:
        if self._scenario is not None:
            self._leading[rows] = self._leaders(self._adapter.view(rows))
        if self._expected:
            self._expected.restart(rows)

    def _rewards(self, charges: Charges, endings: Endings | None) -> Floats:
        view = self._adapter.view()
        before, self._leading = self._leading, self._leaders(view)
        rewards = self._gains(before, view.seen) - self.problem.cost * charges
        if endings is not None:
            rewards[endings.rows] += self._final_gains(endings, view.seen)
        return rewards

    def _leaders(self, view: EpisodeView) -> Ints:
        return leaders_of(self.problem, view, posterior=True)

    def _gains(self, before: Ints, seen: StatArrays) -> Floats:
        """Return what each episode has gained in this step, at whose start the answers `before` were leading."""
        gains = np.zeros(len(before))
        rows = (before != self._leading).any(axis=1).nonzero()[0]
        if len(rows):
            gains[rows] = self._saved(rows, before[rows], self._leading[rows], seen)
        return gains

    def _final_gains(self, endings: Endings, seen: StatArrays) -> Floats:
        """Return what these episodes gain by how they end. It is mostly negative, unless the leaders are the answer."""
        rows, picks, decided = endings
        gains = self._saved(rows, self._leading[rows], picks, seen)
        if not (self.problem.fixed_budget or decided.all()):
            undecided = rows[~decided]
            gains[~decided] = self._loss(undecided, self._leading[undecided]) - 1
        return gains

    def _saved(self, rows: Ints, picks: Ints, others: Ints, seen: StatArrays) -> Floats:
        """Return the loss that `others` save over `picks`. `seen` has a row for every episode, not only for `rows`."""
        if self._expected is None:
            return self._loss(rows, picks) - self._loss(rows, others)
        self._expected.observe(rows, StatArrays(seen.counts[rows], seen.means[rows], seen.variances[rows]))
        return self._expected.saved(rows, picks, others)

    def _loss(self, rows: Ints, picks: Ints) -> Floats:
        """Without a posterior, return the true loss, since the true means are one draw from that posterior."""
        if self._expected:
            return self._expected.of(rows, picks)
        scenario = self._scenario
        assert scenario is not None
        true_means = self._adapter.true_means[rows]
        return scenario.question.verdict(self.problem, true_means, picks, True, scenario.rounding)[2]


class RealisedGain(ExpectedGain):
    """A step earns the whole fall in the leaders' expected loss, luck included. `train` gives it to flat networks."""

    def __init__(self, env: EitherEnv) -> None:
        super().__init__(env)
        self._losses = np.zeros(self._n_rows)

    def _restart(self, rows: Ints) -> None:
        super()._restart(rows)
        self._losses[rows] = self._leading_losses(rows, self._adapter.view(rows).seen)

    def _leaders(self, view: EpisodeView) -> Ints:
        return leaders_of(self.problem, view, posterior=False)

    def _gains(self, before: Ints, seen: StatArrays) -> Floats:
        losses, self._losses = self._losses, self._leading_losses(np.arange(self._n_rows), seen)
        return losses - self._losses

    def _leading_losses(self, rows: Ints, seen: StatArrays) -> Floats:
        if self._expected:
            self._expected.observe(rows, seen)
        return self._loss(rows, self._leading[rows])
