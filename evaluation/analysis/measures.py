"""What is recorded about an episode. Only here, after it has ended, are samples set beside the truth."""

import json
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats, Ints
from bandit_envs.evaluation.analysis.lower_bounds import fewest_pulls, has_lower_bound
from bandit_envs.game.scenario import Scenario
from bandit_envs.game.simulated import SimulatedGame
from bandit_envs.questions.question import picked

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
        precision, shortfall = self._top_k(means, order, np.array([verdict.picks for verdict in verdicts]))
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
        answer = self._scenario.question.describe(picks, game.arms.identities, self._scenario.names)
        if self._scenario.question.fixed_budget:
            answer.sort()  # a set
        return json.dumps(answer, ensure_ascii=False) if isinstance(answer, list) else answer

    def _difficulty(self, means: Floats) -> tuple[float, float, float]:
        """The gap to resolve, H1 and the lower bound."""
        if self._fixed_difficulty is not None:
            return self._fixed_difficulty
        scenario, fixed = self._scenario, self._scenario.instance.fixed
        means = means if fixed is None else fixed  # not the shuffled ones, whose sums would round by episode
        gap = scenario.question.margin(scenario.problem, means)
        h1 = np.nan
        if scenario.problem.question == "best_arm" and scenario.rounding < gap < np.inf:
            h1 = float(((means.max() - means[means < means.max()]) ** -2.0).sum())
        bound = fewest_pulls(scenario, means) if has_lower_bound(scenario) else np.nan
        difficulty = (gap if gap < np.inf else np.nan, h1, bound if 0 < bound < np.inf else np.nan)
        self._fixed_difficulty = None if fixed is None else difficulty
        return difficulty

    def _top_k(self, means: Floats, order: Ints, picks: Ints) -> tuple[list[Any], list[Any]]:
        """The share of the picks that belong in some true top k, and how far the worst is below the k-th best."""
        if self._scenario.problem.question != "top_k":
            return [None] * len(means), [None] * len(means)
        k = self._scenario.problem.k
        rounding = self._scenario.rounding
        border, chosen = picked(means, order[:, k - 1 : k]), picked(means, picks)
        places_for_ties = k - (means > border + rounding).sum(axis=1)
        tied = np.minimum((np.abs(chosen - border) <= rounding).sum(axis=1), places_for_ties)
        hits = (chosen > border + rounding).sum(axis=1) + tied
        return (hits / k).tolist(), np.maximum(border[:, 0] - chosen.min(axis=1), 0.0).tolist()
