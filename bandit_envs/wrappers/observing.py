"""The fronts of a wrapper that replaces the observation by features of what the episode has shown."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.actions import n_choices
from bandit_envs.game.problem import Problem
from bandit_envs.game.sight import Sight
from bandit_envs.game.stats import StatArrays
from bandit_envs.wrappers.base import BanditVectorWrapper, BanditWrapper

LIMIT = 8.0  # of every feature's size
Features = NDArray[np.float32]


class Encoder(ABC):
    """Makes a row of features for each episode."""

    problem: Problem

    @abstractmethod
    def features(self, sight: Sight) -> Features: ...

    def space(self) -> gym.spaces.Box:
        """Its shape is that of a blank episode's features, so a question that has none is refused here."""
        blank = np.zeros((1, self.problem.n_arms))
        seen = StatArrays(blank.astype(np.int64), blank, blank)
        values = self.features(Sight(seen, blank, None, np.zeros((1, n_choices(self.problem)))))
        return gym.spaces.Box(-LIMIT, LIMIT, values.shape[1:], np.float32)


class Observing(BanditWrapper):
    def _show(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.observation_space = encoder.space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        _, info = self.env.reset(seed=seed, options=options)
        return self._encoder.features(self._base.sight())[0], info

    def step(self, action: Any) -> Any:
        _, *rest = self.env.step(action)
        return self._encoder.features(self._base.sight())[0], *rest


class VectorObserving(BanditVectorWrapper):
    def _show(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.single_observation_space = encoder.space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            self._base.listeners.append(self)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        _, info = self.env.reset(seed=seed, options=options)
        return self._encoder.features(self._base.sight()), info

    def step(self, actions: Any) -> Any:
        _, *rest, info = self.env.step(actions)
        if "final_obs" in info:
            for row, features in zip(info["_final_obs"].nonzero()[0], self._finals, strict=True):
                info["final_obs"][row] = features
        return self._encoder.features(self._base.sight()), *rest, info

    def note_step(self, events: Ints, units: Ints, ended: Bools) -> None:
        if ended.any():
            self._finals = self._encoder.features(self._base.sight(ended.nonzero()[0]))
