"""One action that stops, and a shield that allows it only once the answer is proved."""

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from bandit_envs.arrays import Bools, Ints
from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.inputs import checks
from bandit_envs.jit import lazy_kernel
from bandit_envs.questions.registry import proved_rule
from bandit_envs.stopping.rule import Review
from bandit_envs.wrappers.base import BanditWrapper, Endings, find_wrapper, wrapper_of
from bandit_envs.wrappers.estimates import leaders_of
from bandit_envs.wrappers.features import ScaledFeatures
from bandit_envs.wrappers.stack import EitherEnv, one_action_space, remaps_actions

_MOST_AHEAD = 30  # The masks let an arm have this many times the pulls of the least sampled arm that the proof needs.


class StopAction(BanditWrapper):
    """Action i < n_arms pulls arm i, and action n_arms answers with the leaders. So does the budget's last pull.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.
        posterior: Whether bounded arms lead by their posterior means under a flat prior, as `ArmFeatures` shows them.
            Then one lucky pull does not put an arm in the answer.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import StopAction
        >>> env = StopAction(gym.make("BestArm-v0", means=[0, 10]))
        >>> _ = env.reset(seed=0)
        >>> [env.step(action)[4].get("outcome") for action in (0, 1, 2)]
        [None, None, 'correct']
    """

    def __init__(self, env: EitherEnv, *, posterior: bool = False) -> None:
        super().__init__(env, posterior=posterior)
        check_own_actions(env, type(self).__name__)
        self._posterior = checks.flag("posterior", posterior)
        self._n_actions = self.problem.n_arms + 1
        self.action_space = gym.spaces.Discrete(self._n_actions)

    def _masks(self) -> Bools:
        masks = self._adapter.inner_masks()[:, : self._n_actions].copy()
        masks[:, -1] = True
        return masks

    def _stop(self, rows: Ints) -> Endings:
        picks = leaders_of(self.problem, self._adapter.view(rows), posterior=self._posterior)
        return Endings(rows, picks, decided=np.ones(len(rows), bool))


class Shield(StopAction):
    """The stop action, under a proved rule: whatever the policy, it is wrong with probability at most delta.

    A stop that comes too early pulls the least sampled arm that the proof needs. An episode whose budget ends without
    a proof is undecided. A policy that keeps to `action_masks()` also starves no such arm, so it ends. It assumes
    independent rewards that respect the problem's bounds or, without any, its sigma. With an unknown sigma it is
    proved for Gaussian rewards, and approximate for others. Linear arms and shared items have rules of their own, and
    on items it takes the pull of a finished arm for a stop.

    Args:
        env: One of this package's environments or its vector env, which may be wrapped.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import Shield
        >>> env = Shield(gym.make("BestArm-v0", means=[0, 1]))
        >>> _ = env.reset(seed=0)
        >>> observation, _, terminated, _, _ = env.step(2)  # too early to stop
        >>> terminated, int(observation["counts"].sum())
        (False, 1)
    """

    def __init__(self, env: EitherEnv) -> None:
        RecordConstructorArgs.__init__(self)  # Only the first record counts, and a shield takes no `posterior`.
        super().__init__(env.env if type(wrapper_of(env)) is StopAction else env)
        self._rule = proved_rule(self.problem, self._n_rows)
        self.guarantee = self._rule.guarantee
        self._most_pulls = self.problem.design.most_pulls

    def _restart(self, rows: Ints) -> None:
        self._rule.restart(rows)

    def _masks(self) -> Bools:
        return shield_masks(self._adapter.counts, self._adapter.review)

    def _inner_actions(self, actions: Ints) -> Ints:
        adapter = self._adapter
        return _allowed_actions(actions, adapter.counts, adapter.review.needed, self._most_pulls)

    def _review(self, rows: Ints, view: EpisodeView) -> Review:
        return self._rule.review(rows, view.seen, view.tie_breaks)

    def _stop(self, rows: Ints) -> Endings:
        review = self._adapter.review
        return Endings(rows, review.picks[rows], decided=np.logical_not(review.needed[rows].any(axis=1)))


@lazy_kernel()
def _allowed_actions(actions: Ints, counts: Ints, needed: Bools, most_pulls: int) -> Ints:
    """Turn the pull of a finished arm into a stop, and a stop that is too early into a pull for the proof."""
    stop = counts.shape[1]
    allowed = np.empty(len(actions), np.int64)
    for row in range(len(actions)):
        action = actions[row]
        if action == stop or (0 <= action < stop and counts[row, action] == most_pulls):
            action = stop
            for arm in range(stop):
                if needed[row, arm] and (action == stop or counts[row, arm] < counts[row, action]):
                    action = arm
        allowed[row] = action
    return allowed


def check_own_actions(env: EitherEnv, name: str) -> None:
    """Refuse wrappers that alter the actions, inside one that answers."""
    if find_wrapper(env, ScaledFeatures):
        raise ValueError(f"{name} needs the env's own actions: put ScaledFeatures outside it")
    if one_action_space(env) != one_action_space(env.unwrapped):
        raise ValueError(f"{name} needs the env's own actions, and a wrapper inside it has replaced them")
    if remaps_actions(env):
        raise ValueError(f"{name} needs the env's own actions: put your ActionWrapper outside it")


def shield_masks(counts: Ints, review: Review) -> Bools:
    """Allow the arms that the proof needs, unless they are far ahead, and the stop once it needs none."""
    fewest = np.where(review.needed, counts, np.inf).min(axis=1, keepdims=True)
    may_pull = review.needed & (counts <= _MOST_AHEAD * fewest)
    return np.concatenate([may_pull, ~review.needed.any(axis=1, keepdims=True)], axis=1)
