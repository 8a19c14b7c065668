"""Each arm against the leader, by the pair mixture."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live.forecast import more_samples
from bandit_envs.game.stats import StatArrays
from bandit_envs.stopping.mixture import GAUSSIAN, Units
from bandit_envs.stopping.rivals import possible_leads, ruled_out
from bandit_envs.tables.table import Table

_FAR = 1e6  # in widths; further from 0, sums of rewards lose digits that matter
_DIGITS = 12  # means that agree to these are tied


class Standings(NamedTuple):
    order: Ints  # the leader first
    out: Bools  # the arms that are ruled out
    leads: Floats  # the most by which each arm beats the leader, if it is the best
    more: Floats  # the observations that each arm needs, roughly
    is_settled: bool  # whether the leader is within epsilon of the best

    def without_claims(self) -> "Standings":
        unknown = np.full(len(self.order), np.nan)
        return Standings(self.order, np.zeros(len(self.order), bool), unknown, unknown, False)


def standings_of(
    table: Table, units: Units, level: float, epsilon: float, minimize: bool, leaders: Sequence[int] = ()
) -> Standings:
    """`leaders` come first, whatever their means."""
    table, units = _near_zero(table, units)
    is_empty = table.counts == 0
    means = np.where(is_empty, units.origin, table.means)
    ranks = (means / (np.abs(means).max() or 1)).round(_DIGITS)
    places = np.full(len(means), len(leaders))
    places[list(leaders)] = np.arange(len(leaders))
    order = np.lexsort((-table.counts, ranks if minimize else -ranks, is_empty, places))  # the better known wins a tie
    leader = int(order[0])
    if minimize:
        means = -means if units.family == GAUSSIAN else 2 * units.origin + units.width - means
    seen = StatArrays(table.counts, means, table.variances)
    out = ruled_out(units, seen, level)
    leads = possible_leads(units, seen, level, leader, epsilon)
    leads = np.minimum(leads, leads[~out].max())
    blocking = leads > epsilon * (1 + 1e-12)
    more = more_samples(units, seen, level, leader, blocking & ~out & ~is_empty, epsilon)
    more[is_empty] = max(table.counts[leader], 1)
    return Standings(order, out, leads, more, not (blocking | is_empty).any())


def _near_zero(table: Table, units: Units) -> tuple[Table, Units]:
    offset = float(table.values[0]) if len(table.values) else 0.0
    if abs(offset) < _FAR * units.width:
        return table, units
    origin = 0.0 if units.family == GAUSSIAN else units.origin - offset
    return replace(table, values=table.values - offset), units._replace(origin=origin)
