"""A simulated game knows its arms' means, so it can score the answer."""

from typing import NamedTuple

from numpy.random import Generator

from bandit_envs.arms.draws import SimulatedArms
from bandit_envs.arrays import Ints
from bandit_envs.episodes.game import Game
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.game.problem import risk_of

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
        self.verdict: EpisodeResult | None = None

    def finish(self, picks: Ints | None) -> None:
        super().finish(picks)
        is_decided = picks is not None
        if picks is None:
            picks = self._best_guess()
        correct, regret, loss = self.question.verdict(
            self.problem, self.arms.means[None], picks[None], is_decided, self.scenario.rounding
        )
        outcome = CORRECT if correct[0] else WRONG
        spent = self.spent
        self.verdict = EpisodeResult(
            outcome=OUTCOMES[outcome if is_decided else UNDECIDED],
            regret=float(regret[0]),
            loss=float(loss[0]),
            picks=picks,
            spent=spent,
            risk=risk_of(self.problem, float(loss[0]), spent),
        )

    def recommendation(self) -> Ints:
        assert self.recommend is not None
        return self.question.encoding.picks(self.problem, self.recommend(self.stats))

    def _best_guess(self) -> Ints:
        # Means over chosen items are biased, so there too the agent knows better.
        if (self.problem.fixed_budget or self.named_cells) and self.recommend is not None:
            return self.recommendation()
        tie_breaks = self.rng.random(self.problem.n_arms)
        return self.question.leaders(self.problem, self.tally.counts, self.tally.means, tie_breaks)
