"""The leaders against the other arms on shared items: by what the empty cells could hold, and by the certificate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from bandit_envs.agents.paired.paired_race import next_pulls
from bandit_envs.arms.costs import as_rewards
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live.comparison import Comparison
from bandit_envs.evaluation.live.intervals import possible_means
from bandit_envs.evaluation.live.scored_items import ScoredItems, seeded_order
from bandit_envs.game.cells import Cells
from bandit_envs.game.problem import TABLE, Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.ties import allowed_rounding
from bandit_envs.stopping.certificate import Certificate
from bandit_envs.stopping.growing_certificate import GrowingCertificate, GrowingTable

_LEAST_BATCH = 20
_BATCH_GROWTH = 0.05  # of the needed arms' cells. A larger batch also reaches the unlikely rivals, and wastes cells.


class Findings(NamedTuple):
    comparison: Comparison
    is_exact: bool  # whether it is settled whatever the empty cells hold
    tied: list[int]  # the arms that have all items and share the last place of the answer, if it cannot hold them all
    next_cells: list[tuple[int, int]]  # an arm, and an item's place


def compare_on_items(scored: ScoredItems, problem: Problem, *, minimize: bool, leaders: Sequence[int] = ()) -> Findings:
    """Without `leaders`, it takes the likeliest to be proved."""
    if minimize:
        scored = replace(scored, scores=[as_rewards(own, problem.bounds) for own in scored.scores])
    judge = _Judge(scored, problem, np.array(leaders, np.int64))
    exact = judge.by_counting() if problem.target == TABLE else None
    return exact or judge.by_certificate()


def growing_table(scored: ScoredItems, problem: Problem) -> GrowingTable | None:
    """Return the evidence about a population if the items may grow, as those of a user's table may."""
    if scored.hashes is None or problem.target == TABLE:
        return None
    assert problem.bounds is not None
    low, high = problem.bounds
    return GrowingTable((scored.as_grid() - low) / (high - low), scored.hashes)


class _Judge:
    """Any arms may be put forward as the leaders, since both tests hold for all at once.

    So every filled cell helps to choose them, while the certificate reads only those before an arm's first gap.
    """

    def __init__(self, scored: ScoredItems, problem: Problem, given_leaders: Ints) -> None:
        assert problem.bounds is not None
        table = scored.table
        self._scored = scored
        self._problem = problem
        self._given = [given_leaders] if len(given_leaders) else []
        self._filled = StatArrays(table.counts, np.where(table.counts, table.means, problem.bounds[0]), table.variances)
        self._is_full = bool((table.counts == len(scored.items)).all())
        self._tie_breaks = seeded_order(scored.names, 0).argsort()
        self._lowest, self._highest = possible_means(problem, table.counts, table.means)
        values = table.values if len(table.values) else np.zeros(1)
        self._rounding = allowed_rounding(np.abs(values).max(), np.ptp(values) / 2)

    def by_counting(self) -> Findings | None:
        """If no scores in the empty cells could change the answer."""
        ends = (self._lowest, self._highest)
        for leaders in self._given or [np.lexsort((self._tie_breaks, -means))[: self._problem.k] for means in ends]:
            if not self._may_lead(leaders, self._problem.epsilon).any():
                leads = self._largest_leads(leaders).max(axis=0)
                comparison = self._comparison(leaders, leads, ruled_out=leads < 0, needed=np.zeros(len(leads), bool))
                return Findings(comparison, is_exact=True, tied=self._tied(leaders), next_cells=[])
        return None

    def by_certificate(self) -> Findings:
        problem = self._problem
        prefixes = self._scored.prefixes
        seen = self._filled._replace(counts=self._scored.depths, cells=(Cells.of(prefixes),))
        growing = growing_table(self._scored, problem)
        certificate_of = Certificate if growing is None else partial(GrowingCertificate, table=growing)
        certificate = certificate_of(problem)

        def unsettled_by(leaders: Ints) -> Bools:
            return certificate.unsettled(seen, leaders) & self._may_lead(leaders, problem.epsilon)

        unbiased = seen._replace(means=np.array([own.mean() if len(own) else 0.0 for own in prefixes]))
        filled = self._filled if growing is None else self._filled._replace(means=self._on_equal_items())
        candidates = self._given or [certificate.leaders(each, self._tie_breaks) for each in (filled, unbiased)]
        if growing is not None and self._is_full:  # The highest means lead, unless others come nearer to a proof.
            candidates.insert(0, np.lexsort((self._tie_breaks, -self._filled.means))[: problem.k])
        leaders = min(candidates, key=lambda each: np.count_nonzero(unsettled_by(each)))
        unsettled = unsettled_by(leaders)
        needed: Bools = np.any(unsettled, axis=0)
        needed[leaders] = unsettled.any(axis=1)

        largest = self._largest_leads(leaders)
        leads = np.minimum(largest, [certificate.possible_leads(seen, leader) for leader in leaders.tolist()])
        leads = np.where(unsettled, leads, np.minimum(leads, problem.epsilon)).max(axis=0)
        is_no_better = ~certificate_of(replace(problem, epsilon=0.0)).unsettled(seen, leaders)
        ruled_out = np.all((largest < 0) | (is_no_better & (largest > 0)), axis=0)  # at 0, it could still tie

        pulls = next_pulls(certificate, seen, leaders, unsettled, len(self._scored.items), self._tie_breaks)
        next_cells = list(islice(self._empty_cells(pulls), self._batch_size(needed)))
        comparison = self._comparison(leaders, leads, ruled_out=ruled_out, needed=needed)
        return Findings(comparison, is_exact=False, tied=self._tied(leaders), next_cells=next_cells)

    def _on_equal_items(self) -> Floats:
        """Return the means, corrected for how hard each arm's items were for all the arms that have them."""
        table = self._scored.table
        if self._is_full or not len(table.values):
            return self._filled.means
        items = np.concatenate(self._scored.places)
        ease = np.bincount(items, table.values)[items] / np.bincount(items)[items]
        leads = np.bincount(table.arms, table.values - ease, len(table.names)) / np.maximum(table.counts, 1)
        return np.round(leads / self._rounding) * self._rounding if self._rounding else leads

    def _largest_leads(self, leaders: Ints) -> Floats:
        """For each leader, the most by which each arm could be ahead once all cells are filled; 0 for the leaders."""
        leads = self._highest - self._lowest[leaders, None]
        leads[np.abs(leads) <= self._rounding] = 0.0
        leads[:, leaders] = 0.0
        return leads

    def _may_lead(self, leaders: Ints, epsilon: float) -> Bools:
        return self._largest_leads(leaders) > epsilon + self._rounding

    def _comparison(self, leaders: Ints, leads: Floats, *, ruled_out: Bools, needed: Bools) -> Comparison:
        """Nobody knows how many cells a needed arm will take."""
        counts, means = self._filled[:2]
        places = np.full(len(counts), len(leaders))
        places[leaders] = np.arange(len(leaders)) if self._given else 0  # a study's leaders keep their order
        order = np.lexsort((self._tie_breaks, -means, counts == 0, places))
        more = np.where(needed, np.nan, 0.0)
        return Comparison(order, ruled_out, leads.clip(0), more_samples=more, is_settled=not needed.any())

    def _tied(self, leaders: Ints) -> list[int]:
        counts, means = self._filled[:2]
        is_level = (counts == len(self._scored.items)) & (np.abs(means - means[leaders].min()) <= self._rounding)
        return np.flatnonzero(is_level).tolist() if 0 < is_level[leaders].sum() < is_level.sum() else []

    def _empty_cells(self, pulls: Iterator[int]) -> Iterator[tuple[int, int]]:
        """A cell that is already filled is free when its turn comes."""
        depths = self._scored.depths.tolist()
        for arm in pulls:
            if not self._scored.is_filled(arm, depths[arm]):
                yield arm, depths[arm]
            depths[arm] += 1

    def _batch_size(self, needed: Bools) -> int:
        """Larger than the race's own, since a person runs it. Arms that are done do not make it grow."""
        depths = self._scored.depths[needed & (self._filled.counts < len(self._scored.items))]
        return max(_LEAST_BATCH, len(depths), math.ceil(_BATCH_GROWTH * depths.sum()))
