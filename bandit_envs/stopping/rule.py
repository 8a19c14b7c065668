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
    """With a row for each episode."""

    picks: Ints  # These are the answer, if one stopped now.
    needed: Bools  # These arms' samples could complete the proof. Once it is complete, there are none.


class StoppingRule(ABC):
    """A test that holds however the arms were chosen and however often one looks. Only `review` must be written.

    One object follows a number of `episodes`. With `late`, it must also hold where an arm's count depends on rewards
    that have not been seen yet, as in a live study.
    """

    guarantee: Guarantee = PROVED

    def __init__(self, problem: Problem, episodes: int = 1, *, late: bool = False) -> None:
        check_assumptions(self.guarantee, problem)
        self.problem = problem

    def restart(self, rows: Ints) -> None:  # noqa: B027
        """Forget what was proved in these episodes, if the rule keeps anything."""

    @abstractmethod
    def review(self, rows: Ints, seen: StatArrays, tie_breaks: Floats) -> Review:
        """`seen` and `tie_breaks` have a row for each of the episodes `rows`."""

    def review_one(self, seen: StatArrays, tie_breaks: Floats | None = None) -> Review:
        """Without a row for the episode. By default, an arm that is level with a threshold counts as below."""
        as_a_row = StatArrays(seen.counts[None], seen.means[None], seen.variances[None], cells=seen.cells)
        breaks = np.ones(as_a_row.means.shape) if tie_breaks is None else tie_breaks[None]
        picks, needed = self.review(np.zeros(1, np.int64), as_a_row, breaks)
        return Review(picks[0], needed[0])

    def check(self, seen: StatArrays, total: int, tie_order: Ints) -> tuple[Ints, int | None]:
        """The answer, and an arm that holds up its proof, or None. It is called after every move."""
        picks, needed = self.review_one(seen, tie_order.argsort() / len(tie_order))
        if not needed.any():
            return picks, None
        return picks, int(least_sampled(needed[None], seen.counts[None])[0])

    def use_plain_ratio(self, level: float) -> None:
        """From now on, only ask that each generalised log likelihood ratio reaches `level`. That proves nothing."""
        raise Refusal("this problem has no likelihood ratio to hold to a threshold; leave threshold out")

    def ruled_out(self, seen: StatArrays) -> Bools:
        """The arms that are proved to be in no perfect answer."""
        return np.zeros(self.problem.n_arms, bool)

    def possible_leads(self, seen: StatArrays, picks: Ints) -> Floats:
        """For each arm, the least epsilon at which it would not hold up this answer. NaN if the rule cannot say."""
        return np.full(self.problem.n_arms, np.nan)

    def more_samples(self, seen: StatArrays, picks: Ints, blocking: Bools) -> Floats:
        """Roughly what each arm needs until the `blocking` ones give way, if the means stay. NaN if it cannot say.

        By default, the counts of the needed arms grow until none is. The rule is of no other use after that.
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


from bandit_envs.questions.registry import proved_rule as proved_rule  # moved  # noqa: E402
