"""A simulated game knows its arms' means, so it can score the answer."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.arms.draws import SimulatedArms
from bandit_envs.arrays import Ints
from bandit_envs.episodes.game import Game
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.game.problem import risk_of, spent_on

OUTCOMES = ("undecided", "wrong", "correct")
UNDECIDED, WRONG, CORRECT = range(3)


class EpisodeResult(NamedTuple):
    outcome: str
    regret: float
    loss: float
    picks: Ints  # These are the answer or, if undecided, the best guess.
    spent: float
    risk: float  # This is the loss plus the cost of what was spent.


class SimulatedGame(Game):
    arms: SimulatedArms

    def __init__(self, scenario: Scenario, rng: Generator, *, shuffle: bool) -> None:
        means, identities = scenario.instance.draw(rng, 1, shuffle)
        memory = scenario.new_memory(rng, 1)
        arms = SimulatedArms(scenario.rewards.source, means[0], identities[0], memory[0], scenario.scale)
        problem = scenario.problem_in_order(arms.identities, memory[0])
        super().__init__(problem, arms, rng, compiles=scenario.rewards.compiles)
        self.scenario = scenario
        self._scored_picks: Ints | None = None
        self._verdict: EpisodeResult | None = None

    @property
    def verdict(self) -> EpisodeResult | None:
        """How the episode ended, or None if it has not."""
        if self._verdict is None and self._scored_picks is not None:
            _score([self])
        return self._verdict

    def finish(self, picks: Ints | None) -> None:
        super().finish(picks)
        self._scored_picks = self._best_guess() if picks is None else picks.copy()
        self._verdict = None

    def recommendation(self) -> Ints:
        assert self.recommend is not None
        return self.question.encoding.picks(self.problem, self.recommend(self.stats))

    def _best_guess(self) -> Ints:
        # Means over chosen items are biased, so there too the agent knows better.
        if (self.problem.fixed_budget or self.named_cells) and self.recommend is not None:
            return self.recommendation()
        tie_breaks = self.rng.random(self.problem.n_arms)
        return self.question.leaders(self.problem, self.tally.counts, self.tally.means, tie_breaks)


def score_together(games: Sequence[SimulatedGame]) -> None:
    """Work out the verdicts of one scenario's finished games, which is much faster than asking each for its own."""
    alike = defaultdict(list)
    for game in games:
        alike[id(game.problem), game.picks is None].append(game)
    for group in alike.values():
        _score(group)


def _score(games: list[SimulatedGame]) -> None:
    """Score games that have one problem, and that are all decided or all undecided."""
    first = games[0]
    problem, is_decided = first.problem, first.picks is not None
    means = np.array([game.arms.means for game in games])
    picks = np.array([game._scored_picks for game in games])
    correct, regrets, losses = first.question.verdict(problem, means, picks, is_decided, first.scenario.rounding)
    spent = spent_on(problem, np.array([game.tally.counts for game in games]))
    columns = (correct.tolist(), regrets.tolist(), losses.tolist(), picks, spent.tolist())
    for game, is_correct, regret, loss, own_picks, paid in zip(games, *columns, strict=True):
        outcome = OUTCOMES[(CORRECT if is_correct else WRONG) if is_decided else UNDECIDED]
        game._verdict = EpisodeResult(
            outcome, float(regret), float(loss), own_picks, paid, risk_of(problem, loss, paid)
        )
