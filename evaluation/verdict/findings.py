"""What a test has found, by the arms' indices. `Verdict` names the arms, and puts it in words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.verdict.guarantees import AFTER_AN_ADDITION, Promise
from bandit_envs.evaluation.verdict.observations import Observations
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.questions.question import Question

DECIDED, RUNNING, UNDECIDED, CYCLE = "decided", "running", "undecided", "cycle"
_DIGITS = 12  # Means that agree to this many digits are tied.


class Sides(NamedTuple):
    """Where each arm stands against a threshold."""

    is_above: Bools  # This goes by the rewards so far.
    is_settled: Bools

    def named(self, names: Sequence[str]) -> dict[str, str]:
        settled = np.flatnonzero(self.is_settled).tolist()
        return {names[arm]: "above" if self.is_above[arm] else "below" for arm in settled}


class CellFindings(NamedTuple):
    """What a test on shared items adds."""

    is_exact: bool  # This says that it is settled whatever the empty cells hold.
    counted: Ints  # The verdict rests on this many of each arm's cells.
    tied: list[int]  # These arms have all items, and share the answer's last place, which cannot hold them all.
    next_cells: list[tuple[int, int]]  # Each names an arm, and an item's place.


@dataclass(frozen=True, kw_only=True)
class Findings:
    """But for `order` and `leaders`, each array has an entry for each arm."""

    test: str  # It names what has judged the observations.
    promise: Promise
    outcome: str
    order: Ints  # The best arm comes first.
    leaders: Ints  # These would be the answer, if one had to be given now.
    ruled_out: Bools
    possible_leads: Floats  # Each arm beats the leader by this much at most, if it is the best. It may be NaN.
    more_samples: Floats  # Each arm needs roughly this many more. It is NaN if nobody knows, and infinite at a tie.
    sides: Sides | None = None
    cells: CellFindings | None = None
    objection: str = ""  # It says why there can be no verdict.
    obstacle: str = ""  # It says why there is no answer yet, where the possible leads would not.
    note: str = ""
    shortfall: float | None = None  # It stands in where the possible leads do not give one.
    holds_on_new_items: bool | None = None  # Only advice on a full table says this.
    likely_means: Floats | None = None  # For the cheapest arm, these are the best guesses, also on chosen items,
    seems_best: int | None = None  # and this arm has the best of them among those that are not ruled out.

    @property
    def largest_lead(self) -> float:
        largest = float(self.possible_leads.max())
        return self.shortfall if math.isnan(largest) and self.shortfall is not None else largest

    def withheld(self, objection: str) -> "Findings":
        """Keep the arms' order, and claim nothing."""
        return replace(
            self,
            promise=self.promise.withheld(objection),
            outcome=UNDECIDED,
            ruled_out=np.zeros(len(self.order), bool),
            possible_leads=unknown_for(self.order),
            more_samples=unknown_for(self.order),
            sides=self.sides and self.sides._replace(is_settled=np.zeros(len(self.order), bool)),
            cells=self.cells and self.cells._replace(is_exact=False, next_cells=[]),
            objection=objection,
            shortfall=None,
        )


def saving_of(observations: Observations, findings: Findings) -> float | None:
    """Return by how much a call of the cheapest good arm costs less than one of the arm that seems best."""
    if findings.outcome != DECIDED or findings.seems_best is None or observations.spending is None:
        return None
    prices = observations.spending.prices
    return prices[findings.seems_best] - prices[findings.leaders[0]]


def unknown_for(arms: Ints) -> Floats:
    return np.full(len(arms), np.nan)


def best_first(counts: Ints, means: Floats, minimize: bool, leaders: Sequence[int] | Ints = ()) -> Ints:
    """Put the `leaders` first, and the other arms by their means. The better known arm wins a tie."""
    means = np.nan_to_num(means)
    ranks = (means / (np.abs(means).max() or 1)).round(_DIGITS)
    places = np.full(len(means), len(leaders))
    places[list(leaders)] = np.arange(len(leaders))
    return np.lexsort((-counts, ranks if minimize else -ranks, counts == 0, places))


def arms_in(question: Question, picks: Ints) -> Ints:
    """Return the arms of an answer. The picks of some questions mark every arm as in or out."""
    return np.flatnonzero(picks) if question.encoding.is_submitted else picks


def forecast_past_ties(forecast: Callable[[Bools], Floats], blocking: Bools) -> Floats:
    """Forecast for the other rivals too, where a tie makes the forecast stop at the tied arms."""
    more = forecast(blocking)
    is_tied = np.isinf(more)
    return np.where(is_tied, np.inf, forecast(blocking & ~is_tied)) if is_tied.any() else more


def promise_on(observations: Observations, claim: Guarantee, basis: tuple[str, ...]) -> Promise:
    """Join what a test claims and assumes with what the source of its observations adds."""
    provisos = (*observations.provisos, *([AFTER_AN_ADDITION] if observations.added else []))
    return Promise(claim, (*basis, *observations.assumptions), observations.conditions, provisos)
