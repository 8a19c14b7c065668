"""Races in which every arm is tested against fresh pulls of the current champion. docs/proofs.md has the proof.

Only the best arm's test can end in an error, and no champion is better than that arm, so there is no union bound.
A rival is pulled at the end of a window of moves, and compared with the champion's pulls in it. Arms that look far
behind get long windows, so most of their pulls come late, against a good champion and at no cost in its pulls.
With an epsilon, a second account is credited with it: a rival that loses there is parked for this reign.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import (
    Compiled,
    MoveBuffer,
    add_pull,
    answer,
    batch,
    pull_each_once,
    record_type,
)
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.guarantee import PROVED, PROVED_BOUNDED
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.game.tally import origin_near
from bandit_envs.inputs import checks
from bandit_envs.jit import kernel
from bandit_envs.stopping.e_processes import LENIENT, STRICT, BettingEProcess, MixtureEProcess, add_and_test
from bandit_envs.stopping.mixture import WEIGHTS

_SCALARS = record_type(
    racing=int,  # `arms` lists the champion, the runner-up, the other racing arms, then the parked ones up to `left`
    left=int,
    moves=int,
    entries=int,  # of the last move
    rounds=int,  # the runner-up's pulls, had it always been the same arm
    crowned=int,  # the move at which this reign began
    origin=float,  # what rewards are measured from
    means=float,  # the sum, over the moves, of the champion's mean reward
    variances=float,  # and of that mean's variance
)
# All but `pulls` are fixed when a window opens. `means` and `variances` are the sums above at that time.
_WINDOW = record_type(start=int, end=int, pulls=int, rate=float, weight=float, means=float, variances=float)


class ChampionState(NamedTuple):
    e_process: Any
    epsilon: float
    growth: float
    sigma: float
    uses_variance: bool
    arms: Ints
    places: Ints  # in `arms`, for each entry of the last move
    opened: Ints  # the arms whose windows it opened
    ratings: Floats  # a mean less its standard error, so that one lucky pull makes no champion
    windows: Any
    scalars: Any

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        scalars = self.scalars[0]
        if total == 0:
            scalars.racing = scalars.left = len(self.arms)
            return pull_each_once(move) if scalars.left > 1 else answer(move, 0)
        deposed = scalars.moves == 0 or _score_move(self, seen, move)
        if scalars.left > 1:
            _choose_champion(self, seen, deposed)
        if min(scalars.racing, scalars.left) <= 1:
            return answer(move, self.arms[0])
        return _plan_move(self, seen, move)


@kernel
def _plan_move(race: ChampionState, seen: StatArrays, move: MoveBuffer) -> int:
    scalars, champion, runner_up = race.scalars[0], race.arms[0], race.arms[1]
    repeats, top = batch(scalars.rounds, race.growth), seen.means[champion] + race.epsilon
    doubt = math.sqrt(_squared_error(race, seen, champion) + _squared_error(race, seen, runner_up))
    hardest, squares = max(top - seen.means[runner_up], 0.0) + doubt, 0.0
    slowest = min(scalars.rounds, 4 * scalars.racing)  # so that a close pair does not keep hopeless arms in the running
    entries, opened = add_pull(move, 1, runner_up, repeats), 0
    for place in range(1, scalars.racing):
        arm = race.arms[place]
        window = race.windows[arm]
        if window.end <= scalars.moves:  # an arm needs pulls in inverse proportion to its squared gap
            slowness = 1.0 if place == 1 else min((max(top - seen.means[arm], 0.0) / hardest) ** 2, slowest)
            length = max(int(slowness / repeats + 0.5), 1)
            window.start, window.end = scalars.moves, scalars.moves + length
            window.pulls = max(int(repeats / max(slowness, 1.0) + 0.5), 1)
            window.rate, window.means, window.variances = window.pulls / length, scalars.means, scalars.variances
            race.opened[opened], opened = arm, opened + 1
        squares += window.rate * window.rate
        if window.end == scalars.moves + 1 and place > 1:
            race.places[entries], entries = place, add_pull(move, entries, arm, window.pulls)
    lead_pulls = max(int(math.sqrt(squares) + 0.5), repeats)
    add_pull(move, 0, champion, lead_pulls)
    for arm in race.opened[:opened]:
        window = race.windows[arm]
        window.weight = 1 / (1 / window.pulls + 1 / (lead_pulls * (window.end - window.start)))
    race.places[1], scalars.entries = 1, entries
    scalars.moves, scalars.rounds = scalars.moves + 1, scalars.rounds + repeats
    return entries


@kernel
def _score_move(race: ChampionState, seen: StatArrays, move: MoveBuffer) -> bool:
    """Close the windows that end here, and drop or park the losers. Returns whether the champion was dropped."""
    scalars, champion = race.scalars[0], race.arms[0]
    if scalars.moves == 1:
        scalars.origin = origin_near(seen.means[champion], race.sigma)
    lead, lead_variance = seen.last_sums[0] / move.times[0] - scalars.origin, 1 / move.times[0]
    scalars.means, scalars.variances = scalars.means + lead, scalars.variances + lead_variance
    for entry in range(scalars.entries - 1, 0, -1):  # backwards, since a loser swaps with an arm that is already scored
        arm, pulls = move.arms[entry], move.times[entry]
        if race.windows[arm].end == scalars.moves:
            _close_window(race, race.places[entry], seen.last_sums[entry] / pulls - scalars.origin, 1 / pulls)
        _rate(race, seen, arm)
    _rate(race, seen, champion)
    if race.windows[champion].end >= scalars.moves:  # a window from before its reign runs its course
        return race.windows[champion].end == scalars.moves and _close_window(race, 0, lead, lead_variance)
    variance, deficit = lead_variance + 1 / move.times[1], seen.last_sums[1] / move.times[1] - scalars.origin - lead
    deposed = add_and_test(race.e_process, champion, STRICT, deficit, 1 / variance, variance) and scalars.left > 1
    if deposed:
        _drop(race, 0)
    return deposed


@kernel
def _close_window(race: ChampionState, place: int, reward: float, reward_variance: float) -> bool:
    """Returns whether the arm was dropped."""
    scalars, arm = race.scalars[0], race.arms[place]
    window = race.windows[arm]
    share = 1 / (window.end - window.start)
    deficit = (scalars.means - window.means) * share - reward
    variance = (scalars.variances - window.variances) * share * share + reward_variance
    if add_and_test(race.e_process, arm, STRICT, deficit, window.weight, variance) and scalars.left > 1:
        _drop(race, place)
        return True
    credit = race.epsilon * (window.end - max(window.start, scalars.crowned)) * share
    if (
        credit > 0
        and place > 0
        and add_and_test(race.e_process, arm, LENIENT, deficit + credit, window.weight, variance)
    ):
        _park(race, place)
    return False


@kernel
def _choose_champion(race: ChampionState, seen: StatArrays, deposed: bool) -> None:
    scalars, arms = race.scalars[0], race.arms
    if not deposed:
        if scalars.racing == 1:
            return
        _promote_best(race, 1)
        # Among near ties the champion keeps its place, since a new reign starts the lenient accounts afresh.
        if race.ratings[arms[1]] <= race.ratings[arms[0]] + race.epsilon / 4:
            return
    if scalars.moves == 0:
        for arm in arms:
            _rate(race, seen, arm)
    scalars.racing, scalars.crowned = scalars.left, scalars.moves
    _promote_best(race, 0)
    _promote_best(race, 1)
    if race.epsilon > 0:
        accounts = race.e_process.accounts
        for arm in arms[: scalars.left]:
            for entry in range(accounts.shape[2]):
                accounts[arm, LENIENT, entry] = accounts[arm, STRICT, entry]


@kernel
def _rate(race: ChampionState, seen: StatArrays, arm: int) -> None:
    race.ratings[arm] = seen.means[arm] - math.sqrt(_squared_error(race, seen, arm))


@kernel
def _squared_error(race: ChampionState, seen: StatArrays, arm: int) -> float:
    count, prior = seen.counts[arm], race.sigma * race.sigma
    return ((count * seen.variances[arm] + prior) / (count + 1) if race.uses_variance else prior) / count


@kernel
def _promote_best(race: ChampionState, first: int) -> None:
    best, highest = first, -np.inf
    for place in range(first, race.scalars[0].racing):
        if race.ratings[race.arms[place]] > highest:
            best, highest = place, race.ratings[race.arms[place]]
    _swap(race.arms, first, best)


@kernel
def _park(race: ChampionState, place: int) -> None:
    race.scalars[0].racing -= 1
    _swap(race.arms, place, race.scalars[0].racing)


@kernel
def _drop(race: ChampionState, place: int) -> None:
    scalars = race.scalars[0]
    _park(race, place)
    scalars.left -= 1
    _swap(race.arms, scalars.racing, scalars.left)


@kernel
def _swap(arms: Ints, one: int, other: int) -> None:
    arms[one], arms[other] = arms[other], arms[one]


class RaceAgent(Compiled):
    questions = ("best_arm",)
    state: ChampionState

    def contenders(self) -> Ints:
        """The arms that have not been dropped."""
        return self.state.arms[: self.state.scalars[0]["left"] or None].copy()

    def race(self, e_process: MixtureEProcess | BettingEProcess, growth: float, rng: Generator) -> ChampionState:
        problem, n_arms, bets = self.problem, self.problem.n_arms, isinstance(e_process, BettingEProcess)
        places, opened = np.zeros((2, n_arms), np.int64)
        memory = np.zeros(n_arms), np.zeros(n_arms, _WINDOW), np.zeros(1, _SCALARS)
        return ChampionState(
            e_process, problem.epsilon, growth, problem.sigma, bets, rng.permutation(n_arms), places, opened, *memory
        )


@dataclass
class ChampionRace(RaceAgent):
    """The champion race for sub-Gaussian rewards. Each move adds the share `growth` to the rounds so far."""

    growth: float = 0.02
    guarantee = PROVED

    def __post_init__(self) -> None:
        self.growth = checks.number("growth", self.growth, 0, 1)

    def build(self, problem: Problem, rng: Generator) -> ChampionState:
        e_process = MixtureEProcess(np.zeros((problem.n_arms, 2, 2)), 1 / problem.sigma, -math.log(problem.delta))
        return self.race(e_process, self.growth, rng)


@dataclass
class BettingRace(RaceAgent):
    """The champion race by betting, for bounded rewards. It gains from low variance."""

    guarantee = PROVED_BOUNDED

    def build(self, problem: Problem, rng: Generator) -> ChampionState:
        low, high = self.require_bounds("champion-race")
        e_process = BettingEProcess(np.tile(WEIGHTS, (problem.n_arms, 2, 1)), 1 / (high - low), 1 / problem.delta)
        return self.race(e_process, 0.0, rng)
