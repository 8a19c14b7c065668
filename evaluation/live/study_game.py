"""What a study needs of the game behind it, whether an agent plays that, it runs in rounds, or a log records it."""

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live.guarantees import withheld
from bandit_envs.evaluation.live.history import Ending, Round
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.game.guarantee import Guarantee, aims_at_delta, read_guarantee

Key = tuple[int, int]  # It names an arm and one of its pulls.


class StudyGame:
    """The defaults are those of a game that has learned nothing, and never will."""

    claim: Guarantee
    tie_breaks: Floats
    stops_itself = True  # Otherwise it plans for the whole budget.
    scored_rounds = 0
    scored_before_opening = 0  # The log keeps this with new settings, since these rounds were scored by earlier ones.
    objection = ""  # It says which assumption the rewards have refuted.

    def __init__(self) -> None:
        self.unlogged_rounds: list[Round] = []  # The study logs these before it hands out any of their calls.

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
        self._picks: Ints | None = None
        if ending is None:
            self.claim = withheld(f"the agent {settings.agent} has not answered")
        else:
            self.claim = read_guarantee(ending.claim)
            self.stops_itself = ending.stops_itself
            self._picks = np.flatnonzero(np.isin(np.array(settings.arms, object), ending.answer))

    @property
    def picks(self) -> Ints | None:
        return self._picks
