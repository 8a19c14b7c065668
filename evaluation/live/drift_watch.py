"""The check that a live arm keeps one mean, for the studies whose proofs assume so."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from bandit_envs.arrays import Ints
from bandit_envs.game.problem import Problem
from bandit_envs.stopping.drift import refutes_one_mean

_FIRST_LOOK = 32  # Fewer rewards could hardly refute anything.


class DriftWatch:
    """An arm's blocks are its pulls 1, 2, 3 to 4, 5 to 8 and so on. It is checked whenever its pulls have doubled."""

    def __init__(self, problem: Problem, prefixes: list[list[float]]) -> None:
        self._problem = problem
        self._prefixes = prefixes
        self._next_looks = [_FIRST_LOOK] * problem.n_arms

    def after_pulls_of(self, arms: Iterable[int], counts: Ints) -> int | None:
        """Return an arm whose mean is proved to have changed, if there is one among these."""
        for arm in arms:
            if counts[arm] >= self._next_looks[arm]:
                self._next_looks[arm] = 1 << int(counts[arm]).bit_length()
                if self._has_drifted(arm, int(counts[arm])):
                    return arm
        return None

    def before_the_answer(self, counts: Ints) -> int | None:
        arms = np.flatnonzero(counts >= _FIRST_LOOK).tolist()
        return next((arm for arm in arms if self._has_drifted(arm, int(counts[arm]))), None)

    def _has_drifted(self, arm: int, count: int) -> bool:
        rewards = np.array(self._prefixes[arm][:count])
        ends = [0, *(1 << doublings for doublings in range((count - 1).bit_length() + 1))]
        blocks = [rewards[start:end][~np.isnan(rewards[start:end])] for start, end in pairwise(ends)]
        means, variances = zip(
            *((block.mean(), block.var()) if len(block) else (0.0, 0.0) for block in blocks), strict=True
        )
        return refutes_one_mean(self._problem, list(map(len, blocks)), means, variances)
