"""Each arm against the leader, by the proved stopping rule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandit_envs.arms.costs import as_rewards
from bandit_envs.arms.family import Noise
from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live.observed_data import ObservedData
from bandit_envs.game.scenario import make_problem
from bandit_envs.game.stats import StatArrays
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.stopping.rule import proved_rule
from bandit_envs.tables.table import Table

_FAR = 1e6  # in widths; further from 0, sums of rewards lose digits that matter
_DIGITS = 12  # means that agree to these are tied


class Comparison(NamedTuple):
    """But for `order`, each array has an entry for each arm."""

    order: Ints  # the leader first
    ruled_out: Bools
    possible_leads: Floats  # the most by which each arm beats the leader, if it is the best
    more_samples: Floats  # the observations that each arm needs, roughly
    is_settled: bool  # whether the leader is within epsilon of the best

    def without_claims(self) -> "Comparison":
        unknown = np.full(len(self.order), np.nan)
        nobody = np.zeros(len(self.order), bool)
        return Comparison(self.order, ruled_out=nobody, possible_leads=unknown, more_samples=unknown, is_settled=False)


def compare_with_leader(
    observed: ObservedData, noise: Noise, *, delta: float, epsilon: float, minimize: bool, leaders: Sequence[int] = ()
) -> Comparison:
    """`leaders` come first, whatever their means."""
    table, noise = _near_zero(observed.table, noise)
    problem = make_problem(BestArm(), Arguments(delta=delta, epsilon=epsilon), len(table.names), noise)
    rule = proved_rule(problem, late=observed.may_be_late)
    is_empty = table.counts == 0
    means = np.where(is_empty, noise.bounds[0] if noise.bounds else 0.0, table.means)
    order = _best_first(table.counts, means, minimize, leaders)
    picks = order[:1]
    seen = StatArrays(table.counts, as_rewards(means, noise.bounds) if minimize else means, table.variances)
    ruled_out = rule.ruled_out(seen)
    leads = rule.possible_leads(seen, picks)
    leads = np.minimum(leads, leads[~ruled_out].max())
    blocking = leads > epsilon * (1 + 1e-12)
    more = rule.more_samples(seen, picks, blocking & ~ruled_out & ~is_empty)
    more[is_empty] = max(table.counts[order[0]], 1)
    return Comparison(
        order, ruled_out, possible_leads=leads, more_samples=more, is_settled=not (blocking | is_empty).any()
    )


def _best_first(counts: Ints, means: Floats, minimize: bool, leaders: Sequence[int]) -> Ints:
    """The better known arm wins a tie."""
    ranks = (means / (np.abs(means).max() or 1)).round(_DIGITS)
    places = np.full(len(means), len(leaders))
    places[list(leaders)] = np.arange(len(leaders))
    return np.lexsort((-counts, ranks if minimize else -ranks, counts == 0, places))


def _near_zero(table: Table, noise: Noise) -> tuple[Table, Noise]:
    offset = float(table.values[0]) if len(table.values) else 0.0
    width = noise.sigma if noise.bounds is None else noise.bounds[1] - noise.bounds[0]
    if abs(offset) < _FAR * width:
        return table, noise
    if noise.bounds is not None:
        noise = noise._replace(bounds=(noise.bounds[0] - offset, noise.bounds[1] - offset))
    return replace(table, values=table.values - offset), noise
