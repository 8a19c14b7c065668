"""An encoding gives the forms of an answer. Inside the game, every answer is an array of `problem.k` picks."""

import json
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.moves import check_arms, whole_numbers
from bandit_envs.game.problem import Problem
from bandit_envs.questions.registry import QUESTIONS


class Encoding:
    """An encoding converts between picks and the other forms of an answer. In this base class, an answer is one arm."""

    several_picks: ClassVar[bool] = False  # This says whether an answer is made in several steps.
    # If so, a last action submits the answer, and the picks mark the arms chosen before it.
    is_submitted: ClassVar[bool] = False
    pulled: ClassVar[str] = "arm"  # This is the user's word for what a pull samples.

    def n_choices(self, problem: Problem) -> int:
        """Return the number of discrete actions after the pulls."""
        return problem.n_arms

    def actions(self, problem: Problem, picks: Ints) -> Ints:
        """Return the discrete actions that give this answer."""
        return problem.n_arms + picks

    def choices_by_place(self, problem: Problem, means: Floats, order: Ints) -> Ints:
        """Return each row's picks in the order in which `ScaledFeatures` offers them. `order` is that of the arms."""
        return order

    def picks(self, problem: Problem, choice: Any) -> Ints:
        """Return the picks of a legal `Answer`."""
        if type(choice) is int and problem.k == 1 and 0 <= choice < problem.n_arms:
            return np.array([choice])  # The commonest answer needs no check on arrays.
        picks = whole_numbers("Answer's choice", choice)
        check_arms(picks, problem.n_arms)
        if len(picks) != problem.k or (problem.k > 1 and len(np.unique(picks)) != problem.k):
            raise illegal_answer(problem, f"{problem.k} different arms" if problem.k > 1 else "one arm", choice)
        return picks

    def random_picks(self, problem: Problem, rng: Generator) -> Ints:
        return rng.permutation(self.n_choices(problem))[: problem.k]

    def choice(self, picks: Ints) -> Any:
        """Return the inverse of `picks`."""
        return picks.tolist() if self.several_picks else int(picks[0])

    def describe(self, picks: Ints, identities: Ints, names: list[str] | None) -> Any:
        """Return an answer as the user knows it: by the arms' names, or by their places before the shuffle."""
        arms = self.users_arms(identities)[picks].tolist()
        named = arms if names is None else [names[arm] for arm in arms]
        return named if self.several_picks else named[0]

    def users_arms(self, identities: Ints) -> Ints:
        """Return the place before the shuffle of each arm that an answer can name."""
        return identities

    def labels(self, arms: Ints, n_arms: int, label_of: Callable[[int], Any]) -> list[Any]:
        """Return a label for each of these arms of the game, given one for each arm that the user knows."""
        return list(map(label_of, arms.tolist()))

    def arms_in(self, picks: Ints, n_arms: int) -> Any:
        """Return the game's arms that an answer is about."""
        return self.describe(picks, np.arange(n_arms), None)

    def stored(self, described: Any) -> Any:
        """Return a described answer as one cell of the results. Equal answers give equal cells."""
        return described

    def in_words(self, stored: Any) -> str:
        return stored if isinstance(stored, str) else f"arm {stored:.0f}"


class ArmOrder(Encoding):
    """The answer is a list of different arms, whose order is part of the answer."""

    several_picks = True

    def stored(self, described: Any) -> Any:
        return json.dumps(described, ensure_ascii=False)

    def in_words(self, stored: Any) -> str:
        return ", ".join(map(str, json.loads(stored)))


class ArmSet(ArmOrder):
    """The answer is a set of different arms, in any order."""

    def stored(self, described: Any) -> Any:
        return super().stored(sorted(described))


class ArmSubset(ArmSet):
    """The answer is any number of arms, even none.

    There is a pick for each arm, which is 1 if it is in the answer and else 0.
    """

    is_submitted = True

    def n_choices(self, problem: Problem) -> int:
        return problem.n_arms + 1

    def actions(self, problem: Problem, picks: Ints) -> Ints:
        return problem.n_arms + np.append(np.flatnonzero(picks), problem.n_arms)

    def choices_by_place(self, problem: Problem, means: Floats, order: Ints) -> Ints:
        return np.column_stack([order, np.full(len(order), problem.n_arms)])

    def picks(self, problem: Problem, choice: Any) -> Ints:
        arms = whole_numbers("Answer's choice", choice)
        check_arms(arms, problem.n_arms)
        picks = np.bincount(arms, minlength=problem.n_arms)
        if picks.max() > 1:
            raise illegal_answer(problem, "different arms", choice)
        return picks

    def random_picks(self, problem: Problem, rng: Generator) -> Ints:
        return rng.integers(2, size=problem.n_arms)

    def choice(self, picks: Ints) -> Any:
        return np.flatnonzero(picks).tolist()

    def describe(self, picks: Ints, identities: Ints, names: list[str] | None) -> Any:
        return super().describe(np.flatnonzero(picks), identities, names)

    def in_words(self, stored: Any) -> str:
        return super().in_words(stored) or "no arm"


def illegal_answer(problem: Problem, wanted: str, choice: Any) -> ValueError:
    env_id = QUESTIONS[problem.question].env_id
    return ValueError(f"illegal move: an Answer for {env_id} must be {wanted}, not {choice}")
