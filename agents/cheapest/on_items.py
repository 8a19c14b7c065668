"""The race for the cheapest good arm on shared items: in their common order, or on items that it chooses."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.paired.item_forecast import Forecast
from bandit_envs.agents.paired.item_race import ItemRace, OnChosenItems
from bandit_envs.agents.paired.paired_race import OnSharedItems
from bandit_envs.agents.paired.relay_race import table_forecast
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.comparisons import Lines, leader_and_bargain, lines_of
from bandit_envs.game.guarantee import PROVED_ON_ITEMS, TABLE
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem, prices_of
from bandit_envs.game.stats import Stats, evidence_of
from bandit_envs.questions.cheapest import Cheapest
from bandit_envs.stopping.cheapest import CheapestOnItems
from bandit_envs.stopping.item_bets import Draw, draw_items, hedged, plan_bet

_GROWTH = 0.05
_MOST_ITEMS_AN_ARM = 25
_MOST_CELLS = 250_000
_MOST_ARMS = 2000
_BATCH = 16
_OPTIMISM = 1.5
_DRAWS_PER_EXTRA = 8


def suits_chosen_items(problem: Problem) -> bool:
    """That race may finish two arms whatever the gaps, and each of its batches takes a pass over the table."""
    design = problem.design
    is_small = design.table_cells <= _MOST_CELLS and design.n_arms <= _MOST_ARMS
    return problem.can_name_items and is_small and design.most_pulls <= _MOST_ITEMS_AN_ARM * design.n_arms


@dataclass
class InLockstep(OnSharedItems):
    """Score the arms that the proof still needs on the same items, since a pair is tested on those that both have."""

    questions = (Cheapest.name,)
    guarantee = PROVED_ON_ITEMS[TABLE]

    def start(self, problem: Problem, rng: Generator) -> None:
        super().start(problem, rng)
        self._rule = CheapestOnItems(problem)
        self.guarantee = self._rule.guarantee

    def act(self, stats: Stats) -> Move:
        picks, needed = self._rule.review_one(evidence_of(stats), self.tie_order.astype(float))
        if not needed.any():
            return Answer(int(picks[0]))
        return to_one_depth(needed, stats.counts, self.n_items) or Pull(int(needed.argmax()))  # That one ends the game.


def to_one_depth(needed: Bools, counts: Ints, n_items: int) -> Pull | None:
    """Take the needed arms a little further than the last of them. Return None if they have had all items."""
    least = int(counts[needed].min())
    depth = min(least + 1 + int(_GROWTH * least), n_items)
    arms = np.flatnonzero(needed & (counts < depth))
    return Pull(arms, depth - counts[arms]) if len(arms) else None


@dataclass
class OnTheirWeakItems(OnChosenItems):
    """Finish the leader and the bargain, and score each other arm where it is likely to fail."""

    questions = (Cheapest.name,)
    uses_past = True

    def new_race(self) -> ItemRace:
        return CheapestLeg(self.problem, self.tie_order.argsort().astype(float))


class CheapestLeg(ItemRace):
    """The highest sum so far sets the bar below which an arm is rejected, and an answer's sum that for its rivals."""

    def __init__(self, problem: Problem, tie_breaks: Floats) -> None:
        super().__init__(problem)
        self._tie_breaks = tie_breaks
        self._prices = prices_of(problem)
        self._lines = Lines(*(line * self.ledger.n_items / self.width for line in lines_of(problem)))  # These are sums.
        self._is_rejected = np.zeros(problem.n_arms, bool)

    def new_forecast(self) -> Forecast:
        return table_forecast(self.problem)

    def answer(self) -> Ints | None:
        arms = self.contenders()
        cheapest = self._cheapest_of(arms)
        return None if len(self._open_against(cheapest, arms)) else np.array([cheapest])

    def proves(self, picks: Ints) -> bool:
        return not len(self._open_against(picks[0], self.contenders()))

    def unbeaten(self) -> Bools:
        return np.isin(np.arange(self.problem.n_arms), self.contenders())

    def contenders(self) -> Ints:
        """Only a test that errs can reject every arm. The one with the highest sum then stands in."""
        totals = self.ledger.totals
        is_in = ~self._is_rejected
        self._is_rejected[is_in] = self._shows(np.flatnonzero(is_in), totals.max() - self._lines.to_reject)
        return np.array([totals.argmax()]) if self._is_rejected.all() else np.flatnonzero(~self._is_rejected)

    def choose(self, forecast: Forecast, rng: Generator) -> list[Draw]:
        ledger, arms = self.ledger, self.contenders()
        totals, variances = np.zeros((2, self.problem.n_arms))
        totals[arms], variances[arms] = forecast.totals(ledger, arms)
        is_in = np.isin(np.arange(len(totals)), arms)
        means = totals * self.width / ledger.n_items
        leader, bargain = map(int, leader_and_bargain(self.problem, is_in, means, self._tie_breaks))
        if not len(self._open_against(bargain, arms)):  # Of arms with one price, `answer` tries only this one.
            bargain = self._cheapest_of(arms)
        is_cheaper = self._prices < self._prices[bargain]
        to_reject = is_cheaper | (np.arange(len(totals)) == bargain)
        judges = np.where(to_reject, leader, bargain)
        gaps = totals[judges] - totals + np.where(to_reject, -self._lines.to_reject, self._lines.to_accept)
        open_arms = self._open_against(bargain, arms)
        own_judges = [bargain, leader] if is_cheaper[open_arms].any() else [bargain]
        turns = np.union1d(open_arms, own_judges)
        turns = turns[ledger.drawn[turns] < ledger.n_items]
        drawn = ledger.drawn[turns]
        hopes = _OPTIMISM * np.sqrt(variances[turns]) + (ledger.n_items - drawn) / (drawn + 1)
        hopes -= np.where(np.isin(turns, own_judges), 0.0, gaps[turns])
        batch: list[Draw] = []
        for arm in turns[np.lexsort((self._tie_breaks[turns], -hopes))].tolist():
            items = ledger.empty_items(arm)
            count = min(1 + ledger.drawn.item(arm) // _DRAWS_PER_EXTRA, len(items), _BATCH - len(batch))
            failures = hedged(1 - forecast.scores(arm, items))
            plan = plan_bet(failures, failures, gaps[arm], variances[arm] + variances[judges[arm]])
            batch += draw_items(rng, arm, items, failures, count, ceiling=plan)
            if len(batch) == _BATCH:
                break
        return batch

    def _cheapest_of(self, arms: Ints) -> int:
        return int(arms[np.lexsort((self._tie_breaks[arms], -self.ledger.totals[arms], self._prices[arms]))[0]])

    def _open_against(self, answer: int, arms: Ints) -> Ints:
        """Return those of the arms that are cheaper than an answer, or may lead it by more than is acceptable."""
        others = arms[arms != answer]
        is_below = self._shows(others, self.ledger.totals[answer] + self._lines.to_accept)
        return others[~is_below | (self._prices[others] < self._prices[answer])]

    def _shows(self, arms: Ints, bar: float) -> Bools:
        return self.ledger.shows_at_most(arms, bar, self.problem.delta / 2)
