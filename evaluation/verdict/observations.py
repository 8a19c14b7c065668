"""What was observed of the arms. A table, a log and a running study all come to a verdict as `Observations`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandit_envs.agents.runtime.burn_in import after_burn_in, pulls_for_skewness
from bandit_envs.arms.family import Noise
from bandit_envs.arrays import Bools, Floats, Ints, as_rewards
from bandit_envs.episodes.scenario import make_problem
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.game.comparisons import looks_constant
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays, with_lost_rewards
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.questions.threshold import Threshold
from bandit_envs.stopping.periods import PeriodStats
from bandit_envs.tables.grid import Grid
from bandit_envs.tables.table import Table

_FAR = 1e6  # Further from 0 than this many widths of the noise, sums of rewards lose digits that matter.


class Moments(NamedTuple):
    """Each arm's rewards in a few numbers, in the user's own units. An arm without rewards has a mean of NaN."""

    counts: Ints
    means: Floats
    variances: Floats
    third_moments: Floats

    @property
    def is_constant(self) -> Bools:
        is_flat: Bools = looks_constant(self.means, self.variances)
        return is_flat

    @property
    def skewness(self) -> Floats:
        """It is 0 for an arm that shows no noise."""
        cubed_deviations = self.variances**1.5
        has_noise = (cubed_deviations > 0) & ~self.is_constant
        return np.where(has_noise, self.third_moments, 0.0) / np.where(has_noise, cubed_deviations, 1.0)

    @property
    def trusted_counts(self) -> Ints:
        """From these counts on, the skew rule trusts each arm's variance, if its skewness stays."""
        counts: Ints = np.ceil(pulls_for_skewness(self.skewness)).astype(np.int64)
        return counts

    @property
    def meets_skew_rule(self) -> Bools:
        return (self.counts >= self.trusted_counts) & ~self.is_constant

    def with_lost_rewards(self, lost: Ints, bounds: tuple[float, float], is_high: Bools) -> "Moments":
        counts, means, variances, *_ = with_lost_rewards(
            StatArrays(self.counts, self.means, self.variances), lost, bounds, is_high=is_high
        )
        return Moments(counts, means, variances, self.third_moments)

    def as_seen(self, problem: Problem, *, minimize: bool = False) -> StatArrays:
        """Return what a rule for `as_judged(problem)` may use. Under unknown noise, the skew rule must be met."""
        counts = np.where(self.meets_skew_rule, self.counts, 0) if problem.sigma is None else self.counts
        means = np.where(self.counts == 0, problem.bounds[0] if problem.bounds else 0.0, self.means)
        return StatArrays(counts, as_rewards(means, problem.bounds) if minimize else means, self.variances)


def as_judged(problem: Problem) -> Problem:
    """Where the skew rule is applied beforehand, the Student rule needs no burn-in of its own."""
    return after_burn_in(problem) if problem.sigma is None else problem


def moments_of(table: Table, *, with_skewness: bool) -> Moments:
    """Skewness takes another pass over the table."""
    third_moments = table.third_moments if with_skewness else np.zeros(len(table.names))
    return Moments(table.counts, table.means, table.variances, third_moments)


def moments_of_lists(rewards: list[list[float]]) -> Moments:
    arms = np.repeat(np.arange(len(rewards)), [len(own) for own in rewards])
    table = Table([""] * len(rewards), arms, np.concatenate(rewards), np.ones(len(arms), np.int64))
    return moments_of(table, with_skewness=True)


@dataclass(frozen=True)
class ScoredItems:
    """Arm a has `scores[a]` on the items at `places[a]`, which rise. Without gaps, those are 0, 1, 2, ..."""

    names: list[str]
    items: Sequence[str]  # These are all labels, in a random order that is the same at every look.
    places: list[Ints]
    scores: list[Floats]
    hashes: Floats | None = None  # If the list may grow, each item has its place from this number in [0, 1).

    @cached_property
    def depths(self) -> Ints:
        """Each arm has this many items before its first gap. Only those are a random sample, whatever caused it."""
        return np.array([np.count_nonzero(own == np.arange(len(own))) for own in self.places], np.int64)

    @property
    def prefixes(self) -> list[Floats]:
        return [own[:depth] for own, depth in zip(self.scores, self.depths, strict=True)]

    @cached_property
    def table(self) -> Table:
        arms = np.repeat(np.arange(len(self.names)), [len(own) for own in self.scores])
        weights = np.broadcast_to(np.int64(1), len(arms))
        return Table(self.names, arms, np.concatenate(self.scores), weights)

    def as_grid(self) -> Floats:
        """Return a row for each arm and a column for each item, with NaN for an empty cell."""
        grid = np.full((len(self.names), len(self.items)), np.nan)
        grid[self.table.arms, np.concatenate(self.places)] = self.table.values
        return grid

    def is_filled(self, arm: int, place: int) -> bool:
        own = self.places[arm]
        at = own.searchsorted(place)
        return bool(at < len(own) and own[at] == place)


def in_seeded_order(grid: Grid, seed: int) -> ScoredItems:
    digests = _digests(grid.items, seed)
    order = np.argsort(digests)
    hashes = digests.view(">u8")[::4][order] / 2.0**64
    places = [np.flatnonzero(~np.isnan(row[order])) for row in grid.scores]
    scores = [row[order[own]] for row, own in zip(grid.scores, places, strict=True)]
    return ScoredItems(grid.names, [grid.items[item] for item in order], places, scores, hashes)


def seeded_order(labels: Sequence[str], seed: int) -> Ints:
    """Shuffle by the seed and the labels alone. Users' half-filled tables rely on this, so it may never change."""
    return np.argsort(_digests(labels, seed))


def seed_of(names: Sequence[str]) -> int:
    """Return a table's default seed. It stays from look to look, but a new arm meets the items in a new order."""
    return int.from_bytes(hashlib.sha256(json.dumps(sorted(names)).encode()).digest()[:4])


def _digests(labels: Sequence[str], seed: int) -> NDArray[np.bytes_]:
    digests = [hashlib.sha256(f"{seed}:{label}".encode(errors="surrogatepass")).digest() for label in labels]
    return np.array(digests, "S32")


class Spending(NamedTuple):
    """This is a study's bill."""

    spent: float
    max_spend: float | None
    prices: list[float]


@dataclass(frozen=True, kw_only=True)
class Observations:
    names: list[str]
    problem: Problem  # It has the question, and what is known or was stated about the noise.
    minimize: bool
    counts: Ints  # These are all of each arm's rewards,
    means: Floats  # and these their means, or NaN.
    moments: Moments  # These are of the rewards that count: in a study, each arm's up to its first open request.
    reading: str = ""
    clipped: int = 0
    seed: int | None = None  # The order of the items, or a study's own choices, follow from it.

    # The source says what a guarantee has to add to its test's own assumptions, or why there can be none.
    assumptions: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    provisos: tuple[str, ...] = ()
    objection: str = ""
    remedy: str = ""  # It says what would give a verdict.
    has_warned: bool = False  # This says that the table's reader has given the objection as a warning.

    # A table may show that conditions changed.
    periods: PeriodStats | None = None
    has_several_rows: bool = False  # This says that some arm's counts come in rows, between which its mean may move.
    centred: tuple[float, Moments] | None = None  # If the rewards lie far from 0, it has their moments about an origin.

    # These are for arms that share items.
    items: ScoredItems | None = None
    prefixes: list[Floats] | None = None  # Each has an arm's scores before its first gap, with NaN for a lost one.
    has_chosen_items: Bools | None = None  # A race has chosen some of these arms' items, if it is not None.

    # These are for a study or its log.
    late: bool = False  # This says that an arm's count may depend on a reward that is not yet seen.
    added: int = 0  # This many arms joined while it ran.
    lost: Ints | None = None  # It has each arm's lost rewards among those that count, if any arm has one.
    n_lost: int = 0
    medians: Floats | None = None  # Only a study by wins has these, and it has no intervals.
    may_drift: bool = False  # This says that its verdict allows for drift, which the intervals do not.
    spending: Spending | None = None

    @property
    def has_biased_mean(self) -> Bools:
        """A mean over chosen items says little of the arm, until it is over all items."""
        if self.has_chosen_items is None:
            return np.zeros(len(self.names), bool)
        return self.has_chosen_items & ~self.problem.design.is_finished(self.counts)

    def without_data(self) -> list[str]:
        return [self.names[arm] for arm in np.flatnonzero(self.counts == 0)]


def centred_moments(table: Table, noise: Noise) -> tuple[float, Moments] | None:
    origin = float(table.values[0]) if len(table.values) else 0.0
    width = noise.sigma if noise.bounds is None else noise.bounds[1] - noise.bounds[0]
    if abs(origin) < _FAR * width:
        return None
    return origin, moments_of(replace(table, values=table.values - origin), with_skewness=False)


def possible_means(problem: Problem, counts: Ints, means: Floats) -> tuple[Floats, Floats]:
    """Return the lowest and the highest that each arm's mean can be on shared items, whatever its empty cells hold."""
    assert problem.bounds is not None
    known = counts / problem.design.most_pulls if problem.design.can_be_exact else np.zeros(len(counts))
    lowest, highest = (known * np.where(counts, means, 0.0) + (1 - known) * end for end in problem.bounds)
    return lowest, highest


def problem_of(
    goal: Goal,
    n_arms: int,
    noise: Noise,
    *,
    n_items: int | None = None,
    budget: int | None = None,
    prices: Sequence[float] | None = None,
    slack: float | None = None,
) -> Problem:
    arguments = Arguments(
        delta=goal.delta,
        epsilon=goal.epsilon,
        k=goal.k,
        threshold=goal.threshold,
        budget=budget,
        paired=n_items is not None,
        n_items=n_items,
        target=goal.target,
        prices=prices,
        slack=slack,
    )
    return make_problem(goal.asked, arguments, n_arms, noise)


def with_stages_delta(problem: Problem, added: int) -> Problem:
    """Each arm that joins a study begins a stage, and these stages share one delta. docs/live-proofs.md says why."""
    return replace(problem, delta=problem.delta / (added * (added + 1))) if added else problem


def with_verdicts_delta(problem: Problem, added: int) -> Problem:
    """A rule divides its delta among k (n_arms - k) pairs. Added arms may be in the top, so there are more."""
    staged = with_stages_delta(problem, added)
    counts_pairs = problem.seen_items or (problem.design.is_independent and problem.question != Threshold.name)
    if not (added and counts_pairs) or problem.k == problem.n_arms:
        return staged
    share = problem.k * (problem.n_arms - problem.k) / ((problem.k + added) * (problem.n_arms - 1))
    return replace(staged, delta=share * staged.delta)
