"""From settings and rewards to a verdict. `Study` and `advise` both come here, so they agree on a log."""

import math
from dataclasses import replace

import numpy as np

from bandit_envs.arms.bernoulli import BernoulliFamily
from bandit_envs.arms.stated import UNKNOWN
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.history import Ending, History, Request
from bandit_envs.evaluation.live.intervals import (
    Estimates,
    IndependentEstimates,
    NoEstimates,
    PairedEstimates,
    WorstCaseEstimates,
    by_name,
)
from bandit_envs.evaluation.live.live_game import LiveGame
from bandit_envs.evaluation.live.rounds import RoundGame
from bandit_envs.evaluation.live.settings import WINS, Settings
from bandit_envs.evaluation.live.standings import Standing, gaps_on_items, shortfall_by_intervals, standing_of
from bandit_envs.evaluation.live.study_game import RecordedGame, StudyGame
from bandit_envs.evaluation.live.study_notes import note_on, repeated_rewards, verdict_of
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.game.problem import Problem
from bandit_envs.inputs import checks
from bandit_envs.stopping.mixture import BURN_IN


class StudyState:
    """The rewards so far, and the game as far as they take it. It needs a history alone, never the items themselves."""

    def __init__(self, settings: Settings, entrant: Entrant | None, history: History) -> None:
        """Without an entrant, the answer is the one that the history records."""
        self.settings = settings
        self.places = {name: arm for arm, name in enumerate(settings.arms)}
        self.redrawn = set(history.redrawn)
        self.clipped = 0
        self.told = ToldRewards(len(settings.arms), None if settings.runs_in_rounds else settings.stated_sigma)
        for (name, pull), reward in history.rewards.items():
            self.add(self.places[name], pull, self.checked(f"{name!r} in the log", reward))
        for name, pull in history.lost:
            if name in self.places:
                self.told.lose(self.places[name], pull)
        self._entrant = entrant
        self._began_unrecorded = history.began_unrecorded
        self._tests = history.count_tests(settings)
        self._largest_delta = max(each.delta for each in [*history.revisions, settings])
        self.game: StudyGame
        if settings.runs_in_rounds:
            self.game = RoundGame(settings, self.told, history)
        elif entrant is None:
            self.game = RecordedGame(settings, history.ending)
        else:
            carried = np.array(history.carried(settings))
            self.game = LiveGame(settings, entrant, self.told, carried, watches_drift=not history.has_answer(settings))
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
        """Let the settings' last arm join. Rounds go on with it, while any other game begins anew."""
        self.settings = settings
        self.places[settings.arms[-1]] = len(self.places)
        self.told.add_arm()
        if isinstance(self.game, RoundGame):
            self.game.add_arm(settings)
        else:
            assert self._entrant is not None
            self.game = LiveGame(settings, self._entrant, self.told, self.told.prefix_lengths())

    @property
    def counts_losses(self) -> bool:
        """A lost result can count against the claim only where there is a claim, and a worst value for the result."""
        return self.settings.by == WINS or (self.settings.bounds is not None and self.game.is_held_to_delta)

    @property
    def assumption(self) -> str:
        settings = self.settings
        noise = guarantees.noise_assumption(settings.bounds, None if settings.runs_in_rounds else settings.sigma)
        added = 0 if settings.runs_in_rounds else settings.added
        return guarantees.assumption(
            *([noise] if noise and not (settings.clip and settings.sigma is None) else []),
            *guarantees.request_assumptions(self._began_unrecorded, self._tests, settings.target, added),
            target=guarantees.ROUNDS if settings.runs_in_rounds else settings.target,
        )

    @property
    def objection(self) -> str:
        """Why no guarantee holds, if none does."""
        deviation = self.told.refuting_deviation
        sigma = self.settings.stated_sigma
        return guarantees.refutation(deviation, sigma) if deviation and sigma else self.game.objection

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
        return self.told.spent >= self.settings.budget or self.game.lacks_budget

    @property
    def guarantee(self) -> Guarantee:
        if self.objection:
            return guarantees.withheld(self.objection)
        settings = self.settings
        added = 0 if settings.runs_in_rounds else settings.added
        conditions = guarantees.conditions(len(self.redrawn), added - len(settings.seen_items), settings.target)
        return guarantees.worded(self.game.claim, self.assumption, conditions, added, self.provisos)

    @property
    def provisos(self) -> list[str]:
        """These sentences say what the claim is about, and how much delta it has used."""
        settings = self.settings
        sentences = guarantees.what_is_measured(settings.retries, settings.clipped_to)
        if settings.runs_in_rounds and self._largest_delta > settings.delta:
            sentences.append(f"With its earlier verdicts, the whole study has a delta of {self._largest_delta:g}")
        if isinstance(self.game, LiveGame) and self.game.exceeds_delta:
            sentences.append(guarantees.SECOND_TEST_AFTER_A_LOSS)
        return sentences

    def standing(self) -> Standing:
        return standing_of(self.settings, self.told, self.game, is_refuted=bool(self.objection))

    def estimates(self) -> Estimates:
        """From each arm's prefix. An interval holds at all of an arm's counts, so a delay cannot bias it."""
        if self.settings.by == WINS:
            return NoEstimates(len(self.places), guarantees.NO_INTERVALS_BY_WINS)
        if self.objection:
            return NoEstimates(len(self.places))
        if self.told.lost:
            return WorstCaseEstimates(len(self.places), self._estimates_if)
        return self._estimates_if(np.zeros(len(self.places), bool))

    def outcome(self, is_done: bool) -> str:
        if self.game.picks is not None and not self.objection:
            return "decided"
        if self.game.is_cycle:
            return "cycle"
        return "undecided" if is_done else "running"

    def decision(self, is_done: bool) -> Decision:
        settings, told = self.settings, self.told
        standing = self.standing()
        estimates = self.estimates()
        intervals = estimates.of_means()
        leader = self.named(standing.leaders)
        outcome = self.outcome(is_done)
        shortfall = self._shortfall(outcome, standing, intervals)
        names = settings.arms
        return Decision(
            outcome=outcome,
            answer=leader if outcome == "decided" else None,
            leader=leader,
            shortfall=shortfall,
            verdict=verdict_of(settings, outcome, leader, shortfall, self.guarantee),
            contenders=[names[arm] for arm in standing.contenders],
            samples=told.paid,
            lost=told.lost,
            clipped=self.clipped,
            counts=dict(zip(names, told.counts(), strict=True)),
            means=dict(zip(names, told.means(), strict=True)),
            medians=dict(zip(names, told.medians(), strict=True)) if settings.by == WINS else {},
            gaps=gaps_on_items(settings, told, standing),
            guarantee=self.guarantee,
            seed=settings.seed,
            note=self.note(outcome, standing),
            table_cells=settings.table_cells,
            target=settings.target,
            scope="" if settings.target is None else guarantees.scope(settings.problem()),
            intervals=by_name(names, intervals, standing.order),
            coverage=estimates.coverage(has_control=False),
            threshold=settings.threshold,
            settled={} if standing.sides is None else standing.sides.named(names),
            minimize=settings.minimize,
        )

    def note(self, outcome: str, standing: Standing) -> str:
        if self.objection:
            return f"No arm is ruled out, since {self.objection}."
        if doubt := self.doubt:
            return f"{doubt[0].upper()}{doubt[1:]}."
        repeated = repeated_rewards(self.settings, self.told, range(len(self.places)))
        note = note_on(self.settings, self.told, self.game, outcome, standing, is_spent=self.is_spent)
        return " ".join(filter(None, [note, repeated and f"{repeated[0].upper()}{repeated[1:]}."]))

    def request(self, arm: int, pull: int) -> Request:
        return Request(self.settings.arms[arm], pull)

    def named(self, arms: Ints) -> str | list[str]:
        names = [self.settings.arms[arm] for arm in arms]
        return names[0] if self.settings.names_one_arm else names

    @property
    def _needs_noise(self) -> bool:
        """Whether its answer rests on each arm's own variance."""
        return self.settings.sigma == UNKNOWN and self.game.is_held_to_delta

    def _shortfall(self, outcome: str, standing: Standing, intervals: Floats) -> float:
        if self.objection or self.game.is_cycle:
            return math.nan
        if (leads := self.game.possible_leads()) is not None:
            return float(leads.max())
        if outcome == "decided" and self.game.is_held_to_delta:
            return self.settings.epsilon
        return shortfall_by_intervals(self.settings, standing, intervals)

    def _estimates_if(self, is_high: Bools) -> Estimates:
        """The lost rewards of the arms that are marked count as the high bound, and the others' as the low one."""
        told, added = self.told, self.settings.added
        problem = self._problem_of_intervals()
        if problem.paired:
            assert problem.bounds is not None
            fills = np.array(problem.bounds)[is_high.astype(int)]
            prefixes = [
                np.nan_to_num(np.array(own, float), nan=fill) for own, fill in zip(told.prefixes, fills, strict=True)
            ]
            return PairedEstimates(problem, added, prefixes, np.array(told.counts()), np.array(told.means()))
        moments = told.prefix_moments()
        if told.lost:
            assert problem.bounds is not None
            moments = moments.with_lost_rewards(told.prefix_lengths() - moments.counts, problem.bounds, is_high)
        return IndependentEstimates(problem, added, moments, late=True, may_drift=self.settings.runs_in_rounds)

    def _problem_of_intervals(self) -> Problem:
        """As advice on a table of the same rewards would take it."""
        problem = self.settings.problem()
        is_binary = self.told.is_binary and problem.bounds == (0, 1)
        return replace(problem, family=BernoulliFamily.name) if is_binary else problem
