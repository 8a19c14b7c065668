"""A study's rewards and its game, as observations and findings. `Study` and `advise` both come here, and so agree."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandit_envs.agents.agent import Delegating
from bandit_envs.agents.paired.item_race import OnChosenItems
from bandit_envs.arms.distributions import BernoulliFamily
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.journal.history import Ending, History, Request, conditions_of, what_is_measured
from bandit_envs.evaluation.journal.settings import WINS, Settings
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.evaluation.study.agent_game import AgentGame
from bandit_envs.evaluation.study.game import RecordedGame, StudyGame
from bandit_envs.evaluation.study.item_game import ItemGame
from bandit_envs.evaluation.study.ledger import Ledger
from bandit_envs.evaluation.study.notes import note_on, note_on_past
from bandit_envs.evaluation.study.rewards import Key, ToldRewards
from bandit_envs.evaluation.study.rounds import RoundGame
from bandit_envs.evaluation.verdict.assumptions import constant_arms, refutation
from bandit_envs.evaluation.verdict.findings import (
    CYCLE,
    DECIDED,
    RUNNING,
    UNDECIDED,
    CellFindings,
    Findings,
    Sides,
    arms_in,
    unknown_for,
)
from bandit_envs.evaluation.verdict.guarantees import (
    AFTER_AN_ADDITION,
    IN_ROUNDS,
    INDEPENDENCE,
    ON_ITEMS,
    Promise,
    noise_assumption,
)
from bandit_envs.evaluation.verdict.independent import sides_so_far
from bandit_envs.evaluation.verdict.judging import verdict_on
from bandit_envs.evaluation.verdict.observations import Observations, possible_means, with_stages_delta
from bandit_envs.evaluation.verdict.shared_items import tied_for_the_last_place
from bandit_envs.evaluation.verdict.verdict import Decision
from bandit_envs.game.comparisons import allowed_rounding
from bandit_envs.game.problem import with_named_items
from bandit_envs.inputs import checks
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.top_k import TopK
from bandit_envs.stopping.mixture import BURN_IN

_CYCLE = "every arm is behind some other in most rounds, so none is the best by wins. Compare their means instead"


class Standing(NamedTuple):
    """This is the cheap part of a study's findings, which is all that a progress bar needs."""

    order: Ints
    leaders: Ints
    ruled_out: Bools
    sides: Sides | None = None

    @property
    def is_open(self) -> Bools:
        return ~(self.ruled_out if self.sides is None else self.sides.is_settled)


class StudyState:
    """It needs a history alone, never the items themselves."""

    def __init__(self, settings: Settings, entrant: Entrant | None, history: History) -> None:
        """Without an entrant or rounds, the answer is the one that the history records."""
        self.settings = settings
        self.problem = settings.problem()
        self.places = {name: arm for arm, name in enumerate(settings.arms)}
        self.redrawn = set(history.redrawn)
        self.ledger = Ledger(settings, history)
        self.clipped = 0
        self.told = ToldRewards(len(settings.arms), None if settings.runs_in_rounds else settings.stated_sigma)
        for (name, pull), reward in history.rewards.items():
            self.add(self.places[name], pull, self.checked(f"{name!r} in the log", reward))
        for name, pull in history.lost:
            if name in self.places:
                self.told.lose(self.places[name], pull)
        self.told.chosen = {(self.places[name], pull) for name, pull in history.chosen if name in self.places}
        self._history = history
        self.game = self._new_game(entrant)
        self.game.advance()

    def checked(self, whose: str, reward: float) -> float:
        value = checks.reward(whose, reward, None)
        try:
            return value if self.settings.clip else checks.reward(whose, reward, self.settings.bounds)
        except ValueError as error:
            raise ValueError(f"{error}; to count it as the nearest bound, give clip=True") from None

    def add(self, arm: int, pull: int, reward: float) -> None:
        """Take in a checked reward. The log keeps it as it came, and it is clipped only here."""
        if (bounds := self.settings.bounds) is not None and not bounds[0] <= reward <= bounds[1]:
            self.clipped += 1
            reward = min(max(reward, bounds[0]), bounds[1])
        self.told.add(arm, pull, reward)

    def add_arm(self, settings: Settings) -> None:
        """Let the settings' last arm join."""
        self.settings, self.problem = settings, settings.problem()
        self.places[settings.arms[-1]] = len(self.places)
        self.ledger.take(settings)
        self.told.add_arm()
        self.game = self.game.with_arm(settings)

    def arms_called(self, arm: int, pull: int) -> tuple[int, ...]:
        return (arm,)

    def charge(self, keys: Iterable[Key]) -> None:
        self.ledger.charge(arm for key in keys for arm in self.arms_called(*key))

    def request(self, arm: int, pull: int) -> Request:
        return Request(self.settings.arms[arm], pull)

    @property
    def objection(self) -> str:
        """It says why no guarantee holds, if none does."""
        deviation = self.told.refuting_deviation
        sigma = self.settings.stated_sigma
        return refutation(deviation, sigma) if deviation and sigma else self.game.objection

    @property
    def doubt(self) -> str:
        """It says why the study may never answer: under unknown noise, some arm has shown none."""
        if not (self._needs_noise and self.told.constant_for) or self.game.picks is not None:
            return ""
        is_constant = self.told.prefix_moments().is_constant
        arms = [arm for arm, count in self.told.constant_for.items() if is_constant[arm] or count == BURN_IN]
        return constant_arms([self.settings.arms[arm] for arm in arms]) if arms else ""

    @property
    def is_over(self) -> bool:
        """An arm that stays constant under unknown noise would take the whole budget, for nothing."""
        return self.game.is_over or (self.told.longest_constant == BURN_IN and self._needs_noise)

    @property
    def is_spent(self) -> bool:
        return self.told.spent >= self.settings.budget or self.game.lacks_budget or self.lacks_money

    @property
    def lacks_money(self) -> bool:
        return not self.ledger.sure_calls

    @property
    def ending(self) -> Ending | None:
        game = self.game
        if (picks := game.picks) is None:
            return None
        return Ending(self.named(picks), game.claim, game.stops_itself, game.is_second_test)

    @property
    def promise(self) -> Promise:
        settings, game = self.settings, self.game
        stages = 0 if game.may_drift else settings.added
        basis = IN_ROUNDS if game.may_drift else ON_ITEMS.get(settings.target or "", INDEPENDENCE)
        sigma = None if game.may_drift else settings.sigma
        noise = "" if settings.clip and sigma is None else noise_assumption(settings.bounds, sigma)
        promise = Promise(
            game.claim,
            assumptions=(*basis, *filter(None, [noise]), *self._history.assumptions(settings, stages)),
            conditions=conditions_of(len(self.redrawn), stages - len(settings.seen_items), on_items=self.is_on_items),
            provisos=(*what_is_measured(settings), *game.provisos, *([AFTER_AN_ADDITION] if stages else [])),
        )
        return promise.withheld(self.objection) if self.objection else promise

    @property
    def is_on_items(self) -> bool:
        return not self.problem.design.is_independent

    def named(self, arms: Ints) -> str | list[str]:
        names = [self.settings.arms[arm] for arm in arms]
        return names[0] if self.settings.names_one_arm else names

    def observations(self) -> Observations:
        """An interval holds at all of an arm's counts, so it takes the rewards up to the first open request."""
        settings, told = self.settings, self.told
        is_binary = told.is_binary and settings.bounds == (0, 1)
        moments = told.prefix_moments()
        return Observations(
            names=list(settings.arms),
            problem=replace(self.problem, family=BernoulliFamily.name) if is_binary else self.problem,
            minimize=settings.minimize,
            counts=np.array(told.counts()),
            means=np.array(told.means()),
            moments=moments,
            clipped=self.clipped,
            seed=settings.seed,
            objection=self.objection,
            prefixes=[np.array(own, float) for own in told.prefixes] if self.is_on_items else None,
            has_chosen_items=told.has_chosen_items() if told.chosen else None,
            late=True,
            added=settings.added,
            lost=told.prefix_lengths() - moments.counts if told.lost else None,
            n_lost=told.lost,
            medians=np.array(told.medians()) if settings.by == WINS else None,
            may_drift=self.game.may_drift,
            spending=self.ledger.spending,
        )

    def findings(self, *, is_done: bool) -> Findings:
        game = self.game
        standing = self.standing()
        outcome = DECIDED if game.picks is not None and not self.objection else UNDECIDED if is_done else RUNNING
        leads = game.possible_leads()
        findings = Findings(
            test=game.name,
            promise=self.promise,
            outcome=outcome,
            order=standing.order,
            leaders=standing.leaders,
            ruled_out=standing.ruled_out,
            possible_leads=unknown_for(standing.order) if leads is None else leads,
            more_samples=np.where(standing.is_open & (outcome != DECIDED), np.nan, 0.0),
            sides=standing.sides,
            cells=self._cell_findings(standing) if self.is_on_items else None,
            obstacle=self.doubt or ("" if game.is_held_to_delta else "the agent has not answered"),
        )
        if game.is_cycle:
            return replace(findings.withheld(_CYCLE), promise=findings.promise, outcome=CYCLE)
        if self.objection:
            return replace(findings.withheld(self.objection), outcome=outcome)
        note = note_on(self.settings, self.told, findings, is_spent=self.is_spent, lacks_money=self.lacks_money)
        return replace(findings, note=f"{note} {note_on_past(self.problem.past, game)}".strip())

    def decision(self, *, is_done: bool) -> Decision:
        return verdict_on(Decision, self.observations(), self.findings(is_done=is_done))

    def standing(self) -> Standing:
        """Once the rewards refute an assumption, nothing is ruled out and the game's answer does not count."""
        settings, game = self.settings, self.game
        picks = None if self.objection else game.picks
        arms = np.arange(len(settings.arms))
        is_picked = np.isin(arms, [] if picks is None else picks)
        is_proved = picks is not None and game.is_held_to_delta
        means = self.told.prefix_means() * (-1 if settings.minimize else 1)
        merits = game.merits()
        # Means over different numbers of items are no ranking, so there the better known rivals come first.
        depths = np.where(is_picked, 0, self.told.counts()) if self.is_on_items and picks is not None else 0 * arms

        def ranked(could_be_in: Bools) -> Ints:
            return np.lexsort(
                (game.tie_breaks, -(means if merits is None else merits), -depths, ~could_be_in, ~is_picked)
            )

        if settings.threshold is not None:
            sides = Sides(is_picked, np.ones(len(arms), bool)) if is_proved else self._sides()
            sides = sides if picks is None else sides._replace(is_above=is_picked)
            could_be_above = sides.is_above | ~sides.is_settled
            order = ranked(could_be_above)
            return Standing(order, order[sides.is_above[order]], ~could_be_above, sides)
        if self.objection:
            could_be_best = np.ones(len(arms), bool)
        elif is_proved and settings.epsilon == 0:
            could_be_best = is_picked
        else:
            could_be_best = is_picked | (game.unbeaten() & ~self._counted_out())
        order = ranked(could_be_best)
        if self.problem.question in (BestArm.name, TopK.name):
            return Standing(order, order[: self.problem.k], ~could_be_best)
        leaders = self._empirical_answer(means) if picks is None else picks
        return Standing(np.concatenate([leaders, order[~np.isin(order, leaders)]]), leaders, ~could_be_best)

    def _new_game(self, entrant: Entrant | None) -> StudyGame:
        settings, history = self.settings, self._history
        if settings.runs_in_rounds:
            return RoundGame(settings, self.told, history)
        if entrant is None:
            return RecordedGame(settings, history.ending)
        if isinstance(entrant.agent, Delegating):
            entrant = replace(entrant, agent=entrant.agent.delegate_for(with_named_items(self.problem)))
        if isinstance(entrant.agent, OnChosenItems) and self.is_on_items and not settings.added:
            return ItemGame(settings, entrant, entrant.agent, self.told, history)
        logged = history.ending if history.has_answer(settings) else None
        return AgentGame(settings, entrant, self.told, np.array(history.carried(settings)), logged)

    @property
    def _needs_noise(self) -> bool:
        """This says that its answer rests on each arm's own variance."""
        return self.settings.sigma == UNKNOWN and self.game.is_held_to_delta

    def _empirical_answer(self, means: Floats) -> Ints:
        question, counts = self.settings.asked, self.told.prefix_lengths()
        return arms_in(question, question.leaders(self.problem, counts, np.nan_to_num(means), self.game.tie_breaks))

    def _sides(self) -> Sides:
        told = self.told
        problem = with_stages_delta(self.problem, self.settings.added)
        moments = told.prefix_moments()
        is_above = moments.means > problem.threshold
        if told.lost and problem.bounds:
            moments = moments.with_lost_rewards(told.prefix_lengths() - moments.counts, problem.bounds, ~is_above)
        sides = sides_so_far(problem, moments.as_seen(problem))
        if told.lost:  # A side that only the stand-ins for lost rewards speak for is not settled.
            sides = Sides(is_above, sides.is_settled & (sides.is_above == is_above))
        return Sides(sides.is_above & (moments.counts > 0), sides.is_settled & (not self.objection))

    def _counted_out(self, margin: float = 0.0) -> Bools:
        """Return the arms that could not reach the answer on a table, even with the best score in every empty cell."""
        if not self.problem.design.can_be_exact:
            return np.zeros(self.problem.n_arms, bool)
        lowest, highest = possible_means(self.problem, np.array(self.told.counts()), np.array(self.told.means()))
        worst, best = (-highest, -lowest) if self.settings.minimize else (lowest, highest)
        is_out: Bools = best < np.sort(worst)[-self.problem.k] - margin - self._rounding
        return is_out

    def _cell_findings(self, standing: Standing) -> CellFindings:
        counts, means = np.array(self.told.counts()), np.array(self.told.means())
        tied = tied_for_the_last_place(
            self.problem, counts, -means if self.settings.minimize else means, standing.leaders, self._rounding
        )
        counted = counts if self.game.counts_every_cell else self.told.prefix_moments().counts
        return CellFindings(is_exact=False, counted=counted, tied=tied, next_cells=[])

    @property
    def _rounding(self) -> float:
        assert self.settings.bounds is not None
        low, high = self.settings.bounds
        return float(allowed_rounding(max(abs(low), abs(high)), (high - low) / 2))
