"""What a schedule of duels knows, kept up to date one pair at a time. Agents and live studies share it."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.runtime.compiled import Compiled, Decider, MoveBuffer, add_pull
from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.pairs import LOSS, LOST, TIE, WIN, pair_numbers
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel
from bandit_envs.stopping.duels import PROVED_FOR_DUELS, outcomes_from
from bandit_envs.stopping.wins import IS_BEATEN, SETTLES, WinTest, doubt_from, shows, win_test

OPEN = -1  # This is the ending while there is no answer. A cycle's is the number of arms.
_DOUBT_UNITS = 2**16  # Whole numbers add up exactly, so arms with equal doubts stay tied.


class Ledger(NamedTuple):
    """A matrix has the row's record against the column. A claim that was once shown stays shown."""

    test: WinTest
    outcomes: Ints
    is_shown: Bools  # It has a matrix for each claim.
    rivals_shown: Ints  # For each claim and arm, this counts the rivals against which it is shown.
    doubts: Ints
    order: Ints  # This random order of the arms breaks ties.
    ending: Ints  # Its one entry is the answer, or `OPEN`.


def new_ledger(size: int, delta: float, epsilon: float, rng: Generator) -> Ledger:
    return Ledger(
        test=win_test(size, delta, epsilon),
        outcomes=np.zeros((size, size, LOST + 1), np.int64),
        is_shown=np.array([np.eye(size), np.zeros((size, size))], bool),
        rivals_shown=np.zeros((2, size), np.int64),
        doubts=np.zeros(size, np.int64),
        order=rng.permutation(size),
        ending=np.full(1, OPEN),
    )


@kernel
def enter(ledger: Ledger, arm: int, rival: int, wins: int, ties: int, losses: int, lost: int) -> None:
    """Set an arm's whole record against one rival, and test that pair."""
    size = len(ledger.order)
    for _ in range(2):  # The second turn is the rival's.
        own = ledger.outcomes[arm, rival]
        ledger.doubts[arm] -= _doubt(ledger.test, own)
        own[WIN], own[TIE], own[LOSS], own[LOST] = wins, ties, losses, lost
        ledger.doubts[arm] += _doubt(ledger.test, own)
        for claim in range(2):
            if not ledger.is_shown[claim, arm, rival] and shows(ledger.test, claim, wins, ties, losses, lost):
                ledger.is_shown[claim, arm, rival] = True
                ledger.rivals_shown[claim, arm] += 1
                if ledger.ending[0] == OPEN:
                    ledger.ending[0] = arm if ledger.rivals_shown[SETTLES, arm] == size - 1 else _cycle_or_open(ledger)
        arm, rival, wins, losses = rival, arm, losses, wins


@kernel
def has_settled(ledger: Ledger, arm: int, rival: int) -> bool:
    return ledger.is_shown[SETTLES, arm, rival]


@kernel
def is_beaten(ledger: Ledger, arm: int) -> bool:
    return ledger.rivals_shown[IS_BEATEN, arm] > 0


@kernel
def told(outcomes: Ints) -> int:
    return outcomes[WIN] + outcomes[TIE] + outcomes[LOSS]


@kernel
def _doubt(test: WinTest, outcomes: Ints) -> int:
    return int(_DOUBT_UNITS * doubt_from(outcomes[WIN], outcomes[LOSS], test.credit * told(outcomes) / 4))


@kernel
def _cycle_or_open(ledger: Ledger) -> int:
    for arm in range(len(ledger.order)):
        if not is_beaten(ledger, arm):
            return OPEN
    return len(ledger.order)


class Duels(NamedTuple):
    """This links a ledger to a game, whose pulls are pairs."""

    ledger: Ledger
    numbers: Ints  # This has the pair of every two arms.
    last: Ints  # These two arms met in the last move.


@kernel
def catch_up(duels: Duels, seen: StatArrays) -> int:
    """Enter the last move's pair, and return the ending."""
    first, second = duels.last[0], duels.last[1]
    pair = duels.numbers[first, second]
    wins, ties, losses = outcomes_from(seen.counts[pair], seen.means[pair], seen.variances[pair])
    enter(duels.ledger, first, second, int(wins), int(ties), int(losses), 0)
    return duels.ledger.ending[0]


@kernel
def pull_pair(duels: Duels, move: MoveBuffer, arm: int, rival: int) -> int:
    duels.last[0], duels.last[1] = min(arm, rival), max(arm, rival)
    return add_pull(move, 0, duels.numbers[arm, rival], 1)


class DuelAgent(Compiled):
    questions = ("duel",)
    guarantee = PROVED_FOR_DUELS
    tries_each_arm = False

    @abstractmethod
    def schedule(self, duels: Duels, rng: Generator) -> Decider:
        """Return the state for one episode."""

    def build(self, problem: Problem, rng: Generator) -> Decider:
        size = problem.n_contestants
        assert size is not None
        ledger = new_ledger(size, problem.delta, problem.epsilon, rng)
        return self.schedule(Duels(ledger, pair_numbers(size).copy(), np.arange(2)), rng)

    def longest_move(self, problem: Problem) -> int:
        return 1
