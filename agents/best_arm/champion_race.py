"""Races in which every arm is tested against fresh pulls of the current champion. docs/proofs.md has the proof.

Each arm has an e-process against the claim that it is the best. Only the best arm's can end in an error, and no
champion is better than that arm, so there is no union bound.
A rival is pulled at the end of a window of moves, and compared with the champion's pulls in it. Arms that look far
behind get long windows, so most of their pulls come late, against a good champion and at no cost in its pulls.
With an epsilon, a second account is credited with it: a rival that loses there is parked for this reign.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import withdraw_credit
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
from bandit_envs.arrays import Ints
from bandit_envs.game.guarantee import PROVED, PROVED_BOUNDED
from bandit_envs.game.problem import Problem, known_sigma
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, square
from bandit_envs.stopping.mixture import (
    LENIENT,
    STRICT,
    WEIGHTS,
    BettingEProcess,
    EProcess,
    MixtureEProcess,
    add_and_test,
)

_SCALARS = record_type(
    entries=int,  # The last move had this many entries: the champion, the runner-up, then the other rivals.
    rounds=int,  # The runner-up would have this many pulls, had it always been the same arm.
    reign_start=int,  # This is the move at which the champion last changed.
    origin=float,  # This is what rewards are measured from.
)


class ChampionState(NamedTuple):
    e_process: EProcess
    epsilon: float
    growth: float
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

    runner_up_pulls = batch(scalars.rounds, race.growth)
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
        rival_squares += window.pulls_per_move * window.pulls_per_move
        if window.end == moves + 1 and place > RUNNER_UP:
            race.places[entries] = place
            entries = add_pull(move, entries, arm, window.pulls)

    # In the optimal Gaussian allocation, the best arm's squared share is the sum of its rivals'.
    champion_pulls = max(int(math.sqrt(rival_squares) + 0.5), runner_up_pulls)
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
    if add_and_test(race.e_process, champion, STRICT, deficit, 1 / variance, variance) and roster.sizes[0].left > 1:
        drop(roster, CHAMPION)
        return True
    return False


@kernel
def _mean_reward(seen: StatArrays, move: MoveBuffer, entry: int, origin: float) -> float:
    return seen.last_sums[entry] / move.times[entry] - origin


@kernel
def _close_window(race: ChampionState, place: int, reward: float, reward_variance: float) -> bool:
    """Enter an arm's deficit in its e-processes. Return whether the arm was dropped."""
    roster = race.roster
    arm = roster.arms[place]
    window = race.windows.of_arm[arm]
    deficit, variance = closing_deficit(race.windows, arm, reward, reward_variance)
    if add_and_test(race.e_process, arm, STRICT, deficit, window.weight, variance) and roster.sizes[0].left > 1:
        drop(roster, place)
        return True
    moves_in_reign = window.end - max(window.start, race.scalars[0].reign_start)
    share = 1 / (window.end - window.start)
    credit = race.epsilon * moves_in_reign * share
    may_park = credit > 0 and place > CHAMPION
    if may_park and add_and_test(race.e_process, arm, LENIENT, deficit + credit, window.weight, variance):
        park(roster, place)
    return False


@kernel
def _is_overtaken(race: ChampionState) -> bool:
    """Make the best rated rival the runner-up, and say whether it should be the champion."""
    roster = race.roster
    if roster.sizes[0].racing == 1:
        return False
    promote_best(roster, RUNNER_UP)
    # Among near ties the champion keeps its place, since a new reign starts the lenient accounts afresh.
    return roster.ratings[roster.arms[RUNNER_UP]] > roster.ratings[roster.arms[CHAMPION]] + race.epsilon / 4


@kernel
def _start_reign(race: ChampionState, seen: StatArrays) -> None:
    """Bring the parked arms back, choose a champion, and restart the lenient accounts from the strict ones."""
    roster = race.roster
    sizes = roster.sizes[0]
    moves = race.windows.totals[0].moves
    if moves == 0:
        for arm in roster.arms:
            rate(roster, seen, arm)
    sizes.racing = sizes.left
    race.scalars[0].reign_start = moves
    promote_best(roster, CHAMPION)
    promote_best(roster, RUNNER_UP)
    if race.epsilon > 0:
        for arm in roster.arms[: sizes.left]:
            withdraw_credit(race.e_process.accounts, arm)


class RaceAgent(Compiled):
    questions = ("best_arm",)
    state: ChampionState

    def contenders(self) -> Ints:
        """Return the arms that have not been dropped."""
        roster = self.state.roster
        return roster.arms[: roster.sizes[0]["left"]].copy()

    def race(self, e_process: EProcess, growth: float, rng: Generator) -> ChampionState:
        problem = self.problem
        return ChampionState(
            e_process=e_process,
            epsilon=problem.epsilon,
            growth=growth,
            roster=new_roster(problem, rng, uses_variance=isinstance(e_process, BettingEProcess)),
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
        e_process = MixtureEProcess(
            accounts=np.zeros((problem.n_arms, 2, 2)),
            unit=1 / known_sigma(problem),
            level=-math.log(problem.delta),
        )
        return self.race(e_process, self.growth, rng)


@dataclass
class BettingRace(RaceAgent):
    """The champion race by betting, for bounded rewards. It gains from low variance."""

    guarantee = PROVED_BOUNDED

    def build(self, problem: Problem, rng: Generator) -> ChampionState:
        low, high = self.require_bounds("champion-race")
        e_process = BettingEProcess(
            accounts=np.tile(WEIGHTS, (problem.n_arms, 2, 1)),
            unit=1 / (high - low),
            goal=1 / problem.delta,
        )
        return self.race(e_process, 0.0, rng)
