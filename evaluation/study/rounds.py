"""A study in shuffled rounds. A round's plan is fixed when it opens, and rounds are scored in the order of opening."""

from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.execution.rollout import AGENT, GAME, stream
from bandit_envs.evaluation.journal.history import History, Round
from bandit_envs.evaluation.journal.settings import WINS, Settings
from bandit_envs.evaluation.study.game import Schedule, StudyGame
from bandit_envs.evaluation.study.rewards import Key, ToldRewards
from bandit_envs.evaluation.study.round_judges import ByMeans, ByWins, Judge

_LEFT_OUT = -1  # It stands for a champion that the log had, and that the study was not given again.


def whole_delta(largest: float, settings: Settings) -> tuple[str, ...]:
    """A study that is judged again at a smaller delta has still run the risk of its earlier verdicts."""
    whole_study = f"With its earlier verdicts, the whole study has a delta of {largest:g}"
    return (whole_study,) if largest > settings.delta else ()


class _Plan(NamedTuple):
    champion: int
    calls: list[Key]


class RoundGame(StudyGame):
    """It is both the game and its schedule. Its course depends on the plans and the rewards, never on the timing."""

    may_drift = True

    def __init__(self, settings: Settings, told: ToldRewards, history: History) -> None:
        super().__init__()
        self.opened = 0
        self.used = 0  # These are the calls of the scored rounds.
        self._told = told
        self._planned = [0] * len(settings.arms)  # These are each arm's calls in all rounds.
        self._planned_in_all = 0
        self._unscored: deque[_Plan] = deque()
        self._known_calls = 0  # This many calls at the start of the first unscored round are told or lost.
        self._queue: deque[Key] = deque()  # It ends with the calls that have not been handed out.
        self._take(settings)
        self._reopen(history)
        champion, first = self._first_champion(), [*history.revisions, settings][0]
        self._judge: Judge = (
            ByWins(settings, champion) if settings.by == WINS else ByMeans(settings, champion, first.epsilon)
        )
        self.name, self.claim = self._judge.name, self._judge.claim
        self._largest_delta = max(each.delta for each in [*history.revisions, settings])
        self._replay(history)

    @property
    def picks(self) -> Ints | None:
        judge = self._judge
        return np.array([judge.champion]) if judge.is_over and not judge.is_cycle else None

    @property
    def is_over(self) -> bool:
        return self._judge.is_over

    @property
    def is_cycle(self) -> bool:
        return self._judge.is_cycle

    @property
    def lacks_budget(self) -> bool:
        return not self._unscored and not self._can_afford(self._judge.next_calls(is_first=not self.opened))

    @property
    def counts_losses(self) -> bool:
        return True

    @property
    def provisos(self) -> tuple[str, ...]:
        return whole_delta(self._largest_delta, self._settings)

    def schedule(self) -> Schedule:
        return self

    def with_arm(self, settings: Settings) -> "RoundGame":
        self._take(settings)
        self._planned.append(0)
        self._judge.add_arm(settings)
        return self

    def advance(self) -> None:
        while not self.is_over and self._score_next():
            pass

    def unbeaten(self) -> Bools:
        return self._judge.unbeaten()

    def merits(self) -> Floats:
        merits = self._judge.merits()
        merits[self._judge.champion] = np.inf
        return merits

    def possible_leads(self) -> Floats:
        return self._judge.possible_leads()

    # The rest is what the dispatcher needs of a schedule.

    @property
    def unused(self) -> int:
        return self._told.spent - self.used - (len(self._unscored[0].calls) if self._unscored else 0)

    def awaited(self) -> list[Key]:
        return [key for plan in islice(self._unscored, 1) for key in plan.calls if not self._told.knows(*key)]

    def propose(self, count: int, is_open: Callable[[Key], bool], *, runs_ahead: bool) -> list[Key]:
        queue = self._queue
        while queue and (is_open(queue[0]) or self._told.knows(*queue[0])):
            queue.popleft()
        while len(queue) < count and (runs_ahead or not self._unscored) and self._open_round():
            pass
        return list(islice(queue, count))

    def rewind(self) -> None:
        """A proposal takes nothing from the queue, so there is nothing to put back."""

    def _take(self, settings: Settings) -> None:
        self._settings = settings
        self.tie_breaks = stream(settings.seed, 0, GAME).random(len(settings.arms))

    def _first_champion(self) -> int:
        for plan in self._unscored:
            if plan.calls:
                return plan.calls[0][0] if plan.champion == _LEFT_OUT else plan.champion
        first_arms = max(len(self.tie_breaks) - self._settings.added, 1)
        return int(self.tie_breaks[:first_arms].argmax())

    def _can_afford(self, calls: Ints) -> bool:
        return self._planned_in_all + len(calls) <= self._settings.budget

    def _open_round(self) -> bool:
        calls = self._judge.next_calls(is_first=not self.opened)
        if not self._can_afford(calls):
            return False
        shuffled = stream(self._settings.seed, self.opened, AGENT).permutation(calls).tolist()
        names = self._settings.arms
        champion = self._judge.champion
        self.unlogged_rounds.append(Round(self.opened, names[champion], [names[arm] for arm in shuffled]))
        self._add_plan(champion, shuffled)
        return True

    def _add_plan(self, champion: int, arms: list[int]) -> None:
        calls = []
        for arm in arms:
            calls.append((arm, self._planned[arm]))
            self._planned[arm] += 1
        self._unscored.append(_Plan(champion, calls))
        self._queue.extend(calls)
        self._planned_in_all += len(calls)
        self.opened += 1

    def _score_next(self) -> bool:
        """Score the earliest open round if all its calls are told or lost, and say whether they were."""
        if not self._unscored:
            return False
        champion, calls = self._unscored[0]
        while self._known_calls < len(calls) and self._told.knows(*calls[self._known_calls]):
            self._known_calls += 1
        if self._known_calls < len(calls):
            return False
        rewards = np.array([self._told.by_pull[arm][pull] for arm, pull in calls], float)
        self._judge.score(champion, np.array([arm for arm, _ in calls], np.int64), rewards)
        self._unscored.popleft()
        self._known_calls = 0
        self.scored_rounds += 1
        self.used += len(calls)
        return True

    def _reopen(self, history: History) -> None:
        """Take up the logged plans. A call that was passed over, as an arm's is while it is left out, is lost."""
        names = self._settings.arms
        places = {name: arm for arm, name in enumerate(names)}
        for each in history.rounds:
            self._add_plan(
                places.get(each.champion, _LEFT_OUT), [places[name] for name in each.calls if name in places]
            )
        requests = history.requests
        for name, pull in requests:
            if name in places and pull >= self._planned[places[name]]:
                raise ValueError(
                    f"pull {pull} of {name!r} is in none of its rounds; are rows of the event 'round' missing?"
                )
        asked = [(names[arm], pull) in requests for arm, pull in self._queue]
        while asked and not asked[-1]:
            asked.pop()
        for was_asked in asked:
            arm, pull = self._queue.popleft()
            if not was_asked:
                self._told.lose(arm, pull)

    def _replay(self, history: History) -> None:
        """Each round is scored by the delta and the epsilon that held at the time, so the champions are the same."""
        for settings, scored_before in zip(history.revisions, history.scored_before, strict=True):
            while self.scored_rounds < scored_before and self._score_next():
                pass
            self._judge.aim_at(settings.delta, settings.epsilon)
        self.advance()
        self.scored_before_opening = self.scored_rounds
        self._judge.aim_at(self._settings.delta, self._settings.epsilon)
