"""From settings and rewards to a verdict. `Study` and `advise` both come here, so they agree on a log."""

from dataclasses import replace

import numpy as np

from bandit_envs.arms.bernoulli import BernoulliFamily
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.arrays import Ints
from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.history import Ending, History, Request
from bandit_envs.evaluation.live.intervals import Estimates, IndependentEstimates, NoEstimates, PairedEstimates, by_name
from bandit_envs.evaluation.live.live_game import LiveGame, RecordedGame
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.evaluation.live.standings import Standing, is_held_to_delta, standing_of
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.game.problem import POPULATION, Problem
from bandit_envs.inputs import checks
from bandit_envs.stopping.mixture import BURN_IN

_OUT_OF_ITEMS = "The items ran out before the agent could answer."
_FOR_A_POPULATION = (
    " Begin a study with more items, give a larger epsilon, or ask about these items alone with target='table'."
)


class StudyState:
    """The rewards so far, and the game as far as they take it. It needs a history alone, never the items themselves."""

    def __init__(self, settings: Settings, entrant: Entrant | None, history: History) -> None:
        """Without an entrant, the answer is the one that the history records."""
        self.settings = settings
        self.places = {name: arm for arm, name in enumerate(settings.arms)}
        self.redrawn = set(history.redrawn)
        self.told = ToldRewards(len(settings.arms), settings.stated_sigma)
        for (name, pull), reward in history.rewards.items():
            checked = checks.reward(f"{name!r} in the log", reward, settings.bounds)
            self.told.add(self.places[name], pull, checked)
        self._entrant = entrant
        self._began_unrecorded = history.began_unrecorded
        self._tests = history.count_tests(settings)
        self.game: LiveGame | RecordedGame
        if entrant is None:
            self.game = RecordedGame(settings, history.ending)
        else:
            self.game = LiveGame(settings, entrant, self.told, np.array(history.carried(settings.arms)))
        self.game.advance()

    def add_arm(self, settings: Settings) -> LiveGame:
        """Begin a new game, with the settings' last arm beside the others."""
        assert self._entrant is not None
        self.settings = settings
        self.places[settings.arms[-1]] = len(self.places)
        self.told.add_arm()
        self.game = LiveGame(settings, self._entrant, self.told, self.told.prefix_counts())
        return self.game

    @property
    def assumption(self) -> str:
        settings = self.settings
        return guarantees.assumption(
            guarantees.noise_assumption(settings.bounds, settings.sigma),
            *guarantees.request_assumptions(self._began_unrecorded, self._tests, settings.target, settings.added),
            target=settings.target,
        )

    @property
    def objection(self) -> str:
        """Why no guarantee holds, if none does."""
        deviation = self.told.refuting_deviation
        sigma = self.settings.stated_sigma
        return guarantees.refutation(deviation, sigma) if deviation and sigma else ""

    @property
    def doubt(self) -> str:
        """Why it may never answer: under unknown noise, some arm has shown none."""
        if not (self._needs_noise and self.told.constant_for) or self.game.picks is not None:
            return ""
        is_constant = self.told.prefix_moments().is_constant
        arms = [arm for arm, count in self.told.constant_for.items() if is_constant[arm] or count == BURN_IN]
        return guarantees.constant_arms([self.settings.arms[arm] for arm in arms]) if arms else ""

    @property
    def is_over(self) -> bool:
        """An arm that stays constant under unknown noise would take the whole budget, for nothing."""
        return self.game.is_over or (self.told.longest_constant == BURN_IN and self._needs_noise)

    @property
    def ending(self) -> Ending | None:
        picks = self.game.picks
        return None if picks is None else Ending(self.named(picks), self.game.claim, self.game.stops_itself)

    @property
    def is_spent(self) -> bool:
        return self.told.paid >= self.settings.budget

    @property
    def guarantee(self) -> Guarantee:
        if self.objection:
            return guarantees.withheld(self.objection)
        conditions = guarantees.conditions(len(self.redrawn), self.settings.added, self.settings.target)
        return guarantees.worded(self.game.claim, self.assumption, conditions, self.settings.added)

    def standing(self) -> Standing:
        return standing_of(self.settings, self.told, self.game, is_refuted=bool(self.objection))

    def estimates(self) -> Estimates:
        """From each arm's prefix. An interval holds at all of an arm's counts, so a delay cannot bias it."""
        told = self.told
        if self.objection:
            return NoEstimates(len(self.places))
        problem = self._problem_of_intervals()
        if problem.paired:
            prefixes = [np.array(prefix, float) for prefix in told.prefixes]
            return PairedEstimates(
                problem, self.settings.added, prefixes, np.array(told.counts()), np.array(told.means())
            )
        return IndependentEstimates(problem, self.settings.added, told.prefix_moments(), late=True)

    def outcome(self, is_done: bool) -> str:
        if self.game.picks is not None and not self.objection:
            return "decided"
        return "undecided" if is_done else "running"

    def decision(self, is_done: bool) -> Decision:
        standing = self.standing()
        estimates = self.estimates()
        leader = self.named(standing.leaders)
        outcome = self.outcome(is_done)
        names = self.settings.arms
        return Decision(
            outcome=outcome,
            answer=leader if outcome == "decided" else None,
            leader=leader,
            contenders=[names[arm] for arm in standing.contenders],
            samples=self.told.paid,
            counts=dict(zip(names, self.told.counts(), strict=True)),
            means=dict(zip(names, self.told.means(), strict=True)),
            guarantee=self.guarantee,
            note=self.note(outcome, standing),
            table_cells=self.settings.table_cells,
            target=self.settings.target,
            scope="" if self.settings.target is None else guarantees.scope(self.settings.problem()),
            intervals=by_name(names, estimates.of_means(), standing.order),
            coverage=estimates.coverage(has_control=False),
            threshold=self.settings.threshold,
            settled={} if standing.sides is None else standing.sides.named(names),
        )

    def request(self, arm: int, pull: int) -> Request:
        return Request(self.settings.arms[arm], pull)

    def named(self, arms: Ints) -> str | list[str]:
        names = [self.settings.arms[arm] for arm in arms]
        return names[0] if self.settings.names_one_arm else names

    @property
    def _needs_noise(self) -> bool:
        """Whether its answer rests on each arm's own variance."""
        return self.settings.sigma == UNKNOWN and is_held_to_delta(self.game)

    def _problem_of_intervals(self) -> Problem:
        """As advice on a table of the same rewards would take it."""
        problem = self.settings.problem()
        is_binary = self.told.is_binary and problem.bounds == (0, 1)
        return replace(problem, family=BernoulliFamily.name) if is_binary else problem

    def _lacks_items(self) -> bool:
        """Whether a larger budget would not help a study that has ended without an answer."""
        cells = self.settings.table_cells
        return cells is not None and (self.told.paid == cells or not self.is_spent)

    def note(self, outcome: str, standing: Standing) -> str:
        if self.objection:
            return "No arm is ruled out, since the rewards refute sigma."
        if doubt := self.doubt:
            return f"{doubt[0].upper()}{doubt[1:]}."
        if outcome == "running":
            return "The agent needs more rewards before it can answer."
        if outcome == "undecided" and self._lacks_items():
            return _OUT_OF_ITEMS + (_FOR_A_POPULATION if self.settings.target == POPULATION else "")
        if outcome == "undecided":
            return "The budget ran out before the agent could answer. Give a larger budget, or a larger epsilon."
        if len(standing.contenders) <= len(standing.leaders):
            return ""
        if is_held_to_delta(self.game):
            return (
                f"The other contenders could be better, but the answer is within epsilon={self.settings.epsilon:g} of "
                "the best, so no more rewards were spent on them."
            )
        return "The agent answered before the rewards ruled the other contenders out."
