"""Playing a policy of any library, which is given as a function from observations to scores."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.learned.encoders import Observations
from bandit_envs.agents.learned.interface import Interface, View
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.actions import ANSWERED, EXHAUSTED, PULLED, REPEATED, SPENT, advance
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.stats import STATISTICS, StatArrays, Stats
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.base import draw_tie_breaks

Score = Callable[[Observations], Floats]  # logits or action values, a row for each observation


class PolicyPlayer:
    """Plays one episode for each generator, and asks the policy once for all of them.

    It takes the output with the best score or, unless `deterministic`, draws one from their softmax. With `uses_masks`
    it chooses among the useful outputs only, as it always does under a shield.
    """

    def __init__(
        self, score: Score, interface: Interface, rngs: list[Generator], *, deterministic: bool, uses_masks: bool
    ) -> None:
        problem = interface.problem
        wrapping = interface.wrapping
        count = len(rngs)
        self._score = score
        self._interface = interface
        self._rngs = rngs
        self._deterministic = deterministic
        self._uses_masks = uses_masks or wrapping.shield
        self._problem = problem
        self._encoding = QUESTIONS[problem.question].encoding
        # Without a shield it stops where its training did.
        self._horizon = problem.budget if wrapping.shield else min(problem.budget, wrapping.horizon)
        # A policy that makes its own picks needs the state that the environment would keep.
        self._picks_itself = wrapping.answers == "picks"
        self._counters = np.zeros((count, 2), np.int64)
        self._picks = np.zeros((count, problem.k), np.int64)
        self._chosen = np.zeros((count, self._encoding.n_choices(problem)))
        tie_breaks = np.vstack([draw_tie_breaks(rng, 1, problem.n_arms) for rng in rngs])
        interface.restart(np.arange(count), tie_breaks)

    def act_many(self, episodes: list[int], stats: list[Stats]) -> list[Move]:
        """The next move in each of these episodes, which are numbered as the generators are."""
        moves: dict[int, Move] = {}
        waiting = dict(zip(episodes, stats, strict=True))
        while waiting:  # a pick is no move, so the policy may be asked again
            moves |= self._step(waiting)
            waiting = {episode: each for episode, each in waiting.items() if episode not in moves}
        return [moves[episode] for episode in episodes]

    def _step(self, stats: dict[int, Stats]) -> dict[int, Move]:
        """Take one action in each episode. Returns the moves that come of them."""
        episodes = np.array(list(stats))
        counts, means, variances = (np.array([getattr(each, key) for each in stats.values()]) for key in STATISTICS)
        seen = StatArrays(counts, means, variances)
        view = self._interface.look(episodes, seen, self._chosen[episodes] if self._picks_itself else None)
        actions, sizes = self._interface.moves(view, self._outputs(view, episodes))
        moves = {}
        for row, (episode, action, size) in enumerate(zip(stats, actions.tolist(), sizes.tolist(), strict=True)):
            total = stats[episode].total
            if not self._picks_itself:
                moves[episode] = self._pull_or_stop(view, row, action, size, total)
            elif (move := self._pull_or_pick(episode, action, size, total)) is not None:
                moves[episode] = move
        return moves

    def _outputs(self, view: View, episodes: Ints) -> Ints:
        scores = self._score(view.observations)
        if not self._deterministic:  # the Gumbel-max trick
            scores = scores + [self._rngs[episode].gumbel(size=scores.shape[1]) for episode in episodes]
        if self._uses_masks:
            scores = np.where(view.masks, scores, -np.inf)
        return scores.argmax(axis=1)

    def _pull_or_stop(self, view: View, row: int, action: int, size: int, total: int) -> Move:
        if action < self._problem.n_arms and total < self._horizon:
            return Pull(action, min(size, self._horizon - total))
        if view.review.needed[row].any():
            return Pull(0)  # past the budget, which is undecided
        return Answer(self._encoding.choice(view.review.picks[row]))

    def _pull_or_pick(self, episode: int, action: int, size: int, total: int) -> Move | None:
        problem = self._problem
        counters = self._counters[episode]
        picks = self._picks[episode]
        chosen = self._chosen[episode]
        counters[SPENT] = max(counters[SPENT], total)
        event, units = advance(
            action, size, problem.n_arms, problem.budget, self._encoding.is_submitted, counters, chosen, picks
        )
        is_stuck = event == REPEATED and self._deterministic  # it would repeat that pick until the end
        if event == EXHAUSTED or is_stuck:
            return Pull(0, problem.budget - total + 1)
        if event == ANSWERED:
            return Answer(self._encoding.choice(picks))
        return Pull(action, units) if event == PULLED else None
