"""The races that a study brings itself: for any question, after an added arm, and under unknown noise."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent, BuiltIn, EveryQuestion
from bandit_envs.agents.paired.paired_race import PairedRace
from bandit_envs.agents.ranking.pair_race import PairRace
from bandit_envs.agents.runtime.burn_in import LEAST_PULLS
from bandit_envs.agents.threshold.threshold_race import ThresholdRace
from bandit_envs.arrays import Bools, Ints
from bandit_envs.evaluation.verdict.observations import as_judged, moments_of_lists, with_verdicts_delta
from bandit_envs.game.guarantee import PROVED
from bandit_envs.game.moves import Answer, Move, Pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.stats import Stats, evidence_of
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.registry import QUESTIONS, proved_rule
from bandit_envs.questions.threshold import Threshold
from bandit_envs.questions.top_k import TopK

_GROWTH = 0.03  # A move adds this share to the pulls of each arm that is needed.
_PULLS_PER_EXTRA = 20  # An arm that is too skewed gets one more pull for each 20 that it has had.


@dataclass
class RuleRace(BuiltIn):
    """Pull every arm that the question's stopping rule still needs. It serves a question without a race of its own."""

    questions = EveryQuestion()
    guarantee = PROVED

    def start(self, problem: Problem, rng: Generator) -> None:
        self._rule = proved_rule(problem)
        self.guarantee = self._rule.guarantee
        self._tie_breaks = rng.random(problem.n_arms)

    def act(self, stats: Stats) -> Move:
        picks, needed = self._rule.review_one(evidence_of(stats), self._tie_breaks)
        return pull_of(needed, stats.counts) or Answer(QUESTIONS[self.problem.question].encoding.choice(picks))


def pull_of(needed: Bools, counts: Ints) -> Pull | None:
    arms = np.flatnonzero(needed)
    return Pull(arms, np.maximum(_GROWTH * counts[arms], 1).astype(np.int64)) if len(arms) else None


class _PairRaceAtAnyCounts(PairRace):
    late = True


class _ThresholdRaceAtAnyCounts(ThresholdRace):
    late = True


def race_after(problem: Problem, added: int) -> tuple[Problem, Agent]:
    """Return an agent that can go on from any counts once arms have joined, and the problem that it has to be given."""
    problem = with_verdicts_delta(problem, added)
    if problem.question not in (BestArm.name, TopK.name, Threshold.name):
        raise QUESTIONS[problem.question].lacks("proof that allows for an added arm")
    if not problem.design.is_independent:
        return problem, PairedRace()
    if problem.question == Threshold.name:
        return problem, _ThresholdRaceAtAnyCounts()
    return replace(problem, question=TopK.name, fixed_budget=False), _PairRaceAtAnyCounts()


class CatchingUp:
    """It plays before a race: it takes up the rewards that were `carried` into this game, and waits for the skew rule.

    Of `prefixes`, it reads only what the game has played.
    """

    def __init__(self, race: Agent, prefixes: list[list[float]], carried: Ints) -> None:
        self._race = race
        self._prefixes = prefixes
        self._carried = carried

    def reset(self, problem: Problem, rng: Generator) -> None:
        is_unknown = problem.sigma is None
        self._first_pulls = np.maximum(self._carried, LEAST_PULLS if is_unknown else 1)
        self._untrusted = np.arange(problem.n_arms if is_unknown else 0)
        self._race.reset(as_judged(problem), rng)

    def act(self, stats: Stats) -> Move:
        if stats.total == 0:
            return Pull(np.arange(len(self._first_pulls)), self._first_pulls)
        if len(self._untrusted):
            played = [self._prefixes[arm][: stats.counts[arm]] for arm in self._untrusted]
            self._untrusted = self._untrusted[~moments_of_lists(played).meets_skew_rule]
        if len(self._untrusted):
            return Pull(self._untrusted, stats.counts[self._untrusted] // _PULLS_PER_EXTRA)
        return self._race.act(stats)
