"""Which arm does no other beat, when a judge compares two at a time?

The game's arms are the pairs here, and a reward is the score of a pair's first arm. The user's arms are the
*contestants*, which only the answer names.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints, picked
from bandit_envs.game.comparisons import ROUNDING
from bandit_envs.game.moves import whole_numbers
from bandit_envs.game.pairs import (
    as_matrix,
    contestants_in,
    contestants_tie_breaks,
    deficits,
    log_chances_ahead,
    pairs_of,
)
from bandit_envs.game.problem import Problem
from bandit_envs.questions.encodings import Encoding, illegal_answer
from bandit_envs.questions.question import CurrentEstimates, Question, z_scores_from

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.bound import Bound, BoundSetting
    from bandit_envs.stopping.rule import StoppingRule

NO_WINNER = "no winner"


class Winner(Encoding):
    """The answer is a contestant. The number after the last says that every one is beaten, as in a cycle."""

    pulled = "pair"

    def n_choices(self, problem: Problem) -> int:
        return contestants_in(problem.n_arms) + 1

    def choices_by_place(self, problem: Problem, means: Floats, order: Ints) -> Ints:
        return np.tile(np.arange(self.n_choices(problem)), (len(order), 1))

    def picks(self, problem: Problem, choice: Any) -> Ints:
        picks = whole_numbers("Answer's choice", choice)
        size = contestants_in(problem.n_arms)
        if len(picks) != 1 or not 0 <= picks[0] <= size:
            raise illegal_answer(problem, f"one arm from 0 to {size - 1}, or {size} if every arm is beaten", choice)
        return picks

    def describe(self, picks: Ints, identities: Ints, names: list[str] | None) -> Any:
        is_cycle = picks[0] == contestants_in(len(identities))
        return NO_WINNER if is_cycle else super().describe(picks, identities, names)

    def users_arms(self, identities: Ints) -> Ints:
        """The first pairs hold contestant 0 and each other one. `PairInstance` says how a pair's identity reads."""
        size = contestants_in(len(identities))
        is_turned, numbers = np.divmod(identities[: size - 1], len(identities))
        ends = np.where(is_turned[:, None], pairs_of(size)[numbers, ::-1], pairs_of(size)[numbers])
        return np.append(ends[0, 0], ends[:, 1])

    def labels(self, arms: Ints, n_arms: int, label_of: Callable[[int], Any]) -> list[Any]:
        pairs = pairs_of(contestants_in(n_arms))[arms].tolist()
        return [f"{label_of(first)} v {label_of(second)}" for first, second in pairs]

    def arms_in(self, picks: Ints, n_arms: int) -> Any:
        return np.flatnonzero((pairs_of(contestants_in(n_arms)) == picks[0]).any(axis=1))


class Duel(Question):
    """Which arm does no other beat, when a judge compares two at a time?"""

    name = "duel"
    env_id = "Duel-v0"
    encoding = Winner()
    own_arguments = ("preferences",)
    default_means = "ratings"
    easy_instance: ClassVar[Mapping[str, Any]] = {"preferences": "ratings,gap=400", "n_arms": 3}

    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """A contestant's regret is its deficit to its hardest rival. That of a false cycle is 1."""
        of_arms = deficits(means).clip(0)
        is_cycle = of_arms.min(axis=1) > problem.epsilon + ROUNDING
        return picked(np.column_stack([of_arms, np.where(is_cycle, 0.0, 1.0)]), picks)[:, 0]

    def margin(self, problem: Problem, means: Floats) -> float:
        return float(abs(deficits(means).min()))

    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        """Return the contestant that is likeliest to be ahead of all others. A guess is never a cycle."""
        leads = counts * (2 * means - 1 + 2 * problem.epsilon), counts * (1 - 2 * means + 2 * problem.epsilon)
        of_firsts, of_seconds = (log_chances_ahead(each, counts.astype(float)) for each in leads)
        log_chances = np.sort(as_matrix(of_firsts, of_seconds, 0)).sum(axis=-1)  # Sorted, equal records tie exactly.
        return np.lexsort((contestants_tie_breaks(tie_breaks), -log_chances))[..., :1]

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        from bandit_envs.stopping.duels import DuelRule

        return DuelRule

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        from bandit_envs.lower_bounds.duels import bound_for_duels

        return bound_for_duels(setting, means)

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        return z_scores_from(0.5, problem, estimates)

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        level = np.full((len(means), 1), 0.5)
        return level, level
