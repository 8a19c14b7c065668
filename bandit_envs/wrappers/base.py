"""What the wrappers share. Each rule works on rows of episodes, and has a front for one env and one for a vector."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from bandit_envs.arrays import Bools, Ints
from bandit_envs.env import SingleFront
from bandit_envs.vector import VectorFront
from bandit_envs.wrappers.stack import action_masks_of

EitherEnv = Any  # an env or a vector env, which share no base class
ONLY_ROW = np.zeros(1, np.int64)  # a single env's episode, for a rule that takes rows


class BanditVectorWrapper(VectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(env.unwrapped, VectorFront):
            raise ValueError(
                f"this package's wrappers need its own vector env, from gym.make_vec(id, num_envs), not {env!r}; "
                "in any other, wrap each copy"
            )
        super().__init__(env)
        self._base: VectorFront = env.unwrapped
        self.problem = self._base.problem

    def action_masks(self) -> Bools:
        """For each copy and each action, whether it is of any use now."""
        return action_masks_of(self.env)

    def note_step(self, events: Ints, units: Ints, ended: Bools) -> None:
        """For a wrapper that is among the env's listeners."""

    def note_restart(self, rows: Ints) -> None:
        """Likewise."""


class BanditWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Given a vector env, a class makes its `_for_vectors` instead."""

    _for_vectors: ClassVar[type[BanditVectorWrapper]]

    def __new__(cls, env: EitherEnv = None, *arguments: Any, **settings: Any) -> Any:
        if isinstance(env, VectorEnv) and "_for_vectors" in vars(cls):  # a user's subclass would lose its own code
            return cls._for_vectors(env, *arguments, **settings)
        return super().__new__(cls)

    def __init__(self, env: gym.Env[Any, Any], **settings: Any) -> None:
        if not isinstance(getattr(env, "unwrapped", None), SingleFront):
            raise ValueError(f"{type(self).__name__} wraps one of this package's environments, not {env!r}")
        RecordConstructorArgs.__init__(self, **settings)
        gym.Wrapper.__init__(self, env)
        self._base: SingleFront = env.unwrapped  # type: ignore[assignment]
        self.problem = self._base.problem

    def action_masks(self) -> Bools:
        """For each action, whether it is of any use now. MaskablePPO calls this."""
        return action_masks_of(self.env)
