"""One action that stops, and a shield that allows it only once the answer is proved."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from bandit_envs.arrays import Bools, Ints
from bandit_envs.env import checked_action
from bandit_envs.game.actions import SPENT
from bandit_envs.inputs import checks
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.rule import Review, proved_rule
from bandit_envs.wrappers.base import ONLY_ROW, BanditWrapper, EitherEnv
from bandit_envs.wrappers.estimates import leaders_of
from bandit_envs.wrappers.stop_rules import check_own_actions, shield_masks, shielded, stop_masks
from bandit_envs.wrappers.vector_stopping import VectorShield, VectorStopAction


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

    _for_vectors: ClassVar[type[VectorStopAction]] = VectorStopAction

    def __init__(self, env: EitherEnv, *, posterior: bool = False) -> None:
        RecordConstructorArgs.__init__(self, posterior=posterior)
        super().__init__(env)
        check_own_actions(env, type(self).__name__)
        self._posterior = checks.flag("posterior", posterior)
        self.action_space = gym.spaces.Discrete(self.problem.n_arms + 1)

    def step(self, action: Any) -> Any:
        index = checked_action(action, self.problem.n_arms + 1)
        spent = 0.0
        if index < self.problem.n_arms and self._has_budget():
            observation, reward, terminated, truncated, info = self._pull(index)
            if terminated or truncated or self._has_budget():
                return observation, reward, terminated, truncated, info
            spent = float(reward)
        for last in self._last_actions():
            observation, reward, terminated, truncated, info = self.env.step(last)
        return observation, spent + float(reward), terminated, truncated, info

    def action_masks(self) -> Bools:
        return stop_masks(self.problem, super().action_masks())

    def _has_budget(self) -> bool:
        return bool(self._base.episode.counters[SPENT] < self.problem.budget)

    def _pull(self, arm: int) -> Any:
        return self.env.step(arm)

    def _last_actions(self) -> list[int]:
        return self._answering(leaders_of(self.problem, self._base.sight(), posterior=self._posterior)[0])

    def _answering(self, picks: Ints) -> list[int]:
        return QUESTIONS[self.problem.question].encoding.actions(self.problem, picks).tolist()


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

    _for_vectors = VectorShield

    def __init__(self, env: EitherEnv) -> None:
        RecordConstructorArgs.__init__(self)  # the first record stands, and a shield takes no `posterior`
        super().__init__(env.env if type(env) is StopAction else env)
        self._rule = proved_rule(self.problem)
        self.guarantee = self._rule.guarantee

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        started = self.env.reset(seed=seed, options=options)
        self._review()
        return started

    def step(self, action: Any) -> Any:
        index = checked_action(action, self.problem.n_arms + 1)
        counts = self._base.episode.tally.counts[None]
        return super().step(int(shielded(self.problem, np.array([index]), counts, self._last_review)[0]))

    def action_masks(self) -> Bools:
        return shield_masks(self._base.episode.tally.counts[None], self._last_review)[0]

    def _pull(self, arm: int) -> Any:
        result = self.env.step(arm)
        self._review()
        return result

    def _last_actions(self) -> list[int]:
        """Without a proof the budget is spent, and one more pull ends the episode as undecided."""
        review = self._last_review
        return [0] if review.needed.any() else self._answering(review.picks[0])

    @property
    def _last_review(self) -> Review:
        return self._base.episode.review or self._review()

    def _review(self) -> Review:
        episode = self._base.episode
        if episode.review is None:  # a new episode, however it was started
            self._rule.restart(ONLY_ROW)
        sight = self._base.sight()
        episode.review = self._rule.review(ONLY_ROW, sight.seen, sight.tie_breaks)
        return episode.review
