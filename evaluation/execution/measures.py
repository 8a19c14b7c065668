"""What is recorded about an episode. Only here, after it has ended, are its samples compared with the true means.

`Row` declares the stored columns, and docs/stored-formats.md says what each means.
"""

from typing import Annotated, NamedTuple, cast, get_type_hints

import numpy as np

from bandit_envs.arrays import Floats, Ints, picked
from bandit_envs.episodes.checkpoints import WatchedGame, regrets_at_checkpoints
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.episodes.simulated import EpisodeResult, SimulatedGame
from bandit_envs.evaluation.lower_bounds import bounds_of, has_lower_bound
from bandit_envs.game.design import SharedItems
from bandit_envs.game.problem import Problem, spent_on

ALLOCATION_DTYPE = "<f4"
CURVE_DTYPE = "<f8"
Finished = tuple[SimulatedGame, float]  # This is a game that is over, and the CPU seconds that playing it took.
_RANK_BINS = 20
_RANK_BINS_ON_ITEMS = 250  # These bins are the rows of the picture of the cells paid.


class Column(NamedTuple):
    sql: str
    dtype: type | str | None  # This is its type in a DataFrame, and None leaves that to pandas.


class Row(NamedTuple):
    """One episode. The fields with a default are a question's own measures of the answer."""

    episode: Annotated[int, Column("INTEGER NOT NULL", np.int64)]
    samples: Annotated[int, Column("INTEGER NOT NULL", np.int64)]
    spent: Annotated[float | None, Column("REAL", float)]
    outcome: Annotated[str, Column("TEXT NOT NULL", None)]
    answer: Annotated[int | str | None, Column("", object)]  # With no type, SQLite keeps the name "7" as text.
    regret: Annotated[float, Column("REAL NOT NULL", float)]
    loss: Annotated[float, Column("REAL NOT NULL", float)]
    max_pulls: Annotated[int, Column("INTEGER NOT NULL", np.int64)]
    allocation: Annotated[bytes | None, Column("BLOB", object)]
    gap: Annotated[float | None, Column("REAL", float)]
    h1: Annotated[float | None, Column("REAL", float)]
    lower_bound: Annotated[float | None, Column("REAL", float)]
    rounds: Annotated[int | None, Column("INTEGER", "Int64")]
    curve: Annotated[bytes | None, Column("BLOB", object)]
    seconds: Annotated[float | None, Column("REAL", float)]
    precision: Annotated[float | None, Column("REAL", float)] = None
    shortfall: Annotated[float | None, Column("REAL", float)] = None


COLUMNS: dict[str, Column] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Row, include_extras=True).items()
}
ANSWER_MEASURES = tuple(Row._field_defaults)


def rank_edges(problem: Problem) -> Ints:
    """Return the edges of the bins of true rank in which pulls are recorded. With many arms they grow geometrically."""
    bins = _RANK_BINS_ON_ITEMS if isinstance(problem.design, SharedItems) else _RANK_BINS
    if problem.n_arms <= bins:
        return np.arange(problem.n_arms + 1)
    return np.unique(np.append(0, np.geomspace(1, problem.n_arms, bins).round())).astype(np.int64)


def mean_by_bin(problem: Problem, by_rank: Floats) -> Floats:
    edges = rank_edges(problem)
    return np.add.reduceat(by_rank, edges[:-1]) / np.diff(edges)


class Difficulty(NamedTuple):
    """Three measures of how hard an instance is. Each is NaN where it is not defined."""

    gap: float  # A perfect answer has to resolve this difference of means.
    h1: float
    lower_bound: float


class Measurer:
    def __init__(self, scenario: Scenario, n_checkpoints: int, with_bounds: bool) -> None:
        self._n_checkpoints = n_checkpoints
        self._scenario = scenario
        self._has_bound = with_bounds and has_lower_bound(scenario)
        self._edges = rank_edges(scenario.problem)
        self._fixed_difficulty: Difficulty | None = None

    def rows(self, episodes: range, finished: list[Finished]) -> list[Row]:
        """Return a row for each of these finished games. They are measured together, since that is much faster."""
        if not finished:
            return []
        games = [game for game, _ in finished]
        has_prices = self._scenario.problem.prices is not None
        verdicts = [game.verdict for game in games if game.verdict is not None]
        means = np.array([game.arms.means for game in games])
        counts = np.array([game.tally.counts for game in games])
        max_pulls = counts.max(axis=1).tolist()
        allocations = self._allocations(means, counts)
        answer_measures = self._answer_measures(means, verdicts)
        curves = self._curves(games)
        if has_prices:  # The scenario's prices fit the arms only once the shuffle is undone.
            means = picked(means, np.array([game.arms.identities for game in games]).argsort(axis=1))
        difficulties = self._difficulties(means)
        rows = []
        for place, ((game, seconds), verdict) in enumerate(zip(finished, verdicts, strict=True)):
            difficulty = difficulties[place]
            row = Row(
                episode=episodes[place],
                samples=int(game.stats.total),
                spent=verdict.spent if has_prices else None,
                outcome=verdict.outcome,
                answer=self._answer(game, verdict),
                regret=verdict.regret,
                loss=verdict.loss,
                max_pulls=max_pulls[place],
                allocation=allocations[place],
                gap=difficulty.gap,
                h1=difficulty.h1,
                lower_bound=difficulty.lower_bound,
                rounds=game.progress.rounds,
                curve=curves[place],
                seconds=seconds,
                **{name: values[place] for name, values in answer_measures.items()},
            )
            rows.append(row)
        return rows

    def _allocations(self, means: Floats, counts: Ints) -> list[bytes | None]:
        """Pack each game's pulls in the bins of true rank into bytes. With one arm, they would say nothing."""
        if self._scenario.problem.n_arms == 1:
            return [None] * len(counts)
        by_rank = picked(counts, np.argsort(-means, axis=1))
        by_bin = np.add.reduceat(by_rank, self._edges[:-1], axis=1)
        return [pulls.tobytes() for pulls in by_bin.astype(ALLOCATION_DTYPE)]

    def _curves(self, games: list[SimulatedGame]) -> list[bytes | None]:
        if not self._n_checkpoints:
            return [None] * len(games)
        regrets = regrets_at_checkpoints(cast(list[WatchedGame], games), self._n_checkpoints)
        return [curve.tobytes() for curve in regrets.astype(CURVE_DTYPE)]

    def _answer_measures(self, means: Floats, verdicts: list[EpisodeResult]) -> dict[str, list[float]]:
        scenario = self._scenario
        picks = np.array([verdict.picks for verdict in verdicts])
        measures = scenario.question.answer_measures(scenario.problem, means, picks, scenario.rounding)
        return {name: measures[name].tolist() for name in ANSWER_MEASURES if name in measures}

    def _answer(self, game: SimulatedGame, verdict: EpisodeResult) -> int | str | None:
        if verdict.outcome == "undecided":
            return None
        encoding = self._scenario.question.encoding
        return encoding.stored(encoding.describe(verdict.picks, game.arms.identities, self._scenario.names))

    def _difficulties(self, means: Floats) -> list[Difficulty]:
        fixed = self._scenario.instance.fixed
        if fixed is None:
            return _difficulties_of(self._scenario, means, self._has_bound)
        if self._fixed_difficulty is None:
            # The shuffled means would not do, since their sums round differently in each episode.
            (self._fixed_difficulty,) = _difficulties_of(self._scenario, fixed[None], self._has_bound)
        return [self._fixed_difficulty] * len(means)


def _difficulties_of(scenario: Scenario, means: Floats, has_bound: bool) -> list[Difficulty]:
    gaps = [scenario.question.margin(scenario.problem, row) for row in means]
    bounds = np.full(len(means), np.nan)
    if has_bound:
        bounds = spent_on(scenario.problem, bounds_of(scenario, means, np.array(gaps)).pulls)
    # H1 is a measure of unrelated arms.
    has_h1 = scenario.problem.design.is_independent and scenario.problem.features is None
    return [
        Difficulty(
            gap=gap if gap < np.inf else np.nan,
            h1=scenario.question.complexity(row) if has_h1 and scenario.rounding < gap < np.inf else np.nan,
            lower_bound=bound if bound < np.inf and gap < np.inf else np.nan,
        )
        for row, gap, bound in zip(means, gaps, bounds.tolist(), strict=True)
    ]
