"""The protocol of a user's own simulator. It stands apart from `arms/`, since the arguments name it as a type."""

from collections.abc import Sequence
from typing import Protocol

from numpy.random import Generator

from bandit_envs.arrays import Floats


class Simulator(Protocol):
    """What the `arms` argument takes: any object with `means` and `sample`.

    It may also have `names`, and `bounds` or `sigma` in place of those arguments. One of the two is needed, unless the
    argument `sigma` is "unknown".

    Example:
        >>> import gymnasium as gym
        >>> import bandit_envs
        >>> class Dice:
        ...     means = (3.5, 4.5)
        ...     bounds = (1, 8)
        ...     def sample(self, arm, rng):
        ...         return rng.integers(1, 7 + 2 * arm)
        >>> gym.make("BestArm-v0", arms=Dice()).unwrapped.problem.sigma
        3.5
    """

    @property
    def means(self) -> Sequence[float] | Floats:
        """The true means. They score the answer, and no agent sees them."""

    def sample(self, arm: int, rng: Generator) -> float:
        """One reward.

        Args:
            arm: The arm's place in `means`.
            rng: Its only source of chance.
        """
