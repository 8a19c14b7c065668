"""Bets on items that are drawn with unequal chances."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandit_envs.stopping.item_bets import Draw, Ledger, draw_items, hedged, plan_bet
from support import assert_rate

ARM = np.array([0])


class Rigged:
    """This stands in for a generator, and has these places drawn first."""

    def __init__(self, places):
        self.places = list(places)

    def standard_exponential(self, size):
        times = np.full(size, 1e30)
        times[self.places] = 1e4 ** np.arange(len(self.places))
        return times


def wealth(wealths, total):
    payouts, prices, stakes = wealths._factors.scores(0).reshape(-1, 3).T
    return np.prod(payouts / (prices + stakes * total))


def played(scores, order, batch, seed):
    """Draw in this order, by forecasts that follow the scores so far. Return the ledger and the order's chance."""
    ledger, chance = Ledger(1, len(scores)), 1.0
    for start in range(0, len(order), batch):
        items = ledger.empty_items(0)
        rng = np.random.default_rng([seed, int(100 * ledger.totals[0])])
        forecasts, weights = hedged(rng.random((2, len(items))) ** 3)
        plans = {"ceiling": plan_bet(1 - forecasts, weights, 0.3, 0.1), "floor": plan_bet(forecasts, weights, -1, 0.5)}
        places = items.searchsorted(order[start : start + batch])
        for turn, draw in enumerate(draw_items(Rigged(places), 0, items, weights, len(places), **plans)):
            chance *= weights[places[turn]] / np.delete(weights, places[:turn]).sum()
            ledger.enter(draw)
            ledger.tell(0, draw.item, scores[draw.item])
    return ledger, chance


def test_a_plan_and_its_factors_have_their_golden_values():
    forecasts = np.array([0.9, 0.5, 0.2])
    plan = plan_bet(forecasts, forecasts, 0.4, 0.04)
    np.testing.assert_allclose([plan.stake, *plan.bases], [0.554021, 0.506062, 0.692263, 0.846826], atol=1e-6)
    for y, factor in [(0.0, 0.530959), (1.0, 1.176824)]:
        ledger = Ledger(1, 3)
        ledger.enter(*draw_items(Rigged([0]), 0, np.arange(3), forecasts, 1, ceiling=plan))
        ledger.tell(0, 0, 1 - y)
        assert wealth(ledger.ceilings, 1.0) == pytest.approx(factor, abs=1e-6)


@settings(max_examples=12)
@given(st.lists(st.sampled_from([0, 0.3, 1]), min_size=4, max_size=4), st.integers(1, 4), st.integers(1, 3))
def test_at_the_true_total_the_factors_average_exactly_1(scores, depth, batch):
    ledgers, chances = zip(
        *(played(scores, order, batch, seed=depth) for order in itertools.permutations(range(4), depth)), strict=True
    )
    for side, total in [("floors", sum(scores)), ("ceilings", 4 - sum(scores))]:
        fair, harder = (np.array([wealth(getattr(each, side), at) for each in ledgers]) for at in (total, total + 0.1))
        assert fair @ chances == pytest.approx(1, abs=1e-11)
        assert (harder > 0).all() and (harder < fair).all()


def test_items_are_drawn_in_proportion_to_their_weights():
    rng, weights = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    pairs = [tuple(each.item for each in draw_items(rng, 0, np.arange(3), weights, 2)) for _ in range(3000)]
    for first, second in itertools.permutations(range(3), 2):
        chance = weights[first] * weights[second] / (1 - weights[first])
        assert_rate([each == (first, second) for each in pairs], chance)


def ledger_of(told, *, first_has_a_bet=True):
    """Twenty of 100 items are drawn, and `told` has the scores of some by their turns."""
    ledger, even = Ledger(1, 100), np.full(100, 0.5)
    plan = plan_bet(even, even, 20, 1)
    draws = draw_items(np.random.default_rng(0), 0, np.arange(100), even, 20, ceiling=plan, floor=plan)
    for turn, draw in enumerate(draws):
        ledger.enter(draw if turn or first_has_a_bet else Draw(0, draw.item))
    for turn, score in told:
        ledger.tell(0, draws[turn].item, score)
    return ledger


@pytest.mark.parametrize("first_has_a_bet", [True, False])
def test_bets_wait_for_the_first_open_cell_and_counting_does_not(first_has_a_bet):
    later = [(turn, 0.0) for turn in range(19, 0, -1)]
    waiting = ledger_of(later, first_has_a_bet=first_has_a_bet)
    assert (waiting.held_up, len(waiting.awaited)) == (19, 1)
    assert [waiting.shows_at_most(ARM, bar, 0.05)[0] for bar in (80.5, 81)] == [False, True]
    assert ledger_of([*later, (0, 0.0)], first_has_a_bet=first_has_a_bet).shows_at_most(ARM, 50, 0.05)


@pytest.mark.parametrize(("side", "worst"), [("ceilings", 1.0), ("floors", 0.0)])
def test_a_lost_score_counts_against_either_side(side, worst):
    rest = [(turn, 1 - worst) for turn in range(1, 20)]
    lost, at_worst, at_best = (ledger_of([(0, first), *rest]) for first in (math.nan, worst, 1 - worst))
    assert wealth(getattr(lost, side), 50) == wealth(getattr(at_worst, side), 50) < wealth(getattr(at_best, side), 50)
    assert (lost.counts[0], lost.totals[0]) == (19, 19 * (1 - worst))
    assert [lost.shows_at_least(ARM, 50, 0.05)[0], lost.shows_at_most(ARM, 50, 0.05)[0]] == [not worst, worst]
