"""`Question` is the base class of every question. The formulas that several questions use follow it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.questions.encodings import Encoding
from bandit_envs.questions.registry import QUESTIONS, ids_that_take, register_question

if TYPE_CHECKING:
    from bandit_envs.lower_bounds.bound import Bound, BoundSetting
    from bandit_envs.stopping.rule import StoppingRule


class HardCase(NamedTuple):
    """The audit asks for such an instance, in terms that suit every question."""

    n_arms: int
    centre: float  # The means lie around this.
    gap: float  # A wrong answer misses by this much.
    unit: float  # This is the size of the noise.
    # The layout is "level"; "mirrored", on the other side of the centre; "outlier", with one arm far behind; or
    # "lone", where one misplaced arm makes the answer wrong.
    layout: str


class CurrentEstimates(NamedTuple):
    """This is what the samples so far suggest, with a row for each episode."""

    means: Floats
    squared_errors: Floats  # These are the squared standard errors of the means.
    ranked: Ints  # These are the arms, best first.
    picks: Ints  # These are the answer, if one stopped now.


class Question(ABC):
    """Scoring takes one row of means and of picks for each episode.

    A question needs only its names, `regret`, `margin` and `leaders`. What it leaves out of the rest is refused.
    """

    name: ClassVar[str]
    env_id: ClassVar[str]
    encoding: ClassVar[Encoding] = Encoding()
    own_arguments: ClassVar[tuple[str, ...]] = ()  # It takes these of `k`, `threshold`, `paired` and `features`.
    has_one_arm: ClassVar[bool] = False
    needs_threshold_within_bounds: ClassVar[bool] = False  # If so, even the default threshold is checked.
    default_means: ClassVar[str] = "linear"
    default_n_arms: ClassVar[int] = 10
    default_distribution: ClassVar[str] = "gaussian"
    default_fixed_budget: ClassVar[bool] = False
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9, 0.5, 0.1]}  # `check_agent` plays this.

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (type(self),)  # A worker process thereby learns of a question from outside this package.

    def takes(self, argument: str) -> bool:
        return argument in self.own_arguments

    def answer_size(self, n_arms: int, k: Any) -> int:
        """From the user's `k`, which may be None."""
        if k not in (None, 1):
            raise ValueError(f"{self.env_id} takes no k; {ids_that_take('k')} does")
        return 1

    def also_asked_by(self, problem: Problem) -> tuple[str, ...]:
        """Other questions that pose this very problem, so that their agents can play it."""
        return ()

    def needs_no_pulls(self, problem: Problem) -> bool:
        """Whether its arguments leave one possible answer, so that even a fixed budget need not be spent."""
        return False

    @abstractmethod
    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """How far each answer is from a perfect one. It is right when this is at most epsilon."""

    @abstractmethod
    def margin(self, problem: Problem, means: Floats) -> float:
        """The smallest difference that a perfect answer has to resolve. At 0, sampling cannot prove one."""

    @abstractmethod
    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        """The empirical answer, for one episode or for each row."""

    def verdict(
        self, problem: Problem, means: Floats, picks: Ints, decided: bool, rounding: float
    ) -> tuple[Bools, Floats, Floats]:
        """Whether each episode is correct, its regret and its loss."""
        regret = self.regret(problem, means, picks)
        correct, loss = correctness_and_loss(regret, problem.epsilon + rounding, decided, bool(problem.fixed_budget))
        return correct, regret, loss

    def answer_measures(self, problem: Problem, means: Floats, picks: Ints, rounding: float) -> dict[str, Floats]:
        """Its own measures of each answer, by their columns in the results."""
        return {}

    def complexity(self, means: Floats) -> float:
        """H1, the sum of the inverse squared gaps, for means with a margin. NaN where it has no meaning."""
        return np.nan

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        """The proved rule. Rules are compiled, so each question imports its own only when asked."""
        raise self.lacks("proved stopping rule")

    def fixed_sample_size(self, problem: Problem) -> int:
        """The pulls of each arm after which the leaders are within epsilon with probability 1 - delta."""
        raise self.lacks("derived budget")

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        """For each row, the fewest pulls that any method needs on average. Asked only if some answer is wrong."""
        raise self.lacks("lower bound")

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        """The means and its own arguments. Those in `held` are the user's."""
        raise self.lacks("set of hard instances")

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        """How many standard errors each arm is from changing the answer, and which arm, if any, leads alone."""
        raise self.lacks("set of scaled features")

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        """The answer changes when an arm falls to the first, or rises to the second. Each has one column, or all."""
        raise self.lacks("set of arm features")

    def lacks(self, what: str) -> WrongQuestion:
        return WrongQuestion(f"there is no {what} for {self.env_id}")


def correctness_and_loss(regret: Any, allowed: Any, decided: Any, fixed_budget: bool) -> tuple[Any, Any]:
    """Return whether an episode is correct, and its loss; or the same for arrays of episodes."""
    correct = (regret <= allowed) & decided
    return correct, regret if fixed_budget else 1.0 - correct


def _registered(kind: type[Question]) -> Question:
    return QUESTIONS[register_question(kind).name]


def hoeffding_pulls(problem: Problem, means_compared: int, log_errors: float, margin: float) -> int:
    """Return pulls of each arm, by a union bound over the possible errors, each of which misses a sum of means by
    `margin`.
    """
    level = log_errors - math.log(problem.delta)
    return math.ceil(2 * known_sigma(problem) ** 2 * means_compared * level / margin**2)


def pulls_for_a_set(problem: Problem) -> int:
    """Return the pulls of each arm that a union bound over all sets of k arms needs."""
    n_arms = problem.n_arms
    k = problem.k
    log_sets = math.lgamma(n_arms + 1) - math.lgamma(k + 1) - math.lgamma(n_arms - k + 1)
    return hoeffding_pulls(problem, 2 * min(k, n_arms - k), log_sets, k * problem.epsilon)


def two_levels(case: HardCase, k: int) -> list[float]:
    """Return means of which the first k are above the rest by the gap."""
    means = [case.centre + case.gap / 2] * k + [case.centre - case.gap / 2] * (case.n_arms - k)
    if case.layout == "outlier" and case.n_arms > 2:
        means[-1] = case.centre - 10 * case.unit
    return means


def z_scores_from(border: float | Floats, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
    """Return the z-scores for an answer that changes when an arm crosses a border."""
    z = (np.abs(estimates.means - border) + problem.epsilon) / np.sqrt(estimates.squared_errors)
    return z, np.zeros(z.shape, bool)


def borders_of_the_top(k: int, means: Floats) -> tuple[Floats, Floats]:
    """Return the best mean outside the top k, and the worst inside it."""
    ranked = np.sort(means, axis=1)
    worst_inside = means.shape[1] - k
    return ranked[:, max(worst_inside - 1, 0), None], ranked[:, worst_inside, None]


Leaning = CurrentEstimates  # moved
judged = correctness_and_loss  # moved
from bandit_envs.game.comparisons import highest_first as highest_first  # moved  # noqa: E402, I001
from bandit_envs.game.comparisons import highest as highest  # moved  # noqa: E402
