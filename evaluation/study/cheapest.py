"""Where a study of the cheapest good arm stands. An arm is ruled out once it is shown not to be good."""

from dataclasses import replace

import numpy as np

from bandit_envs.arrays import Floats, as_rewards
from bandit_envs.evaluation.journal.history import History
from bandit_envs.evaluation.journal.settings import Settings
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.evaluation.study.state import Standing, StudyState
from bandit_envs.evaluation.verdict.findings import Findings
from bandit_envs.game.comparisons import highest
from bandit_envs.game.problem import prices_of


class CheapestState(StudyState):
    def standing(self) -> Standing:
        game, prices, rewards = self.game, prices_of(self.problem), self._likely_rewards()
        is_in = (game.unbeaten() & ~self._counted_out(self.settings.epsilon)) | bool(self.objection)
        leaders = None if self.objection else game.picks
        if leaders is None:
            is_known = is_in & ~np.isnan(rewards)
            leaders = self.settings.asked.leaders(self.problem, is_known.astype(int), rewards, game.tie_breaks)
        elif game.is_held_to_delta:
            is_in &= prices >= prices[leaders[0]]
        is_in[leaders] = True
        order = np.lexsort((game.tie_breaks, -rewards, ~is_in, np.arange(len(prices)) != leaders[0]))
        return Standing(order, leaders, ~is_in)

    def findings(self, *, is_done: bool) -> Findings:
        findings, rewards = super().findings(is_done=is_done), self._likely_rewards()
        top = highest(~findings.ruled_out & ~np.isnan(rewards), rewards, findings.order.argsort())
        return replace(
            findings,
            cells=findings.cells and findings.cells._replace(tied=[]),  # A tie for the highest mean is in nobody's way.
            likely_means=self._mirrored(rewards),
            seems_best=int(top),
        )

    def _likely_rewards(self) -> Floats:
        """A mean over chosen items is biased, so there the race's forecast stands in. It is NaN without a reward."""
        forecast = self.game.merits()
        if forecast is None:
            return self._mirrored(self.told.prefix_means())
        return np.where(self.told.counts(), forecast, np.nan)

    def _mirrored(self, means: Floats) -> Floats:
        return as_rewards(means, self.settings.bounds) if self.settings.minimize else means


def state_of(settings: Settings, entrant: Entrant | None, history: History) -> StudyState:
    return (CheapestState if settings.asked.takes("slack") else StudyState)(settings, entrant, history)
