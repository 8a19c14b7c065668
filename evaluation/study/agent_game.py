"""The game that an agent plays, as far as the told rewards go. Its moves never depend on the timing."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.agent import Agent, Eliminating, guarantee_of, may_use_past
from bandit_envs.agents.auto import acting_agent
from bandit_envs.agents.paired.paired_race import PairedRace
from bandit_envs.arms.distributions import BernoulliFamily
from bandit_envs.arrays import Bools, Ints, as_rewards, read_only
from bandit_envs.episodes.game import Game
from bandit_envs.evaluation.execution.rollout import AGENT, GAME, stream
from bandit_envs.evaluation.journal import migrations
from bandit_envs.evaluation.journal.history import Ending
from bandit_envs.evaluation.journal.settings import RESERVE, Settings
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.evaluation.study.after_loss import QUESTIONS_AFTER_A_LOSS, AfterLoss, after_a_loss
from bandit_envs.evaluation.study.game import Schedule, StudyGame
from bandit_envs.evaluation.study.move_schedule import Lookahead, MoveSchedule
from bandit_envs.evaluation.study.races import CatchingUp, race_after
from bandit_envs.evaluation.study.rewards import Key, ToldRewards
from bandit_envs.evaluation.verdict.assumptions import DriftWatch, changing_mean
from bandit_envs.evaluation.verdict.findings import arms_in
from bandit_envs.evaluation.verdict.independent import rule_of
from bandit_envs.evaluation.verdict.observations import moments_of_lists
from bandit_envs.game.guarantee import Assumption, Kind
from bandit_envs.game.moves import Answer, Move, Pull, read_pull
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import StatArrays, evidence_of
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.top_k import TopK
from bandit_envs.tables.words import listed

_SECOND_TEST_AFTER_A_LOSS = (
    "This log's agent had the whole of delta, so the test that took over after a lost result is a second one, and the "
    "whole study has 1.1 times delta"
)
_SECOND_TEST_AFTER_A_RELEASE = (
    "The race that began this log has since changed, so the question's stopping rule took over. That is a second test "
    "of the same rewards, and the whole study has twice delta"
)


class AgentGame(StudyGame):
    """The agent's move waits until every reward that it needs has been told or lost."""

    def __init__(
        self, settings: Settings, entrant: Entrant, told: ToldRewards, carried: Ints, logged: Ending | None = None
    ) -> None:
        """`carried` are the rewards that each arm had when the last arm was added. `logged` is the log's answer."""
        super().__init__()
        problem = settings.problem()
        self._entrant = entrant
        if settings.added:
            problem, race = race_after(problem, settings.added)
            entrant = replace(entrant, agent=race)
        if problem.design.is_independent and _needs_items(entrant.agent):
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
        if migrations.moved_otherwise(acting_agent(self._agent), settings):
            self._replace_the_agent(logged)
        self._after_loss: AfterLoss | None = None
        is_watched = logged is None and self.is_held_to_delta and problem.design.is_independent
        self._watch = DriftWatch(problem, told.prefixes) if is_watched else None
        self._move: Move | None = None
        self.needs: dict[int, int] = {}  # It has the pulls of each arm in the move that is waiting.
        self.short: set[int] = set()  # These arms' prefixes do not cover that move yet.

    def _start_the_agent(self, carried: Ints) -> None:
        """An agent leaves a share of delta for the test after a loss, unless that test is the agent's own."""
        problem, settings = self.problem, self._settings
        reserve = settings.reserve if self.counts_losses and not settings.added else 0.0
        self._agent.reset(replace(problem, delta=(1 - reserve) * problem.delta), stream(settings.seed, 0, AGENT))
        acting = acting_agent(self._agent)
        self.uses_past = may_use_past(acting)
        self.lookahead = None
        self.name = (
            "its own race after an added arm" if settings.added else getattr(self._agent, "choice", settings.agent)
        )
        if getattr(acting, "stops_by_the_certificate", False):
            acting.reset(problem, stream(settings.seed, 0, AGENT))
            self.lookahead = Lookahead(cast(PairedRace, acting), self._told, minimize=settings.minimize)
        self._has_one_test = bool(settings.added or self.lookahead)
        if settings.added or (problem.sigma is None and getattr(acting, "resumes_from_any_counts", False)):
            self._agent = CatchingUp(acting, self._prefixes, carried)
            self._agent.reset(problem, stream(settings.seed, 0, AGENT))

    def _replace_the_agent(self, logged: Ending | None) -> None:
        """A logged answer stands. Without one, the stopping rule takes up all rewards, whatever chose them."""
        lengths = self._told.prefix_lengths()
        self.is_second_test = logged is None or logged.is_second_test
        if self.is_second_test:
            problem, race = race_after(self.problem, added=0)
            self._agent = CatchingUp(race, self._prefixes, lengths)
            self._agent.reset(problem, stream(self._settings.seed, 0, AGENT))
            self.name, self.claim, self._has_one_test = "the stopping rule", guarantee_of(race), True
        if logged is not None:
            if not self._told.lost:  # The rewards say which rivals are ruled out.
                self._game.play(Pull(np.flatnonzero(lengths), lengths[lengths > 0]))
            self._game.finish(np.array([self._settings.arms.index(name) for name in listed(logged.answer)]))

    @property
    def counts_losses(self) -> bool:
        has_a_worst_case = self.problem.bounds is not None and self.problem.question in QUESTIONS_AFTER_A_LOSS
        return has_a_worst_case and self.is_held_to_delta

    @property
    def provisos(self) -> tuple[str, ...]:
        if self.is_second_test:
            return (_SECOND_TEST_AFTER_A_RELEASE,)
        exceeds_delta = self._after_loss is not None and not (self._has_one_test or self._settings.reserve)
        return (_SECOND_TEST_AFTER_A_LOSS,) if exceeds_delta else ()

    def schedule(self) -> Schedule:
        return MoveSchedule(self, self._told, self._settings.seed)

    def with_arm(self, settings: Settings) -> "AgentGame":
        """Every verdict is forgotten, and a new game begins with all the rewards so far."""
        return AgentGame(settings, self._entrant, self._told, self._told.prefix_lengths())

    @property
    def is_over(self) -> bool:
        return self._game.is_over

    @property
    def picks(self) -> Ints | None:
        picks = self._game.picks
        return None if picks is None else arms_in(self._settings.asked, picks)

    def unbeaten(self) -> Bools:
        """Return the arms that neither the agent has dropped, nor the rewards that it has seen rule out."""
        problem = self.problem
        arms = np.arange(problem.n_arms)
        agent = acting_agent(self._agent)
        racing = np.isin(arms, agent.contenders() if isinstance(agent, Eliminating) else arms)
        if self._after_loss is not None or problem.question not in (BestArm.name, TopK.name):
            return racing
        seen = evidence_of(self.stats)
        if problem.sigma is None:
            seen = seen._replace(counts=read_only(np.where(self._is_trusted(), seen.counts, 0)))
        rule = rule_of(_sharpest(problem, seen), late=self._settings.added > 0 or self.is_second_test)
        both = racing & ~rule.ruled_out(seen)
        return both if both.sum() >= problem.k else racing

    def missing_pulls(self) -> list[Key]:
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
            kind = after_a_loss(self.problem)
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
            self.objection = changing_mean(
                self._settings.arms[drifting], is_best_arm=self.problem.question == BestArm.name
            )
            self._game.finish(None)

    def _is_trusted(self) -> Bools:
        """Apply the skew rule to the rewards that were played."""
        played = [prefix[:count] for prefix, count in zip(self._prefixes, self.stats.counts, strict=True)]
        return moments_of_lists(played).meets_skew_rule

    def _await(self, move: Any) -> None:
        needs: dict[int, int] = {}
        if not isinstance(move, Answer):
            arms, times = read_pull(move, len(self._prefixes))
            times = self.problem.design.allowed_times(self.stats.counts, arms, times, self.problem.budget)
            for arm, count in zip(arms.tolist(), times.tolist(), strict=True):
                if count:
                    needs[arm] = needs.get(arm, 0) + count
        self.needs = needs
        self.short = {arm for arm in needs if not self._covers(arm)}

    def _covers(self, arm: int) -> bool:
        return len(self._prefixes[arm]) >= self.stats.counts[arm] + self.needs[arm]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.stats = self._game.stats  # An unpickled game has a new view.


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
        if times == 1 and not (self.settings.minimize or math.isnan(first)):  # The commonest case needs no array.
            return first, 0.0
        rewards = np.array(self.prefixes[arm][pulls : pulls + times])
        if (bounds := self.settings.bounds) is not None:
            rewards[np.isnan(rewards)] = bounds[0]
        if self.settings.minimize:
            rewards = as_rewards(rewards, bounds)
        return float(rewards.sum()), float(rewards.var() * times)
