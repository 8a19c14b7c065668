"""The least money that finds the cheapest good arm. An answer goes wrong if a rival rises, or a cheaper arm does."""

import numpy as np

from bandit_envs.arrays import Bools, Floats
from bandit_envs.game.comparisons import wasted_shares
from bandit_envs.game.problem import prices_of
from bandit_envs.lower_bounds.bound import MOST_LEVELS, ONE_ARM_AT_A_TIME, Bound, BoundSetting
from bandit_envs.lower_bounds.orders import MOST_GOOD_LEVELS, for_any_good_arm
from bandit_envs.lower_bounds.pairs import by_cutting_planes

_PLACES = np.linspace(0, 1, 202)[1:-1]  # Means meet at these shares of the way between them. Any gives a valid bound.
_MOST_PULLS = 1e12  # An answer that needs more lies on its line, as far as a solver can tell.


def bound_for_cheapest(setting: BoundSetting, means: Floats) -> Bound:
    is_right = wasted_shares(setting.problem, means) == 0
    bound = Bound(_one_arm_at_a_time(setting, means, is_right), ONE_ARM_AT_A_TIME)
    if not setting.is_fixed or means.shape[1] > MOST_LEVELS or is_right.sum() > MOST_GOOD_LEVELS:
        return bound
    proofs = [_for_one_answer(setting, means[0], answer) for answer in np.flatnonzero(is_right[0]).tolist()]
    if np.isinf(proofs).any(axis=1).all():
        return bound
    pulls = for_any_good_arm(setting, proofs, np.ones(len(proofs), np.int64))
    return Bound(pulls[None]).or_larger(bound, setting.problem)


def _one_arm_at_a_time(setting: BoundSetting, means: Floats, is_right: Bools) -> Floats:
    """Each wrong arm could be high enough to make every right answer wrong."""
    problem, prices = setting.problem, prices_of(setting.problem)
    is_cheaper = prices < np.where(is_right, prices, np.inf).min(axis=1, keepdims=True)
    good = means.max(axis=1, keepdims=True) - problem.epsilon
    spoiling = np.where(is_right, means, -np.inf).max(axis=1, keepdims=True) + problem.epsilon + problem.slack
    return np.where(is_right, 0.0, setting.pulls_to_pass(means, np.where(is_cheaper, good, spoiling)))


def _for_one_answer(setting: BoundSetting, means: Floats, answer: int) -> Floats:
    rivals = (_alternatives(setting, means, answer, arm) for arm in range(len(means)) if arm != answer)
    alternatives = np.array([each for each in rivals if each is not None])
    if not len(alternatives):
        return np.zeros(len(means))
    evidence = setting.divergence(means, alternatives) / setting.evidence
    evidence[alternatives == means] = 0.0
    least = evidence.sum(axis=2).min(axis=1)
    if least.min() * _MOST_PULLS < 1:
        return np.full(len(means), np.inf)
    scales = np.where(evidence.any(axis=1), 1 / least[:, None], 1 / least.max()).max(axis=0)

    def nearest(pulls: Floats) -> Floats:
        return evidence[np.arange(len(evidence)), (evidence @ pulls).argmin(axis=1)]

    return by_cutting_planes(nearest, prices_of(setting.problem), scales)


def _alternatives(setting: BoundSetting, means: Floats, answer: int, arm: int) -> Floats | None:
    """Return rows of means at which this arm makes the answer wrong, or None if no means could do that.

    A cheaper arm rises to within epsilon of all others. Any other arm passes the answer by epsilon and the slack.
    """
    problem, prices = setting.problem, prices_of(setting.problem)
    is_cheaper = prices[arm] < prices[answer]
    margin = -problem.epsilon if is_cheaper else problem.epsilon + problem.slack
    falls = np.ones(len(means), bool) if is_cheaper else np.arange(len(means)) == answer
    low, high = setting.support
    first, last = max(means[arm] - margin, low), min(means[falls].max(), high - margin)
    if margin >= high - low:
        return None
    meetings = first + _PLACES * max(last - first, 0.0)
    alternatives = np.where(falls, np.minimum(means, meetings[:, None]), means)
    alternatives[:, arm] = meetings + margin
    return alternatives
