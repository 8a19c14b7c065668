"""Where a study's arms stand, by its question."""

from typing import NamedTuple

import numpy as np

from bandit_envs.arrays import Bools, Floats, Ints
from bandit_envs.evaluation.live.additions import with_stages_delta
from bandit_envs.evaluation.live.intervals import possible_means
from bandit_envs.evaluation.live.rules import Sides, sides_so_far
from bandit_envs.evaluation.live.settings import Settings
from bandit_envs.evaluation.live.study_game import StudyGame
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.game.problem import TABLE
from bandit_envs.questions.ties import allowed_rounding


class Standing(NamedTuple):
    order: Ints  # all arms, the best first
    leaders: Ints  # the answer, if one had to be given now
    contenders: Ints  # the arms that could be in a perfect answer, the likeliest first
    sides: Sides | None = None  # of a threshold

    @property
    def open_arms(self) -> int:
        return len(self.contenders) if self.sides is None else int((~self.sides.is_settled).sum())


def standing_of(settings: Settings, told: ToldRewards, game: StudyGame, *, is_refuted: bool) -> Standing:
    """Once the rewards refute an assumption, nothing is ruled out and the agent's answer does not count."""
    picks = None if is_refuted else game.picks
    arms = np.arange(len(settings.arms))
    is_picked = np.isin(arms, [] if picks is None else picks)
    is_proved = picks is not None and game.is_held_to_delta
    means = told.prefix_means()
    merits = game.merits()
    costs = (means if settings.minimize else -means) if merits is None else -merits

    def ranked(could_be_in: Bools) -> Ints:
        return np.lexsort((game.tie_breaks, costs, ~could_be_in, ~is_picked))  # the last key comes first

    if settings.threshold is not None:
        sides = Sides(is_picked, np.ones(len(arms), bool)) if is_proved else _sides(settings, told, is_refuted)
        could_be_above = is_picked | sides.is_above | ~sides.is_settled
        order = ranked(could_be_above)
        leads = sides.is_above if picks is None else is_picked
        return Standing(order, order[leads[order]], order[could_be_above[order]], sides)
    if is_refuted:
        could_be_best = np.ones(len(arms), bool)
    elif is_proved and settings.epsilon == 0:
        could_be_best = is_picked
    else:
        could_be_best = is_picked | (game.unbeaten() & ~_counted_out(settings, told))
    order = ranked(could_be_best)
    if settings.n_items is not None:  # Means over different numbers of items are no ranking.
        rivals = order[settings.k or 1 :]
        counts = np.array(told.counts())
        order[settings.k or 1 :] = rivals[np.lexsort((-counts[rivals], ~could_be_best[rivals]))]
    return Standing(order, order[: settings.k or 1], order[could_be_best[order]])


def shortfall_by_intervals(settings: Settings, standing: Standing, intervals: Floats) -> float:
    """Return the most by which the leaders can be wrong while every arm's mean lies in its interval."""
    lowest, highest = (-intervals[:, ::-1] if settings.minimize else intervals).T
    leads = np.isin(np.arange(len(intervals)), standing.leaders)
    if settings.threshold is not None:
        return float(np.where(leads, settings.threshold - lowest, highest - settings.threshold).max(initial=0.0))
    return max(float(highest[~leads].max(initial=-np.inf) - lowest[leads].min()), 0.0) if not leads.all() else 0.0


def gaps_on_items(settings: Settings, told: ToldRewards, standing: Standing) -> dict[str, float]:
    """Return each other arm's mean minus that of the last leader, on the items that both have."""
    if settings.n_items is None:
        return {}
    leader = np.array(told.prefixes[standing.leaders[-1]])
    gaps = {}
    for arm in standing.order[len(standing.leaders) :].tolist():
        differences = np.array(told.prefixes[arm][: len(leader)]) - leader[: len(told.prefixes[arm])]
        if not np.isnan(differences).all():
            gaps[settings.arms[arm]] = float(np.nanmean(differences))
    return gaps


def tied_on_the_table(settings: Settings, told: ToldRewards, standing: Standing) -> list[int]:
    """Return the other arms that have every item, and exactly the mean of the last leader."""
    is_finished = np.array(told.counts()) == settings.n_items
    if settings.target != TABLE or not is_finished[standing.leaders[-1]]:
        return []
    means = np.array(told.means())
    is_level = is_finished & (np.abs(means - means[standing.leaders[-1]]) <= _rounding(settings))
    return [arm for arm in standing.order[len(standing.leaders) :].tolist() if is_level[arm]]


def _counted_out(settings: Settings, told: ToldRewards) -> Bools:
    """Return the arms that could not reach the answer on a table, even with the best score in every empty cell."""
    if settings.target != TABLE:
        return np.zeros(len(settings.arms), bool)
    lowest, highest = possible_means(settings.problem(), np.array(told.counts()), np.array(told.means()))
    worst, best = (-highest, -lowest) if settings.minimize else (lowest, highest)
    is_out: Bools = best < np.sort(worst)[-(settings.k or 1)] - _rounding(settings)
    return is_out


def _rounding(settings: Settings) -> float:
    assert settings.bounds is not None
    low, high = settings.bounds
    return float(allowed_rounding(max(abs(low), abs(high)), (high - low) / 2))


def _sides(settings: Settings, told: ToldRewards, is_refuted: bool) -> Sides:
    problem = with_stages_delta(settings.problem(), settings.added)
    moments = told.prefix_moments()
    is_above = moments.means > problem.threshold
    if told.lost and problem.bounds:
        moments = moments.with_lost_rewards(told.prefix_lengths() - moments.counts, problem.bounds, ~is_above)
    sides = sides_so_far(problem, moments.as_seen(problem))
    if told.lost:  # A side that only the stand-ins for lost rewards speak for is not settled.
        sides = Sides(is_above, sides.is_settled & (sides.is_above == is_above))
    return Sides(sides.is_above & (moments.counts > 0), sides.is_settled & (not is_refuted))
