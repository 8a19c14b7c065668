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
    epsilon: float  # A right one may miss by this much.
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
    """What an episode asks. Derive from this class, and call `register_question`, to add a question of your own.

    A question needs only `name`, `env_id`, `regret`, `margin` and `leaders`. That gives it an env, a vector env, the
    harness and reports. With a `stopping_rule` it can also be proved. Whatever needs a method that it lacks refuses it.

    Attributes:
        name: The value of `Problem.question`, and the word by which agents list it in their `questions`.
        env_id: Its Gymnasium id.
        encoding: The form of its answer. By default, that is one arm.
        own_arguments: Those of "k", "threshold", "slack", "paired", "features" and "past" that it takes, if any.
        default_means: The named instance that it plays if the user gives no arms.
        default_n_arms: The number of arms in that instance.
        default_distribution: The distribution of their rewards.
        default_fixed_budget: Whether its budget is there to be spent, unless the user says otherwise.

    Example:
        >>> import numpy as np
        >>> from bandit_envs import Question, evaluate, register_question
        >>> @register_question
        ... class WorstArm(Question):
        ...     name = "worst_arm"
        ...     env_id = "WorstArm-v0"
        ...     def regret(self, problem, means, picks):
        ...         return np.take_along_axis(means, picks, axis=1)[:, 0] - means.min(axis=1)
        ...     def margin(self, problem, means):
        ...         return float(np.ptp(np.sort(means)[:2]))
        ...     def leaders(self, problem, counts, means, tie_breaks):
        ...         return np.lexsort((tie_breaks, means, counts == 0))[..., :1]
        >>> results = evaluate("WorstArm-v0", "uniform,pulls=100", means=[0.9, 0.1, 0.5], episodes=3, jobs=1)
        >>> results.episodes["answer"].tolist()
        [1, 1, 1]
    """

    name: ClassVar[str]
    env_id: ClassVar[str]
    encoding: ClassVar[Encoding] = Encoding()
    own_arguments: ClassVar[tuple[str, ...]] = ()
    has_one_arm: ClassVar[bool] = False
    needs_threshold_within_bounds: ClassVar[bool] = False  # If so, even the default threshold is checked.
    has_rule_on_items: ClassVar[bool] = False  # If so, its `stopping_rule` serves shared items too.
    default_means: ClassVar[str] = "linear"
    default_n_arms: ClassVar[int] = 10
    default_distribution: ClassVar[str] = "gaussian"
    default_fixed_budget: ClassVar[bool] = False
    easy_instance: ClassVar[Mapping[str, Any]] = {"means": [0.9, 0.5, 0.1]}  # `check_agent` plays this.

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (type(self),)  # A worker process thereby learns of a question from outside this package.

    def takes(self, argument: str) -> bool:
        """Return whether the question takes an argument that not all questions do.

        Args:
            argument: The argument's name.
        """
        return argument in self.own_arguments

    def with_defaults(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return an env's arguments, with any that the question supplies itself.

        Args:
            given: What the user gave.
        """
        return given

    def check(self, problem: Problem) -> None:  # noqa: B027
        """Raise a ValueError if the question cannot be asked of this problem.

        Args:
            problem: The problem that is about to be played.
        """

    def allowed_regret(self, problem: Problem) -> float:
        """Return the most regret that a right answer can have. By default, that is epsilon.

        Args:
            problem: The problem that is played.
        """
        return problem.epsilon

    def answer_size(self, n_arms: int, k: Any) -> int:
        """Return the number of picks in an answer, which becomes `problem.k`, or refuse the user's `k`.

        Args:
            n_arms: The number of arms.
            k: What the user gave, or None.
        """
        if k not in (None, 1):
            raise ValueError(f"{self.env_id} takes no k; {ids_that_take('k')} does")
        return 1

    def also_asked_by(self, problem: Problem) -> tuple[str, ...]:
        """Return the names of other questions that pose this very problem, so that their agents can play it.

        Args:
            problem: The problem that is played.
        """
        return ()

    def needs_no_pulls(self, problem: Problem) -> bool:
        """Return whether only one answer is possible, so that even a fixed budget need not be spent.

        Args:
            problem: The problem that is played.
        """
        return False

    @abstractmethod
    def regret(self, problem: Problem, means: Floats, picks: Ints) -> Floats:
        """Return how far each episode's answer is from a perfect one. It is right up to `allowed_regret`.

        Args:
            problem: The problem that is played.
            means: The true means, with a row for each episode.
            picks: The answers, as a row of `problem.k` arms for each episode.
        """

    @abstractmethod
    def margin(self, problem: Problem, means: Floats) -> float:
        """Return the smallest difference that a perfect answer has to resolve. At 0, sampling cannot prove one.

        Args:
            problem: The problem that is played.
            means: The true means of one instance.
        """

    @abstractmethod
    def leaders(self, problem: Problem, counts: Ints, means: Floats, tie_breaks: Floats) -> Ints:
        """Return the empirical answer as `problem.k` picks, for one episode or for each row of the arrays.

        Args:
            problem: The problem that is played.
            counts: Each arm's pulls.
            means: Each arm's sample mean, which is 0 before its first pull.
            tie_breaks: A random number from 0 to 1 for each arm. The lowest should win a tie.
        """

    def verdict(
        self, problem: Problem, means: Floats, picks: Ints, decided: bool, rounding: float
    ) -> tuple[Bools, Floats, Floats]:
        """Return whether each episode is correct, its regret and its loss.

        Args:
            problem: The problem that is played.
            means: The true means, with a row for each episode.
            picks: The answers, as a row of `problem.k` arms for each episode.
            decided: Whether the agent gave these answers. If not, they are only best guesses.
            rounding: Means that differ by at most this are tied.
        """
        regret = self.regret(problem, means, picks)
        allowed = self.allowed_regret(problem) + rounding
        correct, loss = correctness_and_loss(regret, allowed, decided, bool(problem.fixed_budget))
        return correct, regret, loss

    def answer_measures(self, problem: Problem, means: Floats, picks: Ints, rounding: float) -> dict[str, Floats]:
        """Return the question's own measures of each answer, by their columns in the results.

        Args:
            problem: The problem that is played.
            means: The true means, with a row for each episode.
            picks: The answers, as a row of `problem.k` arms for each episode.
            rounding: Means that differ by at most this are tied.
        """
        return {}

    def complexity(self, means: Floats) -> float:
        """Return H1, the sum of the inverse squared gaps, or NaN where that has no meaning.

        Args:
            means: The true means of one instance, whose margin is above 0.
        """
        return np.nan

    def stopping_rule(self, problem: Problem) -> "type[StoppingRule]":
        """Return the class of the `StoppingRule` that proves an answer on independent arms.

        Args:
            problem: The problem that is played.
        """
        raise self.lacks("proved stopping rule")

    def fixed_sample_size(self, problem: Problem) -> int:
        """Return the pulls of each arm after which the leaders are within epsilon with probability 1 - delta.

        Args:
            problem: The problem that is played.
        """
        raise self.lacks("derived budget")

    def lower_bound(self, setting: "BoundSetting", means: Floats) -> "Bound":
        """Return the fewest pulls that any method needs on average. It is asked only if some answer is wrong.

        With prices, they are the pulls that cost the least. Its types are internal, and may change between releases.

        Args:
            setting: The problem, its family's divergence and the evidence that delta needs.
            means: The true means, with a row for each episode.
        """
        raise self.lacks("lower bound")

    def hard_instance(self, case: HardCase, held: Mapping[str, Any]) -> dict[str, Any]:
        """Return the means and the question's own arguments for an instance that `audit` asks for.

        Its types are internal, and may change between releases.

        Args:
            case: The size, the gap and the layout of the instance.
            held: The arguments that the user has fixed.
        """
        raise self.lacks("set of hard instances")

    def z_scores(self, problem: Problem, estimates: CurrentEstimates) -> tuple[Floats, Bools]:
        """Return how many standard errors each arm is from changing the answer, and which arm, if any, leads alone.

        `ScaledFeatures` needs this. Its types are internal, and may change between releases.

        Args:
            problem: The problem that is played.
            estimates: What the samples suggest, with a row for each episode.
        """
        raise self.lacks("set of scaled features")

    def borders(self, problem: Problem, means: Floats) -> tuple[Floats, Floats]:
        """Return the means to which an arm must fall, and to which it must rise, for the answer to change.

        `ArmFeatures` needs this. Each array has one column, or one for each arm.

        Args:
            problem: The problem that is played.
            means: The estimated means, with a row for each episode.
        """
        raise self.lacks("set of arm features")

    def lacks(self, what: str) -> WrongQuestion:
        """Return the error that refuses whatever needs a method which this question does not have.

        Args:
            what: The missing thing, such as "lower bound".
        """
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
