"""The game of a race that chooses its items. docs/live-proofs.md has the proof.

Its draws follow whatever scores have come back, so no replay could find them again. The log keeps each with its bets.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bandit_envs.agents.agent import may_use_past
from bandit_envs.agents.paired.item_race import ItemRace, OnChosenItems
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.execution.rollout import AGENT, stream
from bandit_envs.evaluation.journal.history import History
from bandit_envs.evaluation.journal.settings import Settings
from bandit_envs.evaluation.planning.plan import Entrant
from bandit_envs.evaluation.study.agent_game import AgentGame
from bandit_envs.evaluation.study.game import Schedule, StudyGame
from bandit_envs.evaluation.study.rewards import Key, ToldRewards
from bandit_envs.game.problem import with_named_items
from bandit_envs.stopping.item_bets import EMPTY, OPEN, Draw
from bandit_envs.tables.words import listed

_DRAWS = AGENT + 2  # This stream of the seed serves nothing else.


class ItemGame(StudyGame):
    """Any first leg is an `AgentGame`, and stays one if it meets a lost result. This game is its own schedule."""

    def __init__(
        self, settings: Settings, entrant: Entrant, agent: OnChosenItems, told: ToldRewards, history: History
    ) -> None:
        super().__init__()
        problem = with_named_items(settings.problem())
        self.name = settings.agent
        self.uses_past = may_use_past(agent)
        self.claim, _ = entrant.declare(problem)
        agent.reset(problem, stream(settings.seed, 0, AGENT))
        self.tie_breaks = agent.tie_order.argsort().astype(float)
        self._settings, self._entrant, self._agent, self._told = settings, entrant, agent, told
        places = {name: arm for arm, name in enumerate(settings.arms)}
        self._asked = {(places[name], pull) for name, pull in history.asked if name in places}
        self._logged = history.draws_under(settings)
        answer = history.ending.answer if history.ending and history.has_answer(settings) else []
        self._logged_picks = np.array([places[name] for name in listed(answer)], np.int64)
        self._first_leg: tuple[AgentGame, Schedule] | None = None
        if agent.first_leg is not None:
            game = AgentGame(settings, replace(entrant, agent=agent.first_leg), told, told.prefix_lengths())
            self._first_leg = game, game.schedule()
        self._race: ItemRace | None = None
        self._picks: Ints | None = None
        self._n_draws = 0
        self._unasked: deque[Key] = deque()
        self._proposed: list[Key] = []
        self._has_news = True
        self._can_draw = True  # This is false from an empty batch until the next result.

    @property
    def picks(self) -> Ints | None:
        return self._first_leg[0].picks if self._first_leg else self._picks

    @property
    def is_over(self) -> bool:
        if self._first_leg:
            return self._first_leg[0].is_over
        return self._picks is not None or not (self._can_draw or self._running.ledger.has_open_cells)

    @property
    def counts_losses(self) -> bool:
        return True

    @property
    def counts_every_cell(self) -> bool:
        return self._race is not None

    @property
    def provisos(self) -> tuple[str, ...]:
        return self._first_leg[0].provisos if self._first_leg else ()

    def schedule(self) -> Schedule:
        return self

    def with_arm(self, settings: Settings) -> StudyGame:
        """The bets are given up, and the race after an added arm takes the cells as their turn in the order comes."""
        return AgentGame(settings, self._entrant, self._told, self._told.prefix_lengths())

    def missing_pulls(self) -> list[Key] | None:
        if self._first_leg:
            return self._first_leg[0].missing_pulls()
        return [] if self.is_over else [(arm, item) for arm, item in np.argwhere(self._cells == OPEN).tolist()]

    def unbeaten(self) -> Bools:
        return self._first_leg[0].unbeaten() if self._first_leg else self._running.unbeaten()

    def merits(self) -> Floats | None:
        """These are the likely means of the rewards."""
        race = self._race
        return None if race is None else race.low + race.width * race.estimates() / race.ledger.n_items

    def hear_of(self, arm: int) -> None:
        if self._first_leg:
            self._first_leg[0].hear_of(arm)
            return
        key = arm, next(reversed(self._told.by_pull[arm]))
        if self._cells[key] == EMPTY:  # It was told without being drawn.
            self._enter(Draw(*key))
        self._tell(key)

    def advance(self) -> None:
        if self._first_leg:
            game, _ = self._first_leg
            game.advance()
            assert self._agent.first_leg is not None
            if not self._agent.first_leg.has_handed_over:
                return
            self._take_over(self._agent.take_over(game.stats))
        elif self._race is None:
            self._take_over(self._agent.take_over(None))
        if self._picks is None and self._has_news:
            self._picks = self._running.answer()
            self._has_news = False
        # There is always a next batch, so that advice on the log can name its cells.
        if not (self.is_over or self._running.ledger.has_open_cells):
            self._draw_a_batch()

    @property
    def used(self) -> int:
        return self._first_leg[1].used if self._first_leg else self._told.spent - self.unused

    @property
    def unused(self) -> int:
        return self._first_leg[1].unused if self._first_leg else self._running.ledger.held_up

    def awaited(self) -> list[Key]:
        return self._first_leg[1].awaited() if self._first_leg else self._running.ledger.awaited

    def propose(self, count: int, is_open: Callable[[Key], bool], *, runs_ahead: bool) -> list[Key]:
        self._proposed = []
        if self._first_leg:
            self._proposed = self._first_leg[1].propose(count, is_open, runs_ahead=runs_ahead)
            self._asked.update(self._proposed)
            return self._proposed
        while len(self._proposed) < count and (self._unasked or (runs_ahead and self._can_draw)):
            if not self._unasked:
                self._draw_a_batch()
            elif not self._told.knows(*(key := self._unasked.popleft())):
                self._proposed.append(key)
        return self._proposed

    def rewind(self) -> None:
        if self._first_leg:
            self._first_leg[1].rewind()
            self._asked.difference_update(self._proposed)
        else:
            self._unasked.extendleft(reversed(self._proposed))

    @property
    def _running(self) -> ItemRace:
        assert self._race is not None
        return self._race

    @property
    def _cells(self) -> NDArray[np.int8]:
        return self._running.ledger.cells

    def _take_over(self, race: ItemRace) -> None:
        """Enter the log's draws, and then, with no bet, any other cell that was paid for or asked for."""
        self._race, self._first_leg = race, None
        for draw in self._logged:
            if self._cells[draw.arm, draw.item] != EMPTY:
                cell = f"pull {draw.item} of {self._settings.arms[draw.arm]!r}"
                raise ValueError(f"the log has drawn {cell} twice; was it edited, or joined to another?")
            race.enter(draw)
        self._n_draws = len(self._logged)
        known = {(arm, pull) for arm, rewards in enumerate(self._told.by_pull) for pull in rewards}
        for key in sorted(known | self._asked):
            if self._cells[key] == EMPTY:
                self._enter(Draw(*key))
            if key in known and self._cells[key] == OPEN:
                self._tell(key)
        self._unasked.extend(key for draw in self._logged if (key := (draw.arm, draw.item)) not in self._asked)
        self._logged, self._asked = [], set()
        if len(self._logged_picks) and race.proves(self._logged_picks):
            self._picks = self._logged_picks

    def _draw_a_batch(self) -> None:
        """The stream goes by the number of cells, so no restart can use the chance of an earlier draw again."""
        race = self._running
        rng = stream(self._settings.seed, int(race.ledger.drawn.sum()), _DRAWS)
        batch = race.next_batch(rng)
        self._can_draw = bool(batch)
        by_arm = {draw.arm: deque[Draw]() for draw in batch}
        for draw in batch:
            by_arm[draw.arm].append(draw)
        for turn in rng.permutation(len(batch)).tolist():  # The arms are shuffled, and each keeps its draws' order.
            draw = by_arm[batch[turn].arm].popleft()
            self._enter(draw)
            self._unasked.append((draw.arm, draw.item))
            self._told.chosen.add((draw.arm, draw.item))

    def _enter(self, draw: Draw) -> None:
        self._running.enter(draw)
        self.unlogged_draws[self._n_draws] = draw
        self._n_draws += 1

    def _tell(self, key: Key) -> None:
        arm, item = key
        reward = self._told.by_pull[arm][item]
        assert self._settings.bounds is not None
        self._running.tell(arm, item, sum(self._settings.bounds) - reward if self._settings.minimize else reward)
        self._has_news = self._can_draw = True
