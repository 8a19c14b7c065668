"""A wrapper that samples and answers by itself, so that a policy has only to learn when to stop."""

import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.game.problem import Problem
from bandit_envs.jit import hot_kernel, kernel, square
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.question import CurrentEstimates
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.questions.threshold import MeanSign
from bandit_envs.wrappers.arm_features import horizon_of
from bandit_envs.wrappers.base import Endings
from bandit_envs.wrappers.estimates import LIMIT, Features, feature_space, leaders_of, noise_of
from bandit_envs.wrappers.sampling import SamplingWrapper
from bandit_envs.wrappers.stack import EitherEnv

CONTINUE, STOP = range(2)
_N_FEATURES = 6
_NO_PULL = 1e-12  # An arm without a pull counts as having this many, so its z-score is about 0.
_SURE = 6.0  # The features clip larger z-scores to this.


class _Batches(NamedTuple):
    """This sampler pulls each arm once, and then the arm with the least z² / 2 + ln n. Arrays have a row an episode.

    For the best arm it is a top-two rule, whose z-scores follow every reward. A question's own z-scores cannot be had
    in a kernel, so for any other they grow with the pulls, as they would if the means stayed as they were.
    """

    until: Ints  # The step ends at this many pulls of all arms.
    variances: Floats
    rates: Floats  # These are the squared z-scores for each pull, at the start of the step.
    is_top_two: bool
    epsilon: float
    most_pulls: int

    def next_pull(self, row: int, counts: Ints, means: Floats) -> tuple[int, int]:
        total = leader = 0
        for arm in range(len(counts)):
            if counts[arm] == 0:
                return arm, 1
            total += counts[arm]
            leader = arm if means[arm] > means[leader] else leader
        left = max(self.until[row] - total, 0)
        if left == 0 or len(counts) == 1:
            return 0, left
        return _next_arm(self, row, counts, means, leader if self.is_top_two else -1), 1


@kernel
def _next_arm(batches: _Batches, row: int, counts: Ints, means: Floats, leader: int) -> int:
    """Return any leader while its count squared is below the sum of the others', and else the most doubtful arm."""
    variances = batches.variances[row]
    choice = leader
    lowest = np.inf
    squares = 0.0
    for arm in range(len(counts)):
        if arm == leader:
            continue
        pulls = float(counts[arm])
        squares += pulls * pulls
        z_squared = batches.rates[row, arm] * pulls
        if leader >= 0:
            z_squared = square(_lead(counts, means, variances, batches.epsilon, leader, arm))
        index = min(z_squared, 1e300) / 2 + math.log(pulls)
        if index < lowest and counts[arm] < batches.most_pulls:
            choice, lowest = arm, index
    is_behind = leader >= 0 and counts[leader] < min(math.sqrt(squares), batches.most_pulls)
    return leader if is_behind else choice


@kernel
def _lead(counts: Ints, means: Floats, variances: Floats, epsilon: float, leader: int, arm: int) -> float:
    """Return the leader's z-score against an arm."""
    squared_error = variances[arm] / max(counts[arm], _NO_PULL) + variances[leader] / max(counts[leader], _NO_PULL)
    return float((means[leader] - means[arm] + epsilon) / math.sqrt(squared_error))


class StopOrContinue(SamplingWrapper):
    """Action 0 samples a batch, and action 1 answers with the leaders. So does the pull that reaches the horizon.

    An episode starts with one pull of each arm, for which its first step pays. A batch goes to the arms that are most
    in doubt and, for the best arm, to the leader, as in a top-two rule. The horizon is the budget or, if that is less,
    1 / (`cost` times the mean price), since more pulls would cost more than an error. The reward is the env's own.

    An arm's z-score says how many standard errors it is from changing the answer. Let z1 and z2 be the two smallest, t
    the pulls so far, H the horizon, and p roughly the chance that the answer would be wrong. The observation holds:

    - 0 and 3: the time, as 4 ln(1 + t) / ln(1 + H) - 2 and as 2 t / H - 1.
    - 1 and 2: the closest calls, as 2 min(z1, 5) - 3 and min(z2, 6) - 2. With one arm, the second is 0.
    - 4: the doubt, 4 p - 1.
    - 5: the doubt beside what the pulls have cost, ln(p H / t) - 1, from -8 to 8.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.
        growth: A batch adds this share to the pulls so far, and at least one.

    Raises:
        ValueError: If pulls are free and no budget is given, so that nothing would be gained by stopping.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import StopOrContinue
        >>> env = StopOrContinue(gym.make("Ranking-v0", means=[0, 10, 20]), growth=1.0)
        >>> _ = env.reset(seed=0)
        >>> info = [env.step(action)[4] for action in (0, 0, 1)][-1]
        >>> info["outcome"], info["samples"]
        ('correct', 12)
    """

    def __init__(self, env: EitherEnv, growth: float = 0.2) -> None:
        super().__init__(env, growth, _N_FEATURES)
        self.horizon = _horizon(self.problem)
        self._n_actions = 2
        self.action_space = gym.spaces.Discrete(self._n_actions)
        problem = self.problem
        self._sampler: _Batches = _Batches(
            until=np.zeros(self._n_rows, np.int64),
            variances=np.full((self._n_rows, problem.n_arms), (problem.sigma or 1.0) ** 2),
            rates=np.zeros((self._n_rows, problem.n_arms)),
            is_top_two=isinstance(QUESTIONS[problem.question], BestArm),
            epsilon=float(problem.epsilon),
            most_pulls=problem.design.most_pulls,
        )
        self._is_sign = isinstance(QUESTIONS[problem.question], MeanSign)
        self._stops = np.zeros(self._n_rows, bool)
        feature_space(problem, self._observations)  # This refuses a question that has no z-scores.

    def _restart(self, rows: Ints) -> None:
        self._sampler.until[rows] = 0

    def _masks(self) -> Bools:
        return np.ones((self._n_rows, self._n_actions), bool)

    def _begin(self, actions: Ints) -> None:
        until, variances, rates, *_ = self._sampler
        counts = self._adapter.counts
        if not self.problem.sigma:
            variances[:] = self._variances
        _size(actions, counts, self._z, self.growth, self.horizon, until, rates, self._stops)

    def _ends(self) -> Bools:
        return self._stops

    def _stop(self, rows: Ints) -> Endings:
        picks = leaders_of(self.problem, self._adapter.view(rows), posterior=False)
        return Endings(rows, picks, decided=np.ones(len(rows), bool))

    def _observations(self, view: EpisodeView) -> Features:
        """Return the features, and keep the estimates for the next batch. A step's last call is for all rows."""
        problem = self.problem
        seen = view.seen
        counts = seen.counts
        self._variances = self._sampler.variances[: len(counts)] if problem.sigma else noise_of(problem, seen)[1]
        self._z = self._z_scores(counts, seen.means)
        features = np.empty((len(counts), _N_FEATURES), np.float32)
        _describe(counts, self._z, self.horizon, features)
        return features

    def _z_scores(self, counts: Ints, means: Floats) -> Floats:
        """The two questions that have an id get a kernel, since their own methods would take half of a step."""
        problem = self.problem
        if self._sampler.is_top_two or self._is_sign:
            z = np.empty(counts.shape)
            threshold = problem.threshold if self._is_sign else np.nan
            _quick_z_scores(counts, means, self._variances, self._sampler.epsilon, threshold, z)
            return z
        ranked = (-means).argsort(axis=1)
        squared_errors = self._variances / np.maximum(counts, _NO_PULL)
        estimates = CurrentEstimates(means, squared_errors, ranked, picks=ranked[:, : problem.k])
        z, leads = QUESTIONS[problem.question].z_scores(problem, estimates)
        # A lone leader is as much in doubt as its closest rival.
        return np.where(leads, np.where(leads, np.inf, z).min(axis=1, keepdims=True), z)


def _horizon(problem: Problem) -> int:
    default_budget = problem.design.checked_budget(None, is_fixed=bool(problem.fixed_budget))
    if problem.cost == 0 and problem.budget == default_budget:
        raise ValueError(
            "with a cost of 0 and no budget of your own, a policy has no reason to stop; give a cost above 0, "
            "such as cost=0.001, or a budget"
        )
    return min(problem.budget, max(horizon_of(problem), problem.n_arms))


@hot_kernel
def _quick_z_scores(
    counts: Ints, means: Floats, variances: Floats, epsilon: float, threshold: float, z: Floats
) -> None:
    """Fill in one arm's z-score against a threshold or, if that is NaN, the leader's against each of the others."""
    for row in range(len(counts)):
        if not math.isnan(threshold):
            z[row, 0] = (abs(means[row, 0] - threshold) + epsilon) * math.sqrt(counts[row, 0] / variances[row, 0])
            continue
        leader = 0
        for arm in range(counts.shape[1]):
            leader = arm if means[row, arm] > means[row, leader] else leader
        for arm in range(counts.shape[1]):
            z[row, arm] = _lead(counts[row], means[row], variances[row], epsilon, leader, arm)
        z[row, leader] = np.inf


@hot_kernel
def _describe(counts: Ints, z: Floats, horizon: int, features: Features) -> None:
    """Fill in the features. Saved models were trained on these, so they must not change."""
    for row in range(len(counts)):
        total = 0
        least = second = _SURE
        chance = 1.0  # This is roughly the chance that the answer is right.
        for arm in range(counts.shape[1]):
            total += counts[row, arm]
            score = max(z[row, arm], 0.0)
            least, second = min(least, score), min(second, max(least, score))
            chance *= 1 - 0.5 * math.erfc(score / math.sqrt(2))
        features[row, 0] = 4 * math.log1p(total) / math.log1p(horizon) - 2
        features[row, 1] = 2 * min(least, 5.0) - 3
        features[row, 2] = second - 2 if counts.shape[1] > 1 else 0.0
        features[row, 3] = min(2 * total / horizon - 1, LIMIT)
        features[row, 4] = 4 * (1 - chance) - 1
        doubt_for_price = max(1 - chance, 1e-300) * horizon / max(total, 1)
        features[row, 5] = min(max(math.log(doubt_for_price) - 1, -LIMIT), LIMIT)


@hot_kernel
def _size(
    actions: Ints, counts: Ints, z: Floats, growth: float, horizon: int, until: Ints, rates: Floats, stops: Bools
) -> None:
    """Fill in where each row's batch ends, its rates, and whether it then stops."""
    for row in range(len(actions)):
        total = 0
        for arm in range(counts.shape[1]):
            total += counts[row, arm]
            rates[row, arm] = z[row, arm] * z[row, arm] / max(counts[row, arm], 1)
        until[row] = min(total + max(int(growth * total), 1), horizon) if actions[row] == CONTINUE else total
        stops[row] = actions[row] == STOP or until[row] >= horizon
