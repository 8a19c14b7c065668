"""From settings and rewards to a verdict. `Study` and `advise` both come here, so they agree on a log."""

import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.evaluation.live import guarantees
from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.history import Ending, History, Request
from bandit_envs.evaluation.live.live_game import LiveGame, RecordedGame
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.game.problem import POPULATION
from bandit_envs.inputs import checks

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
        self.told = ToldRewards(len(settings.arms), settings.sigma)
        for (name, pull), reward in history.rewards.items():
            checked = checks.reward(f"{name!r} in the log", reward, settings.bounds)
            self.told.add(self.places[name], pull, checked)
        self.game = (
            RecordedGame(settings, history.ending) if entrant is None else LiveGame(settings, entrant, self.told)
        )
        self.game.advance()
        self.assumption = guarantees.assumption(
            guarantees.noise_assumption(settings.bounds, settings.sigma),
            *guarantees.request_assumptions(history.began_unrecorded, history.count_tests(settings), settings.target),
            target=settings.target,
        )

    @property
    def objection(self) -> str:
        """Why no guarantee holds, if none does."""
        deviation = self.told.refuting_deviation
        return guarantees.refutation(deviation, self.settings.sigma) if deviation and self.settings.sigma else ""

    @property
    def ending(self) -> Ending | None:
        picks = self.game.picks
        return None if picks is None else Ending(self._named(picks), self.game.claim, self.game.stops_itself)

    @property
    def is_spent(self) -> bool:
        return self.told.paid >= self.settings.budget

    @property
    def is_held_to_delta(self) -> bool:
        return self.game.stops_itself and self.game.claim.bounds_error

    def decision(self, is_done: bool) -> Decision:
        picks = None if self.objection else self.game.picks
        could_be_best = self._could_be_best(picks)
        ranked = self._ranked(could_be_best, picks)
        leader = self._named(ranked[: self.settings.k or 1])
        if picks is not None:
            outcome = "decided"
        elif is_done:
            outcome = "undecided"
        else:
            outcome = "running"
        names = self.settings.arms
        return Decision(
            outcome=outcome,
            answer=None if picks is None else leader,
            leader=leader,
            contenders=[names[arm] for arm in ranked[could_be_best[ranked]]],
            samples=self.told.paid,
            counts=dict(zip(names, self.told.counts(), strict=True)),
            means=dict(zip(names, self.told.means(), strict=True)),
            guarantee=self._guarantee(),
            note=self._note(outcome, int(could_be_best.sum())),
            table_cells=self.settings.table_cells,
            target=self.settings.target,
            scope="" if self.settings.target is None else guarantees.scope(self.settings.problem()),
        )

    def request(self, arm: int, pull: int) -> Request:
        return Request(self.settings.arms[arm], pull)

    def _could_be_best(self, picks: Ints | None) -> Bools:
        arms = np.arange(len(self.places))
        if self.objection:
            return np.ones(len(arms), bool)
        if picks is None:
            return self.game.unbeaten()
        if self.is_held_to_delta and self.settings.epsilon == 0:
            return np.isin(arms, picks)
        return np.isin(arms, picks) | self.game.unbeaten()

    def _ranked(self, could_be_best: Bools, picks: Ints | None) -> Ints:
        means = self.told.prefix_means()
        is_picked = np.isin(np.arange(len(means)), [] if picks is None else picks)
        costs = means if self.settings.minimize else -means
        return np.lexsort((self.game.tie_breaks, costs, ~could_be_best, ~is_picked))  # the last key comes first

    def _named(self, arms: Ints) -> str | list[str]:
        names = [self.settings.arms[arm] for arm in arms]
        return names[0] if self.settings.k is None else names

    def _guarantee(self) -> Guarantee:
        if self.objection:
            return guarantees.withheld(self.objection)
        conditions = guarantees.redraw_conditions(len(self.redrawn), self.settings.target)
        return guarantees.worded(self.game.claim, self.assumption, conditions)

    def _lacks_items(self) -> bool:
        """Whether a larger budget would not help a study that has ended without an answer."""
        cells = self.settings.table_cells
        return cells is not None and (self.told.paid == cells or not self.is_spent)

    def _note(self, outcome: str, contenders: int) -> str:
        if self.objection:
            return "No arm is ruled out, since the rewards refute sigma."
        if outcome == "running":
            return "The agent needs more rewards before it can answer."
        if outcome == "undecided" and self._lacks_items():
            return _OUT_OF_ITEMS + (_FOR_A_POPULATION if self.settings.target == POPULATION else "")
        if outcome == "undecided":
            return "The budget ran out before the agent could answer. Give a larger budget, or a larger epsilon."
        if contenders <= (self.settings.k or 1):
            return ""
        if self.is_held_to_delta:
            return (
                f"The other contenders could be better, but the answer is within epsilon={self.settings.epsilon:g} of "
                "the best, so no more rewards were spent on them."
            )
        return "The agent answered before the rewards ruled the other contenders out."
