"""One action that stops, and a shield that allows it only once the answer is proved."""

from typing import Any

import gymnasium as gym
import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.env import checked_action
from bandit_envs.game.actions import SPENT
from bandit_envs.stopping.rule import Review, least_sampled, proved_rule
from bandit_envs.wrappers.base import BanditWrapper
from bandit_envs.wrappers.stack import remaps_actions

_MOST_AHEAD = 30  # times the pulls of the least sampled arm that the proof needs


class StopAction(BanditWrapper):
    """Action i < n_arms pulls arm i, and action n_arms answers with the leaders. So does the budget's last pull."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        if env.action_space != self._base.action_space or env.has_wrapper_attr("_order"):
            raise ValueError(f"{type(self).__name__} needs the env's own actions: put ScaledFeatures outside it")
        if remaps_actions(env):
            raise ValueError(f"{type(self).__name__} needs the env's own actions: put your ActionWrapper outside it")
        self.action_space = gym.spaces.Discrete(self.problem.n_arms + 1)

    def step(self, action: Any) -> Any:
        index, n_arms, spent = checked_action(action, self.problem.n_arms + 1), self.problem.n_arms, 0.0
        if index < n_arms:
            observation, reward, terminated, truncated, info = self._pull(index)
            if terminated or truncated or self._base._progress[SPENT] < self.problem.budget:
                return observation, reward, terminated, truncated, info
            spent = float(reward)
        for last in self._last_actions():
            observation, reward, terminated, truncated, info = self.env.step(last)
        return observation, spent + float(reward), terminated, truncated, info

    def action_masks(self) -> Bools:
        return np.ones(self.problem.n_arms + 1, bool)

    def _pull(self, arm: int) -> Any:
        return self.env.step(arm)

    def _last_actions(self) -> list[int]:
        leaders = self._base.scenario.question.leaders(
            self.problem, self._seen.counts, self._seen.means, self._tie_breaks
        )
        return (self.problem.n_arms + leaders[0]).tolist()


class Shield(StopAction):
    """The stop action, under a proved rule: whatever the policy, it is wrong with probability at most delta.

    A stop that comes too early pulls the least sampled arm that the proof needs. An episode whose budget ends without
    a proof is undecided. A policy that keeps to `action_masks()` also starves no such arm, so it ends.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env.env if type(env) is StopAction else env)
        self._rule = proved_rule(self.problem)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        started = self.env.reset(seed=seed, options=options)
        self._rule.restart(np.zeros(1, np.int64))
        self._review()
        return started

    def step(self, action: Any) -> Any:
        index = checked_action(action, self.problem.n_arms + 1)
        return super().step(int(shielded(np.array([index]), self._seen.counts, self._last_review)[0]))

    def action_masks(self) -> Bools:
        return shield_masks(self._seen.counts, self._last_review)[0]

    def _pull(self, arm: int) -> Any:
        result = self.env.step(arm)
        self._review()
        return result

    def _last_actions(self) -> list[int]:
        """Without a proof the budget is spent, and one more pull ends the episode as undecided."""
        return [0] if self._last_review.needed.any() else (self.problem.n_arms + self._last_review.picks[0]).tolist()

    def _review(self) -> None:
        self._last_review = self._rule.review(np.zeros(1, np.int64), self._seen, self._tie_breaks)


def shield_masks(counts: Ints, review: Review) -> Bools:
    fewest = np.where(review.needed, counts, np.inf).min(axis=1, keepdims=True)
    may_pull = review.needed & (counts <= _MOST_AHEAD * fewest)
    return np.concatenate([may_pull, ~review.needed.any(axis=1, keepdims=True)], axis=1)


def shielded(actions: Ints, counts: Ints, review: Review) -> Ints:
    too_early = (actions == counts.shape[1]) & review.needed.any(axis=1)
    return np.where(too_early, least_sampled(review.needed, counts), actions)
