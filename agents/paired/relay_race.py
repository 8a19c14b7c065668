"""A race on a table that finishes its leader, and scores each rival where it is likely to fail.

docs/proofs.md has its proof.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.paired.item_forecast import Belief, Forecast, Term, past_terms
from bandit_envs.agents.paired.item_race import ItemRace, OnChosenItems
from bandit_envs.agents.paired.lockstep_race import FirstLeg, should_hand_over
from bandit_envs.arms.family import FAMILIES
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.moves import Indices
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats
from bandit_envs.lower_bounds.bound import binary_divergence
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.certificate import TIE
from bandit_envs.stopping.item_bets import Draw, draw_items, hedged, plan_bet

_LEAST_BATCH = 16
_ARMS_PER_DRAW = 4  # A batch takes a pass over the table, so it grows with the arms.
_OPTIMISM = 1.5  # Arms take their turns by their likely total plus this many standard errors.
_DRAWS_PER_EXTRA = 8  # An arm's turn has one more draw for each 8 that it has had.
_NEARLY_ONE = 1 - 1e-5  # Its distance from 1 is far above the allowance for rounding in a total.
_MOST_ITEMS_FOR_WHOLE_TOTALS = 10**6
_LEVEL = _ABILITY = Belief(0.0, 2.25)
_EASE = Belief(0.0, 4.0)


@dataclass
class RelayRace(OnChosenItems):
    """Race in lockstep while that is cheap. Then finish the leader, and score each rival where it is likely to fail."""

    questions = ("best_arm", "top_k")
    uses_past = True

    @staticmethod
    def has_first_leg(problem: Problem) -> bool:
        return problem.k == 1 and not should_hand_over(problem.n_arms, 0, problem.design.most_pulls)

    def new_first_leg(self) -> FirstLeg | None:
        return FirstLeg() if self.has_first_leg(self.problem) else None

    def new_race(self) -> ItemRace:
        leg = self.first_leg
        if leg is None:
            return SecondLeg(self.problem, self.tie_order)
        return SecondLeg(leg.problem, self.tie_order[np.isin(self.tie_order, leg.contenders())], leg.wealths)

    def recommend(self, stats: Stats) -> Indices:
        """Means over chosen items are no ranking."""
        merits = stats.means if self._race is None else self._race.estimates()
        best = self.tie_order[np.argsort(-merits[self.tie_order], kind="stable")[: self.problem.k]]
        return QUESTIONS[self.problem.question].encoding.choice(best)


def table_forecast(problem: Problem) -> Forecast:
    """Return a forecast for arms of which nothing is known, and which find the same items hard."""
    n_items = problem.design.most_pulls
    shared = [Term(np.ones(n_items), _LEVEL), *past_terms(problem)]
    return Forecast(problem.n_arms, n_items, arm=_ABILITY, item=_EASE, shared=shared)


class SecondLeg(ItemRace):
    """The k arms with the highest sums so far hold the *bar*: the lowest of those sums, plus what epsilon allows.

    Any other arm is out once its total is shown to be at most the bar, which never falls.
    """

    def __init__(self, problem: Problem, arms: Ints, wealths: Floats | None = None) -> None:
        """Only `arms` take part, and their order breaks ties."""
        super().__init__(problem, wealths)
        self._arms = arms
        self._slack = _slack(problem, problem.epsilon / self.width)
        self._is_below = np.zeros(problem.n_arms, bool)
        self._has_news = np.ones(problem.n_arms, bool)
        self._bar = -math.inf
        self._batch_size = max(_LEAST_BATCH, problem.n_arms // _ARMS_PER_DRAW)

    def new_forecast(self) -> Forecast:
        return table_forecast(self.problem)

    def tell(self, arm: int, item: int, reward: float) -> None:
        super().tell(arm, item, reward)
        self._has_news[arm] = True

    def answer(self) -> Ints | None:
        arms = self._still_in()
        return self._highest(arms, self.ledger.totals[arms]) if len(arms) == self.problem.k else None

    def proves(self, picks: Ints) -> bool:
        return bool(self._shows(np.setdiff1d(self._arms, picks), self._bar_of(picks)).all())

    def unbeaten(self) -> Bools:
        """An arm that is out only by epsilon could still be the best."""
        arms, totals = self._arms, self.ledger.totals
        holders = self._highest(arms, totals[arms])
        bar = totals[holders].min() + _slack(self.problem, 0.0)
        return np.isin(np.arange(len(totals)), [*holders, *arms[~self._shows(arms, bar)]])

    def _still_in(self) -> Ints:
        arms = self._arms
        holders = self._highest(arms, self.ledger.totals[arms])
        bar = self._bar_of(holders)
        due = arms[~self._is_below[arms] & (self._has_news[arms] | (bar > self._bar))]
        self._is_below[due] = self._shows(due, bar)
        self._has_news[:] = False
        self._bar = bar
        is_in = ~self._is_below
        is_in[holders] = True
        return arms[is_in[arms]]

    def choose(self, forecast: Forecast, rng: Generator) -> list[Draw]:
        ledger = self.ledger
        arms = self._still_in()
        totals, variances = forecast.totals(ledger, arms)
        last = self._highest(np.arange(len(arms)), totals)[-1]  # This arm is likely to set the final bar.
        drawn = ledger.drawn[arms]
        left = ledger.n_items - drawn
        hopes = totals + _OPTIMISM * np.sqrt(variances) + left / (drawn + 1)
        turns = np.argsort(-hopes, kind="stable")
        can_help = (left > 0) & (ledger.totals[arms] <= totals[last])
        if ledger.open_counts.sum() >= _LEAST_BATCH:  # A few calls that hang must not hold the race up.
            can_help &= (totals >= totals[last]) | ~self._is_likely_out(arms, totals, totals[last] + self._slack)
        batch: list[Draw] = []
        for place in turns[can_help[turns]][: self._batch_size].tolist():
            arm = arms.item(place)
            items = ledger.empty_items(arm)
            count = min(1 + drawn.item(place) // _DRAWS_PER_EXTRA, len(items), self._batch_size - len(batch))
            scores = forecast.scores(arm, items)
            if totals[place] > totals[last]:  # It has only to pass the bar, which its easy items do soonest.
                batch += draw_items(rng, arm, items, hedged(scores), count)
            else:
                failures = hedged(1 - scores)
                gap = totals[last] + self._slack - totals[place]
                plan = plan_bet(failures, failures, gap, variances[place] + variances[last])
                batch += draw_items(rng, arm, items, failures, count, ceiling=plan)
            if len(batch) == self._batch_size:
                break
        return batch

    def _is_likely_out(self, arms: Ints, totals: Floats, bar: float) -> Bools:
        """Guess which arms' open cells will put them below this bar, so that more would be wasted."""
        ledger = self.ledger
        means, level = hedged(np.minimum(totals, bar) / ledger.n_items), hedged(np.minimum(bar / ledger.n_items, 1))
        growth = binary_divergence(means, float(level))
        needed = self.problem.k / self.problem.delta * np.exp(-ledger.open_counts[arms] * growth)
        is_out = self._shows(arms, bar)
        is_out[~is_out] = ledger.ceilings.highest(arms[~is_out], ledger.n_items - bar) >= needed[~is_out]
        return is_out

    def _highest(self, arms: Ints, values: Floats) -> Ints:
        return arms[np.argsort(-values, kind="stable")[: self.problem.k]]

    def _bar_of(self, holders: Ints) -> float:
        return float(self.ledger.totals[holders].min()) + self._slack

    def _shows(self, arms: Ints, bar: float) -> Bools:
        return self.ledger.shows_at_most(arms, bar, self.problem.delta / self.problem.k)


def _slack(problem: Problem, epsilon: float) -> float:
    """Return the lead in total that is no error. Between whole totals, so is any lead short of the next whole one."""
    n_items = problem.design.most_pulls
    if FAMILIES[problem.family].is_binary and n_items <= _MOST_ITEMS_FOR_WHOLE_TOTALS:
        return math.floor(n_items * (epsilon + TIE)) + _NEARLY_ONE
    return n_items * epsilon
