"""The statistics that decide a stop, on a scale that suits a network and in an order of their own.

Models of version 1 were trained on these, so they must not change.
"""

from typing import Any

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, picked
from bandit_envs.episodes.actions import EpisodeView, action_space
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.questions.question import CurrentEstimates
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.base import BanditWrapper
from bandit_envs.wrappers.estimates import LIMIT, Features, centre_of, feature_space, noise_of
from bandit_envs.wrappers.stack import EitherEnv

_SURE = 6.0  # Larger z-scores are clipped to this.


class FlatEncoder:
    """This encoder lists the arms by doubt: a single leader comes first, and then the most doubtful arm."""

    def __init__(self, problem: Problem, actions: Any, horizon: int | None = None) -> None:
        """`actions` is the space of the env inside."""
        self.problem = problem
        self.n_actions = int(actions.n)
        self._picks_itself = actions == action_space(problem)
        self._horizon = problem.budget if horizon is None else checks.integer("horizon", horizon, 1)
        # For each row of the latest features, this holds the inner action that each place stands for.
        self.actions = np.arange(self.n_actions)[None]

    def features(self, view: EpisodeView) -> Features:
        problem = self.problem
        seen = view.seen
        counts = seen.counts
        total = counts.sum(axis=1, keepdims=True)
        scale, variances = noise_of(problem, seen)
        z, first = self._z_scores(view, variances)
        order = np.lexsort((view.tie_breaks, -seen.means, counts, z, ~first))
        self.actions = self._actions_in(order, seen.means)
        columns = [
            4 * np.log1p(total) / np.log1p(self._horizon) - 2,
            2 * np.minimum(z.min(axis=1, keepdims=True), 5) - 3,
            2 * total / self._horizon - 1,
        ]
        if problem.n_arms > 1:
            per_arm = [
                z - 1.5,
                np.log(problem.n_arms * (counts + 1) / (total + problem.n_arms)),
                np.where(counts > 0, (seen.means - centre_of(problem)) / scale, 0.0),
            ]
            if self._picks_itself and problem.k > 1:
                per_arm.append(view.chosen)
            columns += [picked(each, order) for each in per_arm]
        return np.concatenate(columns, axis=1, dtype=np.float32).clip(-LIMIT, LIMIT)

    def _actions_in(self, order: Ints, means: Floats) -> Ints:
        problem = self.problem
        if self.n_actions <= problem.n_arms + 1:
            choices = np.zeros((len(order), self.n_actions - problem.n_arms), np.int64)
        else:
            choices = QUESTIONS[problem.question].encoding.choices_by_place(problem, means, order)
        return np.concatenate([order, problem.n_arms + choices], axis=1)

    def _z_scores(self, view: EpisodeView, variances: Floats) -> tuple[Floats, Bools]:
        """Return the clipped z-scores, and which arms come first. An arm that no proof needs counts as sure."""
        problem = self.problem
        seen, tie_breaks, review, *_ = view
        ranked = np.lexsort((tie_breaks, seen.counts, -seen.means, seen.counts == 0))
        estimates = CurrentEstimates(
            means=seen.means,
            squared_errors=variances / np.maximum(seen.counts, 1e-12),
            ranked=ranked,
            picks=ranked[:, : problem.k] if review is None else review.picks,
        )
        z, first = QUESTIONS[problem.question].z_scores(problem, estimates)
        z = np.where(seen.counts > 0, z.clip(0, _SURE), 0.0)
        z[first if review is None else first | ~review.needed] = _SURE
        return np.where(first, z.min(axis=1, keepdims=True), z), first


class ScaledFeatures(BanditWrapper):
    """A flat observation that does not depend on the arms' order. Actions then name an arm by its place in it.

    Apply it last. docs/learning.md lists the features.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.
        horizon: The pulls by which the features of time are scaled, by default the budget. To play at another budget,
            give the one of the training.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import ScaledFeatures, StopAction
        >>> env = ScaledFeatures(StopAction(gym.make("BestArm-v0", n_arms=4)))
        >>> env.reset(seed=0)[0].shape
        (15,)
    """

    def __init__(self, env: EitherEnv, *, horizon: int | None = None) -> None:
        super().__init__(env, horizon=horizon)
        self._encoder = FlatEncoder(self.problem, self.action_space, horizon)
        self._n_actions = self._encoder.n_actions
        self.observation_space = feature_space(self.problem, self._encoder.features)

    def _masks(self) -> Bools:
        return picked(self._adapter.inner_masks(), self._encoder.actions)

    def _inner_actions(self, actions: Ints) -> Ints:
        return picked(self._encoder.actions, actions[:, None])[:, 0]

    def _observations(self, view: EpisodeView) -> Features:
        return self._encoder.features(view)


def place_of(wrapper: ScaledFeatures, action: int) -> int:
    """Return the wrapper's action that now stands for an action of the env inside."""
    return int(wrapper._encoder.actions[0].tolist().index(action))
