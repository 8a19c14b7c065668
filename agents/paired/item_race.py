"""What the races that choose their items share, in the harness and in live studies."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.paired.item_forecast import Forecast
from bandit_envs.agents.paired.lockstep_race import FirstLeg
from bandit_envs.agents.paired.paired_race import OnSharedItems
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.game.guarantee import PROVED_ON_ITEMS, TABLE
from bandit_envs.game.moves import Answer, Move, Score
from bandit_envs.game.problem import Problem
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.game.stats import Stats, cells_of
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.stopping.item_bets import Draw, Ledger


class ItemRace(ABC):
    """A race draws batches of cells by its forecast, and answers by its ledger alone.

    It may draw while cells are open. What it proves must follow from the draws and their scores, whatever the order in
    which those came, and must stay proved as more come. A log can then give its verdict again.
    """

    def __init__(self, problem: Problem, ceilings_start: Floats | None = None) -> None:
        assert problem.bounds is not None
        self.problem = problem
        self.low, self.width = problem.bounds[0], problem.bounds[1] - problem.bounds[0]
        self.ledger = Ledger(problem.n_arms, problem.design.most_pulls, ceilings_start)
        self._forecast = self.new_forecast()
        self._numbers: dict[tuple[int, int], int] = {}  # It has each cell's place among the draws.
        self._told: list[tuple[int, int, float]] = []
        self._learned = 0

    @abstractmethod
    def new_forecast(self) -> Forecast: ...

    @abstractmethod
    def choose(self, forecast: Forecast, rng: Generator) -> list[Draw]:
        """Return the next batch, which is empty if no empty cell could help."""

    @abstractmethod
    def answer(self) -> Ints | None:
        """Return the picks of an answer that is proved, if there is one."""

    @abstractmethod
    def proves(self, picks: Ints) -> bool:
        """Say whether this answer is proved. After later scores, it need not be the one that `answer` gives."""

    @abstractmethod
    def unbeaten(self) -> Bools:
        """Return the arms that are not ruled out."""

    def next_batch(self, rng: Generator) -> list[Draw]:
        """Return new draws, each of which must be entered before the next call."""
        self._forecast.learn(self._in_order(self._told[self._learned :]))
        self._learned = len(self._told)
        return self.choose(self._forecast, rng)

    def enter(self, draw: Draw) -> None:
        self._numbers[draw.arm, draw.item] = len(self._numbers)
        self.ledger.enter(draw)

    def tell(self, arm: int, item: int, reward: float) -> None:
        """Take the reward of a cell that was entered, or NaN if it is lost."""
        score = (reward - self.low) / self.width
        self.ledger.tell(arm, item, score)
        if not math.isnan(score):
            self._told.append((arm, item, score))

    def estimates(self) -> Floats:
        """Return each arm's likely total. The forecast is a new one, so that the timing of the scores plays no part."""
        forecast = self.new_forecast()
        forecast.learn(self._in_order(self._told))
        return forecast.totals(self.ledger, np.arange(self.problem.n_arms))[0]

    def _in_order(self, cells: list[tuple[int, int, float]]) -> list[tuple[int, int, float]]:
        return sorted(cells, key=lambda cell: self._numbers[cell[:2]])


class OnChosenItems(OnSharedItems):
    """The base of the agents that play an `ItemRace`, after any first leg in the common order of the items."""

    guarantee = PROVED_ON_ITEMS[TABLE]

    def new_first_leg(self) -> FirstLeg | None:
        return None

    @abstractmethod
    def new_race(self) -> ItemRace:
        """Return the race, once any first leg has handed over."""

    def start(self, problem: Problem, rng: Generator) -> None:
        if problem.target != TABLE:
            raise UnmetAssumption("it chooses items, which tells nothing of a population; use auto")
        if not problem.can_name_items:
            raise UnmetAssumption("it chooses its items, and no item can be named here; use auto")
        super().start(problem, rng)
        self.first_leg = self.new_first_leg()
        if self.first_leg is not None:
            self.first_leg.reset(problem, rng)
        self._rng = rng
        self._race: ItemRace | None = None
        self._batch: list[Draw] = []

    def take_over(self, stats: Stats | None) -> ItemRace:
        """Return the race, with the cells that a first leg has had."""
        race = self.new_race()
        if stats is not None:
            cells = cells_of(stats)
            for item in range(cells.counts.max()):
                for arm in np.flatnonzero(cells.counts > item).tolist():
                    race.enter(Draw(arm, item))
                    race.tell(arm, item, cells.values.item(cells.starts[arm] + item))
        return race

    def act(self, stats: Stats) -> Move:
        if self._race is None:
            if self.first_leg is not None:
                move = self.first_leg.act(stats)
                if not self.first_leg.has_handed_over:
                    return move
            self._race = self.take_over(stats)
        race = self._race
        for draw, reward in zip(self._batch, stats.last_sums.tolist(), strict=bool(self._batch)):
            race.tell(draw.arm, draw.item, reward)
        if (picks := race.answer()) is not None:
            return Answer(QUESTIONS[self.problem.question].encoding.choice(picks))
        # A batch that passes the budget would end the episode before its scores are read.
        self._batch = race.next_batch(self._rng)[: max(self.problem.budget - stats.total, 1)]
        for draw in self._batch:
            race.enter(draw)
        return Score(np.array([draw.arm for draw in self._batch]), np.array([draw.item for draw in self._batch]))
