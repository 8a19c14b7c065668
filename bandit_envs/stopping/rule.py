"""Every stopping rule has this one protocol, which agents, `with_stopping`, the shield, `Study` and `advise` use."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.family import check_assumptions, is_surely_gaussian
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import APPROXIMATE, PROVED, PROVED_GAUSSIAN, Guarantee
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import Refusal
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import lazy_kernel

_FORECAST_GROWTH = 0.2
_FORECAST_STEPS = 80  # The forecast thus gives up at two million times an arm's count.


class Review(NamedTuple):
    """What `StoppingRule.review` returns. Each array has a row for each episode.

    Args:
        picks: The answer, if one stopped now.
        needed: For each arm, whether its samples could complete the proof. The answer is proved once none is needed.

    Example:
        >>> import numpy as np
        >>> from bandit_envs import Review
        >>> review = Review(picks=np.array([[2]]), needed=np.array([[False, True, True]]))
        >>> bool(review.needed.any())
        True
    """

    picks: Ints
    needed: Bools


class StoppingRule(ABC):
    """A test of an answer that holds however the arms were chosen, and however often one looks.

    To add one, derive from this class, write `review`, and return the class from your `Question.stopping_rule`. The
    shield and `with_stopping` then stop by it. Its class attribute `guarantee` claims a proof for sigma-sub-Gaussian
    noise, so set another if yours differs. A problem that does not grant the guarantee's assumptions is refused.

    Args:
        problem: The problem that is played.
        episodes: The number of episodes that this object follows side by side.
        late: Whether rewards can arrive late, as in a live study, so that an arm's count may depend on rewards that
            have not been seen yet. A rule whose proof does not allow for that must raise a ValueError.

    Example:
        >>> import gymnasium as gym
        >>> import numpy as np
        >>> from bandit_envs import Review, StoppingRule
        >>> from bandit_envs.agents import boundaries
        >>> class LowestInterval(StoppingRule):
        ...     def review(self, rows, seen, tie_breaks):
        ...         problem, counts = self.problem, np.maximum(seen.counts, 1)
        ...         radii = boundaries.ah(counts, problem.delta / (2 * problem.n_arms), problem.sigma) / counts
        ...         radii[seen.counts == 0] = np.inf
        ...         picks = np.lexsort((tie_breaks, seen.means, seen.counts == 0))[:, :1]
        ...         is_pick = np.arange(problem.n_arms) == picks
        ...         top = np.take_along_axis(seen.means + radii, picks, axis=1)
        ...         overlaps = ~is_pick & (seen.means - radii < top - problem.epsilon)
        ...         return Review(picks, needed=overlaps | (is_pick & overlaps.any(axis=1, keepdims=True)))
        >>> from types import SimpleNamespace
        >>> rule = LowestInterval(gym.make("BestArm-v0", n_arms=3).unwrapped.problem)
        >>> seen = SimpleNamespace(counts=np.full((1, 3), 100), means=np.array([[0.0, 0.1, 2.0]]))
        >>> rule.review(np.array([0]), seen, np.zeros((1, 3))).needed.tolist()
        [[True, True, False]]
    """

    guarantee: Guarantee = PROVED

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        check_assumptions(self.guarantee, problem)
        self.problem = problem

    def restart(self, rows: Ints) -> None:  # noqa: B027
        """Forget what was proved in some episodes, if the rule keeps anything.

        Args:
            rows: The numbers of the episodes that start again.
        """

    @abstractmethod
    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        """Return each episode's answer, and the arms that its proof still needs.

        Args:
            rows: The numbers of the episodes to review.
            seen: Their `counts`, `means` and `variances`, each with a row for each of them and a column for each arm.
            tie_breaks: Random numbers from 0 to 1, in the same shape. The lowest should win a tie.
        """

    def review_one(self, seen: StatArrays, tie_breaks: Floats | None = None) -> Review:
        """Review a single episode. Neither the arguments nor the result have a row for it.

        Args:
            seen: The `counts`, `means` and `variances` of one episode.
            tie_breaks: A number for each arm. By default, an arm that is level with a threshold counts as below.
        """
        as_a_row = StatArrays(seen.counts[None], seen.means[None], seen.variances[None], cells=seen.cells)
        breaks = np.ones(as_a_row.means.shape) if tie_breaks is None else tie_breaks[None]
        picks, needed = self.review(np.zeros(1, np.int64), as_a_row, breaks)
        return Review(picks[0], needed[0])

    def check(self, seen: StatArrays, total: int, tie_order: Ints) -> tuple[Ints, int | None]:
        """Return the answer, and an arm that holds up its proof or else None.

        It is called after every move, so a rule may override it with something quicker than a whole review.

        Args:
            seen: The `counts`, `means` and `variances` of one episode.
            total: The pulls of all arms.
            tie_order: The arms in a random order, in which the first wins a tie.
        """
        picks, needed = self.review_one(seen, tie_order.argsort() / len(tie_order))
        if not needed.any():
            return picks, None
        return picks, int(least_sampled(needed[None], seen.counts[None])[0])

    def use_plain_ratio(self, level: float) -> None:
        """From now on, only ask that each generalised log likelihood ratio reaches a level. That proves nothing.

        Args:
            level: The threshold for each ratio.
        """
        raise Refusal("this problem has no likelihood ratio to hold to a threshold; leave threshold out")

    def ruled_out(self, seen: StatArrays) -> Bools:
        """Return which arms are proved to be in no perfect answer. By default, none is.

        Args:
            seen: The `counts`, `means` and `variances` of one episode.
        """
        return np.zeros(self.problem.n_arms, bool)

    def possible_leads(self, seen: StatArrays, picks: Ints) -> Floats:
        """Return each arm's least epsilon at which it would not hold up an answer, or NaN if the rule cannot say.

        Args:
            seen: The `counts`, `means` and `variances` of one episode.
            picks: The answer.
        """
        return np.full(self.problem.n_arms, np.nan)

    def more_samples(self, seen: StatArrays, picks: Ints, blocking: Bools) -> Floats:
        """Estimate the further pulls that each arm needs if the means stay as they are, or give NaN.

        By default, the counts of the needed arms grow until none is needed. The rule is of no other use after that.

        Args:
            seen: The `counts`, `means` and `variances` of one episode.
            picks: The answer.
            blocking: For each arm, whether it holds up that answer.
        """
        counts = seen.counts.copy()
        for _ in range(_FORECAST_STEPS):
            needed = self.review_one(seen._replace(counts=counts)).needed & (counts > 0)
            if not needed.any():
                break
            counts[needed] += np.ceil(_FORECAST_GROWTH * counts[needed]).astype(np.int64)
        return np.where(needed, np.nan, counts - seen.counts)


def mixture_guarantee(problem: Problem) -> Guarantee:
    """Return the guarantee of a rule that is built on the mixture which suits this noise."""
    return PROVED if problem.sigma is not None else student_guarantee(problem)


def student_guarantee(problem: Problem) -> Guarantee:
    return PROVED_GAUSSIAN if is_surely_gaussian(problem) else APPROXIMATE


def least_sampled(arms: Bools, counts: Ints) -> Ints:
    """Return the marked arm with the fewest pulls, in each row."""
    return np.where(arms, counts, np.inf).argmin(axis=1)


@lazy_kernel()
def row_of(seen: StatArrays, row: int) -> StatArrays:
    return StatArrays(seen.counts[row], seen.means[row], seen.variances[row], seen.last_sums, None)
