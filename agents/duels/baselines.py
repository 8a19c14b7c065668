"""Two well-known schedules of duels, which stop here by the same test as `duel-race`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.duels.ledger import (
    OPEN,
    DuelAgent,
    Duels,
    Ledger,
    catch_up,
    has_settled,
    is_beaten,
    pull_pair,
    told,
)
from bandit_envs.agents.runtime.compiled import MoveBuffer, answer
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.pairs import LOSS, WIN, pairs_of
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import option
from bandit_envs.jit import kernel, square

_NONE = -1


class InTurn(NamedTuple):
    duels: Duels
    pairs: Ints

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        ending = catch_up(self.duels, seen)
        if ending != OPEN:
            return answer(move, ending)
        turn = total % len(self.pairs)
        return pull_pair(self.duels, move, self.pairs[turn, 0], self.pairs[turn, 1])


@dataclass
class RoundRobin(DuelAgent):
    """Let every pair meet in turn, as in a league."""

    def schedule(self, duels: Duels, rng: Generator) -> InTurn:
        return InTurn(duels, rng.permutation(pairs_of(len(duels.numbers))))


class UpperBounds(NamedTuple):
    duels: Duels
    alpha: float
    # The row's upper bound against the column is at least 0.5 once alpha ln(t) reaches this. So no bound is recomputed
    # as t grows.
    hurdles: Floats
    highest_hurdles: Floats
    hopefuls: Ints
    favourite: Ints  # Its one entry is the arm that was last the only hopeful one, while it stays hopeful.
    rng: Generator

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        ending = catch_up(self.duels, seen)
        if ending != OPEN:
            return answer(move, ending)
        for side in range(2):
            _set_hurdle(self, self.duels.last[side], self.duels.last[1 - side])
        reach = self.alpha * math.log(total + 1)
        champion = _champion(self, reach)
        return pull_pair(self.duels, move, champion, _challenger(self.duels.ledger, champion, reach))


@kernel
def _set_hurdle(state: UpperBounds, arm: int, rival: int) -> None:
    own = state.duels.ledger.outcomes[arm, rival]
    state.hurdles[arm, rival] = square(max(own[LOSS] - own[WIN], 0) / 2) / max(told(own), 1)
    highest = 0.0
    for hurdle in state.hurdles[arm]:
        highest = max(highest, hurdle)
    state.highest_hurdles[arm] = highest


@kernel
def _champion(state: UpperBounds, reach: float) -> int:
    """Draw an arm that could still beat all others or, if there is none, any that is not beaten."""
    count = _list_hopefuls(state, reach)
    favourite = state.favourite[0]
    if favourite != _NONE and (state.highest_hurdles[favourite] > reach or is_beaten(state.duels.ledger, favourite)):
        favourite = _NONE
    state.favourite[0] = favourite = state.hopefuls[0] if count == 1 else favourite
    if favourite == _NONE:
        count = count or _list_hopefuls(state, np.inf)
        return state.hopefuls[int(state.rng.random() * count)]
    if count == 1 or state.rng.random() < 0.5:
        return favourite
    other = state.hopefuls[int(state.rng.random() * (count - 1))]
    return state.hopefuls[count - 1] if other == favourite else other


@kernel
def _list_hopefuls(state: UpperBounds, reach: float) -> int:
    count = 0
    for arm in range(len(state.hopefuls)):
        if state.highest_hurdles[arm] <= reach and not is_beaten(state.duels.ledger, arm):
            state.hopefuls[count] = arm
            count += 1
    return count


@kernel
def _challenger(ledger: Ledger, champion: int, reach: float) -> int:
    challenger, highest = _NONE, -np.inf
    for rival in ledger.order:
        if not has_settled(ledger, champion, rival):
            own = ledger.outcomes[champion, rival]
            duels = told(own)
            bound = 0.5 + (own[LOSS] - own[WIN]) / (2 * duels) + math.sqrt(reach / duels) if duels else 2.0
            if bound > highest:
                challenger, highest = rival, bound
    return challenger


@dataclass
class RUCB(DuelAgent):
    """Relative upper confidence bounds (Zoghi, Whiteson, Munos and de Rijke, 2014), with a proved stop.

    An arm that could still beat all others meets the rival with the highest upper bound against it. Unlike in the
    paper, which minimises regret, no arm meets itself or a rival that it has settled, and a beaten arm never leads.
    """

    alpha: float = option("It scales the squared width of the bounds.", 0.51, between(0, strict=True))

    def schedule(self, duels: Duels, rng: Generator) -> UpperBounds:
        size = len(duels.numbers)
        return UpperBounds(
            duels=duels,
            alpha=float(self.alpha),
            hurdles=np.zeros((size, size)),
            highest_hurdles=np.zeros(size),
            hopefuls=np.zeros(size, np.int64),
            favourite=np.full(1, _NONE),
            rng=rng,
        )
