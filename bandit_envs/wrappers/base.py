"""What the wrappers share. Their rules work on rows of episodes, so training and play use the same code."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from bandit_envs.arrays import Bools, Floats
from bandit_envs.env import BanditEnv
from bandit_envs.game.stats import StatArrays


class BanditWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any], **settings: Any) -> None:
        if not isinstance(env.unwrapped, BanditEnv):
            raise ValueError(f"{type(self).__name__} wraps one of this package's single environments, not {env!r}")
        RecordConstructorArgs.__init__(self, **settings)
        gym.Wrapper.__init__(self, env)
        self._base: BanditEnv = env.unwrapped
        self.problem = self._base.problem

    def action_masks(self) -> Bools:
        """For each action, whether it is of any use now. MaskablePPO calls this."""
        return self.env.get_wrapper_attr("action_masks")()

    @property
    def _seen(self) -> StatArrays:
        episode = self._base.episode
        tally = episode.tally
        return StatArrays(tally.counts[None], tally.means[None], tally.variances[None], cells=episode.cells)

    @property
    def _tie_breaks(self) -> Floats:
        """They are the same in every wrapper, and random, so that an arm's place in a list gives nothing away."""
        episode = self._base.episode
        if episode.tie_breaks is None:
            episode.tie_breaks = draw_tie_breaks(self.np_random, 1, self.problem.n_arms)
        return episode.tie_breaks


def draw_tie_breaks(rng: np.random.Generator, episodes: int, n_arms: int) -> Floats:
    """With one arm there is no order to hide, and a policy without chance can be scored exactly."""
    return rng.random((episodes, n_arms)) if n_arms > 1 else np.ones((episodes, 1))
