"""What all questions share: the defaults, the form of an answer and the verdict."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.moves import check_arms, whole_numbers
from bandit_envs.game.problem import Problem

ROUNDING = 1e-12  # of the rewards' size: real data tie, and their means differ in the last bits
_FINEST_GAP = 1e-6  # of sigma: no stopping rule resolves less


class Question(ABC):
    """A question whose answer is `k` distinct picks. Scoring takes one row of means and of picks for each episode."""

    name: str
    env_id: str
    default_means: str
    default_n_arms: int
    default_distribution = "gaussian"
    default_cost = 0.001
    several_picks = False  # whether an answer is a sequence, made in several steps
    fixed_budget = False  # whether agents spend the budget and are judged by regret

    @abstractmethod
    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """How far each answer is from a perfect one. It is right when this is at most epsilon."""

    @abstractmethod
    def margin(self, problem: Problem, means: Floats) -> float:
        """The smallest difference that a perfect answer has to resolve. At 0, sampling cannot prove one."""

    def answer_size(self, n_arms: int, k: Any) -> int:
        if k not in (None, 1):
            raise ValueError(f"{self.env_id} takes no k; TopK-v0 does")
        return 1

    def default_budget(self, n_arms: int) -> int:
        return max(10**6, 10**4 * n_arms)

    def n_choices(self, problem: Problem) -> int:
        return problem.n_arms

    def picks(self, problem: Problem, choice: Any) -> Ints:
        """The picks of a legal `Answer`."""
        picks = whole_numbers("Answer's choice", choice)
        check_arms(picks, problem.n_arms)
        if len(picks) != problem.k or (problem.k > 1 and len(np.unique(picks)) != problem.k):
            wanted = f"{problem.k} different arms" if problem.k > 1 else "one arm"
            raise ValueError(f"illegal move: an Answer for {self.env_id} must be {wanted}, not {choice}")
        return picks

    def choice(self, picks: Ints) -> Any:
        """The inverse of `picks`."""
        return picks.tolist() if self.several_picks else int(picks[0])

    def describe(self, picks: Ints, identities: Ints, names: list[str] | None) -> Any:
        """An answer as the user knows it: by the arms' names, or by their places before the shuffle."""
        arms = identities[picks].tolist()
        named = arms if names is None else [names[arm] for arm in arms]
        return named if self.several_picks else named[0]

    def leaders(self, problem: Problem, counts: Any, means: Floats, tie_breaks: Floats) -> Ints:
        """The empirical answer. Unpulled arms come last, and the lowest `tie_breaks` wins a tie."""
        return np.lexsort((tie_breaks, -means, counts == 0))[..., : problem.k]

    def verdict(
        self, problem: Problem, means: Floats, picks: Ints, decided: Any, rounding: Any
    ) -> tuple[Bools, Floats, Floats]:
        """Whether each episode is correct, its regret and its loss."""
        regret = self.regret(problem, means, picks)
        correct = (regret <= problem.epsilon + rounding) & decided
        return correct, regret, regret if self.fixed_budget else 1.0 - correct


def allowed_rounding(largest_mean: float, sigma: float) -> float:
    """How far apart means up to this size may be and still tie. No offset hides a gap that pulls can find."""
    size = max(largest_mean, 2 * sigma)
    return min(ROUNDING * size, max(_FINEST_GAP * sigma, ROUNDING))


def picked(values: Any, picks: Ints) -> Floats:
    return values[np.arange(len(values))[:, None], picks]
