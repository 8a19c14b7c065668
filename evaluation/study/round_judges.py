"""The two ways to judge a study's rounds: by the arms' means, and by their wins. docs/live-proofs.md has the proofs."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from bandit_envs.agents.best_arm import round_race
from bandit_envs.arrays import Bools, Floats, Ints, as_rewards
from bandit_envs.evaluation.journal import migrations
from bandit_envs.evaluation.journal.settings import ROUND_RACE, Settings
from bandit_envs.game.guarantee import PROVED_BOUNDED, Guarantee, proved
from bandit_envs.jit import lazy_kernel
from bandit_envs.stopping.mixture import bet
from bandit_envs.stopping.wins import IS_BEATEN, SETTLES, doubt_from, show_each, win_test

_BISECTIONS = 22


class Judge(Protocol):
    name: str
    claim: Guarantee
    is_over: bool
    is_cycle: bool  # Every arm is then proved to be beaten by another.
    champion: int

    def next_calls(self, *, is_first: bool) -> Ints:
        """Return the arm of each call of a round that opens now."""

    def score(self, champion: int, calls: Ints, rewards: Floats) -> None:
        """Take in a round, whose lost rewards are NaN."""

    def aim_at(self, delta: float, epsilon: float) -> None:
        """Judge all rounds so far again, unless these are the values already."""

    def add_arm(self, settings: Settings) -> None: ...
    def unbeaten(self) -> Bools: ...
    def merits(self) -> Floats: ...
    def possible_leads(self) -> Floats: ...


class _Payoffs(NamedTuple):
    """Each array has an entry for each call of a rival."""

    rounds: Ints
    champions: Ints
    rivals: Ints
    values: Floats


class ByMeans:
    """This is `round-race`, with all its payoffs kept."""

    name = ROUND_RACE
    claim = PROVED_BOUNDED
    is_cycle = False

    def __init__(self, settings: Settings, champion: int, first_epsilon: float) -> None:
        """The bets suit the study's `first_epsilon`, since any later one may have been chosen for these rewards."""
        assert settings.bounds is not None
        self._bounds = settings.bounds
        self._minimize = settings.minimize
        self._aim = (settings.delta, first_epsilon)
        race = round_race.new_race(replace(settings.problem(), epsilon=first_epsilon), champion)
        self._race = migrations.round_race_as_begun(race, settings)
        self._buffer = np.zeros(round_race.largest_round(len(settings.arms)), np.int64)
        self._champions: list[int] = []
        self._calls: list[Ints] = []
        self._payoffs: list[Floats] = []
        self._look_ahead()

    def next_calls(self, *, is_first: bool) -> Ints:
        size = round_race.plan_round(self._race, True, self._buffer) if is_first else self._next_size
        return self._buffer[:size]

    def score(self, champion: int, calls: Ints, rewards: Floats) -> None:
        payoffs = np.empty(len(calls))
        rewards = as_rewards(rewards, self._bounds) if self._minimize else rewards
        round_race.score_round(self._race, champion, calls, rewards, payoffs)
        self._champions.append(champion)
        self._calls.append(calls)
        self._payoffs.append(payoffs)
        self._look_ahead()

    def aim_at(self, delta: float, epsilon: float) -> None:
        if (delta, epsilon) != self._aim:
            self._aim = (delta, epsilon)
            self._race = self._race._replace(goal=1 / delta, epsilon=epsilon / self._race.width)
            round_race.judge_again(self._race, *self._all_payoffs())
            self._look_ahead()

    def add_arm(self, settings: Settings) -> None:
        race = self._race
        grown = round_race.new_race(settings.problem(), self.champion)
        grown.wealth[:-1] = race.wealth
        grown.arms[:-1] = race.arms
        self._race = race._replace(prices=grown.prices, wealth=grown.wealth, arms=grown.arms)
        self._buffer = np.zeros(round_race.largest_round(len(grown.arms)), np.int64)
        self._look_ahead()

    def unbeaten(self) -> Bools:
        is_left: Bools = self._race.arms["status"] != round_race.DROPPED
        return is_left

    def merits(self) -> Floats:
        arms = self._race.arms
        return np.where(arms["rounds"] > 0, round_race.rating(arms["advantage"], arms["rounds"]), -np.inf)

    def possible_leads(self) -> Floats:
        race = self._race
        payoffs = self._all_payoffs()
        is_open = self.unbeaten()
        is_open[self.champion] = False
        entries = np.flatnonzero(is_open[payoffs.rivals])
        entries = entries[payoffs.rivals[entries].argsort(kind="stable")]
        starts = payoffs.rivals[entries].searchsorted(np.arange(len(is_open) + 1))
        is_credited = payoffs.champions[entries] == self.champion
        first_wealth = np.outer(race.arms["share"], race.weights)
        leads = least_credits(payoffs.values[entries], is_credited, starts, first_wealth, race.goal)
        leads = np.where(race.arms["status"] == round_race.PARKED, np.minimum(leads, race.epsilon), leads)
        return np.where(is_open, race.width * leads, 0.0)

    def _look_ahead(self) -> None:
        self._next_size = round_race.plan_round(self._race, False, self._buffer)
        self.is_over = self._next_size == 0
        self.champion = int(self._race.scalars["champion"][0])

    def _all_payoffs(self) -> _Payoffs:
        rounds = np.arange(len(self._calls)).repeat([len(calls) for calls in self._calls])
        values = np.concatenate([np.zeros(0), *self._payoffs])
        rivals = np.concatenate([np.zeros(0, np.int64), *self._calls])
        kept = ~np.isnan(values)
        return _Payoffs(rounds[kept], np.array(self._champions, np.int64)[rounds[kept]], rivals[kept], values[kept])


@lazy_kernel()
def least_credits(payoffs: Floats, is_credited: Bools, starts: Ints, first_wealth: Floats, goal: float) -> Floats:
    """Return the least credit with which each arm's payoffs reach the goal, or 1. Arm a's begin at `starts[a]`."""
    credits = np.ones(len(first_wealth))
    for arm in range(len(first_wealth)):
        too_little = 0.0
        for _ in range(_BISECTIONS if starts[arm + 1] > starts[arm] else 0):
            credit = (too_little + credits[arm]) / 2
            wealth = first_wealth[arm].copy()
            total = 0.0
            for entry in range(starts[arm], starts[arm + 1]):
                total = bet(wealth, payoffs[entry] + credit if is_credited[entry] else payoffs[entry])
            if total >= goal:
                credits[arm] = credit
            else:
                too_little = credit
    return credits


class ByWins:
    """Each round compares every two of its arms. Only the champion's counts are tested, since no others can end it."""

    name = "the test on wins"
    claim = proved(
        "wrong with probability at most delta about which arm is ahead in most rounds. That is no claim about means: "
        "an arm that is usually ahead wins, even if it is sometimes far behind"
    )

    def __init__(self, settings: Settings, champion: int) -> None:
        self._n_arms = len(settings.arms)
        self._sign = -1.0 if settings.minimize else 1.0
        self._rounds: list[tuple[Ints, Floats]] = []
        self.champion = champion
        self._start(settings.delta, settings.epsilon)

    def next_calls(self, *, is_first: bool) -> Ints:
        is_member = ~self._has_settled[self.champion]
        is_member[self.champion] = True
        return np.flatnonzero(is_member)

    def score(self, champion: int, calls: Ints, rewards: Floats) -> None:
        self._rounds.append((calls, self._sign * rewards))
        self._count(*self._rounds[-1])
        self._test_the_leaders()

    def aim_at(self, delta: float, epsilon: float) -> None:
        if (delta, epsilon) != self._aim:
            self._start(delta, epsilon)
            for calls, rewards in self._rounds:
                self._count(calls, rewards)
            self._test_the_leaders()

    def add_arm(self, settings: Settings) -> None:
        raise AssertionError("the settings refuse a new arm in a study by wins")

    def unbeaten(self) -> Bools:
        """Without an epsilon, an arm that the champion has settled is proved not to be ahead of it."""
        is_out = self._is_beaten | (self._has_settled[self.champion] & (self._aim[1] == 0))
        is_out[self.champion] = self.is_cycle
        return ~is_out

    def merits(self) -> Floats:
        return -self._doubts

    def possible_leads(self) -> Floats:
        """Return, for each arm, the least epsilon beyond which the champion would have settled it."""
        leads_in_rounds: list[list[float]] = [[] for _ in range(self._n_arms)]
        for calls, rewards in self._rounds:
            if self.champion in calls:
                for arm, lead in zip(calls.tolist(), (rewards - rewards[calls == self.champion]).tolist(), strict=True):
                    leads_in_rounds[arm].append(lead)
        leads = np.array([self._least_epsilon(np.sort(own)) for own in leads_in_rounds])
        leads[self.champion] = 0.0
        return np.where(self._has_settled[self.champion], np.minimum(leads, self._aim[1]), leads)

    def _least_epsilon(self, leads: Floats) -> float:
        """`leads` rise, and those of lost calls come last. An epsilon beyond the i-th gives the champion i wins."""
        wins = np.arange(1, np.count_nonzero(~np.isnan(leads)) + 1)
        is_enough = show_each(self._test, SETTLES, wins, len(leads) - wins, 0 * wins)
        return max(float(leads[is_enough.argmax()]), 0.0) if is_enough.any() else np.inf

    def _start(self, delta: float, epsilon: float) -> None:
        pairs = (self._n_arms, self._n_arms)
        self._aim = (delta, epsilon)
        self._test = win_test(self._n_arms, delta)
        self._wins, self._losses, self._lost = np.zeros((3, *pairs), np.int64)  # The row's arm has epsilon's credit.
        self._clear_wins, self._clear_losses = np.zeros((2, *pairs), np.int64)  # Here it has a quarter of that.
        self._doubts = np.zeros(self._n_arms)
        self._has_settled = np.eye(self._n_arms, dtype=bool)
        self._is_beaten = np.zeros(self._n_arms, bool)
        self.is_cycle = False
        self.is_over = self._n_arms == 1

    def _count(self, calls: Ints, rewards: Floats) -> None:
        epsilon = self._aim[1]
        pairs = (calls[:, None], calls)
        leads = rewards[:, None] - rewards
        self._wins[pairs] += leads > -epsilon
        self._losses[pairs] += leads < -epsilon
        self._lost[pairs] += np.isnan(leads)
        self._clear_wins[pairs] += leads > -epsilon / 4
        self._clear_losses[pairs] += leads < -epsilon / 4
        self._doubts[calls] = doubt_from(self._clear_wins[calls], self._clear_losses[calls], 0).sum(axis=1)

    def _test_the_leaders(self) -> None:
        """Make the least doubted arm that is not beaten the champion. The present one keeps its place in a tie."""
        is_challenger = np.arange(self._n_arms) != self.champion
        by_doubt = np.lexsort((is_challenger, self._doubts))
        for arm in by_doubt[~self._is_beaten[by_doubt]].tolist():
            record = (self._wins[arm], self._losses[arm], self._lost[arm])
            self._is_beaten[arm] = show_each(self._test, IS_BEATEN, *record).any()
            if not self._is_beaten[arm]:
                self.champion = arm
                self._has_settled[arm] |= show_each(self._test, SETTLES, *record)
                self.is_over = bool(self._has_settled[arm].all())
                return
        self.champion = int(by_doubt[0])
        self.is_cycle = self.is_over = True
