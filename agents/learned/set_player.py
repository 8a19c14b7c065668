"""A set network's play at any size, which needs no wrappers."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Playable
from bandit_envs.agents.learned.set_network import Array, Weights
from bandit_envs.agents.learned.wrapping import Wrapping
from bandit_envs.agents.policies.agent import LEARNED
from bandit_envs.arrays import Ints, picked
from bandit_envs.episodes.actions import EpisodeView
from bandit_envs.game.comparisons import draw_tie_breaks
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, stacked
from bandit_envs.questions.registry import QUESTIONS, proved_rule
from bandit_envs.wrappers.arm_features import ArmEncoder, horizon_of
from bandit_envs.wrappers.batches import batch_sizes
from bandit_envs.wrappers.estimates import leaders_of
from bandit_envs.wrappers.stopping import shield_masks

_ARMS_FOR_EACH_PULLED = 64  # A move pulls one arm in this many, so that a pull's time does not grow with the arms.
_GROWTH = 0.05  # Training needs short episodes, and play gains from finer batches.
_BLOCK = 4000  # One pass takes this many arms, over all its episodes, so that it stays in the cache.


class SetPlayer:
    """This class plays one batch of episodes, with one for each generator."""

    def __init__(self, weights: Weights, wrapping: Wrapping, problem: Problem, rngs: list[Generator]) -> None:
        self.problem = problem
        self._weights = weights
        self._rule = proved_rule(problem, len(rngs)) if wrapping.shield else None
        self.guarantee = self._rule.guarantee if self._rule else LEARNED
        self._horizon = problem.budget if self._rule else horizon_of(problem)
        is_free = problem.fixed_budget and problem.cost == 0
        self._may_stop = wrapping.answers == "stop" and not is_free
        self._encoder = ArmEncoder(problem)
        self._tie_breaks = np.vstack([draw_tie_breaks(rng, 1, problem.n_arms) for rng in rngs])
        self._tie_orders = self._tie_breaks.argsort(axis=1)

    def act(self, stats: Stats) -> Move:
        return self._moves(np.array([0]), [stats])[0]

    def play_many(self, games: Sequence[Playable]) -> None:
        size = max(_BLOCK // self.problem.n_arms, 1)
        while playing := [place for place, game in enumerate(games) if not game.is_over]:
            for first in range(0, len(playing), size):
                places = playing[first : first + size]
                moves = self._moves(np.array(places), [games[place].stats for place in places])
                for place, move in zip(places, moves, strict=True):
                    games[place].play(move)

    def _moves(self, rows: Ints, stats: list[Stats]) -> list[Move]:
        problem = self.problem
        question = QUESTIONS[problem.question]
        seen = stacked(stats)
        tie_breaks = self._tie_breaks[rows]
        review = self._rule.review(rows, seen, tie_breaks) if self._rule else None
        view = EpisodeView(seen, tie_breaks, review, chosen=np.zeros(tie_breaks.shape))
        scores, stops = self._weights.rate(self._encoder.features(view))
        left = self._horizon - seen.counts.sum(axis=1)
        if review is not None:
            is_over = ~review.needed.any(axis=1)
            scores[~shield_masks(seen.counts, review)[:, :-1]] = -np.inf
        else:
            is_over = (left <= 0) | question.needs_no_pulls(problem) | ((stops > 0) & self._may_stop)
        moves = self._pulls(rows, scores, seen.counts, np.maximum(left, 1))  # A pull past the budget ends undecided.
        if is_over.any():
            picks = leaders_of(problem, view, posterior=True) if review is None else review.picks
            for place in np.flatnonzero(is_over):
                moves[place] = Answer(question.encoding.choice(picks[place]))
        return moves

    def _pulls(self, rows: Ints, scores: Array, counts: Ints, left: Ints) -> list[Move]:
        """Pull the arms with the best scores, each in a batch, as far as `left` allows."""
        order = self._tie_orders[rows]
        how_many = max(self.problem.n_arms // _ARMS_FOR_EACH_PULLED, 1)
        arms = picked(order, np.argsort(-picked(scores, order), axis=1, kind="stable")[:, :how_many])
        wanted = batch_sizes(picked(counts, arms), _GROWTH) * (picked(scores, arms) > -np.inf)
        times = np.diff(np.minimum(wanted.cumsum(axis=1), left[:, None]), axis=1, prepend=0)
        if how_many == 1:  # A pull of plain numbers is quicker to play.
            return list(map(Pull, arms[:, 0].tolist(), times[:, 0].tolist()))
        return list(map(Pull, arms, times))
