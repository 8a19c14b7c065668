"""What is recorded about an episode. Only here, after it has ended, are samples set beside the truth."""

from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints, picked
from bandit_envs.evaluation.analysis.lower_bounds import fewest_pulls, has_lower_bound
from bandit_envs.game.scenario import Scenario
from bandit_envs.game.simulated import SimulatedGame

# docs/stored-formats.md says what each means.
COLUMNS = (
    "episode", "samples", "outcome", "answer", "regret", "loss", "max_pulls",
    "gap", "h1", "lower_bound", "precision", "shortfall", "allocation",
)  # fmt: skip
_RANK_BINS = 20


def rank_edges(n_arms: int) -> Ints:
    """Bins of true rank, counted from 0, in which pulls are recorded: one an arm, or growing geometrically."""
    if n_arms <= _RANK_BINS:
        return np.arange(n_arms + 1)
    return np.unique(np.append(0, np.geomspace(1, n_arms, _RANK_BINS).round())).astype(np.int64)


class Measurer:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._edges = scenario, rank_edges(scenario.problem.n_arms)
        self._fixed_difficulty: tuple[float, float, float] | None = None

    def rows(self, episodes: range, games: list[SimulatedGame]) -> list[tuple[Any, ...]]:
        if not games:
            return []
        means, counts = np.array([game.arms.means for game in games]), np.array([game.tally.counts for game in games])
        verdicts = [game.verdict for game in games if game.verdict is not None]
        order = np.argsort(-means, axis=1)
        by_rank = np.add.reduceat(picked(counts, order), self._edges[:-1], axis=1).astype("<f4")
        picks = np.array([verdict.picks for verdict in verdicts])
        own = self._scenario.question.answer_measures(self._scenario.problem, means, picks, self._scenario.rounding)
        precision, shortfall = (
            own[name].tolist() if name in own else [None] * len(games) for name in ("precision", "shortfall")
        )
        return [
            (
                episode, int(game.stats.total), verdict.outcome, self._answer(game, verdict.outcome, verdict.picks),
                verdict.regret, verdict.loss, most, *self._difficulty(game.arms.means), hits, short,
                pulls.tobytes() if len(pulls) > 1 else None,
            )
            for episode, game, verdict, most, hits, short, pulls in zip(
                episodes, games, verdicts, counts.max(axis=1).tolist(), precision, shortfall, by_rank, strict=False
            )
        ]  # fmt: skip

    def _answer(self, game: SimulatedGame, outcome: str, picks: Ints) -> Any:
        if outcome == "undecided":
            return None
        encoding = self._scenario.question.encoding
        return encoding.stored(encoding.describe(picks, game.arms.identities, self._scenario.names))

    def _difficulty(self, means: Floats) -> tuple[float, float, float]:
        """The gap to resolve, H1 and the lower bound."""
        if self._fixed_difficulty is not None:
            return self._fixed_difficulty
        scenario, fixed = self._scenario, self._scenario.instance.fixed
        means = means if fixed is None else fixed  # not the shuffled ones, whose sums would round by episode
        gap = scenario.question.margin(scenario.problem, means)
        h1 = np.nan
        if scenario.rounding < gap < np.inf:
            h1 = scenario.question.complexity(means)
        bound = fewest_pulls(scenario, means) if has_lower_bound(scenario) else np.nan
        difficulty = (gap if gap < np.inf else np.nan, h1, bound if 0 < bound < np.inf else np.nan)
        self._fixed_difficulty = None if fixed is None else difficulty
        return difficulty
