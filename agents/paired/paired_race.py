"""A race on shared items in which the leader runs ahead, and whose proof is the certificate's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import BuiltIn
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.design import SharedItems
from bandit_envs.game.guarantee import PROVED_ON_ITEMS
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import TABLE, Problem
from bandit_envs.game.stats import StatArrays, Stats, evidence_of
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.certificate import Certificate

_LEAST_BATCH = 8
_BATCH_GROWTH = 0.02  # A move adds this share to the cells so far.
_OPTIMISM = 3  # Rivals are ranked by their mean plus this many standard errors.
_PULLS_PER_EXTRA = 16  # A rival's turn has one more pull for each 16 that it has had.
# The leaders get at least this share of all cells, since a high lower bound on them helps against every rival.
_LEADERS_SHARE = 1 / 4


class OnSharedItems(BuiltIn):
    """The base of the agents that play on shared items alone."""

    designs = (SharedItems,)
    requires: ClassVar[Mapping[str, Any]] = {"paired": True}

    def start(self, problem: Problem, rng: Generator) -> None:
        self.n_items = problem.n_items or 0
        self.tie_order = rng.permutation(problem.n_arms)


@dataclass
class PairedRace(OnSharedItems):
    """Score the leaders ahead of the rest, and the likeliest rivals first, until the certificate settles them all."""

    questions = ("best_arm", "top_k")
    guarantee = PROVED_ON_ITEMS[TABLE]
    stops_by_the_certificate = True

    def start(self, problem: Problem, rng: Generator) -> None:
        super().start(problem, rng)
        self.guarantee = PROVED_ON_ITEMS[problem.target]
        self._certificate = Certificate(problem)

    def act(self, stats: Stats) -> Move:
        problem = self.problem
        seen = evidence_of(stats)
        leaders = self._certificate.leaders(seen, self.tie_order)
        unsettled = self._certificate.unsettled(seen, leaders)
        if not unsettled.any():
            return Answer(QUESTIONS[problem.question].encoding.choice(leaders))
        if stats.total == 0:
            return Pull(np.arange(problem.n_arms))
        pulls = next_pulls(self._certificate, seen, leaders, unsettled, self.n_items, self.tie_order)
        batch = list(islice(pulls, batch_size(problem, stats.total)))
        if not batch:  # The budget or the items have run out, so this pull ends the episode undecided.
            return Pull(int(leaders[unsettled.any(axis=1)][0]))
        times = Counter(sorted(batch))
        return Pull(np.array(list(times)), np.array(list(times.values())))


def batch_size(problem: Problem, total: int) -> int:
    return min(max(_LEAST_BATCH, int(_BATCH_GROWTH * total)), problem.budget - total)


def next_pulls(
    certificate: Certificate, seen: StatArrays, leaders: Ints, unsettled: Bools, n_items: int, tie_breaks: Floats | Ints
) -> Iterator[int]:
    """Yield the arms to pull, in order, while no new score is seen. End when all that could help are finished."""
    hopes = seen.means + _OPTIMISM * certificate.standard_errors(seen)
    rivals = np.flatnonzero(unsettled.any(axis=0))
    rivals = rivals[np.lexsort((tie_breaks[rivals], -hopes[rivals]))]
    counts = seen.counts.tolist()
    total = int(seen.counts.sum())
    share = _LEADERS_SHARE / len(leaders)
    total_before = -1
    while total > total_before:
        total_before = total
        for rival in rivals.tolist():
            judges = leaders[unsettled[:, rival]].tolist()
            for _ in range(1 + seen.counts[rival] // _PULLS_PER_EXTRA):
                for leader in judges:
                    while counts[leader] < n_items and (
                        counts[leader] <= counts[rival] or counts[leader] < share * total
                    ):
                        counts[leader] += 1
                        total += 1
                        yield leader
                if counts[rival] < n_items:
                    counts[rival] += 1
                    total += 1
                    yield rival
