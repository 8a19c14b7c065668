"""The test on shared items: first by what the empty cells could hold, and then by the certificate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from bandit_envs.agents.paired.paired_race import next_pulls
from bandit_envs.arrays import Bools, Floats, Ints, as_rewards
from bandit_envs.evaluation.verdict.findings import DECIDED, RUNNING, CellFindings, Findings, promise_on
from bandit_envs.evaluation.verdict.guarantees import ON_ITEMS, Promise
from bandit_envs.evaluation.verdict.observations import (
    Observations,
    ScoredItems,
    possible_means,
    seeded_order,
    with_verdicts_delta,
)
from bandit_envs.evaluation.verdict.phrases import listed
from bandit_envs.game.cells import Cells
from bandit_envs.game.comparisons import allowed_rounding
from bandit_envs.game.guarantee import PROVED_ON_ITEMS, TABLE, Assumption, proved
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping.certificate import Certificate
from bandit_envs.stopping.growing_certificate import GrowingCertificate, GrowingTable
from bandit_envs.tables.dependence import FAIR_GAMES

_LEAST_BATCH = 20
_BATCH_GROWTH = 0.05  # A batch adds this share to the needed arms' cells. A larger one would reach unlikely rivals.
_EXACT = proved("exact, with no chance of error, about the mean over these items", Assumption.SHARED_ITEMS)
_ALL_LISTED = "the table lists every item"
_UNLISTED = (
    "Each listed item has a score from some arm. If there are more items, which no arm has yet, this advice does not "
    "cover them: list them with empty cells, and ask again."
)
_EMPTY_CELLS = (
    "Where cells are empty, the arms' means are over different items and may mislead. The verdict takes each empty "
    "cell at its worst for the leader."
)


def judge_shared_items(observations: Observations, leaders: Sequence[int] = ()) -> Findings:
    """Without `leaders`, it takes the arms that are likeliest to be proved."""
    test = _Test(observations, np.array(leaders, np.int64))
    findings = (test.by_counting() if observations.problem.design.can_be_exact else None) or test.by_certificate()
    return replace(findings, note=_note_on_a_table(observations, findings))


def _note_on_a_table(observations: Observations, findings: Findings) -> str:
    """A study knows all its items and its target, so only a user's table needs a word on them."""
    items, problem = observations.items, observations.problem
    assert items is not None
    if items.hashes is None or observations.remedy == FAIR_GAMES:
        return ""
    if problem.design.can_be_exact:
        return _UNLISTED if len(np.unique(np.concatenate(items.places))) == len(items.items) else ""
    if observations.counts.sum() < problem.design.table_cells:
        return _EMPTY_CELLS
    if (findings.outcome == DECIDED and not observations.objection) or problem.n_arms == 1:
        return ""
    on_the_table = replace(problem, target=TABLE, epsilon=0.0, bounds=items.table.extremes)
    exact = _Test(replace(observations, problem=on_the_table), np.zeros(0, np.int64)).by_counting()
    assert exact is not None and exact.cells is not None
    best, tied = ([items.names[arm] for arm in arms] for arms in (exact.leaders, exact.cells.tied))
    if problem.question == TopK.name:
        finding = f"the top {problem.k} are {listed(best)}" + (", with a tie for the last place" if tied else "")
    else:
        finding = f"the lead is shared by {listed(tied)}" if tied else f"the best is {listed(best)}"
    return f"On these items alone, {finding}. That is exact, and --target table makes it the verdict."


def growing_table(scored: ScoredItems, problem: Problem) -> GrowingTable | None:
    """Return the evidence about a population if the items may grow, as those of a user's table may."""
    if scored.hashes is None or problem.design.can_be_exact:
        return None
    assert problem.bounds is not None
    low, high = problem.bounds
    return GrowingTable((scored.as_grid() - low) / (high - low), scored.hashes)


class _Test:
    """Any arms may be put forward as the leaders, since both tests hold for all at once.

    So every filled cell helps to choose them, while the certificate reads only those before an arm's first gap.
    """

    def __init__(self, observations: Observations, given_leaders: Ints) -> None:
        scored, problem = observations.items, with_verdicts_delta(observations.problem, observations.added)
        assert scored is not None and problem.bounds is not None
        if observations.minimize:
            scored = replace(scored, scores=[as_rewards(own, problem.bounds) for own in scored.scores])
        self._observations = observations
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
        """Return the answer if no scores in the empty cells could change it."""
        ends = (self._lowest, self._highest)
        for leaders in self._given or [np.lexsort((self._tie_breaks, -means))[: self._problem.k] for means in ends]:
            if not self._may_lead(leaders, self._problem.epsilon).any():
                leads = self._largest_leads(leaders).max(axis=0)
                source = self._observations
                promise = Promise(_EXACT, (_ALL_LISTED, *source.assumptions), source.conditions, source.provisos)
                cells = CellFindings(True, self._filled.counts, self._tied(leaders), next_cells=[])
                nobody = np.zeros(len(leads), bool)
                return self._found("counting", promise, cells, leaders, leads, ruled_out=leads < 0, needed=nobody)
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
        ruled_out = np.all((largest < 0) | (is_no_better & (largest > 0)), axis=0)  # At 0, it could still tie.

        pulls = next_pulls(certificate, seen, leaders, unsettled, len(self._scored.items), self._tie_breaks)
        next_cells = list(islice(self._empty_cells(pulls), self._batch_size(needed)))
        promise = promise_on(self._observations, PROVED_ON_ITEMS[problem.target], ON_ITEMS[problem.target])
        counted = self._scored.depths if growing is None else self._filled.counts
        cells = CellFindings(False, counted, self._tied(leaders), next_cells if needed.any() else [])
        return self._found("the certificate", promise, cells, leaders, leads, ruled_out=ruled_out, needed=needed)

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
        """Return, for each leader, the most by which each other arm could be ahead once all cells are filled."""
        leads = self._highest - self._lowest[leaders, None]
        leads[np.abs(leads) <= self._rounding] = 0.0
        leads[:, leaders] = 0.0
        return leads

    def _may_lead(self, leaders: Ints, epsilon: float) -> Bools:
        return self._largest_leads(leaders) > epsilon + self._rounding

    def _found(
        self,
        test: str,
        promise: Promise,
        cells: CellFindings,
        leaders: Ints,
        leads: Floats,
        *,
        ruled_out: Bools,
        needed: Bools,
    ) -> Findings:
        """Nobody knows how many cells a needed arm will take."""
        counts = self._filled.counts
        means = self._on_equal_items() if self._observations.has_biased_mean.any() else self._filled.means
        places = np.full(len(counts), len(leaders))
        places[leaders] = np.arange(len(leaders)) if self._given else 0  # A study's leaders keep their order.
        order = np.lexsort((self._tie_breaks, -means, counts == 0, places))
        return Findings(
            test=test,
            promise=promise,
            outcome=RUNNING if needed.any() else DECIDED,
            order=order,
            leaders=order[: len(leaders)],
            ruled_out=ruled_out,
            possible_leads=leads.clip(0),
            more_samples=np.where(needed, np.nan, 0.0),
            cells=cells,
        )

    def _tied(self, leaders: Ints) -> list[int]:
        return tied_for_the_last_place(self._problem, self._filled.counts, self._filled.means, leaders, self._rounding)

    def _empty_cells(self, pulls: Iterator[int]) -> Iterator[tuple[int, int]]:
        """A cell that is already filled is free when its turn comes."""
        depths = self._scored.depths.tolist()
        for arm in pulls:
            if not self._scored.is_filled(arm, depths[arm]):
                yield arm, depths[arm]
            depths[arm] += 1

    def _batch_size(self, needed: Bools) -> int:
        """A batch is larger than the race's own, since a person runs it. Arms that are done do not make it grow."""
        depths = self._scored.depths[needed & (self._filled.counts < len(self._scored.items))]
        return max(_LEAST_BATCH, len(depths), math.ceil(_BATCH_GROWTH * depths.sum()))


def tied_for_the_last_place(
    problem: Problem, counts: Ints, rewards: Floats, leaders: Ints, rounding: float
) -> list[int]:
    """Return the finished arms whose mean reward is that of the last leader, if the answer cannot hold them all."""
    is_level = problem.design.is_finished(counts) & (np.abs(rewards - rewards[leaders].min()) <= rounding)
    return np.flatnonzero(is_level).tolist() if 0 < is_level[leaders].sum() < is_level.sum() else []
