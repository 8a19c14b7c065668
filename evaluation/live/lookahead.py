"""What to buy for `paired-race` when a batch is larger than its move."""

from collections.abc import Iterator

import numpy as np

from bandit_envs.agents.paired.paired_race import PairedRace, next_pulls
from bandit_envs.arms.costs import as_rewards
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.game.cells import Cells
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.certificate import Certificate


class Lookahead:
    """The race's move names a few arms, and its next moves name others, so more of the same would be wasted.

    This plans as the race would if it had seen every told prefix. It only buys cells early, and decides nothing.
    """

    def __init__(self, race: PairedRace, told: ToldRewards, *, minimize: bool) -> None:
        n_arms = race.problem.n_arms
        self._race = race
        self._told = told
        self._minimize = minimize
        self._certificate = Certificate(race.problem)
        self._cells = Cells(n_arms)
        self._means = np.zeros(n_arms)
        self._variances = np.zeros(n_arms)
        self._plan: Iterator[tuple[int, int]] | None = None

    def next_cell(self) -> tuple[int, int] | None:
        """An arm and its pull, which may have been asked for already. None once no cell is likely to be needed."""
        if self._plan is None:
            self._plan = self._planned()
        return next(self._plan, None)

    def forget_plan(self) -> None:
        self._plan = None

    def _planned(self) -> Iterator[tuple[int, int]]:
        seen = self._seen()
        race = self._race
        leaders = self._certificate.leaders(seen, race.tie_order)
        unsettled = self._certificate.unsettled(seen, leaders)
        pulls = seen.counts.tolist()
        for arm in next_pulls(self._certificate, seen, leaders, unsettled, race.n_items, race.tie_order):
            yield arm, pulls[arm]
            pulls[arm] += 1

    def _seen(self) -> StatArrays:
        cells = self._cells
        for arm, prefix in enumerate(self._told.prefixes):
            if len(prefix) > cells.counts[arm]:
                news = np.array(prefix[cells.counts[arm] :])
                news[np.isnan(news)] = np.mean(
                    self._race.problem.bounds or 0
                )  # A lost cell only steers what is bought.
                cells.extend(arm, as_rewards(news, self._race.problem.bounds) if self._minimize else news)
                self._means[arm] = cells.scores(arm).mean()
                self._variances[arm] = cells.scores(arm).var()
        return StatArrays(cells.counts, self._means, self._variances, cells=(cells,))

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_plan": None}
