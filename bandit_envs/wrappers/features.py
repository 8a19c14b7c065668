"""The statistics that decide a stop, on a scale that suits a network and in an order of their own.

Models of version 1 were trained on these, so they must not change.
"""

import math
from typing import Any

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, picked
from bandit_envs.episodes.actions import EpisodeView, action_space
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.questions.question import CurrentEstimates
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.base import BanditWrapper
from bandit_envs.wrappers.estimates import LIMIT, Features, centre_of, feature_space, noise_of
from bandit_envs.wrappers.stack import EitherEnv

_SURE = 6.0  # Larger z-scores are clipped to this.
_OF_THE_EPISODE = 3  # So many features come before those of the arms.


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
        self._shows_picks = self._picks_itself and problem.k > 1
        self._width = _OF_THE_EPISODE + (problem.n_arms > 1) * problem.n_arms * (3 + self._shows_picks)
        self._centre = centre_of(problem)
        # Each sort starts from its last result, which one pull hardly changes.
        self._by_mean = self._by_doubt = np.zeros((0, problem.n_arms), np.int64)

    def features(self, view: EpisodeView) -> Features:
        problem = self.problem
        seen, tie_breaks, review, chosen, _ = view
        counts, means = seen.counts, seen.means
        rows = len(counts)
        if rows > len(self._by_mean):
            self._by_mean, self._by_doubt = np.tile(np.arange(problem.n_arms), (2, rows, 1))
        ranked, order = self._by_mean[:rows], self._by_doubt[:rows]
        scales, variances = noise_of(problem, seen)
        squared_errors = _rank(counts, means, variances, tie_breaks, ranked)
        picks, needed = review or (ranked[:, : problem.k], None)
        z, first = QUESTIONS[problem.question].z_scores(problem, CurrentEstimates(means, squared_errors, ranked, picks))
        features = np.empty((rows, self._width), np.float32)
        self.actions = np.empty((rows, self.n_actions), np.int64)
        _sort_by_doubt(counts, means, tie_breaks, z, first, needed, order, self.actions)
        _describe(counts, means, scales, z, chosen, order, self._centre, self._horizon, features)
        if self.n_actions > problem.n_arms + 1:
            choices = QUESTIONS[problem.question].encoding.choices_by_place(problem, means, order)
            self.actions[:, problem.n_arms :] = problem.n_arms + choices
        return features


@lazy_kernel()
def _rank(counts: Ints, means: Floats, variances: Floats, tie_breaks: Floats, ranked: Ints) -> Floats:
    """Sort the arms, best first, and return their squared standard errors. One variance may serve a whole row."""
    rows, n_arms = counts.shape
    squared_errors = np.empty((rows, n_arms))
    keys = np.empty((n_arms, 4))
    for row in range(rows):
        for arm in range(n_arms):
            count = counts[row, arm]
            squared_errors[row, arm] = variances[row, min(arm, variances.shape[1] - 1)] / max(count, 1e-12)
            keys[arm, 0] = count == 0
            keys[arm, 1] = -means[row, arm]
            keys[arm, 2] = count
            keys[arm, 3] = tie_breaks[row, arm]
        _sort(ranked, row, keys)
    return squared_errors


@lazy_kernel()
def _sort_by_doubt(
    counts: Ints,
    means: Floats,
    tie_breaks: Floats,
    z: Floats,
    first: Bools,
    needed: Bools | None,
    order: Ints,
    actions: Ints,
) -> None:
    """Clip the z-scores, sort the arms, and list the pulls and the stop. An arm that no proof needs counts as sure."""
    rows, n_arms = counts.shape
    keys = np.empty((n_arms, 5))
    for row in range(rows):
        least = _SURE
        for arm in range(n_arms):
            is_sure = first[row, arm] if needed is None else first[row, arm] or not needed[row, arm]
            z[row, arm] = _SURE if is_sure else min(max(z[row, arm], 0.0), _SURE) if counts[row, arm] else 0.0
            least = min(least, z[row, arm])
        for arm in range(n_arms):
            if first[row, arm]:  # A lone leader is as much in doubt as its closest rival.
                z[row, arm] = least
            keys[arm, 0] = not first[row, arm]
            keys[arm, 1] = z[row, arm]
            keys[arm, 2] = counts[row, arm]
            keys[arm, 3] = -means[row, arm]
            keys[arm, 4] = tie_breaks[row, arm]
        _sort(order, row, keys)
        for place in range(actions.shape[1]):
            actions[row, place] = order[row, place] if place < n_arms else n_arms


@lazy_kernel()
def _describe(
    counts: Ints,
    means: Floats,
    scales: Floats,
    z: Floats,
    chosen: Floats,
    order: Ints,
    centre: float,
    horizon: int,
    features: Features,
) -> None:
    """Fill in the features of each episode, and then as many blocks with a column for each arm as there is room for."""
    rows, n_arms = counts.shape
    blocks = (features.shape[1] - _OF_THE_EPISODE) // n_arms
    log_horizon = math.log1p(horizon)
    for row in range(rows):
        total = 0
        for arm in range(n_arms):
            total += counts[row, arm]
        features[row, 0] = _clipped(4 * math.log1p(total) / log_horizon - 2)
        features[row, 1] = 2 * min(z[row, order[row, 0]], 5.0) - 3
        features[row, 2] = _clipped(2 * total / horizon - 1)
        for place in range(n_arms if blocks else 0):
            arm, column = order[row, place], _OF_THE_EPISODE + place
            count = counts[row, arm]
            features[row, column] = z[row, arm] - 1.5
            features[row, column + n_arms] = _clipped(math.log(n_arms * (count + 1) / (total + n_arms)))
            features[row, column + 2 * n_arms] = _clipped((means[row, arm] - centre) / scales[row, 0]) if count else 0.0
            if blocks > 3:
                features[row, column + 3 * n_arms] = chosen[row, arm]


@kernel
def _clipped(feature: float) -> float:
    return min(max(feature, -LIMIT), LIMIT)


@kernel
def _sort(orders: Ints, row: int, keys: Floats) -> None:
    """Sort one row by Shell's method, which is quick on a short row and on one that is nearly sorted."""
    n_arms = orders.shape[1]
    gap = 1
    while 9 * gap < n_arms - gap:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, n_arms):
            arm, place = orders[row, start], start
            while place >= gap and _comes_before(keys, arm, orders[row, place - gap]):
                orders[row, place] = orders[row, place - gap]
                place -= gap
            orders[row, place] = arm
        gap //= 3


@kernel
def _comes_before(keys: Floats, arm: int, other: int) -> bool:
    """No two arms tie, so the result of a sort does not depend on where it started."""
    for column in range(keys.shape[1]):
        if keys[arm, column] != keys[other, column]:
            return bool(keys[arm, column] < keys[other, column])
    return arm < other


class ScaledFeatures(BanditWrapper):
    """A flat observation that does not depend on the arms' order. Actions then name an arm by its place in it.

    Apply it last. It shows the log of the pulls so far, the smallest z-score and the share of the budget that is spent.
    With several arms, each adds its z-score against changing the answer, the log of its share of the pulls and its
    scaled mean. The leader comes first, and then the most doubtful arms.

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
        self._rows = np.arange(self._n_rows)
        self.observation_space = feature_space(self.problem, self._encoder.features)

    def _masks(self) -> Bools:
        return picked(self._adapter.inner_masks(), self._encoder.actions)

    def _inner_actions(self, actions: Ints) -> Ints:
        return self._encoder.actions[self._rows, actions]

    def _observations(self, view: EpisodeView) -> Features:
        return self._encoder.features(view)


def place_of(wrapper: ScaledFeatures, action: int) -> int:
    """Return the wrapper's action that now stands for an action of the env inside."""
    return int(wrapper._encoder.actions[0].tolist().index(action))
