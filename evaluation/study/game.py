"""What a study needs of the game behind it, whether an agent plays that, it runs in rounds, or a log records it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.journal.history import Ending, Round
from bandit_envs.evaluation.journal.settings import Settings
from bandit_envs.evaluation.study.rewards import Key
from bandit_envs.evaluation.verdict.guarantees import no_guarantee
from bandit_envs.game.guarantee import Guarantee, aims_at_delta, read_guarantee
from bandit_envs.stopping.item_bets import Draw
from bandit_envs.tables.words import listed


class Schedule(Protocol):
    """It says which evaluations its game needs next."""

    @property
    def used(self) -> int:
        """This many rewards have been used by the game."""

    @property
    def unused(self) -> int:
        """This many came in beyond those that the game waits for."""

    def awaited(self) -> list[Key]:
        """Return requests that hold the game up."""

    def propose(self, count: int, is_open: Callable[[Key], bool], *, runs_ahead: bool) -> list[Key]:
        """Return up to `count` new requests. With `runs_ahead`, they may go beyond what the game waits for."""

    def rewind(self) -> None:
        """Forget the requests that were proposed and not handed out."""


class StudyGame:
    """The defaults are those of a game that has learned nothing, and never will."""

    name: str  # It names the test.
    claim: Guarantee
    tie_breaks: Floats
    stops_itself = True  # Otherwise it plans for the whole budget.
    scored_rounds = 0
    scored_before_opening = 0  # The log keeps this with new settings, since these rounds were scored by earlier ones.
    objection = ""  # It says which assumption the rewards have refuted.
    is_second_test = False  # This says that the stopping rule plays for an agent that can no longer be replayed.
    uses_past = False  # This says that it steers by the study's past, if there is one.
    may_drift = False  # This says that its proof allows all means to change, and late arms to share its delta.

    def __init__(self) -> None:
        self.unlogged_rounds: list[Round] = []  # The study logs these before it hands out any of their calls.
        self.unlogged_draws: dict[int, Draw] = {}  # It does the same with these, which go by their numbers.

    @property
    def picks(self) -> Ints | None:
        """These are the arms of the answer, once there is one."""
        return None

    @property
    def is_over(self) -> bool:
        return self.picks is not None

    @property
    def is_cycle(self) -> bool:
        """This says that every arm is proved to be beaten by another, so that there is no answer."""
        return False

    @property
    def lacks_budget(self) -> bool:
        """This says that it can use nothing of what is left of the budget."""
        return False

    @property
    def is_held_to_delta(self) -> bool:
        return self.stops_itself and aims_at_delta(self.claim)

    @property
    def counts_losses(self) -> bool:
        """This says that a lost result can count against its claim, which needs a worst value for that result."""
        return False

    @property
    def counts_every_cell(self) -> bool:
        """This says that its test on shared items also uses the cells that come after a gap in the common order."""
        return False

    @property
    def provisos(self) -> tuple[str, ...]:
        """These sentences say how much delta it has used, if that is more than was asked for."""
        return ()

    def schedule(self) -> Schedule:
        raise AssertionError("a game that a log records asks for nothing")

    def with_arm(self, settings: Settings) -> "StudyGame":
        """Return the game that goes on once the settings' last arm has joined."""
        raise AssertionError("a game that a log records takes no arm")

    def missing_pulls(self) -> list[Key] | None:
        """Return the cells that it waits for, if it can say."""
        return None

    def advance(self) -> None:
        """Play on, as far as the rewards so far allow."""

    def hear_of(self, arm: int) -> None:
        """Take note that a request of this arm was told or lost."""

    def unbeaten(self) -> Bools:
        """Return the arms that are not ruled out."""
        return np.ones(len(self.tie_breaks), bool)

    def merits(self) -> Floats | None:
        """Return what the arms are ranked by, the highest first, if that is not their means."""
        return None

    def possible_leads(self) -> Floats | None:
        """Return the most by which each arm can be ahead of the leader, if the game's own test says so."""
        return None


class RecordedGame(StudyGame):
    """This is what a log says of a game whose agent cannot be made again."""

    def __init__(self, settings: Settings, ending: Ending | None) -> None:
        super().__init__()
        self.tie_breaks = np.zeros(len(settings.arms))
        self.name = settings.agent
        self._picks: Ints | None = None
        if ending is None:
            self.claim = no_guarantee(f"the agent {settings.agent} has not answered")
        else:
            self.claim = read_guarantee(ending.claim)
            self.stops_itself = ending.stops_itself
            self._picks = np.array([settings.arms.index(name) for name in listed(ending.answer)], np.int64)

    @property
    def picks(self) -> Ints | None:
        return self._picks
