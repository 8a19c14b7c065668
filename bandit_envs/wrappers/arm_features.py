"""A row of features for each arm, which mean the same at any number of arms.

Models were trained on these columns, so none may change.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Bools, Floats, Ints, read_only
from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.game.problem import Problem, mean_price
from bandit_envs.jit import allocating_kernel, kernel
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.base import BanditWrapper
from bandit_envs.wrappers.estimates import (
    LIMIT,
    PRIOR_PULLS,
    Features,
    centre_of,
    feature_space,
    noise_of,
    posterior_means,
)
from bandit_envs.wrappers.stack import EitherEnv

OWN_Z, PAIR_Z, PULLS, DEVIATION, SKEW, MEAN, SIDE, OPEN, BORDER, SPENT, LEFT, DOUBT = range(12)
COLUMNS = DOUBT + 1
_SURE = float32(5)  # Larger z-scores are clipped to this.
_USUAL_Z = float32(1.5)
_UNPULLED = 0.25  # An arm without pulls is taken to have this many.
_BLOCK = 512  # One pass takes this many arms, over all its episodes.


def horizon_of(problem: Problem) -> int:
    """Return the most pulls that can pay. At a price, more than this many would cost more than an error."""
    if problem.fixed_budget or problem.cost == 0:
        return problem.budget
    return math.ceil(min(problem.budget, 1 / problem.cost / mean_price(problem)))


class ArmEncoder:
    """This encoder needs no env, so the agent `learned` uses it directly."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._question = QUESTIONS[problem.question]
        self._settings = _Settings(
            k=problem.k,
            centre=centre_of(problem),
            epsilon=problem.epsilon,
            prior_pulls=PRIOR_PULLS + 1.0 if problem.bounds else 0.0,  # A beta's variance has the extra 1.
            is_binary=FAMILIES[problem.family].is_binary,
            horizon=float(horizon_of(problem)),
        )
        self._under_a_shield = self._settings._replace(horizon=0.0)

    def features(self, view: EpisodeView) -> Features:
        problem = self.problem
        seen = view.seen
        means = posterior_means(problem, seen)
        scales, noises = noise_of(problem, seen)
        lows, highs = map(np.ascontiguousarray, self._question.borders(problem, means))
        if view.review is not None:
            is_open = view.review.needed
        elif self._question.encoding.several_picks:
            is_open = view.chosen[:, : problem.n_arms] == 0
        else:
            is_open = np.ones((len(means), 1), bool)
        arms = _Arms(read_only(seen.counts), read_only(means), noises, scales, lows, highs, is_open)
        features = np.empty((*means.shape, COLUMNS), np.float32)
        _describe(self._settings if view.review is None else self._under_a_shield, arms, features)
        return features


class ArmFeatures(BanditWrapper):
    """An observation with a row for each arm, for a network that treats all arms alike. The actions stay as they are.

    A row means the same at any number of arms. It shows the arm's posterior under a flat prior, in units of sigma and
    from the centre of any bounds. An arm's border is the mean that it must cross to change the answer. The columns are
    shifted to lie near 0, and the last four are the same for all arms:

    - 0 and 1: the distance to its border plus epsilon, in its own deviations, and in those of its difference from the
      arm there. Each is at most 5.
    - 2 and 3: 8 / (its pulls + 2), and the fourth root of its deviation.
    - 4: for rewards of 0 or 1, its skew towards the border.
    - 5 and 6: its mean; and 1 above its border, -1 below it, or 0 in a tie.
    - 7: -1 once it is picked, or a shield no longer needs it.
    - 8: the mean border.
    - 9 and 10: the share of the horizon that is spent, and the log of the pulls left for each arm. The horizon is the
      budget or, if that is less, 1 / `cost`. Under a shield both are 0.
    - 11: the log of about how many arms are misplaced, for each pick.

    It estimates an unknown sigma, and takes all arms to be independent.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import ArmFeatures, StopAction
        >>> envs = ArmFeatures(StopAction(gym.make_vec("TopK-v0", 8, n_arms=20, k=5)))
        >>> envs.reset(seed=0)[0].shape
        (8, 20, 12)
    """

    def __init__(self, env: EitherEnv) -> None:
        super().__init__(env)
        self._encoder = ArmEncoder(self.problem)
        self.observation_space = feature_space(self.problem, self._encoder.features)

    def _observations(self, view: EpisodeView) -> Features:
        return self._encoder.features(view)


class _Settings(NamedTuple):
    k: int
    centre: float
    epsilon: float
    prior_pulls: float
    is_binary: bool
    horizon: float  # It is 0 where time does not matter.


class _Arms(NamedTuple):
    """Each array has a row for each episode. One that has a single column serves every arm."""

    counts: Ints
    means: Floats
    noises: Floats  # These are the variances of one reward.
    scales: Floats
    lows: Floats  # The lows and the highs come from the question's `borders`.
    highs: Floats
    is_open: Bools


class _Block(NamedTuple):
    """A block holds the arms of several episodes end to end, in units of their episodes' scales."""

    distances: Features
    skews: Features  # They are per unit of deviation.
    variances: Features
    rival_variances: Features
    tails: Features  # Each is about twice the normal tail beyond the pair's z-score.
    columns: Features  # It has a row for each column before `OPEN`.


@allocating_kernel
def _describe(settings: _Settings, arms: _Arms, features: Features) -> None:
    """Fill in `features`, in passes over blocks of episodes, so that roots and divisions use vector instructions."""
    episodes, n_arms, _ = features.shape
    size = min(max(_BLOCK // n_arms, 1), episodes)
    room = np.zeros((5 + OPEN, size * n_arms), float32)
    block = _Block(room[0], room[1], room[2], room[3], room[4], room[5:])
    for first in range(0, episodes, size):
        rows = range(first, min(first + size, episodes))
        for place, row in enumerate(rows):
            _measure(settings, arms, row, block, place * n_arms)
        _standardise(block)
        for place, row in enumerate(rows):
            _write(settings, arms, row, block, place * n_arms, features[row])


@kernel
def _measure(settings: _Settings, arms: _Arms, row: int, block: _Block, start: int) -> None:
    n_arms = arms.means.shape[1]
    unit = 1 / arms.scales[row, 0]
    rival_above = 0.0  # These are the largest variances among the arms that set each border.
    rival_below = 0.0
    for arm in range(n_arms):
        at = np.uint64(start + arm)  # An unsigned index spares numba's test for a negative one.
        mean = arms.means[row, arm]
        low = _of(arms.lows, row, arm)
        high = _of(arms.highs, row, arm)
        weight = arms.counts[row, arm] + settings.prior_pulls
        scaled = (mean - settings.centre) * unit
        noise = _of(arms.noises, row, arm) * unit * unit - settings.is_binary * scaled * scaled
        variance = noise / max(weight, _UNPULLED)
        rival_above = max(rival_above, variance * (mean == high))
        rival_below = max(rival_below, variance * (mean == low))
        block.distances[at] = (max(mean - low, high - mean) + settings.epsilon) * unit * (weight > 0)
        side = 1.0 * (mean > low) - 1.0 * (mean < high)
        block.skews[at] = 2 * side * scaled / noise if settings.is_binary else 0.0
        block.variances[at] = variance
        block.columns[PULLS, at] = 8 / (arms.counts[row, arm] + 2) - 1
        block.columns[MEAN, at] = _limited(scaled)
        block.columns[SIDE, at] = side
    for arm in range(n_arms):
        at = np.uint64(start + arm)
        block.rival_variances[at] = rival_below if block.columns[SIDE, at] > 0 else rival_above


@kernel
def _standardise(block: _Block) -> None:
    """A fourth root stands in for the deviation's logarithm, which has no vector instruction."""
    distances, skews, variances, rival_variances, tails, columns = block
    for at in range(len(tails)):
        deviation = np.sqrt(variances[at])
        columns[OWN_Z, at] = min(distances[at] / deviation, _SURE) - _USUAL_Z
        columns[SKEW, at] = skews[at] * deviation
        columns[DEVIATION, at] = min(float32(6) * np.sqrt(np.sqrt(deviation)) - float32(4.5), float32(LIMIT))
    for at in range(len(tails)):
        pair_z = distances[at] / np.sqrt(variances[at] + rival_variances[at])
        columns[PAIR_Z, at] = min(pair_z, _SURE) - _USUAL_Z
        tails[at] = max(float32(1) - pair_z / float32(4), float32(0)) ** 4


@kernel
def _write(settings: _Settings, arms: _Arms, row: int, block: _Block, start: int, features: Features) -> None:
    n_arms = len(features)
    total = 0
    doubt = 0.0
    border = 0.0
    for arm in range(n_arms):
        total += arms.counts[row, arm]
        doubt += block.tails[np.uint64(start + arm)]
        border += _of(arms.lows, row, arm) + _of(arms.highs, row, arm)
    border = _limited((border / (2 * n_arms) - settings.centre) / arms.scales[row, 0])
    doubt = _limited(math.log(doubt / settings.k + 0.01) / 2)
    spent = 0.0
    left = 0.0
    if settings.horizon:
        spent = 2 * min(total / settings.horizon, 1.0) - 1
        left = _limited(math.log(max(settings.horizon - total, 0.0) / n_arms + 0.5) - 2)
    for arm in range(n_arms):
        for column in range(OPEN):
            features[arm, column] = block.columns[column, np.uint64(start + arm)]
        features[arm, OPEN] = _of(arms.is_open, row, arm) - 1.0
        features[arm, BORDER] = border
        features[arm, SPENT] = spent
        features[arm, LEFT] = left
        features[arm, DOUBT] = doubt


@kernel
def _of(values: Floats | Bools, row: int, arm: int) -> float:
    return values[row, np.uint64(min(arm, values.shape[1] - 1))]


@kernel
def _limited(value: float) -> float:
    return min(max(value, -LIMIT), LIMIT)
