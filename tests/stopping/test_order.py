"""The proof of an order skips most pairs, and must agree with testing them all."""

import itertools

import numpy as np
import pytest

from bandit_envs.agents.ranking.pair_race import sort_by_mean
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit.entries import LazyEntry
from bandit_envs.questions.registry import proved_rule
from bandit_envs.stopping.mixture import BERNOULLI, BOUNDED, GAUSSIAN, Units, summary_of
from bandit_envs.stopping.order import OrderTest, mark_unproved
from bandit_envs.stopping.pair import beats, glr
from support import new_game


def unproved_by_all_pairs(proof, seen, order):
    records = [summary_of(proof.units, seen, arm) for arm in order]
    pairs = [(a, b) for a, b in itertools.combinations(range(len(order)), 2) if a < proof.above and b >= proof.below]
    model, margin, level = proof.units.model, proof.margin, proof.level
    failed = [(a, b) for a, b in pairs if glr(model, records[a], records[b], margin) < level]
    failed = failed or [(a, b) for a, b in pairs if not beats(model, records[a], records[b], margin, level)]
    return {order[b if records[b].pulls <= records[a].pulls else a] for a, b in failed}


@pytest.mark.parametrize("model", [GAUSSIAN, BERNOULLI, BOUNDED])
@pytest.mark.parametrize(("above", "below"), [(12, 0), (4, 4)])
def test_the_arms_that_hold_an_order_up_are_those_of_all_pairs(model, above, below):
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(300):
        counts = rng.choice([100, 150, 400, 0], 12, p=[0.33, 0.33, 0.33, 0.01]) * rng.choice([1, 3, 10, 100])
        means = rng.random(12) * (counts > 0)
        seen = StatArrays(counts, means, means * (1 - means) * rng.random(12))
        proof = OrderTest(Units(model, 0.0, 1.0), rng.choice([0, 0.05, 0.2]), 7.0, above, below)
        order, wanted = np.lexsort((-means, counts == 0)), np.ones(12, bool)
        proved = mark_unproved(proof, seen, order, wanted)
        assert set(wanted.nonzero()[0]) == unproved_by_all_pairs(proof, seen, order)
        assert proved == (not wanted.any())
        verdicts.add(proved)
    assert verdicts == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize("n_arms", [10, 1000])
def test_sorting_keeps_ties_however_far_the_arms_move(n_arms):
    rng = np.random.default_rng(0)
    ranked, means = rng.permutation(n_arms), rng.integers(5, size=n_arms).astype(float)
    expected = sorted(ranked, key=lambda arm: -means[arm])
    sort_by_mean(ranked, means)
    assert ranked.tolist() == expected


@pytest.mark.parametrize(("counts", "holds_it_up"), [([900, 900, 900], None), ([900, 2, 900], 1)])
def test_a_rule_that_only_reviews_can_check_one_episode(counts, holds_it_up):
    rule = proved_rule(new_game("Ranking-v0", n_arms=3).problem)
    seen = StatArrays(np.array(counts), np.array([0.1, 0.5, 0.9]), np.zeros(3))
    picks, arm = rule.check(seen, sum(counts), np.arange(3))
    assert (picks.tolist(), arm) == ([2, 1, 0], holds_it_up)


@pytest.mark.parametrize("model", [GAUSSIAN, BERNOULLI, BOUNDED])
def test_among_many_arms_skipping_far_pairs_marks_the_same_arms(model, monkeypatch):
    monkeypatch.setattr(LazyEntry, "patience_seconds", 0)
    rng = np.random.default_rng(0)
    means = np.linspace(0.8, 0.2, 210)
    seen = StatArrays(rng.integers(500, 1500, 210), means, means * (1 - means) * rng.uniform(0.5, 1, 210))
    proof = OrderTest(Units(model, 0.0, 1.0), 0.0, 7.0, 105, 105)
    order, wanted = np.arange(210), np.ones(210, bool)
    mark_unproved(proof, seen, order, wanted)
    assert 10 < wanted.sum() < 200
    assert set(wanted.nonzero()[0]) == unproved_by_all_pairs(proof, seen, order)
