"""A race in shuffled rounds against a champion. docs/live-proofs.md has the proof.

Each rival is compared only with the champion's pulls of the same round, and a pull's place in its round is random. So
neither drift nor the order of the pulls can favour an arm. Live studies keep many rounds open at once, and call the
same kernels as the agent below.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.accounts import betting_weights
from bandit_envs.agents.best_arm.leader import DROPPED, PARKED, RACING, relative_price, withdraw_credit
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, Records, answer, record_type
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PROVED_BOUNDED
from bandit_envs.game.problem import Problem, prices_of
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.mixture import COMPONENTS, LENIENT, STRICT, bet

FIRST_SHARE = 0.9  # The arms of the first round get this share of delta, and later arms divide the rest.
MOST_NUMBERS_UNCOMPILED = 50_000
_WIDEST_PRICE_RATIO = 9.0  # A cheap champion gets at most three times the calls, since a budget counts those.
_ARM = record_type(
    status=np.int64,
    share=float,  # It is 0 until one of the arm's rounds has been scored.
    advantage=float,  # This is the arm's mean lead over the level of its rounds.
    rounds=np.int64,  # These are the rounds in which it had a reward.
)
_SCALARS = record_type(
    champion=np.int64,
    scored=np.int64,  # This many rounds have been scored.
    crowned=np.int64,  # This many rounds had been scored when the champion took over.
    additions=np.int64,
    left=np.int64,  # These arms have a share, and are not dropped.
)


class Race(NamedTuple):
    """The state of a race, in which epsilon and all payoffs are in units of `width`."""

    low: float
    width: float
    epsilon: float
    goal: float  # This wealth drops or parks an arm.
    weights: Floats  # These are the mixture's. They stay as they are if epsilon changes, as the proof demands.
    hurdle: float  # A rival must lead by this share of epsilon to become the champion.
    prices: Floats
    wealth: Floats  # It has each component's wealth, for each arm's strict and lenient account.
    arms: Records
    scalars: Records


def new_race(problem: Problem, champion: int) -> Race:
    assert problem.bounds is not None
    low, high = problem.bounds
    epsilon = problem.epsilon / (high - low)
    scalars = np.zeros(1, _SCALARS)
    scalars["champion"] = champion
    return Race(
        low=float(low),
        width=float(high - low),
        epsilon=epsilon,
        goal=1 / problem.delta,
        weights=betting_weights(epsilon),
        hurdle=0.5,
        prices=prices_of(problem).copy(),
        wealth=np.zeros((problem.n_arms, 2, COMPONENTS)),
        arms=np.zeros(problem.n_arms, _ARM),
        scalars=scalars,
    )


@kernel
def largest_round(n_arms: int) -> int:
    return n_arms + int(math.sqrt(_WIDEST_PRICE_RATIO * n_arms)) + 1


@lazy_kernel(MOST_NUMBERS_UNCOMPILED)
def plan_round(race: Race, is_first: bool, calls: Ints) -> int:
    """Write the next round's calls, not yet shuffled, and return their number. It is 0 if the champion has won."""
    champion = race.scalars[0].champion
    rivals = 0
    their_price = 0.0
    for arm in range(len(race.arms)):
        if race.arms[arm].status == RACING and arm != champion:
            calls[rivals] = arm
            rivals += 1
            their_price += relative_price(race.prices, arm, champion, _WIDEST_PRICE_RATIO)
    own = max(min(rivals, 1), 0 if is_first else int(math.sqrt(their_price) + 0.5))
    for call in range(rivals, rivals + own):
        calls[call] = champion
    return rivals + own


@lazy_kernel(MOST_NUMBERS_UNCOMPILED)
def score_round(race: Race, champion: int, calls: Ints, rewards: Floats, payoffs: Floats) -> None:
    """Score the earliest round that has not been scored, and write each call's payoff. A lost reward is NaN.

    `champion` is the round's own. Its calls have the payoff NaN, and so have all calls of a round that lacks it.
    """
    _admit_newcomers(race, calls)
    own_calls = 0
    own_total = 0.0
    for call, arm in enumerate(calls):
        if arm == champion:
            own_calls += 1
            own_total += _scaled(race, rewards[call], 0.0)
    for call, arm in enumerate(calls):
        payoffs[call] = np.nan
        if arm != champion and own_calls:
            payoffs[call] = own_total / own_calls - _scaled(race, rewards[call], 1.0)
            _bet_against(race, arm, payoffs[call], champion == race.scalars[0].champion)
    _update_advantages(race, champion, calls, rewards)
    race.scalars[0].scored += 1
    _crown_the_best(race)


@lazy_kernel(MOST_NUMBERS_UNCOMPILED)
def judge_again(race: Race, rounds: Ints, champions: Ints, rivals: Ints, payoffs: Floats) -> None:
    """Drop and park afresh, after a change of the goal or of epsilon. The arrays list every payoff so far."""
    now = race.scalars[0]
    now.left = 0
    for arm in range(len(race.arms)):
        if race.arms[arm].share > 0:
            _open_accounts(race, arm)
    for entry, arm in enumerate(rivals):
        _bet_against(race, arm, payoffs[entry], champions[entry] == now.champion and rounds[entry] >= now.crowned)
    _crown_the_best(race)


@kernel
def _scaled(race: Race, reward: float, if_lost: float) -> float:
    return if_lost if math.isnan(reward) else (reward - race.low) / race.width


@kernel
def _admit_newcomers(race: Race, calls: Ints) -> None:
    now = race.scalars[0]
    addition = now.additions + 1
    for arm in calls:
        if race.arms[arm].share == 0:
            if now.scored == 0:
                race.arms[arm].share = FIRST_SHARE
            else:
                race.arms[arm].share = (1 - FIRST_SHARE) / (addition * (addition + 1))
                now.additions = addition
            _open_accounts(race, arm)


@kernel
def _open_accounts(race: Race, arm: int) -> None:
    race.arms[arm].status = RACING
    race.scalars[0].left += 1
    for component in range(COMPONENTS):
        race.wealth[arm, STRICT, component] = race.arms[arm].share * race.weights[component]
        race.wealth[arm, LENIENT, component] = race.wealth[arm, STRICT, component]


@kernel
def _bet_against(race: Race, arm: int, payoff: float, is_credited: bool) -> None:
    now = race.scalars[0]
    own = race.arms[arm]
    if own.status == DROPPED:
        return
    if bet(race.wealth[arm, STRICT], payoff) >= race.goal and now.left > 1:
        own.status = DROPPED
        now.left -= 1
    elif race.epsilon > 0:
        lenient = bet(race.wealth[arm, LENIENT], payoff + race.epsilon if is_credited else payoff)
        if lenient >= race.goal and arm != now.champion:
            own.status = PARKED


@kernel
def _update_advantages(race: Race, champion: int, calls: Ints, rewards: Floats) -> None:
    """Measure each arm against the level of its round, which takes up whatever all arms have in common."""
    told = own_told = 0
    level = own_total = 0.0
    for call, arm in enumerate(calls):
        if not math.isnan(rewards[call]):
            told += 1
            level += _scaled(race, rewards[call], 0.0) - race.arms[arm].advantage
    level /= max(told, 1)
    for call, arm in enumerate(calls):
        if not math.isnan(rewards[call]):
            if arm == champion:
                own_told += 1
                own_total += _scaled(race, rewards[call], 0.0)
            else:
                _add_lead(race, arm, _scaled(race, rewards[call], 0.0) - level)
    if own_told:
        _add_lead(race, champion, own_total / own_told - level)


@kernel
def _add_lead(race: Race, arm: int, lead: float) -> None:
    own = race.arms[arm]
    own.rounds += 1
    own.advantage += (lead - own.advantage) / own.rounds


@kernel
def rating(advantage: Floats, rounds: Ints) -> Floats:
    """Return the advantage less its largest standard error, for one arm or for an array of them."""
    return advantage - 0.5 / np.sqrt(np.maximum(rounds, 1))


@kernel
def _crown_the_best(race: Race) -> None:
    now = race.scalars[0]
    reigning = race.arms[now.champion]
    is_vacant = reigning.status == DROPPED
    heir = now.champion
    # Among near ties the champion keeps its place, since a new reign starts the lenient accounts afresh.
    to_beat = -np.inf if is_vacant else rating(reigning.advantage, reigning.rounds) + race.hurdle * race.epsilon
    for arm in range(len(race.arms)):
        own = race.arms[arm]
        may_reign = own.share > 0 and (own.status == RACING or (is_vacant and own.status == PARKED))
        if may_reign and rating(own.advantage, own.rounds) > to_beat:
            heir = arm
            to_beat = rating(own.advantage, own.rounds)
    if heir == now.champion:
        return
    now.champion = heir
    now.crowned = now.scored
    if race.epsilon > 0:
        for arm in range(len(race.arms)):
            if race.arms[arm].status != DROPPED:
                race.arms[arm].status = RACING
                withdraw_credit(race.wealth, arm)


class OneRoundAtATime(NamedTuple):
    race: Race
    payoffs: Floats
    size: Ints  # Its one entry is the number of calls in the last round.
    rng: Generator

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        race = self.race
        if total:
            score_round(race, race.scalars[0].champion, move.arms[: self.size[0]], seen.last_sums, self.payoffs)
        size = self.size[0] = plan_round(race, total == 0, move.arms)
        if size == 0:
            return answer(move, race.scalars[0].champion)
        for call in range(size):  # This is the shuffle of Fisher and Yates.
            other = int(self.rng.random() * (call + 1))
            move.arms[call], move.arms[other] = move.arms[other], move.arms[call]
            move.times[call] = 1
        return size


@dataclass
class RoundRace(Compiled):
    """Bet on the champion against each rival in shuffled rounds, which drift and the order of the pulls cannot fool."""

    questions = ("best_arm",)
    guarantee = PROVED_BOUNDED

    def longest_move(self, problem: Problem) -> int:
        return largest_round(problem.n_arms)

    def build(self, problem: Problem, rng: Generator) -> OneRoundAtATime:
        self.require_bounds("champion-race")
        race = new_race(problem, int(rng.integers(problem.n_arms)))
        return OneRoundAtATime(race, np.zeros(self.longest_move(problem)), np.zeros(1, np.int64), rng)
