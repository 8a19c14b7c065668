"""The least doubted arm meets whichever rival is likeliest to beat it. The schedule affects only the cost."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.duels.ledger import OPEN, DuelAgent, Duels, Ledger, catch_up, has_settled, is_beaten, pull_pair
from bandit_envs.agents.runtime.compiled import MoveBuffer, answer
from bandit_envs.arrays import Ints
from bandit_envs.game.pairs import LOSS, WIN
from bandit_envs.game.stats import StatArrays
from bandit_envs.jit import kernel


@kernel
def threat_of(lead: Any, duels: Any) -> Any:
    """Return a hopeful estimate of a rival's edge, from its wins less its losses. It also takes arrays."""
    return lead / (duels + 1) + 2 / np.sqrt(duels + 1)


@kernel
def next_duel(ledger: Ledger, asked: Ints) -> tuple[int, int]:
    """Return the leader and its opponent. `asked` counts open duels too, so that a batch spreads over the rivals."""
    leader = opponent = -1
    for arm in ledger.order:
        if not is_beaten(ledger, arm) and (leader < 0 or ledger.doubts[arm] < ledger.doubts[leader]):
            leader = arm
    greatest = -np.inf
    for rival in ledger.order:
        if not has_settled(ledger, leader, rival):
            lead = ledger.outcomes[leader, rival, LOSS] - ledger.outcomes[leader, rival, WIN]
            threat = threat_of(lead, asked[leader, rival])
            if threat > greatest:
                opponent, greatest = rival, threat
    asked[leader, opponent] += 1
    asked[opponent, leader] += 1
    return leader, opponent


class Race(NamedTuple):
    duels: Duels
    asked: Ints

    def decide(self, seen: StatArrays, total: int, move: MoveBuffer) -> int:
        ending = catch_up(self.duels, seen)
        if ending != OPEN:
            return answer(move, ending)
        leader, opponent = next_duel(self.duels.ledger, self.asked)
        return pull_pair(self.duels, move, leader, opponent)


@dataclass
class DuelRace(DuelAgent):
    """Let the least doubted arm meet its most dangerous rival, until it has settled all others or all are beaten."""

    def schedule(self, duels: Duels, rng: Generator) -> Race:
        return Race(duels, np.zeros_like(duels.numbers))
