"""A wrapper whose action is a bet on the sign of a mean. It answers by itself, so every policy keeps delta."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.game.comparisons import ABOVE, BELOW
from bandit_envs.game.guarantee import PROVED_BOUNDED
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption, WrongQuestion
from bandit_envs.jit import hot_kernel, kernel
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.questions.threshold import MeanSign
from bandit_envs.stopping.mixture import COMPONENTS, STAKES, WEIGHTS, SignBets, bet, payoff_of, sign_bets
from bandit_envs.stopping.rule import Review
from bandit_envs.vector import Charges
from bandit_envs.wrappers.base import Endings
from bandit_envs.wrappers.estimates import LIMIT, Features
from bandit_envs.wrappers.sampling import SamplingWrapper
from bandit_envs.wrappers.stack import EitherEnv

MOST_STAKE = float(STAKES[0])
LADDER_SHARE = 0.1  # This share of each gambler's money bets as `betting-test` does, so that no policy can stall.
_N_FEATURES = 4
_NOBODY = -1
_LARGEST_ROUNDING = 1e-3  # This is a share of the bounds' width.


class _Gamblers(NamedTuple):
    """This sampler pulls until its step is over or a gambler has won. Each array has a row for each episode."""

    bets: SignBets
    goal: float
    stakes: Floats  # These are the policy's, for each side.
    wealth: Floats  # Each side has made this of 1 at those stakes.
    ladders: Floats  # Each side has the wealth of each component of `betting-test`.
    settled: Floats  # The bets so far were on this many rewards, with this sum.
    until: Ints  # The step ends at this many pulls.
    winners: Ints

    def next_pull(self, row: int, counts: Ints, means: Floats) -> tuple[int, int]:
        if counts[0] > self.settled[row, 0]:
            _settle(self, row, counts[0], counts[0] * means[0])
        return 0, int(self.winners[row] == _NOBODY and counts[0] < self.until[row])


@kernel
def _settle(gamblers: _Gamblers, row: int, pulls: int, total: float) -> None:
    high, low = gamblers.bets.worst
    reward = (total - gamblers.settled[row, 1]) / (pulls - gamblers.settled[row, 0])
    reward = min(max(reward, low), high)  # Rounding must not let a gambler lose more than the stake.
    gamblers.settled[row, 0] = pulls
    gamblers.settled[row, 1] = total
    for side in range(2):
        payoff = payoff_of(gamblers.bets, side, reward)
        gamblers.wealth[row, side] *= 1 + gamblers.stakes[row, side] * payoff
        ladder = bet(gamblers.ladders[row, side], payoff)
        if (1 - LADDER_SHARE) * gamblers.wealth[row, side] + LADDER_SHARE * ladder >= gamblers.goal:
            gamblers.winners[row] = side


class Bet(SamplingWrapper):
    """The action sets the stakes of two gamblers, who bet on "above" and on "below". The first to reach 1 / delta wins.

    Whatever the policy, the answer is wrong with probability at most delta, if the rewards are independent and lie
    within the problem's bounds. An episode whose budget ends first is undecided. The proof is in
    docs/proofs.md.

    An action is two numbers from -1 to 1, for the side that leads and for the other. The number a stakes the share
    0.9 * 8 ** (a - 1) of that side's wealth on each pull of the step. The reward is minus a hundredth of the pulls that
    the stake wastes, beside the best stake for the true mean, times any price. The harness hides it. Near a
    tie that reward is huge, so train on means that keep a distance from the threshold, as the default ones do.

    After n pulls, the observation holds ln(n + 1) / 2 - 1.5, the z-score up to 5 minus 1, and each side's ln(wealth) /
    ln(1 / delta), which is at least -3. The side that leads comes first.

    Args:
        env: MeanSign-v0 or its vector env, with bounded rewards. It may be wrapped.
        growth: A step adds this share to the pulls so far, and at least one.

    Raises:
        ValueError: If the rewards have no bounds. In play: if a bet is NaN.

    Example:
        >>> import gymnasium as gym
        >>> from bandit_envs.wrappers import Bet
        >>> env = Bet(gym.make("MeanSign-v0", means=1.0))
        >>> _ = env.reset(seed=0)
        >>> [env.step([1, -1])[4].get("outcome") for _ in range(5)]
        [None, None, None, None, 'correct']
    """

    def __init__(self, env: EitherEnv, growth: float = 0.1) -> None:
        super().__init__(env, growth, _N_FEATURES)
        self.guarantee = PROVED_BOUNDED
        self.action_space = gym.spaces.Box(-1, 1, (2,), np.float32)
        count = self._n_rows
        self._sampler: _Gamblers = _Gamblers(
            bets=_checked_bets(self.problem),
            goal=1 / self.problem.delta,
            stakes=np.zeros((count, 2)),
            wealth=np.ones((count, 2)),
            ladders=np.zeros((count, 2, COMPONENTS)),
            settled=np.zeros((count, 2)),
            until=np.zeros(count, np.int64),
            winners=np.zeros(count, np.int64),
        )
        # A side without reach is right for every possible mean, so it has won from the start.
        self._first_winner = next((side for side in (BELOW, ABOVE) if self._sampler.bets.reach[side] <= 0), _NOBODY)

    def _restart(self, rows: Ints) -> None:
        gamblers = self._sampler
        gamblers.wealth[rows] = 1.0
        gamblers.ladders[rows] = WEIGHTS
        gamblers.settled[rows] = np.inf  # No reward counts until a stake has been set.
        gamblers.until[rows] = 0
        gamblers.winners[rows] = self._first_winner

    def _begin(self, actions: Any) -> None:
        seen = self._adapter.view().seen
        levels = _checked_levels(actions, self._n_rows)
        _place(self._sampler, levels, seen.counts, seen.means, self.problem.threshold, self.growth)

    def _ends(self) -> Bools:
        has_won: Bools = self._sampler.winners != _NOBODY
        return has_won

    def _review(self, rows: Ints, view: EpisodeView) -> Review:
        winners = self._sampler.winners[rows, None]
        return Review(np.maximum(winners, 0), needed=winners == _NOBODY)

    def _stop(self, rows: Ints) -> Endings:
        review = self._adapter.review
        return Endings(rows, review.picks[rows], decided=~review.needed[rows, 0])

    def _rewards(self, charges: Charges, endings: Endings | None) -> Floats:
        waste = np.empty(self._n_rows)
        _waste(self._sampler.bets, self._sampler.stakes, self._adapter.true_means, self.problem.threshold, waste)
        return 0.0 - charges * waste / 100

    def _observations(self, view: EpisodeView) -> Features:
        gamblers = self._sampler
        seen = view.seen
        features = np.empty((len(seen.counts), _N_FEATURES), np.float32)
        wealth = gamblers.wealth[view.rows]
        _describe(seen.counts, seen.means, wealth, gamblers.bets.worst, self.problem.threshold, gamblers.goal, features)
        return features


def _checked_bets(problem: Problem) -> SignBets:
    question = QUESTIONS[problem.question]
    if not isinstance(question, MeanSign):
        raise WrongQuestion(f"Bet wraps {MeanSign.env_id}, not {question.env_id}; Shield proves the other questions")
    if problem.bounds is None:
        raise UnmetAssumption(
            "Bet needs bounded rewards, since one reward could otherwise cost a gambler more than the stake; use "
            "Bernoulli rewards, a table or a simulator with bounds, or else Shield"
        )
    low, high = problem.bounds
    if problem.budget * math.ulp(max(-low, high)) > _LARGEST_ROUNDING * (high - low):
        raise ValueError(
            f"Bet cannot work out single rewards from the mean of {problem.budget:,} between {low:g} and {high:g}: "
            "subtract the rewards' offset, or give a smaller budget"
        )
    return sign_bets(problem)


def _checked_levels(actions: Any, count: int) -> Floats:
    levels = np.asarray(actions)
    if levels.shape != (count, 2) or levels.dtype.kind not in "iuf":
        copies = f" for each of the {count} copies" if count > 1 else ""
        raise ValueError(f"a bet is two numbers from -1 to 1{copies}, not {np.squeeze(levels)!r}")
    if np.isnan(levels).any():
        raise ValueError("a bet is NaN, and must be two numbers from -1 to 1; the policy's training may have diverged")
    return np.array(levels, np.float64, order="C")


@kernel
def _leading_side(pulls: int, mean: float, threshold: float) -> int:
    return BELOW if pulls > 0 and mean < threshold else ABOVE


@hot_kernel
def _place(gamblers: _Gamblers, levels: Floats, counts: Ints, means: Floats, threshold: float, growth: float) -> None:
    for row in range(len(levels)):
        pulls = counts[row, 0]
        leading = _leading_side(pulls, means[row, 0], threshold)
        for place in range(2):
            level = min(max(levels[row, place], -1.0), 1.0)
            gamblers.stakes[row, leading ^ place] = MOST_STAKE * 8.0 ** (level - 1)
        gamblers.settled[row, 0] = pulls
        gamblers.settled[row, 1] = pulls * means[row, 0]
        gamblers.until[row] = pulls + max(int(growth * pulls), 1)


@hot_kernel
def _describe(
    counts: Ints,
    means: Floats,
    wealth: Floats,
    worst: tuple[float, float],
    threshold: float,
    goal: float,
    features: Features,
) -> None:
    """Fill in the features. Saved models were trained on these, so they must not change."""
    variance = (worst[BELOW] - threshold) * (threshold - worst[ABOVE])
    for row in range(len(counts)):
        pulls = counts[row, 0]
        z = pulls * abs(means[row, 0] - threshold) / math.sqrt(variance * (pulls + 1)) if variance > 0 else 0.0
        leading = _leading_side(pulls, means[row, 0], threshold)
        features[row, 0] = min(0.5 * math.log1p(pulls) - 1.5, LIMIT)
        features[row, 1] = min(z, 5.0) - 1
        for place in range(2):
            progress = math.log(max(wealth[row, leading ^ place], 1e-300)) / math.log(goal)
            features[row, 2 + place] = min(max(progress, -3.0), LIMIT)


@hot_kernel
def _waste(bets: SignBets, stakes: Floats, true_means: Floats, threshold: float, waste: Floats) -> None:
    """Fill in the share of the best growth that the true side's stake forgoes, were all rewards at the bounds."""
    width = bets.worst[BELOW] - bets.worst[ABOVE]
    for row in range(len(waste)):
        side = ABOVE if true_means[row, 0] > threshold else BELOW
        chance = abs(true_means[row, 0] - bets.worst[side]) / width
        fair = bets.reach[side] / width
        waste[row] = 1.0
        if 0 < fair < chance:
            best = _growth(min((chance - fair) / (1 - fair), MOST_STAKE), chance, fair)
            waste[row] -= _growth(stakes[row, side], chance, fair) / best if best > 0 else 0.0


@kernel
def _growth(stake: float, chance: float, fair: float) -> float:
    """Return the expected log growth of a bet that wins with this chance, and would be fair at the other."""
    return chance * math.log1p(stake * (1 / fair - 1)) + (1 - chance) * math.log1p(-stake)
