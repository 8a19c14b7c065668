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
from bandit_envs.agents.threshold.threshold_race import ThresholdRace
from bandit_envs.arms.bernoulli import BernoulliFamily
from bandit_envs.arms.costs import as_rewards
from bandit_envs.arrays import Bools, Ints, read_only
from bandit_envs.evaluation.execution.rollout import AGENT, GAME, stream
from bandit_envs.evaluation.live.additions import race_after
from bandit_envs.evaluation.live.after_loss import AfterLoss, OnIndependentArms, OnSharedItems
from bandit_envs.evaluation.live.drift_watch import DriftWatch
from bandit_envs.evaluation.live.guarantees import changing_mean
from bandit_envs.evaluation.live.lookahead import Lookahead
from bandit_envs.evaluation.live.moments import moments_of_lists
from bandit_envs.evaluation.live.opening import Opening
from bandit_envs.evaluation.live.rules import rule_of
from bandit_envs.evaluation.live.settings import RESERVE, Settings
from bandit_envs.evaluation.live.study_game import StudyGame
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.game.game import Game
from bandit_envs.game.guarantee import Assumption, Kind
from bandit_envs.game.moves import Answer, Move, read_pull, within_items
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import StatArrays, evidence_of


class LiveGame(StudyGame):
    """The agent's move waits until every reward that it needs has been told or lost."""

    def __init__(
        self, settings: Settings, entrant: Entrant, told: ToldRewards, carried: Ints, *, watches_drift: bool = True
    ) -> None:
        """`carried` are the rewards that each arm had when the last arm was added."""
        super().__init__()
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
        self._start_the_agent(carried)
        self._after_loss: AfterLoss | None = None
        is_watched = watches_drift and self.is_held_to_delta and not problem.paired
        self._watch = DriftWatch(problem, told.prefixes) if is_watched else None
        self._move: Move | None = None
        self.needs: dict[int, int] = {}  # the pulls of each arm in the move that is waiting
        self.short: set[int] = set()  # the arms whose prefixes do not cover that move yet

    def _start_the_agent(self, carried: Ints) -> None:
        """An agent leaves a share of delta for the test after a loss, unless that test is the agent's own."""
        problem, settings = self.problem, self._settings
        reserve = settings.reserve if self.is_held_to_delta and not settings.added else 0.0
        self._agent.reset(replace(problem, delta=(1 - reserve) * problem.delta), stream(settings.seed, 0, AGENT))
        acting = acting_agent(self._agent)
        self.lookahead = None
        if type(acting) is PairedRace:
            acting.reset(problem, stream(settings.seed, 0, AGENT))
            self.lookahead = Lookahead(acting, self._told, minimize=settings.minimize)
        self._has_one_test = bool(settings.added or self.lookahead)
        if settings.added or (problem.sigma is None and isinstance(acting, PairRace | ThresholdRace)):
            self._agent = Opening(acting, self._prefixes, carried)
            self._agent.reset(problem, stream(settings.seed, 0, AGENT))

    @property
    def exceeds_delta(self) -> bool:
        """This says that a second test took over from an agent which had the whole of delta."""
        return self._after_loss is not None and not (self._has_one_test or self._settings.reserve)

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
        if self._after_loss is not None:
            return racing
        seen = evidence_of(self.stats)
        if problem.sigma is None:
            seen = seen._replace(counts=read_only(np.where(self._is_trusted(), seen.counts, 0)))
        rule = rule_of(_sharpest(problem, seen), late=self._settings.added > 0)
        both = racing & ~rule.ruled_out(seen)
        return both if both.sum() >= problem.k else racing

    def missing_pulls(self) -> list[tuple[int, int]]:
        """The arms and pulls that the agent's move is waiting for."""
        if self.is_over:
            return []
        counts = self.stats.counts.tolist()
        needed = ((arm, counts[arm] + later) for arm, times in self.needs.items() for later in range(times))
        return [(arm, pull) for arm, pull in needed if not self._told.knows(arm, pull)]

    def hear_of(self, arm: int) -> None:
        if arm in self.short and self._covers(arm):
            self.short.remove(arm)

    def advance(self) -> None:
        """If the agent raises an error, the next call asks it again."""
        while not (self.short or self.is_over):
            move, self._move = self._move, None
            if move is None:
                self._choose_a_move()
            else:
                self._play(move)

    def _choose_a_move(self) -> None:
        if self._after_loss is None and self._has_played_a_loss():
            delta = self.problem.delta * (1 if self._has_one_test else RESERVE)
            kind = OnSharedItems if self.problem.paired else OnIndependentArms
            problem = replace(self.problem, delta=delta)
            self._after_loss = kind(problem, self._told, self.tie_breaks, minimize=self._settings.minimize)
        move = (self._after_loss or self._agent).act(self.stats)
        if move is None and self._after_loss:
            self._game.finish(None)
        else:
            self._await(move)
            self._move = move

    def _has_played_a_loss(self) -> bool:
        return any(min(pulls) < self.stats.counts[arm] for arm, pulls in self._told.lost_pulls.items())

    def _play(self, move: Move) -> None:
        self._game.play(move)
        if self._watch is None:
            return
        counts = self.stats.counts
        is_answered = self._game.picks is not None
        drifting = (
            self._watch.before_the_answer(counts) if is_answered else self._watch.after_pulls_of(self.needs, counts)
        )
        if drifting is not None:
            self.objection = changing_mean(self._settings.arms[drifting], is_best_arm=self._settings.names_one_arm)
            self._game.finish(None)

    def _is_trusted(self) -> Bools:
        """By the skew rule, on the rewards that were played."""
        played = [prefix[:count] for prefix, count in zip(self._prefixes, self.stats.counts, strict=True)]
        return moments_of_lists(played).meets_skew_rule

    def _await(self, move: Any) -> None:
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
    """The game asks for no reward beyond these, and no agent sees what stands in for a lost one."""

    prefixes: list[list[float]]
    sigma: float
    settings: Settings

    def sample(self, arm: int, pulls: int, times: int, rng: Generator) -> tuple[float, float]:
        first = self.prefixes[arm][pulls]
        if times == 1 and not (self.settings.minimize or math.isnan(first)):  # the commonest case needs no array
            return first, 0.0
        rewards = np.array(self.prefixes[arm][pulls : pulls + times])
        if (bounds := self.settings.bounds) is not None:
            rewards[np.isnan(rewards)] = bounds[0]
        if self.settings.minimize:
            rewards = as_rewards(rewards, bounds)
        return float(rewards.sum()), float(rewards.var() * times)
