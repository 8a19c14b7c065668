"""Races in which every arm is tested against fresh pulls of the current champion. docs/proofs.md has the proof.

Each arm has an e-process against the claim that it is the best. Only the best arm's can end in an error, and no
champion is better than that arm, so there is no union bound.
A rival is pulled at the end of a window of moves, and compared with the champion's pulls in it. Arms that look far
behind get long windows, so most of their pulls come late, against a good champion and at no cost in its pulls.
With an epsilon, each pair keeps its credit for it: a rival that loses with that credit is parked for this reign.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.accounts import (
    NO_SLOT,
    Accounts,
    BettingAccounts,
    add_credit,
    betting_accounts,
    enter_and_test,
    mixture_accounts,
    slot_of,
    slot_to_credit,
    suffices_with,
)
from bandit_envs.agents.best_arm.leader import relative_price
from bandit_envs.agents.best_arm.roster import (
    CHAMPION,
    RUNNER_UP,
    Roster,
    drop,
    new_roster,
    park,
    promote_best,
    rate,
    squared_error,
)
from bandit_envs.agents.best_arm.windows import (
    Windows,
    add_lead,
    closing_deficit,
    new_windows,
    open_window,
    weigh_window,
)
from bandit_envs.agents.runtime.compiled import (
    Compiled,
    MoveBuffer,
    Records,
    add_pull,
    answer,
    batch,
    pull_each_once,
    record_type,
)
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PROVED, PROVED_BOUNDED
from bandit_envs.game.problem import Problem, prices_of
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, square

_WIDEST_PRICE_RATIO = 100.0  # Following a wider one would save under a tenth of the money, for ever more pulls.
_SCALARS = record_type(
    entries=int,  # The last move had this many entries: the champion, the runner-up, then the other rivals.
    rounds=int,  # The runner-up would have this many pulls, had it always been the same arm.
    reign_start=int,  # This is the move at which the champion last changed.
    origin=float,  # This is what rewards are measured from.
)


class ChampionState(NamedTuple):
    accounts: Accounts
    epsilon: float
    growth: float
    prices: Floats
    roster: Roster
    windows: Windows
    places: Ints  # Each entry of the last move has its arm's place in the roster here.
    opened: Ints  # The last move opened these arms' windows.
    scalars: Records

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        sizes = self.roster.sizes[0]
        if total == 0:
            return pull_each_once(move) if sizes.left > 1 else answer(move, 0)
        is_vacant = self.windows.totals[0].moves == 0 or _score_move(self, seen, move)
        if sizes.left > 1 and (is_vacant or _is_overtaken(self)):
            _start_reign(self, seen)
        if min(sizes.racing, sizes.left) <= 1:
            return answer(move, self.roster.arms[CHAMPION])
        return _plan_move(self, seen, move)


@kernel
def _plan_move(race: ChampionState, seen: StatArrays, move: MoveBuffer) -> int:
    """Open a window for each rival that has none, and pull the champion and the rivals whose windows end."""
    scalars = race.scalars[0]
    roster = race.roster
    moves = race.windows.totals[0].moves
    champion = roster.arms[CHAMPION]
    runner_up = roster.arms[RUNNER_UP]
    n_racing = roster.sizes[0].racing

    # In the optimal Gaussian allocation, the best arm's price times its squared share is the sum of its rivals'.
    runner_ups_price = relative_price(race.prices, runner_up, champion, _WIDEST_PRICE_RATIO)
    runner_up_pulls = max(batch(scalars.rounds, race.growth), int(math.sqrt(1 / runner_ups_price) + 0.5))
    mean_to_beat = seen.means[champion] + race.epsilon
    standard_error = math.sqrt(squared_error(roster, seen, champion) + squared_error(roster, seen, runner_up))
    smallest_gap = max(mean_to_beat - seen.means[runner_up], 0.0) + standard_error
    slowest = min(scalars.rounds, 4 * n_racing)  # The cap stops a close pair from keeping hopeless arms in the running.

    entries = add_pull(move, RUNNER_UP, runner_up, runner_up_pulls)
    race.places[RUNNER_UP] = RUNNER_UP
    n_opened = 0
    rival_squares = 0.0
    for place in range(RUNNER_UP, n_racing):
        arm = roster.arms[place]
        window = race.windows.of_arm[arm]
        if window.end <= moves:  # An arm needs pulls in inverse proportion to its squared gap.
            gap = max(mean_to_beat - seen.means[arm], 0.0)
            slowness = 1.0 if place == RUNNER_UP else min(square(gap / smallest_gap), slowest)
            open_window(race.windows, arm, slowness, runner_up_pulls)
            race.opened[n_opened] = arm
            n_opened += 1
        price = relative_price(race.prices, arm, champion, _WIDEST_PRICE_RATIO)
        rival_squares += price * square(window.pulls_per_move)
        if window.end == moves + 1 and place > RUNNER_UP:
            race.places[entries] = place
            entries = add_pull(move, entries, arm, window.pulls)

    champion_squares = max(rival_squares, runner_ups_price * square(float(runner_up_pulls)))
    champion_pulls = max(int(math.sqrt(champion_squares) + 0.5), 1)
    add_pull(move, CHAMPION, champion, champion_pulls)
    for arm in race.opened[:n_opened]:
        weigh_window(race.windows, arm, champion_pulls)
    scalars.entries = entries
    scalars.rounds += runner_up_pulls
    race.windows.totals[0].moves = moves + 1
    return entries


@kernel
def _score_move(race: ChampionState, seen: StatArrays, move: MoveBuffer) -> bool:
    """Close the windows that end here, and drop or park the losers. Return whether the champion was dropped."""
    scalars = race.scalars[0]
    roster = race.roster
    champion = roster.arms[CHAMPION]
    moves = race.windows.totals[0].moves
    if moves == 1:
        scalars.origin = origin_near(seen.means[champion], roster.sigma)
    lead = _mean_reward(seen, move, CHAMPION, scalars.origin)
    lead_variance = 1 / move.times[CHAMPION]
    add_lead(race.windows, lead, lead_variance)

    # Go backwards, since a loser swaps places with an arm that is already scored.
    for entry in range(scalars.entries - 1, 0, -1):
        arm = move.arms[entry]
        if race.windows.of_arm[arm].end == moves:
            reward = _mean_reward(seen, move, entry, scalars.origin)
            _close_window(race, race.places[entry], reward, 1 / move.times[entry])
        rate(roster, seen, arm)
    rate(roster, seen, champion)

    own_end = race.windows.of_arm[champion].end
    if own_end >= moves:  # A window from before its reign runs its course.
        return own_end == moves and _close_window(race, CHAMPION, lead, lead_variance)
    deficit = _mean_reward(seen, move, RUNNER_UP, scalars.origin) - lead
    variance = lead_variance + 1 / move.times[RUNNER_UP]
    if enter_and_test(race.accounts, champion, deficit, 1 / variance, variance) and roster.sizes[0].left > 1:
        drop(roster, CHAMPION)
        return True
    if race.epsilon > 0:  # This credit counts if the two change places.
        slot = slot_to_credit(race.accounts.credits, champion, move.arms[RUNNER_UP], race.epsilon)
        add_credit(race.accounts, champion, slot, deficit, race.epsilon, 1 / variance)
    return False


@kernel
def _mean_reward(seen: StatArrays, move: MoveBuffer, entry: int, origin: float) -> float:
    return seen.last_sums[entry] / move.times[entry] - origin


@kernel
def _close_window(race: ChampionState, place: int, reward: float, reward_variance: float) -> bool:
    """Enter an arm's deficit in its accounts. Return whether the arm was dropped."""
    roster = race.roster
    arm = roster.arms[place]
    window = race.windows.of_arm[arm]
    deficit, variance = closing_deficit(race.windows, arm, reward, reward_variance)
    if enter_and_test(race.accounts, arm, deficit, window.weight, variance) and roster.sizes[0].left > 1:
        drop(roster, place)
        return True
    moves_in_reign = window.end - max(window.start, race.scalars[0].reign_start)
    share = 1 / (window.end - window.start)
    credit = race.epsilon * moves_in_reign * share
    if credit > 0 and place > CHAMPION:
        slot = slot_to_credit(race.accounts.credits, arm, roster.arms[CHAMPION], credit)
        add_credit(race.accounts, arm, slot, deficit, credit, window.weight)
        if suffices_with(race.accounts, arm, slot):
            park(roster, place)
    return False


@kernel
def _is_overtaken(race: ChampionState) -> bool:
    """Make the best rated rival the runner-up, and say whether it should be the champion."""
    roster = race.roster
    if roster.sizes[0].racing == 1:
        return False
    promote_best(roster, RUNNER_UP)
    # Among near ties the champion keeps its place, since the rivals' credit holds only against it.
    return roster.ratings[roster.arms[RUNNER_UP]] > roster.ratings[roster.arms[CHAMPION]] + race.epsilon / 2


@kernel
def _start_reign(race: ChampionState, seen: StatArrays) -> None:
    """Bring the parked arms back, choose a champion, and park those that have lost to it before."""
    roster = race.roster
    sizes = roster.sizes[0]
    moves = race.windows.totals[0].moves
    if moves == 0:
        for arm in roster.arms:
            rate(roster, seen, arm)
    sizes.racing = sizes.left
    race.scalars[0].reign_start = moves
    promote_best(roster, CHAMPION)
    for place in range(sizes.left - 1, CHAMPION, -1):
        arm = roster.arms[place]
        slot = slot_of(race.accounts.credits, arm, roster.arms[CHAMPION])
        is_closed = race.windows.of_arm[arm].end <= moves  # To give up an open window would break the proof.
        if slot != NO_SLOT and is_closed and suffices_with(race.accounts, arm, slot):
            park(roster, place)
    promote_best(roster, RUNNER_UP)


class RaceAgent(Compiled):
    questions = ("best_arm",)
    state: ChampionState

    def contenders(self) -> Ints:
        """Return the arms that have not been dropped."""
        roster = self.state.roster
        return roster.arms[: roster.sizes[0]["left"]].copy()

    def race(self, accounts: Accounts, growth: float, rng: Generator) -> ChampionState:
        problem = self.problem
        return ChampionState(
            accounts=accounts,
            epsilon=problem.epsilon,
            growth=growth,
            prices=prices_of(problem).copy(),  # A read-only array would be compiled for anew.
            roster=new_roster(problem, rng, uses_variance=isinstance(accounts, BettingAccounts)),
            windows=new_windows(problem.n_arms),
            places=np.zeros(problem.n_arms, np.int64),
            opened=np.zeros(problem.n_arms, np.int64),
            scalars=np.zeros(1, _SCALARS),
        )


@dataclass
class ChampionRace(RaceAgent):
    """The champion race for sub-Gaussian rewards. Each move adds the share `growth` to the rounds so far."""

    growth: float = option("The share that each move adds to the rounds so far.", 0.02, between(0, 1))
    guarantee = PROVED

    def build(self, problem: Problem, rng: Generator) -> ChampionState:
        return self.race(mixture_accounts(problem), self.growth, rng)


@dataclass
class BettingRace(RaceAgent):
    """The champion race by betting, for bounded rewards. It gains from low variance."""

    guarantee = PROVED_BOUNDED

    def build(self, problem: Problem, rng: Generator) -> ChampionState:
        return self.race(betting_accounts(problem, self.require_bounds("champion-race")), 0.0, rng)
