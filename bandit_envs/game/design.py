"""A sampling design says how the arms' rewards relate to one another, and owns all that follows from that.

Every problem has one, as `problem.design`. Ask it for the fact that you need, and do not test `problem.paired`, so that
a new design is one new class:

    design.new_cells()                         the single scores that a game keeps, or None
    design.allowed_times(counts, arms, ...)    a pull, cut to what its arms have left
    design.is_finished(counts)                 the arms that cannot be pulled again
    design.checked_budget(budget, ...)         the user's budget, or the default one
    design.check_covered(assumptions, ...)     a refusal, unless a proof with these assumptions covers the design
    design.can_be_exact                        whether paying for everything settles even a tie
    design.sample, design.samples_label        "pull" or "cell", and "samples" or "cells paid"

A choice that belongs to a higher folder is a table with the design's class as its key. `DESIGN_RULES` in
`stopping/paired.py` is the model: `proved_rule` looks a design's stopping rule up there. Code that works on one design
alone narrows the type with `isinstance(design, SharedItems)`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.cells import Cells
from bandit_envs.game.guarantee import POPULATION, TABLE, Assumption
from bandit_envs.game.refusals import UnmetAssumption
from bandit_envs.inputs import checks

_UNLIMITED = int(np.iinfo(np.int64).max)


@dataclass(frozen=True)
class Design(ABC):
    """A design is a way to sample arms. By default, arms can be pulled without end and no single score is kept."""

    name: ClassVar[str]
    sample: ClassVar[str] = "pull"  # This is the word for one sample.
    samples_label: ClassVar[str] = "samples"  # This names their number in a table or on an axis.
    assumption: ClassVar[Assumption | None] = None  # A proof must name this in order to cover the design.
    is_independent: ClassVar[bool] = False  # Lower bounds, H1 and the tests for drift hold only where this is true.
    limits_pulls: ClassVar[bool] = False  # An arm then has at most `most_pulls`.
    keeps_cells: ClassVar[bool] = False  # A game then keeps each score.

    n_arms: int

    @property
    def most_pulls(self) -> int:
        """The most pulls that one arm can have."""
        return _UNLIMITED

    @property
    def table_cells(self) -> int:
        """The pulls that it takes to score every arm on every item, or 0 if there are no items."""
        return 0

    @property
    def can_be_exact(self) -> bool:
        """Whether paying for every sample gives the exact means, so that even a tie can be decided."""
        return False

    @property
    def can_run_out(self) -> bool:
        """Whether an arm's samples can end while its mean is still unknown."""
        return False

    def new_cells(self) -> Cells | None:
        """Return an empty record of single scores, or None if the running statistics are all the evidence."""
        return Cells(self.n_arms) if self.keeps_cells else None

    def is_finished(self, counts: Ints) -> Bools:
        """Return which of these counts leave an arm no further pull."""
        is_finished: Bools = counts == self.most_pulls
        return is_finished

    def allowed_times(self, counts: Ints, arms: Ints, times: Ints, budget: int) -> Ints:
        """Return a pull's `times`, cut to the samples that each arm has left. If all are 0, these have run out."""
        return times

    def settings(self) -> dict[str, str]:
        """Return what a report lists about the design, by the label of each entry."""
        return {}

    @abstractmethod
    def checked_budget(self, budget: Any, *, is_fixed: bool = False) -> int:
        """Return the budget that the user gave, or the default if that is None."""

    def check_covered(self, assumptions: Collection[Assumption], subject: str) -> None:
        """Refuse `subject`, such as "its guarantee", unless a proof with these assumptions covers this design."""
        needed = SharedItems if SharedItems.assumption in assumptions else IndependentArms
        self.check_among([needed], subject)

    def check_among(self, designs: Collection[type["Design"]], subject: str) -> None:
        """Refuse `subject` unless this design is one of those that it was written for."""
        if not isinstance(self, tuple(designs)):
            raise UnmetAssumption(f"{subject} {self._refusal}")

    _refusal: ClassVar[str]  # This ends the message for whatever was written for other designs.


@dataclass(frozen=True)
class IndependentArms(Design):
    """Each pull is a fresh draw, which owes nothing to any other."""

    name = "independent arms"
    is_independent = True
    _refusal = "needs arms that share items; give paired=True (--paired), or use auto"

    def checked_budget(self, budget: Any, *, is_fixed: bool = False) -> int:
        default = 20 * self.n_arms if is_fixed else max(10**6, 10**4 * self.n_arms)
        return checks.integer("budget", default if budget is None else budget, 1)


@dataclass(frozen=True)
class SharedItems(Design):
    """A pull scores an arm on its next item, and all arms meet the items in one random order."""

    name = "shared items"
    sample = "cell"
    samples_label = "cells paid"
    assumption = Assumption.SHARED_ITEMS
    limits_pulls = True
    keeps_cells = True
    _refusal = "needs independent arms, and these share items; for those, use auto"

    n_items: int
    target: str = TABLE

    @property
    def most_pulls(self) -> int:
        return self.n_items

    @property
    def table_cells(self) -> int:
        return self.n_arms * self.n_items

    @property
    def can_be_exact(self) -> bool:
        return self.target == TABLE

    @property
    def can_run_out(self) -> bool:
        return self.target == POPULATION

    def allowed_times(self, counts: Ints, arms: Ints, times: Ints, budget: int) -> Ints:
        """A finished arm of a table has its exact mean, so a move that asks only for more of those is illegal."""
        if counts[arms].max() + times.sum(dtype=float) <= self.n_items:
            return times
        left: dict[int, int] = {}
        allowed = []
        for arm, wanted in zip(arms.tolist(), times.tolist(), strict=True):
            room = left.get(arm, self.n_items - counts.item(arm))
            allowed.append(min(wanted, room))
            left[arm] = room - allowed[-1]
        if not any(allowed) and self.can_be_exact and counts.sum() < budget:
            raise ValueError(
                f"illegal move: arm {arms[times > 0][0]} has been scored on all {self.n_items:,} items, "
                "so this Pull draws nothing"
            )
        return np.array(allowed, np.int64)

    def settings(self) -> dict[str, str]:
        return {"shared items": f"{self.n_items:,}", "target": self.target}

    def checked_budget(self, budget: Any, *, is_fixed: bool = False) -> int:
        """The whole table is both the default and the most."""
        return min(checks.integer("budget", self.table_cells if budget is None else budget, 1), self.table_cells)


@lru_cache(maxsize=256)  # Some callers ask at every move.
def design_of(n_arms: int, n_items: int | None, target: str = TABLE) -> Design:
    """Return the design that these fields of a problem describe."""
    return IndependentArms(n_arms) if n_items is None else SharedItems(n_arms, n_items, target)
