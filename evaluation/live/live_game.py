"""The game, played as far as the told rewards go. Its moves depend on each arm's prefix alone, never on the timing."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent, Eliminating, guarantee_of
from bandit_envs.agents.auto import acting_agent
from bandit_envs.agents.paired.paired_race import PairedRace
from bandit_envs.agents.ranking.pair_race import PairRace
from bandit_envs.agents.runtime.loop import moves
from bandit_envs.agents.threshold.threshold_race import ThresholdRace
from bandit_envs.arms.bernoulli import BernoulliFamily
from bandit_envs.arms.costs import as_rewards
from bandit_envs.arrays import Bools, Ints, read_only
from bandit_envs.evaluation.execution.rollout import AGENT, GAME, stream
from bandit_envs.evaluation.live.additions import race_after
from bandit_envs.evaluation.live.guarantees import withheld
from bandit_envs.evaluation.live.history import Ending
from bandit_envs.evaluation.live.lookahead import Lookahead
from bandit_envs.evaluation.live.moments import moments_of_lists
from bandit_envs.evaluation.live.opening import Opening
from bandit_envs.evaluation.live.rules import rule_of
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.game.game import Game
from bandit_envs.game.guarantee import Assumption, Kind, read_guarantee
from bandit_envs.game.moves import Answer, Move, read_pull, within_items
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import StatArrays, evidence_of


class LiveGame:
    """The agent's move waits until every reward that it needs has been told."""

    def __init__(self, settings: Settings, entrant: Entrant, told: ToldRewards, carried: Ints) -> None:
        """`carried` are the rewards that each arm had when the last arm was added."""
        problem = settings.problem()
        if settings.added:
            problem, race = race_after(problem, settings.added)
            entrant = replace(entrant, agent=race)
        if not problem.paired and _needs_items(entrant.agent):
            raise UnmetAssumption(f"{entrant.label}: it needs arms that share items; give items, or use auto")
        self.problem = problem
        self.claim, claims_delta = entrant.declare(problem)
        self.stops_itself = claims_delta or self.claim.kind is Kind.APPROXIMATE
        arms = _ToldArms(told.prefixes, problem.sigma or math.inf, settings)
        self._game = Game(problem, arms, stream(settings.seed, 0, GAME))
        self.stats = self._game.stats
        self.tie_breaks = self._game.rng.random(len(settings.arms))
        self._settings = settings
        self._told = told
        self._prefixes = told.prefixes
        self._agent = entrant.agent
        self._agent.reset(problem, stream(settings.seed, 0, AGENT))
        acting = acting_agent(self._agent)
        if settings.added or (problem.sigma is None and isinstance(acting, PairRace | ThresholdRace)):
            self._agent = Opening(acting, told.prefixes, carried)
            self._agent.reset(problem, stream(settings.seed, 0, AGENT))
        self.lookahead = Lookahead(acting, told, minimize=settings.minimize) if type(acting) is PairedRace else None
        self._move: Move | None = None
        self.needs: dict[int, int] = {}  # the pulls of each arm in the move that is waiting
        self.short: set[int] = set()  # the arms whose prefixes do not cover that move yet

    @property
    def is_over(self) -> bool:
        return self._game.is_over

    @property
    def picks(self) -> Ints | None:
        """The arms in the agent's answer."""
        picks = self._game.picks
        return picks if picks is None or self._settings.threshold is None else np.flatnonzero(picks)

    def unbeaten(self) -> Bools:
        """The arms that the agent has not dropped, and that the rewards which it has seen do not rule out."""
        problem = self.problem
        arms = np.arange(problem.n_arms)
        agent = acting_agent(self._agent)
        racing = np.isin(arms, agent.contenders() if isinstance(agent, Eliminating) else arms)
        seen = evidence_of(self.stats)
        if problem.sigma is None:
            seen = seen._replace(counts=read_only(np.where(self._is_trusted(), seen.counts, 0)))
        rule = rule_of(_sharpest(problem, seen), late=self._settings.added > 0)
        both = racing & ~rule.ruled_out(seen)
        return both if both.sum() >= problem.k else racing

    def missing_pulls(self) -> list[tuple[int, int]]:
        """The arms and pulls that the agent's move is waiting for."""
        counts = self.stats.counts.tolist()
        needed = ((arm, counts[arm] + later) for arm, times in self.needs.items() for later in range(times))
        return [(arm, pull) for arm, pull in needed if pull not in self._told.by_pull[arm]]

    def hear_of(self, arm: int) -> None:
        """Take note that a reward of this arm was told."""
        if arm in self.short and self._covers(arm):
            self.short.remove(arm)

    def advance(self) -> None:
        """If the agent raises an error, the next call asks it again."""
        if self.short:
            return
        if (waiting := self._move) is not None:
            self._move = None
            self._game.play(waiting)
        for move in moves(self._agent, self._game):
            self._await(move)
            if self.short:
                self._move = move
                return

    def _is_trusted(self) -> Bools:
        """By the skew rule, on the rewards that were played."""
        played = [prefix[:count] for prefix, count in zip(self._prefixes, self.stats.counts, strict=True)]
        return moments_of_lists(played).meets_skew_rule

    def _await(self, move: Move) -> None:
        needs: dict[int, int] = {}
        if not isinstance(move, Answer):
            arms, times = read_pull(move, len(self._prefixes))
            if self.problem.paired:
                times = within_items(self.problem, self.stats.counts, arms, times)
            for arm, count in zip(arms.tolist(), times.tolist(), strict=True):
                if count:
                    needs[arm] = needs.get(arm, 0) + count
        self.needs = needs
        self.short = {arm for arm in needs if not self._covers(arm)}

    def _covers(self, arm: int) -> bool:
        return len(self._prefixes[arm]) >= self.stats.counts[arm] + self.needs[arm]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.stats = self._game.stats  # an unpickled game has a new view


class RecordedGame:
    """What a log says of a game whose agent cannot be made again."""

    def __init__(self, settings: Settings, ending: Ending | None) -> None:
        self.tie_breaks = np.zeros(len(settings.arms))
        self.is_over = ending is not None
        self.picks: Ints | None = None
        if ending is None:
            self.claim = withheld(f"the agent {settings.agent} has not answered")
            self.stops_itself = True
        else:
            self.claim = read_guarantee(ending.claim)
            self.stops_itself = ending.stops_itself
            self.picks = np.flatnonzero(np.isin(np.array(settings.arms, object), ending.answer))

    def unbeaten(self) -> Bools:
        return np.ones(len(self.tie_breaks), bool)

    def advance(self) -> None: ...


def _needs_items(agent: Agent) -> bool:
    """Its own refusal would name the environments' argument, which a study does not take."""
    is_required = getattr(agent, "requires", {}).get("paired", False)
    return is_required or Assumption.SHARED_ITEMS in guarantee_of(agent).assumptions


def _sharpest(problem: Problem, seen: StatArrays) -> Problem:
    """Rewards that all lie on their bounds have a sharper e-process."""
    if problem.bounds is None:
        return problem
    low, high = problem.bounds
    shares = (seen.means - low) / (high - low)
    is_binary = np.isclose(seen.variances / (high - low) ** 2, shares * (1 - shares), atol=0) | (seen.counts == 0)
    return replace(problem, family=BernoulliFamily.name) if is_binary.all() else problem


class _ToldArms(NamedTuple):
    """The rewards that were told. The game asks for none beyond them."""

    prefixes: list[list[float]]
    sigma: float
    settings: Settings

    def sample(self, arm: int, pulls: int, times: int, rng: Generator) -> tuple[float, float]:
        if times == 1 and not self.settings.minimize:  # the commonest case needs no array
            return self.prefixes[arm][pulls], 0.0
        rewards = np.array(self.prefixes[arm][pulls : pulls + times])
        if self.settings.minimize:
            rewards = as_rewards(rewards, self.settings.bounds)
        return float(rewards.sum()), float(rewards.var() * times)
