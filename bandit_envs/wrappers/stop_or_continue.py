"""A wrapper that samples and answers by itself, so that a policy has only to learn when to stop."""

import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.game.problem import Problem
from bandit_envs.jit import hot_kernel, kernel
from bandit_envs.questions.question import CurrentEstimates
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.arm_features import horizon_of
from bandit_envs.wrappers.base import Endings
from bandit_envs.wrappers.estimates import LIMIT, Features, feature_space, leaders_of, noise_of
from bandit_envs.wrappers.sampling import SamplingWrapper
from bandit_envs.wrappers.stack import EitherEnv

CONTINUE, STOP = range(2)
_N_FEATURES = 6
_SURE = 6.0  # The features clip larger z-scores to this.


class _Batch(NamedTuple):
    """This sampler brings each arm in turn up to the count that is wanted."""

    wanted: Ints
    places: Ints  # Each row has come this far among its arms.

    def next_pull(self, row: int, counts: Ints, means: Floats) -> tuple[int, int]:
        for arm in range(self.places[row], len(counts)):
            if self.wanted[row, arm] > counts[arm]:
                self.places[row] = arm
                return arm, self.wanted[row, arm] - counts[arm]
        return 0, 0


class StopOrContinue(SamplingWrapper):
    """Action 0 samples a batch, and action 1 answers with the leaders. So does the pull that reaches the horizon.

    An episode starts with one pull of each arm, for which its first step pays. A batch goes to the arms that are most
    in doubt and, for the best arm, to the leader, as in a top-two rule. The horizon is the budget or, if that is less,
    1 / `cost`, since more pulls would cost more than an error. The observation is six numbers, whatever the number of
    arms; docs/learned-stopping.md lists them. The reward is the env's own.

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
        feature_space(self.problem, self._observations)  # This refuses a question that has no z-scores.
        shape = (self._n_rows, self.problem.n_arms)
        self._sampler: _Batch = _Batch(np.zeros(shape, np.int64), np.zeros(self._n_rows, np.int64))
        self._stops = np.zeros(self._n_rows, bool)

    def _restart(self, rows: Ints) -> None:
        self._sampler.wanted[rows] = 1
        self._sampler.places[rows] = 0

    def _masks(self) -> Bools:
        return np.ones((self._n_rows, self._n_actions), bool)

    def _begin(self, actions: Ints) -> None:
        limits = (self.growth, self.horizon, self.problem.design.most_pulls)
        _plan(actions, self._adapter.counts, self._z, self._leads, *limits, *self._sampler, self._stops)

    def _ends(self) -> Bools:
        return self._stops

    def _stop(self, rows: Ints) -> Endings:
        picks = leaders_of(self.problem, self._adapter.view(rows), posterior=False)
        return Endings(rows, picks, decided=np.ones(len(rows), bool))

    def _observations(self, view: EpisodeView) -> Features:
        """Return the features, and keep the z-scores for the next batch. A step's last call is for all rows."""
        problem = self.problem
        seen = view.seen
        estimates = CurrentEstimates(
            means=seen.means,
            squared_errors=noise_of(problem, seen)[1] / np.maximum(seen.counts, 1e-12),
            ranked=(-seen.means).argsort(axis=1),
            picks=leaders_of(problem, view, posterior=False),
        )
        self._z, self._leads = QUESTIONS[problem.question].z_scores(problem, estimates)
        features = np.empty((len(seen.counts), _N_FEATURES), np.float32)
        _describe(seen.counts, self._z, self._leads, self.horizon, features)
        return features


def _horizon(problem: Problem) -> int:
    default_budget = problem.design.checked_budget(None, is_fixed=bool(problem.fixed_budget))
    if problem.cost == 0 and problem.budget == default_budget:
        raise ValueError(
            "with a cost of 0 and no budget of your own, a policy has no reason to stop; give a cost above 0, "
            "such as cost=0.001, or a budget"
        )
    return min(problem.budget, max(horizon_of(problem), problem.n_arms))


@hot_kernel
def _describe(counts: Ints, z: Floats, leads: Bools, horizon: int, features: Features) -> None:
    """Fill in the features. Saved models were trained on these, so they must not change."""
    for row in range(len(counts)):
        total = most = 0
        least = second = _SURE
        chance = 1.0  # This is roughly the chance that the answer is right.
        for arm in range(counts.shape[1]):
            total += counts[row, arm]
            most = max(most, counts[row, arm])
            if not leads[row, arm]:
                score = max(z[row, arm], 0.0)
                least, second = min(least, score), min(second, max(least, score))
                chance *= 1 - 0.5 * math.erfc(score / math.sqrt(2))
        features[row, 0] = 4 * math.log1p(total) / math.log1p(horizon) - 2
        features[row, 1] = 2 * min(least, 5.0) - 3
        features[row, 2] = second - 2 if counts.shape[1] > 1 else 0.0
        features[row, 3] = min(2 * total / horizon - 1, LIMIT)
        features[row, 4] = 4 * (1 - chance) - 1
        features[row, 5] = min(math.log(max(most, 1)) - 2.5, LIMIT)


@hot_kernel
def _plan(
    actions: Ints,
    counts: Ints,
    z: Floats,
    leads: Bools,
    growth: float,
    horizon: int,
    most_pulls: int,
    wanted: Ints,
    places: Ints,
    stops: Bools,
) -> None:
    """Fill in the counts that each row is to reach, and whether it then stops."""
    for row in range(len(actions)):
        total = 0
        leader = -1
        for arm in range(counts.shape[1]):
            wanted[row, arm] = counts[row, arm]
            total += counts[row, arm]
            leader = arm if leads[row, arm] else leader
        size = min(max(int(growth * total), 1), horizon - total) if actions[row] == CONTINUE else 0
        for _ in range(size):
            wanted[row, _next_arm(counts[row], wanted[row], z[row], leader, most_pulls)] += 1
        places[row] = 0
        stops[row] = actions[row] == STOP or total + size >= horizon


@kernel
def _next_arm(counts: Ints, wanted: Ints, z: Floats, leader: int, most_pulls: int) -> int:
    """Return any lone leader while its count squared is below the sum of the others', or else the most doubtful arm.

    The z-scores grow with the pulls that are planned, as they would if the means stayed as they are.
    """
    leader_before, leader_after = (0.0, 0.0) if leader < 0 else (1 / counts[leader], 1 / wanted[leader])
    choice = leader
    lowest = np.inf
    squares = 0.0
    for arm in range(len(counts)):
        if arm == leader:
            continue
        squares += float(wanted[arm]) * wanted[arm]
        gain = (1 / counts[arm] + leader_before) / (1 / wanted[arm] + leader_after)
        score = min(max(z[arm], 0.0), 1e100)
        index = score * score * gain / 2 + math.log(wanted[arm])
        if index < lowest and wanted[arm] < most_pulls:
            choice, lowest = arm, index
    is_behind = leader >= 0 and float(wanted[leader]) * wanted[leader] < squares and wanted[leader] < most_pulls
    return leader if is_behind else choice
